"""The simulator as Python sees it. Kernels check nothing, so everything is checked here."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jssp.errors import InputError
from jssp.problem.inputs import WAIT
from jssp.problem.instance import Instance
from jssp.problem.rules import RULES
from jssp.problem.schedule import Schedule
from jssp.simulator import loading, stepping
from jssp.simulator.interface import Batch
from jssp.simulator.lookahead.rules import STEADIEST_RULE
from jssp.simulator.records import records_of
from jssp.simulator.state import COMPLETE, CROWD, OFFERS, TRAITS, Room, State, allocate
from jssp.simulator.view import View, take_view


class Simulator(Batch):
    """A batch of fixed shops. It builds their schedules, and so sees all that is to come."""

    state: State

    def __init__(self, size: int, *arguments: Any, **options: Any) -> None:
        super().__init__(size, *arguments, **options)
        self._room = Room()
        self.state = allocate(size, self._room, self._slots)

    def load(
        self, row: int, shop: Instance, priorities: NDArray | None = None, arrival_weight: float = 0
    ) -> None:
        """Start `shop` afresh in a row. Queues go by `priorities`."""
        given, shop = shop, shop.without_idle_machines
        self.formulation.check_fits(given)
        records, summary = records_of(shop)
        self._make_room(
            (shop.n_operations, shop.n_jobs, shop.n_machines + shop.is_wide, *map(len, records))
        )
        for name, own in zip(records._fields, records, strict=True):
            if len(own):
                getattr(self.state, name)[row, : len(own)] = own
        priorities = (_usual_priorities(shop) if priorities is None else priorities).astype(
            np.float64
        )
        # The look-ahead needs all of an uncrowded shop, and a complete offer needs all of any.
        offer = self.formulation.candidates
        most_early = shop.n_jobs if self.formulation.is_textbook or offer in COMPLETE else CROWD
        order = priorities, float(arrival_weight), _by_arrival(shop, priorities), most_early
        names = given.busy_machines, (float(shop.tick.numerator), float(shop.tick.denominator))
        loading.load(
            self.state, self._rows[row], *shop.arrays, *order, OFFERS.index(offer), *names, summary
        )
        self.instances[row], self._view = given, None

    def take_unobserved(self, row: int, slot: int, times: int = 1) -> None:
        """Take a filled slot, at this decision and at the next ones."""
        stepping.take_unobserved(self.state, self._rows[row], int(slot), times, self._reward)
        self._view = None

    def finish_by_priority(self, row: int, rule: str | None = None) -> None:
        """By the queues' order, unless `rule` changes with time."""
        number = int(RULES[rule or "fifo"])
        stepping.finish_by_priority(self.state, self._rows[row], number)
        self._view = None

    def copy_from(self, original: "Simulator") -> None:
        """Make every row a copy of the only row of `original`."""
        self._make_room(original._room)
        for array, source in zip(self.state.arrays, original.state.arrays, strict=True):
            array[:] = source
        self.instances, self._view = original.instances * len(self._rows), None

    @property
    def row_size(self) -> int:
        return self._room.size

    @property
    def done(self) -> NDArray[np.bool_]:
        return self.state.totals["operations_left"] == 0

    @property
    def makespans(self) -> NDArray[np.int64]:
        """Each row's latest end so far, in ticks."""
        return self.state.totals["makespan"]

    def cost(self, row: int) -> int:
        """Of a finished row."""
        shop = self.instances[row]
        return shop.objective.cost(shop, self.state.jobs["ready"][row, : shop.n_jobs])

    def value(self, row: int) -> float:
        """The same in the user's unit."""
        shop = self.instances[row]
        return shop.objective.value(shop, self.cost(row))

    def ranks(self) -> list[tuple[float, int]]:
        """As `Schedule.rank`, for each row. An unfinished one's cost is infinite."""
        costs = [self.cost(row) if done else math.inf for row, done in enumerate(self.done)]
        return list(zip(costs, self.makespans.tolist(), strict=True))

    def starts(self, row: int) -> NDArray[np.int64]:
        """Each operation's start in ticks, or -1 if it is not scheduled yet."""
        return self._column("start", row).copy()

    def machines(self, row: int) -> Any:
        """In a flexible shop, each operation's machine: only a guess until it is scheduled."""
        shop = self.instances[row]
        return (
            np.append(shop.busy_machines, WAIT)[self._column("machine", row)]
            if shop.is_flexible
            else None
        )

    def _column(self, name: str, row: int) -> NDArray:
        return self.state.operations[name][row, : self.instances[row].n_operations]

    def schedule(self, row: int) -> Schedule:
        if not self.done[row]:
            raise InputError("There is no schedule until the episode ends.")
        return Schedule(self.instances[row], self.starts(row), self.machines(row))

    def _take_view(self, slots: int) -> View:
        return take_view(self.state, self.instances, slots, self.formulation.is_textbook)

    def _step_rows(
        self, rows: NDArray, actions: NDArray, rewards: NDArray, observations: NDArray
    ) -> None:
        formulation = self.formulation
        arguments = self.state, rows, actions, self._reward, rewards, observations
        if formulation.is_textbook:
            stepping.step_jobs(*arguments, (formulation.max_jobs, formulation.max_machines))
        else:
            stepping.slot_stepper(formulation.features)(*arguments)

    def _check_actions(self, actions: ArrayLike) -> NDArray[np.int64]:
        actions = super()._check_actions(actions)
        if self.formulation.is_textbook:
            self._check_jobs_left(actions)
        return actions

    def _check_jobs_left(self, actions: NDArray) -> None:
        jobs, n_jobs = self.state.jobs, self.state.totals["n_jobs"]
        chosen = jobs[self._rows, np.minimum(actions, n_jobs - 1)]
        illegal = ((actions >= n_jobs) | (chosen["next"] == chosen["end"])) & ~self.done
        if illegal.any():
            row = illegal.argmax()
            legal = np.flatnonzero((jobs[row]["next"] < jobs[row]["end"])[: n_jobs[row]])
            raise InputError(
                f"Action {actions[row]} is masked: that job is finished or does not exist. "
                f"The legal actions are {legal.tolist()}. Sample with the mask: "
                "env.action_space.sample(mask=env.unwrapped.action_masks().astype('int8'))."
            )

    def _make_room(self, needed: tuple[int, ...]) -> None:
        room, size = Room(*map(max, needed, self._room)), len(self._rows)
        if room == self._room:
            return
        self._check_room(room.size)
        old, self.state, self._room = self.state, allocate(size, room, self._slots), room
        for before, after in zip(old.arrays, self.state.arrays, strict=True):
            after[tuple(map(slice, before.shape))] = before


