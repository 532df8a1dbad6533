"""`solve`: one entry to every method."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jssp.budget import Budget, stop_on_ctrl_c
from jssp.errors import InputError, check_choice, check_number, check_whole
from jssp.files.reading import as_instance
from jssp.files.saving import PathLike
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule
from jssp.solvers.result import Result
from jssp.solvers.rules import RULES, apply_rule

Method = Callable[[Instance, Budget], Schedule]

METHODS = ("policy", *RULES)
DEFAULT_METHOD = "policy"
_USED_BY = {"policy": ("policy",), "samples": ("policy",)}
_WARM_UP = Instance.from_jobs([[(0, 1)]])


@dataclass
class Solver:
    """A method with its options, checked, imported and compiled, ready for any number of shops."""

    method: str = DEFAULT_METHOD
    policy: Any = None
    samples: int | None = None
    time_limit: float | None = None
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_whole("seed", self.seed, low=0)
        for name in ("samples", "threads"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name))
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit, positive=True)
        for name, methods in _USED_BY.items():
            if getattr(self, name) is not None and self.method not in methods:
                raise InputError(
                    f"{name} is for method {' or '.join(methods)}, not {self.method}; "
                    "change one of them."
                )
        self._run = self._prepare()
        self.solve(_WARM_UP)

    def solve(self, shop: Instance) -> Result:
        from jssp.problem.bounds import lower_bound_ticks

        with stop_on_ctrl_c() as ctrl_c:
            budget = Budget(self.time_limit or math.inf, ctrl_c=ctrl_c)
            budget.bound = lower_bound_ticks(shop)
            schedule = self._run(shop, budget)
        return Result(schedule, self.method, budget.bound, budget.elapsed, ctrl_c.is_set())

    def _prepare(self) -> Method:
        if self.method in RULES:
            return lambda shop, _budget: apply_rule(shop, self.method, self.seed)
        from jssp.policy.decoding import decode
        from jssp.policy.policy import as_policy

        network = as_policy(self.policy).network
        samples = self.samples or (math.inf if self.time_limit else 1)
        return lambda shop, budget: decode(network, shop, budget, samples, self.seed, self.threads)


def solve(shop: Instance | PathLike, method: str = DEFAULT_METHOD, **options: Any) -> Result:
    """Schedule a shop, given as an `Instance`, a file or a name such as "ta01"."""
    shop = as_instance(shop)
    return Solver(method, **options).solve(shop)
