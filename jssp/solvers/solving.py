"""One entry to every method."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from importlib import import_module
from typing import Any

from jssp.budget import Budget, stop_on_ctrl_c
from jssp.errors import (
    InputError,
    check_choice,
    check_names,
    check_number,
    check_whole,
    require_extra,
)
from jssp.forks import remembered, setting_up
from jssp.parts import name_of, returned_error
from jssp.problem.fingerprints import renumbered
from jssp.problem.generators import tiny_like
from jssp.problem.instance import Instance
from jssp.problem.objectives import OBJECTIVES
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule
from jssp.solvers.rules import RULES, apply_rule, by_priority

METHODS = ("search", "policy", "lookahead", "cpsat", *RULES)
DEFAULT_METHOD = "search"
STARTS = ("policy", "rule")
_DEFAULT_SECONDS = {"search": 2.0, "cpsat": 10.0}
_RANDOM = ("search", "cpsat", "random")
USED_BY = {
    "policy": ("policy", "search"),
    "samples": ("policy",),
    "temperature": ("policy",),
    "iterations": ("search",),
    "start": ("search",),
    "warm_start": ("cpsat",),
}
# Where jobs flow through stages, search is slow to mend a rule's order of jobs. In other shops, and
# outside these numbers of operations, the policy's start is not worth its time.
_WORTH_THE_POLICY = range(300, 2001)
_WARM_START_SHARE = 0.2  # of CP-SAT's time limit


@dataclass
class Solver:
    """A method with its options, ready for any number of shops. `jssp.solve` explains them."""

    method: Any = DEFAULT_METHOD  # a name, or a function from a shop to its schedule
    policy: Any = None
    samples: int | None = None
    temperature: float | None = None
    time_limit: float | None = None
    iterations: int | None = None
    start: str | None = None
    warm_start: bool = False
    seed: int = 0
    threads: int | None = None
    objective: str | None = None

    @classmethod
    def of(cls, method: Any, options: Mapping[str, Any]) -> "Solver":
        """A policy or a library's model may stand in the place of the method."""
        check_names("solving option", options, [field.name for field in fields(cls)])
        if hasattr(method, "predict") or hasattr(method, "env_options"):
            if options.get("policy") is not None:
                raise InputError("Give a policy as the method or as policy=, not as both.")
            method, options = "policy", {**options, "policy": method}
        return cls(method, **options)

    @property
    def name(self) -> str:
        return name_of(self.method).partition(":")[2] if callable(self.method) else self.method

    @property
    def uses_its_seed(self) -> bool:
        is_sampling = (self.samples or 0) > 1 or self.temperature or self.time_limit
        return bool(is_sampling if self.method == "policy" else self.method in _RANDOM)

    def __post_init__(self) -> None:
        if not callable(self.method):
            check_choice("method", self.method, METHODS)
        elif self.time_limit is not None:
            raise InputError("time_limit cannot reach your function; let it set its own.")
        if self.temperature is not None:
            check_number("temperature", self.temperature, positive=True)
        check_whole("seed", self.seed, low=0)
        for name in ("samples", "iterations", "threads"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name))
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit, positive=True)
        elif self.iterations is None and not callable(self.method):
            self.time_limit = _DEFAULT_SECONDS.get(self.method)
        for name, methods in USED_BY.items():
            if getattr(self, name) and self.method not in methods:
                raise InputError(
                    f"{name} is for method {' or '.join(methods)}, not {self.name}; "
                    "change one of them."
                )
        if self.objective is not None:
            check_choice("objective", self.objective, OBJECTIVES)
        if self.start is not None:
            check_choice("start", self.start, STARTS)
        if self.start == "rule" and self.policy:
            raise InputError("A search that starts from the rule has no use for a policy.")
        if self.method == "cpsat":
            require_extra("ortools", "exact")
        self._warm: set[tuple[Instance, str, bool]] = set()

    def solve(self, shop: Instance) -> Result:
        shop = shop.minimising(self.objective)
        with setting_up:
            self._warm_up_for(shop)
        with stop_on_ctrl_c() as ctrl_c:
            budget = Budget(self.time_limit or math.inf, ctrl_c=ctrl_c)
            budget.bound = shop.cost_bound
            schedule = self.schedule(shop, budget)
        return Result(schedule, self.name, budget.bound, budget.elapsed, ctrl_c.is_set())

    def _warm_up_for(self, shop: Instance) -> None:
        """Import and compile all that the method needs, which time limits leave out."""
        tiny = tiny_like(shop)
        if (kind := (tiny, tiny.objective.name, self._uses_policy(shop))) in self._warm:
            return
        tiny.minimising("makespan").cost_bound  # noqa: B018
        start = apply_rule(tiny, "mwkr")
        if self.method == "search" or self.warm_start:
            from jssp.solvers.search.driver import Search

            _first_schedule(tiny, Budget())
            Search(tiny, start, Budget(bound=-1), iterations=2).run(0, 1)
        if self.method == "lookahead":
            _look_ahead(tiny, Budget())
        if self.method == "cpsat":
            import_module("jssp.solvers.cpsat")
        if self._uses_policy(shop):
            from jssp.policy.decoding import warm_up

            warm_up(self._player(shop), [shop.is_wide])
        self._warm.add(kind)

    def _uses_policy(self, shop: Instance) -> bool:
        if self.method != "search":
            return self.method == "policy"
        if self.start is None:
            return bool(self.policy) or (
                shop.n_operations in _WORTH_THE_POLICY and shop.has_stages and not shop.has_extras
            )
        return self.start == "policy"

    def schedule(self, shop: Instance, budget: Budget) -> Schedule:
        if self.method == "search":
            return self.search(shop, budget, self.iterations or math.inf)
        if self.method == "cpsat":
            return self._cpsat(shop, budget)
        if callable(self.method):
            return _checked(self.method, shop)
        if self.method in RULES:
            return apply_rule(shop, self.method, self.seed)
        if budget.timed:
            by_rule = _reserving(budget, partial(apply_rule, shop, _quick_rule(shop)))
            if not budget.left:
                return by_rule
        if self.method == "lookahead":
            return _look_ahead(shop, budget)
        return self._decode(shop, budget, self.samples or (math.inf if budget.timed else 1))

    def _player(self, shop: Instance) -> Any:
        from jssp.policy.policy import shipped_for

        is_shipped = self.policy is None or (
            isinstance(self.policy, str) and self.policy == "default"
        )
        return shipped_for(shop).network if is_shipped else self.given_player

    @remembered
    def given_player(self) -> Any:
        from jssp.policy.foreign import ModelPlayer, is_model
        from jssp.policy.policy import as_policy

        return ModelPlayer(self.policy) if is_model(self.policy) else as_policy(self.policy).network

    def _decode(self, shop: Instance, budget: Budget, samples: float = 1) -> Schedule:
        from jssp.policy.decoding import decode, sample_independently

        play = self._player(shop), shop, budget, samples
        if self.temperature is None:
            return decode(*play, self.seed, self.threads)
        return sample_independently(*play, self.temperature, self.seed, self.threads)

    def search(self, shop: Instance, budget: Budget, iterations: float = math.inf) -> Schedule:
        from jssp.solvers.search.driver import Search, goal_of

        start = _first_schedule(shop, budget)
        if start.rank <= goal_of(shop, budget) or not budget.left:
            return start
        search = Search(shop, start, budget, iterations)
        for_policy = replace(budget, seconds=budget.seconds / 2)
        better_start = partial(self._decode, shop, for_policy) if self._uses_policy(shop) else None
        return search.run(self.seed, self._cores if iterations == math.inf else 1, better_start)

    def _cpsat(self, shop: Instance, budget: Budget) -> Schedule:
        from jssp.solvers.cpsat import solve_exactly

        hint = None
        if self.warm_start:
            hint = self.search(shop, replace(budget, seconds=budget.seconds * _WARM_START_SHARE))
        return solve_exactly(shop, budget, self.seed, self._cores, hint)

    @property
    def _cores(self) -> int:
        from jssp.kernels import count_cores

        return self.threads or count_cores()


