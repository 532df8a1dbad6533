"""Job-shop scheduling: shops, schedules, learned dispatchers and solvers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jssp.api import (
    compare,
    demonstrations,
    dispatch,
    evaluate,
    simulate,
    simulate_all,
    solve,
    write,
)
from jssp.errors import InputError, MissingExtraError, NoScheduleError
from jssp.files.plans.checking import Verdict, check
from jssp.files.reading import from_table, read, read_all
from jssp.live import generators as _scenarios
from jssp.live.outcomes import Outcomes
from jssp.live.scenario import Scenario
from jssp.problem.generators import generate
from jssp.problem.instance import Instance
from jssp.problem.public import taillard
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule
from jssp.solvers.comparison import Comparison
from jssp.solvers.evaluation import Evaluation

if TYPE_CHECKING:
    from jssp.live.dispatcher import Dispatcher
    from jssp.policy.graphs import Graph
    from jssp.policy.policy import Policy
    from jssp.simulator.view import View

__all__ = [
    "Comparison",
    "Dispatcher",
    "Evaluation",
    "Graph",
    "InputError",
    "Instance",
    "MissingExtraError",
    "NoScheduleError",
    "Outcomes",
    "Policy",
    "Result",
    "Scenario",
    "Schedule",
    "Verdict",
    "View",
    "check",
    "compare",
    "demonstrations",
    "dispatch",
    "evaluate",
    "generate",
    "read",
    "read_all",
    "simulate",
    "simulate_all",
    "solve",
    "taillard",
    "write",
]

Instance.from_table = staticmethod(from_table)
Scenario.standard, Scenario.like = staticmethod(_scenarios.standard), staticmethod(_scenarios.like)


# These load torch or Numba.
_ON_DEMAND = {
    "Dispatcher": "live.dispatcher",
    "Graph": "policy.graphs",
    "Policy": "policy.policy",
    "View": "simulator.view",
}


def __getattr__(name: str) -> Any:
    if name in _ON_DEMAND:
        return getattr(import_module(f"jssp.{_ON_DEMAND[name]}"), name)
    raise AttributeError(f"module 'jssp' has no attribute {name!r}")
