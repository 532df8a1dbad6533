"""A floor's memory: arrays of records, with a row for each floor of a batch.

Times are floats in the user's unit, since no tick can be known to fit what is yet to come.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import pasted
from jssp.problem.calendars import SHIFT
from jssp.problem.objectives import OBJECTIVES
from jssp.simulator.state import record

NONE = -1
FOR_MAKESPAN, FOR_TARDINESS, FOR_FLOW_TIME = range(len(OBJECTIVES))
NO_NEWS, AN_EVENT, A_NEW_JOB = range(3)  # since the last plan; the last also voids a plan

# All that the past has left behind, beside the jobs. Sums, but for the first three.
HISTORY = (
    "now last_arrival last_end cost "
    "n_arrived n_operations work weight "  # of the jobs that have arrived
    "recent_time "  # as far as machines' `recent_work` remembers
    "squared_errors squared_durations n_repairs repair_time"
).split()
TOTALS = record(
    ticks="seed",
    precise=" ".join(HISTORY) + " unit mean_load",  # `unit` turns times into mean durations
    # Jobs up to `n_known` have arrived. Machines before `machine` have had their turn to choose.
    counts="n_machines n_used n_families objective n_known n_active machine n_candidates news",
)
JOB = record(
    ticks="serial",  # how many arrived before it
    precise="release due weight target ready",  # `ready`: when it came to its next operation
    # `running`: the option in progress, if any. `place`: in `active`. `number`: the shop's own.
    counts="first next end family running place number",
)
OPERATION = record(
    # The first three are on the quickest machines. The last plan has its middle at `planned_at`.
    precise="duration work_before work_after planned_at",
    counts="first_option end_option number planned_option",
)
# An operation on one of its machines, the quickest first. `share`: how likely it is to run there.
# `before` and `after` link a machine's queue, and `planned_next` its plan.
OPTION = record(precise="duration share", counts="machine operation job before after planned_next")
# Of a machine. `done_at` is in working time: when it should be done, or was.
PAST = "done_at broke_at recent_work is_broken is_used".split()
MACHINE = record(
    # A job waits in the queues of all its machines, and its work counts for each by its share.
    # `load` is all work yet to start. For `busy` and `coming`, see `outlook.survey`.
    precise="available done_at broke_at recent_work queued load busy coming",
    counts="is_broken is_used family table first_shift end_shift shift "
    "running head queue_length planned_next",
)
CANDIDATE = np.dtype([("option", "i8"), ("key", "f8")])
FLOOR_SHIFT = np.dtype([(name, "f8") for name in SHIFT.names or ()])


class Floor(NamedTuple):
    """One floor or, with a leading axis on each field, a batch of them."""

    totals: Any
    jobs: NDArray  # in order of arrival
    operations: NDArray
    options: NDArray
    machines: NDArray
    shifts: NDArray
    changeovers: NDArray
    active: NDArray  # the jobs that have arrived and are not finished
    candidates: NDArray


@pasted
def floor_of(batch: Floor, row: int) -> Floor:
    return Floor(
        batch.totals[row],
        batch.jobs[row],
        batch.operations[row],
        batch.options[row],
        batch.machines[row],
        batch.shifts[row],
        batch.changeovers[row],
        batch.active[row],
        batch.candidates[row],
    )
