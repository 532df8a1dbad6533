"""The rules whose priorities change with time, as due dates draw near and queues grow."""

import numpy as np

from jssp.kernels import helper, inline
from jssp.problem import rules
from jssp.problem.rules import Moment, Tuning
from jssp.simulator.placing import times_on
from jssp.simulator.queues import MOST_READ, job_at
from jssp.simulator.state import NEVER, State

urgency, _USUAL = inline(rules.urgency), Tuning()


@helper
def most_urgent(state: State, rule: int) -> int:
    """Of the jobs that can start earliest. Ties go by their order in the queue."""
    machine = state.machines[state.ranking[1]]
    now, count, work, end = machine.earliest_start, 0, 0.0, machine.queue_length
    while end and count < MOST_READ:
        end -= 1
        job = state.jobs[job_at(state, machine, end)]
        count += job.ready <= now
        work += state.operations[job.next].duration * (job.ready <= now)
    best, highest = -1, -np.inf
    for place in range(machine.queue_length - 1, end - 1, -1):
        job_index = job_at(state, machine, place)
        if state.jobs[job_index].ready <= now:
            priority = urgency(rule, _moment(state, job_index, work / count), _USUAL)
            if best < 0 or priority > highest:
                best, highest = job_index, priority
    return best


@inline
def _moment(state: State, job_index: int, mean_duration: float) -> Moment:
    job, machine = state.jobs[job_index], state.machines[state.ranking[1]]
    due, weight, ahead = NEVER, 1.0, 0
    if state.totals.has_orders:
        due, weight = state.orders[job_index].due, state.orders[job_index].weight
    if job.next + 1 < job.end:
        following = state.operations[job.next + 1]
        ahead = following.duration + state.machines[following.machine].queued_work
    own = state.operations[job.next].duration
    changeover = float(times_on(state, machine, job_index, 0, own)[2])
    time_left = np.inf if due >= NEVER else due - machine.earliest_start
    work = own + changeover, job.work_left + changeover
    return Moment(*work, time_left, weight, mean_duration, float(ahead))
