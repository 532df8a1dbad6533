"""The simulator's memory: arrays of records, with a row for each shop of a batch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import view
from jssp.problem.heaps import entry_of

# What the look-ahead's rules know of an operation, in mean durations. `tail`: its job's later work.
# `feed`: how soon and how much of that is for busy machines. `downstream`: how much of the job's
# work is for machines that jobs tend to visit late.
TRAITS = ("length", "tail", "root_of_tail", "feed", "downstream")
NEVER = 2**62  # later than any time in ticks
# A rollout's step costs time in proportion to the unfinished jobs, and its start and end to the
# machines. So a shop with more than these gets no look-ahead.
CROWD = 128
MAX_LOOKAHEAD_MACHINES = 1024  # where so few jobs seldom meet
SLOTS = 16  # the most candidates that one decision offers


def _record(ticks: str = "", counts: str = "", ratios: str = "", precise: str = "") -> np.dtype:
    groups = ((ticks, "i8"), (precise, "f8"), (counts, "i4"), (ratios, "f4"))
    return np.dtype([(name, kind) for names, kind in groups for name in names.split()], align=True)


TOTALS = _record(
    # The bounds are the largest of "available + work left" over the jobs and over the machines.
    ticks="now makespan job_bound machine_bound work_left total_work longest cutoff",
    # Under the rule `offer`, jobs ready before `cutoff` compete for `machine`, in whose queue the
    # first `unread` places are still to be offered.
    counts="n_jobs n_machines n_operations jobs_left operations_left longest_route n_candidates "
    "most_early offer machine unread",
    # `unit` turns ticks into mean durations. Priority falls by `arrival_weight` a tick of arrival.
    # A tick is `tick_top / tick_bottom` of the user's unit.
    precise="unit arrival_weight tick_top tick_bottom",
)
OPERATION = _record(
    ticks="duration start",
    precise="priority",
    counts="machine",
    ratios=" ".join(TRAITS),
)
JOB = _record(
    ticks="release ready work_left",
    # Operations by number, then the next job to be released onto the same first machine.
    counts="first next end next_arrival",
)
MACHINE = _record(
    ticks="free work_left work_done queued_work earliest_start",
    # `number` is the shop's own, which counts idle machines too.
    # Along `next_arrival`: `n_early` jobs from `first_early` on are queued before their release,
    # and those from `first_pending` on are not queued yet. -1 ends the chain.
    counts="number queue_start queue_length n_heaped first_early n_early first_pending",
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
    candidates: NDArray  # the jobs on offer in the current decision


def allocate(rows: int, operations: int, jobs: int, machines: int, slots: int = SLOTS) -> State:
    return State(
        np.zeros(rows, TOTALS),
        np.zeros((rows, operations), OPERATION),
        np.zeros((rows, jobs), JOB),
        np.zeros((rows, machines), MACHINE),
        np.zeros((rows, operations), QUEUED),
        np.zeros((rows, 2 * machines), np.int32),
        np.zeros((rows, slots), np.int32),
    )


@view
def row_of(batch: State, row: int) -> State:
    return State(
        batch.totals[row],
        batch.operations[row],
        batch.jobs[row],
        batch.machines[row],
        batch.queues[row],
        batch.ranking[row],
        batch.candidates[row],
    )
