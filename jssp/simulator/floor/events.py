"""What a floor makes of each event. All happen at `totals.now`, and none is checked here."""

from typing import Any

import numpy as np

from jssp.kernels import helper, inline, pasted
from jssp.problem.inputs import WAIT
from jssp.problem.timing import next_working_time, time_worked
from jssp.simulator.floor.records import (
    A_NEW_JOB,
    AN_EVENT,
    FOR_FLOW_TIME,
    FOR_TARDINESS,
    NONE,
    Floor,
)

_MEMORY = 1000.0  # mean durations, over which the rate of arrivals is judged
_TINY = 1e-30


@pasted
def options_of(floor: Floor, operation: int) -> np.ndarray:
    own = floor.operations[operation]
    return floor.options[own.first_option : own.end_option]


@pasted
def shifts_of(floor: Floor, machine: Any) -> np.ndarray:
    return floor.shifts[machine.first_shift : machine.end_shift]


@inline
def worked(floor: Floor, machine: Any, time: Any) -> float:
    """The machine's working time by its calendar."""
    amount, machine.shift = time_worked(shifts_of(floor, machine), machine.shift, time)
    return amount


@inline
def is_open(floor: Floor, machine: Any) -> bool:
    now = floor.totals.now
    return next_working_time(shifts_of(floor, machine), machine.shift, now) == now


@inline
def changeover_between(floor: Floor, machine: Any, earlier: int, later: int) -> float:
    return floor.changeovers[machine.table + earlier * floor.totals.n_families + later]


@inline
def changeover_left(floor: Floor, machine: Any, job: Any) -> float:
    """On a free machine. It may have been spent since the job has been known."""
    needed = changeover_between(floor, machine, machine.family, job.family)
    if not needed:
        return 0.0
    since = max(machine.done_at, worked(floor, machine, job.release))
    return max(needed - max(worked(floor, machine, floor.totals.now) - since, 0), 0)


@inline
def move_clock(floor: Floor, time: float) -> None:
    """Each machine then gets a new turn to choose."""
    totals = floor.totals
    totals.now, totals.machine, totals.news = time, 0, max(totals.news, AN_EVENT)


@helper
def arrive(floor: Floor) -> None:
    """The next of `jobs` becomes known."""
    totals, index = floor.totals, floor.totals.n_known
    job = floor.jobs[index]
    job.release, job.serial, job.place = totals.now, totals.n_arrived, totals.n_active
    job.target = job.release if totals.objective == FOR_FLOW_TIME else np.inf
    job.target = job.due if totals.objective == FOR_TARDINESS else job.target
    floor.active[totals.n_active] = index
    _forget(floor)
    totals.n_known, totals.n_active, totals.news = index + 1, totals.n_active + 1, A_NEW_JOB
    totals.n_arrived, totals.weight = totals.n_arrived + 1, totals.weight + job.weight
    work = 0.0
    for number in range(job.first, job.end):
        operation = floor.operations[number]
        operation.duration = floor.options[operation.first_option].duration
        operation.work_before, work = work, work + operation.duration
        if number >= job.next and floor.options[operation.first_option].machine != WAIT:
            _take_on(floor, number)
    work = 0.0
    for operation in floor.operations[job.first : job.end][::-1]:
        operation.work_after, work = work, work + operation.duration
    totals.unit = totals.n_operations / totals.work if totals.work else 1.0
    _move_on(floor, job)


@inline
def _forget(floor: Floor) -> None:
    totals = floor.totals
    elapsed = totals.now - totals.last_arrival if totals.n_arrived else 0.0
    kept = np.exp(-elapsed * totals.unit / _MEMORY)
    totals.recent_time = totals.recent_time * kept + (1 - kept) * _MEMORY / totals.unit
    totals.last_arrival = totals.now
    for machine in floor.machines[: totals.n_machines]:
        machine.recent_work *= kept