def _usual_priorities(shop: Instance) -> NDArray:
    """Most work after, as a rule. But in a crowded shop only the head of a queue is on offer.

    There, if jobs flow through stages, that would keep the later stages waiting.
    """
    if shop.objective.targets is not None:
        return shop.weights[shop.job_of] / (shop.work_after + shop.durations + 1)
    return fitted_priorities(shop) if shop.n_jobs > CROWD and shop.has_stages else shop.work_after


def _by_arrival(shop: Instance, priorities: NDArray) -> NDArray:
    """The jobs as they reach their first machines, which matters only in a crowd."""
    if shop.n_jobs <= CROWD or not (shop.job_release.any() or shop.has_waits):
        return np.arange(shop.n_jobs)
    numbers = np.where(
        shop.machines == WAIT, shop.last_operations[shop.job_of], np.arange(shop.n_operations)
    )
    firsts = np.minimum.reduceat(numbers, shop.offsets[:-1])
    return np.lexsort((-priorities[firsts], shop.job_release + shop.work_before[firsts]))


def fitted_priorities(shop: Instance) -> NDArray:
    """Each operation's priority under one of the look-ahead's rules."""
    simulator = Simulator(1)
    simulator.load(0, shop, shop.work_after)  # which works out the traits
    operations = simulator.state.operations[0]
    return -STEADIEST_RULE @ np.stack([operations[trait] for trait in TRAITS])
