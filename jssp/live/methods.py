"""The ways to run a live shop, the same for a simulation and for a real floor."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.budget import Budget
from jssp.errors import InputError, check_choice, check_names, check_number, check_whole
from jssp.forks import remembered
from jssp.live.belief import Belief, believe, link_plan, one_floor
from jssp.live.worlds import LIVE, Floors
from jssp.parts import name_of
from jssp.problem.calendars import NEVER
from jssp.problem.objectives import MAKESPAN
from jssp.problem.rules import RULES, Tuning
from jssp.problem.schedule import Schedule
from jssp.simulator.floor import choosing
from jssp.simulator.floor.choosing import NEEDS_A_PLAN, Way
from jssp.simulator.floor.records import A_NEW_JOB, AN_EVENT, NONE, Floor
from jssp.simulator.formulation import Formulation
from jssp.simulator.playing import favourite_slot
from jssp.simulator.state import NON_DELAY, OFFERS
from jssp.solvers.search.driver import Search
from jssp.solvers.search.elite import Outline
from jssp.solvers.solving import Solver

METHODS = ("policy", "lookahead", "search", "plan", *RULES)
_ITERATIONS = {"makespan": 500, "tardiness": 100, "flow-time": 100}  # a sum's cost more
USED_BY = {
    "policy": ("policy",),
    "iterations": ("search", "plan"),
    "time_limit": ("search", "plan"),
    "k": ("atc", "covert"),
    "b": ("atc",),
}


@dataclass
class Method:
    """A method with its options, for one objective. `jssp.simulate` explains them."""

    method: Any
    objective: str
    policy: Any = None
    iterations: int | None = None
    time_limit: float | None = None
    k: float | None = None
    b: float | None = None
    seed: int = 0

    @classmethod
    def of(cls, method: Any, objective: str, options: Mapping[str, Any]) -> "Method":
        check_names("option of a live method", options, [field.name for field in fields(cls)][2:])
        solver = (
            Solver.of(method, {"policy": options.get("policy")}) if _is_policy(method) else None
        )
        own = {"policy": solver.policy} if solver else {}
        return cls("policy" if solver else method, objective, **{**options, **own})

    def __post_init__(self) -> None:
        if not callable(self.method):
            check_choice("method", self.method, METHODS)
        for name, methods in USED_BY.items():
            if getattr(self, name) is not None and self.method not in methods:
                raise InputError(f"{name} is for method {' or '.join(methods)}, not {self.name}.")
        check_whole("seed", self.seed, low=0)
        if self.iterations is not None:
            check_whole("iterations", self.iterations)
        for name in ("time_limit", "k", "b"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), positive=name != "b")

    @property
    def name(self) -> str:
        return name_of(self.method).partition(":")[2] if callable(self.method) else self.method

    @remembered
    def player(self) -> Any:
        """The policy, if it decides on the floor. Others plan the rest at each event."""
        if self.method != "policy" or (self.is_shipped and self.objective == MAKESPAN.name):
            return None
        from jssp.policy.policy import shipped

        player = shipped("default-live").network if self.is_shipped else self._solver.given_player
        return player if player.formulation.is_live else None

    @property
    def is_shipped(self) -> bool:
        return self.policy is None or (isinstance(self.policy, str) and self.policy == "default")

    @remembered
    def _solver(self) -> Solver:
        return Solver(self.method, self.policy, threads=1)

    @property
    def formulation(self) -> Formulation:
        return self.player.formulation if self.player else LIVE

    @property
    def way(self) -> Way:
        if callable(self.method):
            return Way(choosing.BY_AGENT, offer=NON_DELAY)
        if self.method in RULES:
            given = {"horizon": self.k, "covert_lead": self.k, "lead": self.b}
            tuning = Tuning(**{name: float(it) for name, it in given.items() if it is not None})
            return Way(choosing.BY_RULE, int(RULES[self.method]), tuning)
        if self.player:
            return Way(choosing.BY_AGENT, offer=OFFERS.index(self.formulation.candidates))
        if self.method == "lookahead" and self.objective != MAKESPAN.name:
            return Way(choosing.BY_FITTED_RULE)
        return Way(choosing.BY_PLAN, voided_by=A_NEW_JOB if self.method == "plan" else AN_EVENT)

    def play(self, floors: Floors) -> None:
        """Until all are done. A user's rule plays only a batch of one."""
        if self.player:
            from jssp.policy.decoding import play_with

            play_with(self.player, floors, Budget())
        while not floors.done.all():
            if callable(self.method):
                by_arrival = floors.state.candidates["option"][0]
                floors.go_on(favourite_slot(floors.view(), self.method, by_arrival))
                continue
            for row in np.flatnonzero(floors.statuses == NEEDS_A_PLAN).tolist():
                self._plan(floors.state, row)
            floors.go_on()

    def _plan(self, batch: Floor, row: int) -> None:
        floor, belief = one_floor(batch, row), believe(batch, row)
        shop = belief.shop
        if self.method in ("search", "plan"):
            schedule = self._search(floor, belief)
        else:  # only what starts now matters, after any changeover
            schedule = self._solver.schedule(shop, Budget(until=2 * belief.now))
        middles = (schedule.starts + schedule.ends) / 2 - belief.now
        if self.method == "search" and not shop.has_delays:
            middles[_gap_fillers(schedule)] = 0
        middles *= float(shop.tick)
        floor.operations["planned_at"][belief.operations] = floor.totals["now"] + middles
        chosen = belief.options[shop.alternatives.on(schedule.machines)]
        floor.operations["planned_option"][belief.operations] = chosen
        link_plan(floor, belief.operations)

    def _search(self, floor: Floor, belief: Belief) -> Schedule:
        """From the last plan, and for longer the more operations are new."""
        shop, planned = belief.shop, floor.operations[belief.operations]
        is_new = planned["planned_option"] == NONE
        each = self.iterations or (math.inf if self.time_limit else _ITERATIONS[self.objective])
        iterations = each * (1 + int(is_new.sum()))
        budget = Budget(self.time_limit or math.inf, shop.cost_bound)
        if is_new.all():
            return Solver(start="rule", seed=self.seed, threads=1).search(shop, budget, iterations)
        # A new job is taken to wait as long as it works.
        guess = floor.totals["now"] + (2 * shop.work_before + shop.durations) * float(shop.tick)
        order = np.where(is_new, guess, planned["planned_at"]).argsort(kind="stable")
        machines = np.where(
            is_new, shop.machines, floor.options["machine"][planned["planned_option"]]
        )
        return Search(shop, Outline(order, machines), budget, iterations).run(self.seed, 1)


def _gap_fillers(schedule: Schedule) -> NDArray:
    """For each free machine, the first waiting job that fits before what it is planned to wait for.

    A plan is no worse for starting it, and has more to spare when things go otherwise.
    """
    shop, starts = schedule.assigned, schedule.starts
    first_starts = np.full(shop.n_machines + 1, NEVER)
    np.minimum.at(first_starts, shop.machines, starts)
    waiting = shop.offsets[:-1][shop.job_release == 0]
    waiting = waiting[starts[waiting].argsort(kind="stable")]
    machines = shop.machines[waiting]
    fits = (
        (shop.machine_release[machines] == 0)
        & (shop.durations[waiting] <= first_starts[machines])
        & (first_starts[machines] > 0)
    )
    return waiting[fits][np.unique(machines[fits], return_index=True)[1]]


def _is_policy(method: Any) -> bool:
    return hasattr(method, "predict") or hasattr(method, "env_options")
