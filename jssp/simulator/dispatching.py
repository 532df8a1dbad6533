"""The rules of the game: who may start next, and what starting does."""

from jssp.kernels import helper, inline
from jssp.simulator.queues import admit_arrivals, job_at, join_queue, leave_queue
from jssp.simulator.state import CROWD, MAX_LOOKAHEAD_MACHINES, NEVER, SLOTS, State

_URGENT = 0.2  # of the time until the lower bound


@helper
def dispatch(state: State, job_index: int) -> int:
    """Start a job's next operation as early as it can, and return how long its machine idled."""
    totals, job = state.totals, state.jobs[job_index]
    operation = state.operations[job.next]
    machine = state.machines[operation.machine]
    start = max(job.ready, machine.free)
    idle = start - machine.free
    end = start + operation.duration

    totals.job_bound = max(totals.job_bound, start + job.work_left)
    totals.machine_bound = max(totals.machine_bound, start + machine.work_left)
    totals.makespan = max(totals.makespan, end)
    totals.work_left -= operation.duration
    totals.operations_left -= 1
    operation.start = start
    job.ready = machine.free = end
    job.work_left -= operation.duration
    machine.work_left -= operation.duration
    machine.work_done += operation.duration

    leave_queue(state, operation.machine, job_index)
    if machine.first_pending >= 0:
        admit_arrivals(state, machine)
    job.next += 1
    if job.next < job.end:
        join_queue(state, job_index)
    else:
        totals.jobs_left -= 1
    return idle


@inline
def has_lookahead(state: State) -> bool:
    totals = state.totals
    return totals.jobs_left <= CROWD and totals.n_machines <= MAX_LOOKAHEAD_MACHINES


@helper
def find_candidates(state: State) -> int:
    """List the jobs that compete for the machine that can start first, and return their number.

    They are those that could start before any of them could finish. A long queue is read, in
    order of priority, only until it has given a full set of jobs that can start at once. Without a
    look-ahead nothing shows what waiting costs. So then no machine waits for a job, and a job
    that needs much of the time left waits for no other.
    """
    totals, machine = state.totals, state.machines[state.ranking[1]]
    now = totals.now = machine.earliest_start
    cutoff, room, count = now + 1, SLOTS, 0
    if has_lookahead(state):
        cutoff = max(cutoff, _first_finish(state))  # a zero-length operation ends as it starts
    else:
        time_left = max(totals.job_bound, totals.machine_bound) - now
        room = 1 if state.jobs[first_in_line(state)].work_left > _URGENT * time_left else SLOTS
    for place in range(machine.queue_length - 1, -1, -1):
        job_index = state.candidates[count] = job_at(state, machine, place)
        count += state.jobs[job_index].ready < cutoff
        if count == room:
            break
    totals.n_candidates = count
    return count


@inline
def _first_finish(state: State) -> int:
    machine, now = state.machines[state.ranking[1]], state.totals.now
    first_finish, startable = NEVER, 0
    for place in range(machine.queue_length - 1, -1, -1):
        job = state.jobs[job_at(state, machine, place)]
        first_finish = min(first_finish, max(job.ready, now) + state.operations[job.next].duration)
        startable += job.ready <= now
        if startable == SLOTS:
            break
    return first_finish


@inline
def first_in_line(state: State) -> int:
    """The job of highest priority among those that can start earliest."""
    machine = state.machines[state.ranking[1]]
    place = machine.queue_length - 1
    while state.jobs[job_at(state, machine, place)].ready > machine.earliest_start:
        place -= 1
    return job_at(state, machine, place)
