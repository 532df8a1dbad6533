"""The simulator's memory: arrays of records, with a row for each shop of a batch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from jssp.kernels import Function, inline, only_if, pasted
from jssp.problem.calendars import NEVER as NEVER
from jssp.problem.calendars import SHIFT
from jssp.problem.heaps import entry_of

# What the look-ahead's rules know of an operation, in mean durations. `tail`: its job's later work.
# `feed`: how soon and how much of that is for busy machines. `downstream`: how much of the job's
# work is for machines that jobs tend to visit late.
TRAITS = ("length", "tail", "root_of_tail", "feed", "downstream")
# The last two leave no job out. "capped" is "active" where the look-ahead can judge it, and in the
# first slots alone, so that like the default it costs little in any shop.
OFFERS = ("default", "capped", "active", "non-delay")
DEFAULT, CAPPED, ACTIVE, NON_DELAY = range(len(OFFERS))
COMPLETE = OFFERS[ACTIVE:]
# A rollout's step costs time in proportion to the unfinished jobs, and its start and end to the
# machines. So a shop with more than these gets no look-ahead.
CROWD = 128
MAX_LOOKAHEAD_MACHINES = 1024  # where so few jobs seldom meet
SLOTS = 16  # the most candidates that one decision offers


def record(ticks: str = "", counts: str = "", ratios: str = "", precise: str = "") -> np.dtype:
    groups = ((ticks, "i8"), (precise, "f8"), (counts, "i4"), (ratios, "f4"))
    return np.dtype([(name, kind) for names, kind in groups for name in names.split()], align=True)


TOTALS = record(
    # The bounds are the largest of "available + work left" over the jobs and over the machines.
    ticks="now makespan job_bound machine_bound work_left total_work longest cutoff",
    # Under the rule `offer`, jobs ready before `cutoff` compete for `machine`, in whose queue the
    # first `unread` places are still to be offered. For `leader`, see `pairs`.
    counts="n_jobs n_machines n_operations jobs_left operations_left longest_route n_candidates "
    "most_early offer machine unread leader most_alternatives "
    # See `records.Summary`.
    "is_wide has_orders has_extras has_targets has_downtime n_families rules",
    # `unit` turns ticks into mean durations. Priority falls by `arrival_weight` a tick of arrival.
    # A tick is `tick_top / tick_bottom` of the user's unit.
    # For `mean_end` and `priced_work`, see `routing`.
    precise="unit arrival_weight tick_top tick_bottom mean_end priced_work mean_duration "
    # Weighted means over the jobs of their `certain` and `incurred`, and the weights' sum.
    "certain incurred weight",
)
OPERATION = record(
    ticks="duration start",
    precise="priority",
    counts="machine first_alternative n_alternatives",
    ratios=" ".join(TRAITS),
)
ALTERNATIVE = record(
    ticks="duration",
    counts="machine operation",
    # See `lookahead.rules.Weight`. The usual changeover is the mean from the other families.
    ratios="length slower waste share length_by_weight work_by_weight usual_changeover",
)
# Of a job. By how long it is `certain` to miss its target, and has missed it already. Its `share`
# is of all weights.
ORDER = record(ticks="due target certain incurred", precise="weight share", counts="family")
# `table`: where a machine's begins in `changeovers`. `family`: what it is set up for.
STATION = record(precise="price", counts="table first_shift end_shift family")
CANDIDATE = np.dtype([("job", "i8"), ("alternative", "i8"), ("key", "f8")])  # for keys, see `pairs`
JOB = record(
    ticks="release ready work_left",
    # Operations by number, then the next job to be released onto the same first machine.
    counts="first next end next_arrival",
)
MACHINE = record(
    # `work_left` is what no other machine can do, and `shared_work` its share of the rest.
    # `shift` is the number of one near `free`.
    ticks="free work_left work_done queued_work earliest_start idle_since shift",
    precise="shared_work price",
    # `number` is the shop's own, which counts idle machines too.
    # Along `next_arrival`: `n_early` jobs from `first_early` on are queued before their release,
    # and those from `first_pending` on are not queued yet. -1 ends the chain.
    counts="number queue_start queue_length n_heaped first_early n_early first_pending "
    "table first_shift end_shift family",  # as in `STATION`
    # `stage`: the mean position of its operations in their jobs, from -0.5 to 0.5.
    ratios="stage shortest_tail",
)
QUEUED = entry_of(np.float64)  # a job's number and its priority


class State(NamedTuple):
    """One shop in progress or, with a leading axis on each field, a batch of them."""

    totals: Any  # a TOTALS record
    operations: NDArray
    jobs: NDArray
    machines: NDArray
    queues: NDArray  # each machine's waiting jobs in a stretch of its own; see `queues`
    ranking: NDArray  # a tournament tree over the machines; [1] is the one that can start first
    candidates: NDArray  # on offer in the current decision
    alternatives: NDArray  # each operation's, the cheapest first; none in a classic shop
    orders: NDArray
    shifts: NDArray
    changeovers: NDArray
    wide: bool | None  # None if all rows are classic: kernels are then built without the rest

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self[:-1]


class Room(NamedTuple):
    """How many of each a row can hold."""

    operations: int = 0
    jobs: int = 0
    machines: int = 0
    alternatives: int = 0
    orders: int = 0
    shifts: int = 0
    changeovers: int = 0

    @property
    def size(self) -> int:
        """In the memory of one operation."""
        others = self.alternatives + self.shifts // 3 + self.changeovers // 8
        return max(self.operations + others, self.machines)


def allocate(rows: int, room: Room, slots: int) -> State:
    return State(
        np.zeros(rows, TOTALS),
        np.zeros((rows, room.operations), OPERATION),
        np.zeros((rows, room.jobs), JOB),
        np.zeros((rows, room.machines), MACHINE),
        np.zeros((rows, max(room.operations, room.alternatives)), QUEUED),
        np.zeros((rows, 2 * room.machines), np.int32),
        np.zeros((rows, slots), CANDIDATE),
        np.zeros((rows, room.alternatives), ALTERNATIVE),
        np.zeros((rows, room.orders), ORDER),
        np.zeros((rows, room.shifts), SHIFT),
        np.zeros((rows, room.changeovers), np.int64),
        room.alternatives > 0 or None,
    )


@pasted
def row_of(batch: State, row: int) -> State:
    return State(
        batch.totals[row],
        batch.operations[row],
        batch.jobs[row],
        batch.machines[row],
        batch.queues[row],
        batch.ranking[row],
        batch.candidates[row],
        batch.alternatives[row],
        batch.orders[row],
        batch.shifts[row],
        batch.changeovers[row],
        batch.wide,
    )


@inline
def is_wide(state: State) -> bool:
    """Whether a shop has more than a classic one."""
    return state.wide is not None and state.totals.is_wide != 0


@inline
def has_extras(state: State) -> bool:
    return state.wide is not None and state.totals.has_extras != 0


def wide_helper(stand_in: Any = None) -> Callable[[Function], Function]:
    """Declare a function of a state that is called only if `is_wide`, and what type it returns."""
    return only_if(lambda state: state.types[-1] != types.none, stand_in)