@inline
def _take_on(floor: Floor, number: int) -> None:
    """Add an operation to its machines' loads. The quicker get more of it."""
    totals, quickest, total = floor.totals, floor.operations[number].duration, 0.0
    totals.n_operations, totals.work = totals.n_operations + 1, totals.work + quickest
    for option in options_of(floor, number):
        option.share = ((quickest + _TINY) / (option.duration + _TINY)) ** 4
        total += option.share
    for option in options_of(floor, number):
        machine, option.share = floor.machines[option.machine], option.share / total
        machine.load += option.share * option.duration
        # Jobs that are there from the start say nothing of arrivals.
        machine.recent_work += option.share * option.duration * (totals.recent_time > 0)
        totals.n_used, machine.is_used = totals.n_used + 1 - machine.is_used, 1


@helper
def _move_on(floor: Floor, job: Any) -> None:
    """To its next queues, into a wait, or out of the shop."""
    totals = floor.totals
    job.ready, job.running = totals.now, NONE
    if job.next == job.end:
        totals.cost += job.weight * max(totals.now - job.target, 0)
        totals.n_active -= 1
        last = floor.active[job.place] = floor.active[totals.n_active]
        floor.jobs[last].place, job.place = job.place, NONE
        return
    operation = floor.operations[job.next]
    if floor.options[operation.first_option].machine == WAIT:
        job.running = operation.first_option
        return
    for number in range(operation.first_option, operation.end_option):
        option = floor.options[number]
        machine = floor.machines[option.machine]
        option.before, option.after = NONE, machine.head
        if machine.head != NONE:
            floor.options[machine.head].before = number
        machine.head, machine.queue_length = number, machine.queue_length + 1
        machine.queued += option.share * option.duration


@helper
def start(floor: Floor, number: int) -> None:
    """A free machine takes a waiting job, beginning with what is left of any changeover."""
    chosen = floor.options[number]
    job, machine = floor.jobs[chosen.job], floor.machines[chosen.machine]
    for option in options_of(floor, chosen.operation):
        _leave_queue(floor, option)
    work = changeover_left(floor, machine, job) + chosen.duration
    machine.done_at = worked(floor, machine, floor.totals.now) + work
    machine.family, machine.running, job.running = job.family, number, number
    if machine.planned_next == number:
        machine.planned_next = chosen.planned_next
    else:
        floor.totals.news = A_NEW_JOB


@inline
def _leave_queue(floor: Floor, option: Any) -> None:
    machine = floor.machines[option.machine]
    if option.before == NONE:
        machine.head = option.after
    else:
        floor.options[option.before].after = option.after
    if option.after != NONE:
        floor.options[option.after].before = option.before
    machine.queue_length -= 1
    machine.load = max(machine.load - option.share * option.duration, 0)
    machine.queued = (machine.queued - option.share * option.duration) * (machine.head != NONE)


@helper
def finish(floor: Floor, index: int) -> None:
    """A job's running operation or wait ends."""
    totals, job = floor.totals, floor.jobs[index]
    option = floor.options[job.running]
    if option.machine != WAIT:
        machine = floor.machines[option.machine]
        done = worked(floor, machine, totals.now)
        if is_open(floor, machine):  # the calendar cannot tell how long overtime was
            totals.squared_errors += (done - machine.done_at) ** 2
            totals.squared_durations += option.duration**2
        machine.done_at, machine.running = done, NONE
    job.next, totals.last_end = job.next + 1, totals.now
    _move_on(floor, job)


@inline
def break_down(floor: Floor, number: int) -> None:
    machine = floor.machines[number]
    machine.is_broken, machine.broke_at = 1, floor.totals.now


@inline
def mend(floor: Floor, number: int) -> None:
    totals, machine = floor.totals, floor.machines[number]
    lost = worked(floor, machine, totals.now) - worked(floor, machine, machine.broke_at)
    machine.is_broken, machine.done_at = 0, machine.done_at + lost
    totals.n_repairs += 1
    totals.repair_time += totals.now - machine.broke_at
