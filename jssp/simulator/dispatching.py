"""The rules of the game: who may start next, and what starting does.

A job waits in the queue of its next machine from the moment that its previous operation is
scheduled, even if that ends later. No step looks at every job or every machine.
"""

from typing import Any

import numpy as np

from jssp.kernels import helper, inline, view
from jssp.simulator.state import CROWD, NEVER, SLOTS, Shop

_URGENT = 0.2  # of the time until the lower bound


@helper
def dispatch(shop: Shop, job_index: int) -> int:
    """Start a job's next operation as early as it can, and return how long its machine idled."""
    totals, job = shop.totals, shop.jobs[job_index]
    operation = shop.operations[job.next]
    machine = shop.machines[operation.machine]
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

    _leave_queue(shop, operation.machine, job_index)
    if machine.first_pending >= 0:
        admit_arrivals(shop, machine)
    job.next += 1
    if job.next < job.end:
        join_queue(shop, job_index)
    else:
        totals.jobs_left -= 1
    return idle


@helper
def find_candidates(shop: Shop) -> int:
    """List the jobs that compete for the machine that can start first, and return their number.

    They are those that could start before any of them could finish. A long queue is read, in
    order of priority, only until it has given a full set of jobs that can start at once. A
    crowded shop has no look-ahead to show what waiting costs. So there no machine waits for a job,
    and a job that needs much of the time left waits for no other.
    """
    machine = shop.machines[shop.ranking[1]]
    queue = queue_of(shop, machine)
    now = shop.totals.now = machine.earliest_start
    first_finish, startable = NEVER, 0
    for place in range(len(queue) - 1, -1, -1):
        job = shop.jobs[queue[place]]
        first_finish = min(first_finish, max(job.ready, now) + shop.operations[job.next].duration)
        startable += job.ready <= now
        if startable == SLOTS:
            break
    cutoff = max(first_finish, now + 1)  # a zero-length operation finishes as it starts
    totals, count, room = shop.totals, 0, SLOTS
    if totals.jobs_left > CROWD:
        cutoff = now + 1
        time_left = max(totals.job_bound, totals.machine_bound) - now
        room = 1 if shop.jobs[first_in_line(shop)].work_left > _URGENT * time_left else SLOTS
    for place in range(len(queue) - 1, -1, -1):
        shop.candidates[count] = queue[place]
        count += shop.jobs[queue[place]].ready < cutoff
        if count == room:
            break
    totals.n_candidates = count
    return count


@inline
def first_in_line(shop: Shop) -> int:
    """The job of highest priority among those that can start earliest."""
    machine = shop.machines[shop.ranking[1]]
    queue = queue_of(shop, machine)
    place = len(queue) - 1
    while shop.jobs[queue[place]].ready > machine.earliest_start:
        place -= 1
    return queue[place]


@view
def queue_of(shop: Shop, machine: Any) -> np.ndarray:
    return shop.queues[machine.queue_start : machine.queue_start + machine.queue_length]


@helper
def admit_arrivals(shop: Shop, machine: Any) -> None:
    """Queue the jobs that are released soon. All at once would make every look at a queue long."""
    jobs = shop.jobs
    while machine.first_pending >= 0:
        if machine.n_early and jobs[machine.first_early].release <= machine.free:
            machine.first_early = jobs[machine.first_early].next_arrival
            machine.n_early -= 1
            continue
        pending = jobs[machine.first_pending]
        is_later = pending.release > jobs[machine.first_early].release
        if is_later and machine.n_early >= shop.totals.most_early:
            return
        join_queue(shop, machine.first_pending)
        machine.first_pending = pending.next_arrival
        machine.n_early += 1


@helper
def join_queue(shop: Shop, job_index: int) -> None:
    job = shop.jobs[job_index]
    operation = shop.operations[job.next]
    machine = shop.machines[operation.machine]
    job.priority = operation.priority - shop.totals.arrival_weight * job.ready
    machine.queued_work += operation.duration
    machine.queue_length += 1
    queue = queue_of(shop, machine)
    place = _place_in(shop, queue[:-1], job_index)
    behind = queue[place:]
    for index in range(len(behind) - 1, 0, -1):
        behind[np.uint64(index)] = behind[np.uint64(index - 1)]
    queue[place] = job_index
    start = max(job.ready, machine.free)
    if start < machine.earliest_start:
        machine.earliest_start = start
        _rerank(shop, operation.machine)


@inline
def _leave_queue(shop: Shop, machine_index: int, job_index: int) -> None:
    machine = shop.machines[machine_index]
    queue = queue_of(shop, machine)
    place, moving = len(queue) - 1, queue[-1]
    while moving != job_index:
        place -= 1
        queue[place], moving = moving, queue[place]
    machine.queue_length -= 1
    machine.queued_work -= shop.operations[shop.jobs[job_index].next].duration
    first_ready = NEVER
    for place in range(len(queue) - 2, -1, -1):
        first_ready = min(first_ready, shop.jobs[queue[place]].ready)
        if first_ready <= machine.free:
            break
    machine.earliest_start = max(first_ready, machine.free)
    _rerank(shop, machine_index)


@inline
def _place_in(shop: Shop, queue: np.ndarray, job_index: int) -> int:
    """Bisect a queue for a job's place. Of equal priorities, the lower job number goes first."""
    priority = shop.jobs[job_index].priority
    low, high = 0, len(queue)
    while low < high:
        middle = (low + high) >> 1
        other = shop.jobs[queue[middle]].priority
        ahead = (priority > other) | ((priority == other) & (job_index < queue[middle]))
        low = middle + 1 if ahead else low
        high = high if ahead else middle
    return low


@inline
def _rerank(shop: Shop, machine_index: int) -> None:
    node = (shop.totals.n_machines + machine_index) >> 1
    while node:
        play_match(shop, node)
        node >>= 1


@inline
def play_match(shop: Shop, node: int) -> None:
    """Give a node of the ranking to the child that can start first, or has the lower number."""
    left, right = shop.ranking[np.uint64(2 * node)], shop.ranking[np.uint64(2 * node + 1)]
    margin = (
        shop.machines[np.uint32(left)].earliest_start
        - shop.machines[np.uint32(right)].earliest_start
    )
    shop.ranking[np.uint64(node)] = left if margin < (left < right) else right
