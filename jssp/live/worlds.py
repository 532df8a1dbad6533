"""A batch of live shops, as Python sees it."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.live.scenario import Scenario
from jssp.live.world import CUT_OFF, OVER, Truth, step_worlds, truth_of
from jssp.problem.objectives import MAKESPAN
from jssp.problem.rules import RULES
from jssp.problem.schedule import Schedule
from jssp.simulator.floor.choosing import BY_AGENT, BY_FITTED_RULE, BY_RULE, Way
from jssp.simulator.floor.records import Floor
from jssp.simulator.floor.tables import in_units, new_floor, orders_of, with_row
from jssp.simulator.floor.view import view_floors
from jssp.simulator.formulation import Formulation
from jssp.simulator.interface import Batch
from jssp.simulator.rewards import BOUND, SHAPED
from jssp.simulator.state import OFFERS
from jssp.simulator.stepping import STAY
from jssp.simulator.view import View

LIVE = Formulation(env="live")
REFERENCE_RULES = {"makespan": "mwkr", "tardiness": "covert", "flow-time": "winq"}
_REWARD_A_JOB = 0.1  # under the fitted rule, which keeps returns small
_LEAST_COST = 0.1  # of a job, in mean durations, as the rule may leave none late
_UNOBSERVED = np.zeros((0, 0, 0), np.float32)


class Floors(Batch):
    """Floors whose machines choose in some `way`. By default, they ask an agent."""

    state: Floor

    def __init__(
        self,
        size: int,
        formulation: Formulation = LIVE,
        *rest: Any,
        way: Way | None = None,
        **more: Any,
    ) -> None:
        super().__init__(size, formulation, *rest, **more)
        self.way = way or Way(BY_AGENT, offer=OFFERS.index(formulation.candidates))

    @property
    def statuses(self) -> NDArray:
        raise NotImplementedError

    @property
    def done(self) -> NDArray[np.bool_]:
        return self.statuses >= OVER

    def go_on(self, slot: int = STAY, rows: NDArray | None = None) -> None:
        """Without observing: answer those that ask, and let the others get on."""
        self._view, rewards = None, np.zeros(len(self._rows))
        rows = self._rows if rows is None else rows
        self._step_rows(rows, np.full(len(rewards), slot), rewards, _UNOBSERVED)

    def finish(self) -> None:
        """In a way that asks for nothing."""
        while not self.done.all():
            self.go_on()

    def _take_view(self, slots: int) -> View:
        return view_floors(self.state, slots, self.done)


class Worlds(Floors):
    """Each floor in its world. `instances` are the shops in hindsight, and no method reads them."""

    truths: Truth

    def __init__(self, size: int, *arguments: Any, seed: int = 0, **options: Any) -> None:
        super().__init__(size, *arguments, **options)
        self.state = self.truths = None  # type: ignore[assignment]
        self._seed = seed

    def load(self, row: int, shop: Scenario) -> None:
        """Start a scenario afresh."""
        self._put(row, shop, *self._tables(shop))
        self.go_on(rows=self._rows[row : row + 1])

    def _tables(self, scenario: Scenario) -> tuple[Floor, Truth]:
        self._check_room(2 * len(scenario.actual))
        orders = orders_of(scenario.shop)
        return new_floor(scenario.shop, orders, self._slots, self._seed), truth_of(scenario, orders)

    def _put(self, row: int, scenario: Scenario, floor: Floor, truth: Truth) -> None:
        self.state = with_row(self.state, len(self._rows), row, floor)
        self.truths = with_row(self.truths, len(self._rows), row, truth)
        self.instances[row] = scenario.truth

    @property
    def statuses(self) -> NDArray:
        return self.truths.clock["status"]

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return self.statuses == CUT_OFF

    @property
    def makespans(self) -> NDArray[np.int64]:
        return self.truths.clock["makespan"]

    def value(self, row: int) -> float:
        """The objective over the jobs that are finished, in the user's unit."""
        totals = self.state.totals[row]
        return float(totals["last_end" if self.instances[row].objective is MAKESPAN else "cost"])

    def starts(self, row: int) -> NDArray[np.int64]:
        """Each operation's start in ticks, or -1 if it has none yet."""
        return self._by_operation(self.truths.starts, row)

    def machines(self, row: int) -> Any:
        return self._by_operation(self.truths.chosen, row)

    def schedule(self, row: int) -> Schedule:
        if self.statuses[row] != OVER:
            raise InputError("There is no schedule until the episode ends, nor if it is truncated.")
        return Schedule(self.instances[row], self.starts(row), self.machines(row))

    def clone(self) -> Self:
        twin = super().clone()
        twin.truths = copy.deepcopy(self.truths)
        return twin

    def _by_operation(self, values: NDArray, row: int) -> NDArray[np.int64]:
        found = np.empty(self.instances[row].n_operations, np.int64)
        found[self.state.operations["number"][row, : len(found)]] = values[row, : len(found)]
        return found

    def _step_rows(
        self, rows: NDArray, actions: NDArray, rewards: NDArray, observations: NDArray
    ) -> None:
        outputs = rewards, observations
        step_worlds(self.state, self.truths, rows, actions, self.way, self._reward, *outputs)


class TrainingWorlds(Worlds):
    """These pay rewards, and cut a stream off at its last arrival, before the shop runs empty."""

    def load(self, row: int, shop: Scenario) -> None:
        floor, truth = self._tables(shop)
        twin = Worlds(1, threads=1, way=Way(BY_FITTED_RULE))
        twin._reward, truth.clock["sets_par"] = self._reward, self._reward.kind in (BOUND, SHAPED)
        twin._put(0, shop, floor, truth)
        twin.finish()
        truth.pars[:], clock = twin.truths.pars[0], truth.clock
        clock["sets_par"], clock["n_pars"] = False, twin.truths.clock["n_pars"][0]
        clock["reward_scale"] = _REWARD_A_JOB * shop.shop.n_jobs / _scale(shop, twin.value(0))
        clock["cuts_off"] = shop.measured is not None
        self._put(row, shop, floor, truth)
        self.go_on(rows=self._rows[row : row + 1])


def reference_of(scenario: Scenario) -> tuple[float, float]:
    """Return a usual rule's value, and what to measure differences from it in."""
    rule = RULES[REFERENCE_RULES[scenario.shop.objective.name]]
    worlds = Worlds(1, threads=1, way=Way(BY_RULE, int(rule)))
    worlds.load(0, scenario)
    worlds.finish()
    return worlds.value(0), _scale(scenario, worlds.value(0))


def _scale(scenario: Scenario, value: float) -> float:
    shop = scenario.shop
    weight = 1 if shop.objective is MAKESPAN else shop.weights.sum() * float(shop.weight_unit)
    return max(value, _LEAST_COST * weight * in_units(shop, shop.durations.mean())) or 1.0
