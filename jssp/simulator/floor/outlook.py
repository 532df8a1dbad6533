"""What a floor expects, from what it has seen so far."""

from typing import Any

import numpy as np

from jssp.kernels import helper, inline
from jssp.problem.inputs import WAIT
from jssp.problem.timing import next_working_time, time_operation
from jssp.simulator.floor.events import (
    changeover_between,
    changeover_left,
    is_open,
    options_of,
    shifts_of,
    worked,
)
from jssp.simulator.floor.records import NONE, Floor

_FIRST_REPAIR = 3.0  # mean durations: a guess, which counts as one repair seen
_OVERRUN = 0.9  # what is left of work that should be done by now, in standard deviations
_LONG_OVERRUN = 0.3  # or as a share of how overdue it is
_AHEAD = 0.5  # the share of another machine's queue that would go first
_MOST_CROWDING = 2.0
_LEAST_WEIGHT = 1e-3


@inline
def is_free(floor: Floor, machine: Any) -> bool:
    is_idle = machine.running == NONE and not machine.is_broken
    return is_idle and machine.available <= floor.totals.now and is_open(floor, machine)


@inline
def relative_variance(floor: Floor) -> float:
    """Of the real durations so far around the expected ones, up to 1."""
    errors = floor.totals.squared_errors
    return errors / max(floor.totals.squared_durations, errors) if errors else 0.0


@inline
def still_needs(floor: Floor, duration: float, left: float) -> float:
    """The mean of the work that is really left, given that it is not done."""
    doubt = (
        _OVERRUN**2 * relative_variance(floor) * duration * min(max(duration - left, 0), duration)
    )
    return max(np.sqrt(max(left, 0) ** 2 + doubt), -_LONG_OVERRUN * left)


@helper
def survey(floor: Floor) -> None:
    """For each machine: for how long it is `busy`, and the work `coming` from other machines."""
    totals, load = floor.totals, 0.0
    for machine in floor.machines[: totals.n_machines]:
        machine.busy, machine.coming = _free_at(floor, machine) - totals.now, 0
        load += machine.load
    totals.mean_load = load / max(totals.n_used, 1)
    for machine in floor.machines[: totals.n_machines]:
        if machine.running != NONE:
            job = floor.jobs[floor.options[machine.running].job]
            if job.next + 1 < job.end:
                for option in options_of(floor, job.next + 1):
                    if option.machine != WAIT:
                        floor.machines[option.machine].coming += option.share * option.duration


@inline
def _free_at(floor: Floor, machine: Any) -> float:
    totals = floor.totals
    stopped = resumes = totals.now
    if machine.is_broken:  # a long repair is taken to last as long again
        repair = (totals.repair_time + _FIRST_REPAIR / totals.unit) / (totals.n_repairs + 1)
        stopped, resumes = machine.broke_at, totals.now + max(repair, totals.now - machine.broke_at)
    if machine.running == NONE:
        resumes = max(resumes, machine.available)
        return next_working_time(shifts_of(floor, machine), machine.shift, resumes)
    left = machine.done_at - worked(floor, machine, stopped)
    left = still_needs(floor, floor.options[machine.running].duration, left)
    return times_on(floor, machine, resumes, resumes, 0.0, left)[1]


@inline
def times_on(
    floor: Floor, machine: Any, ready: Any, free: Any, changeover: Any, duration: Any
) -> tuple[float, float]:
    if machine.end_shift == machine.first_shift + 1:
        start = max(ready, free + changeover)
        return start, start + duration
    shifts = shifts_of(floor, machine)
    return time_operation(shifts, machine.shift, ready, free, changeover, duration)[:2]


@inline
def ready_in(floor: Floor, job: Any) -> float:
    """How long until it is done with what it is running. This and the rest need a `survey`."""
    if job.running == NONE:
        return 0.0
    option = floor.options[job.running]
    if option.machine != WAIT:
        return floor.machines[option.machine].busy
    return still_needs(floor, option.duration, job.ready + option.duration - floor.totals.now)


@inline
def placement(floor: Floor, option: Any) -> tuple[float, float, float]:
    """The start, end and changeover, if a free machine took this job next."""
    job, machine, now = floor.jobs[option.job], floor.machines[option.machine], floor.totals.now
    changeover = changeover_left(floor, machine, job)
    ready = now + ready_in(floor, job)
    start, end = times_on(floor, machine, ready, now, changeover, option.duration)
    return start, end, changeover


@inline
def lead_over_others(floor: Floor, option: Any) -> float:
    """How much better this machine suits the job than any other that works, behind its queue."""
    operation, least = floor.operations[option.operation], np.inf
    if operation.end_option == operation.first_option + 1:
        return np.inf
    for other in options_of(floor, option.operation):
        if other.machine != option.machine and not floor.machines[other.machine].is_broken:
            queued = floor.machines[other.machine].queued - other.share * other.duration
            least = min(least, _cost_on(floor, other, _AHEAD * max(queued, 0)))
    return least - _cost_on(floor, option, 0.0)


@helper
def _cost_on(floor: Floor, option: Any, work_ahead: float) -> float:
    """Its end, and the machine's time, which the other jobs need too."""
    totals, machine = floor.totals, floor.machines[option.machine]
    changeover = changeover_between(floor, machine, machine.family, floor.jobs[option.job].family)
    free, before = totals.now + machine.busy, work_ahead + changeover
    end = times_on(floor, machine, totals.now, free, before, option.duration)[1]
    crowding = min((totals.n_active - 1) / totals.n_used, _MOST_CROWDING)
    return end - totals.now + crowding * (option.duration + changeover)


@inline
def likeliest_option(floor: Floor, number: int) -> Any:
    """Of a later operation: where it would end first, as the queues are now."""
    operation = floor.operations[number]
    best, least = operation.first_option, np.inf
    if operation.end_option > best + 1:
        for index in range(operation.first_option, operation.end_option):
            machine = floor.machines[floor.options[index].machine]
            end = machine.busy + machine.queued + 2 * floor.options[index].duration
            best, least = (index, end) if end < least else (best, least)
    return floor.options[best]


@inline
def relative_weight(floor: Floor, job: Any) -> float:
    totals = floor.totals
    return (
        max(job.weight * totals.n_arrived / totals.weight, _LEAST_WEIGHT) if totals.weight else 1.0
    )


@inline
def prospects(floor: Floor, job: Any) -> tuple[float, float]:
    """Return a job's earliest end, and a measure of the waiting ahead of it.

    Long operations on loaded machines wait most, and heavy jobs least.
    """
    operation, is_running = floor.operations[job.next], job.running != NONE
    left = ready_in(floor, job) if is_running else np.inf
    if not is_running:
        for option in options_of(floor, job.next):
            left = min(left, floor.machines[option.machine].busy + option.duration)
    waiting, first = 0.0, operation.end_option if is_running else operation.first_option
    for option in floor.options[first : floor.operations[job.end - 1].end_option]:
        if option.machine != WAIT:
            machine = floor.machines[option.machine]
            work = machine.load + machine.busy * (option.operation != job.next)
            waiting += option.share * option.duration * work
    end = floor.totals.now + left + operation.work_after
    return end, waiting * floor.totals.unit / relative_weight(floor, job)


@inline
def expected_overrun(overrun: float, waiting: float) -> float:
    """A soft hinge, as the waiting may turn out shorter or longer."""
    if overrun == -np.inf:
        return 0.0
    return (overrun + waiting + np.sqrt((overrun + waiting) ** 2 + waiting**2)) / 2