def _look_ahead(shop: Instance, budget: Budget) -> Schedule:
    from jssp.simulator.playing import by_lookahead

    return by_lookahead(shop, budget)


def _checked(function: Callable[[Instance], Any], shop: Instance) -> Schedule:
    """The schedule of a user's function, rebuilt on `shop` so that it is checked against that."""
    returned = function(shop)
    schedule = getattr(returned, "schedule", returned)
    if not isinstance(schedule, Schedule):
        raise returned_error("method", function, f"{returned!r:.40}; expected a Schedule or Result")
    if schedule.instance != shop:
        raise returned_error("method", function, f"a schedule of another shop than {shop.name}")
    machines = renumbered(schedule.machines, schedule.instance, shop) if shop.is_flexible else None
    return Schedule(shop, schedule.starts, machines)  # type: ignore[arg-type]


def _quick_rule(shop: Instance) -> str:
    return "mwkr" if shop.objective.targets is None else "atc"


def _reserving(budget: Budget, by_rule: Callable[[], Schedule]) -> Schedule:
    """Schedule by rule, and set as much time aside for finishing and checking the last schedule."""
    before = budget.elapsed
    schedule = by_rule()
    budget.seconds = max(budget.seconds - (budget.elapsed - before), 1e-9)
    return schedule


def _first_schedule(shop: Instance, budget: Budget) -> Schedule:
    """The fitted rule's or, if time allows and a few long jobs make it better, MWKR's."""
    from jssp.simulator.batch import fitted_priorities
    from jssp.simulator.playing import by_fitted_rule

    if shop.has_extras:
        by_rule = _reserving(budget, partial(apply_rule, shop, _quick_rule(shop)))
        if budget.left <= budget.elapsed:
            return by_rule
        fitted = by_fitted_rule(shop, replace(budget, seconds=budget.seconds / 2))
        return min(by_rule, fitted, key=lambda schedule: schedule.rank)
    schedules = [_reserving(budget, partial(by_priority, shop, fitted_priorities(shop)))]
    if budget.left > budget.elapsed and schedules[0].cost > budget.bound:
        schedules.append(apply_rule(shop, "mwkr"))
    return min(schedules, key=lambda schedule: schedule.cost)
