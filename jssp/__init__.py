"""Job-shop scheduling: shops, schedules, learned dispatchers and solvers."""

from typing import TYPE_CHECKING, Any

from jssp.api import dispatch, evaluate, solve
from jssp.errors import InputError, MissingExtraError, NoScheduleError
from jssp.files.plans.checking import Verdict, check
from jssp.files.reading import from_table, read, read_all
from jssp.files.writing import write
from jssp.problem.generators import generate
from jssp.problem.instance import Instance
from jssp.problem.public import taillard
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule
from jssp.solvers.evaluation import Evaluation

if TYPE_CHECKING:
    from jssp.policy.policy import Policy

__all__ = [
    "Evaluation",
    "InputError",
    "Instance",
    "MissingExtraError",
    "NoScheduleError",
    "Policy",
    "Result",
    "Schedule",
    "Verdict",
    "check",
    "dispatch",
    "evaluate",
    "generate",
    "read",
    "read_all",
    "solve",
    "taillard",
    "write",
]

Instance.from_table = staticmethod(from_table)


def __getattr__(name: str) -> Any:
    if name == "Policy":  # on demand, because it loads torch
        from jssp.policy.policy import Policy

        return Policy
    raise AttributeError(f"module 'jssp' has no attribute {name!r}")
