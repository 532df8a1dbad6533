"""The disjunctive graph: a row for each remaining operation, with its job and machine links.

The candidates' operations take their slots' rows. All others follow from row `SLOTS`, job by job.
"""

from numpy.typing import NDArray

from jssp.kernels import helper
from jssp.simulator.columns import FILLED, LINK_SCALE, Block, Column, Group, squash
from jssp.simulator.state import SLOTS, State


class Operation(Column):
    present = "0.5 in a filled row"
    duration = "The operation's duration, squashed"
    steps_before = "Its job's unscheduled operations before it / 2, squashed"
    head = "How soon it could start, given its job and when machines are free / 2, squashed"
    tail = "Its job's later work / the horizon"
    slack = "How long before the bound its job could finish, from that head on / 4, squashed"
    machine_free = "How soon its machine is free, squashed"
    machine_queue = "The work in its machine's queue / 4, squashed"
    machine_slack = "Its machine's slack / 4, squashed"
    feed = "As a candidate's, squashed"
    downstream = "As a candidate's, squashed"
    horizon = "The horizon / 16, squashed"
    next_in_job = "The row of its job's next operation / 2^20, or 0 for the last"
    machine = "Its machine's place among those with work / 2^20"


@helper
def _describe_operations(state: State, rows: NDArray) -> None:
    totals = state.totals
    now, unit, bound = totals.now, totals.unit, max(totals.job_bound, totals.machine_bound)
    horizon, spare = max(bound - now, 1) * unit, SLOTS
    for job_index in range(totals.n_jobs):
        job, slot = state.jobs[job_index], -1
        for candidate in range(totals.n_candidates):
            slot = candidate if state.candidates[candidate] == job_index else slot
        head, work_left = job.ready, job.work_left
        for number in range(job.next, job.end):
            in_slot = slot >= 0 and number == job.next
            row, spare = rows[slot if in_slot else spare], spare + (not in_slot)
            operation = state.operations[number]
            machine = state.machines[operation.machine]
            free = max(machine.free, now)
            head = max(head, free)
            row[Operation.present] = FILLED
            row[Operation.duration] = squash(operation.length)
            row[Operation.steps_before] = squash((number - job.next) / 2)
            row[Operation.head] = squash((head - now) * unit / 2)
            row[Operation.tail] = min(operation.tail / horizon, 1)
            row[Operation.slack] = squash((bound - head - work_left) * unit / 4)
            row[Operation.machine_free] = squash((free - now) * unit)
            row[Operation.machine_queue] = squash(machine.queued_work * unit / 4)
            row[Operation.machine_slack] = squash((bound - free - machine.work_left) * unit / 4)
            row[Operation.feed] = squash(operation.feed)
            row[Operation.downstream] = squash(operation.downstream)
            row[Operation.horizon] = squash(horizon / 16)
            row[Operation.next_in_job] = spare / LINK_SCALE if number + 1 < job.end else 0
            row[Operation.machine] = operation.machine / LINK_SCALE
            head, work_left = head + operation.duration, work_left - operation.duration


OPERATIONS = Block(
    "operations",
    _describe_operations,
    (Group(Operation),),
    squashed=False,
    whole_shop=True,
    remark="A row for each remaining operation: the candidates' in their slots, "
    "and the others, job by job, from row 16.",
)
