"""Put a shop into a row of the batch, ready for its first move."""

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, kernel
from jssp.simulator.dispatching import admit_arrivals, find_candidates, play_match
from jssp.simulator.state import NEVER, Shop, shop_in

_FEED_DISCOUNT = 0.75  # a step


@kernel
def load(
    batch: Shop,
    row: int,
    offsets: NDArray,
    machines: NDArray,
    durations: NDArray,
    job_release: NDArray,
    machine_release: NDArray,
    priorities: NDArray,
    arrival_weight: float,
    last_to_first: NDArray,
    most_early: int,
) -> None:
    """`last_to_first` lists the jobs by release; that matters if there are over `most_early`."""
    shop = shop_in(batch, row)
    totals = shop.totals
    totals.n_jobs = totals.jobs_left = len(job_release)
    totals.n_machines = len(machine_release)
    totals.n_operations = totals.operations_left = len(machines)
    totals.makespan = totals.job_bound = totals.machine_bound = 0
    totals.total_work = totals.longest = totals.longest_route = 0
    totals.arrival_weight, totals.most_early = arrival_weight, most_early

    for index, release in enumerate(machine_release):
        machine = shop.machines[index]
        machine.free, machine.earliest_start = release, NEVER
        machine.work_left = machine.work_done = machine.queued_work = machine.queue_length = 0
        machine.stage, machine.shortest_tail = 0, np.inf
        machine.first_pending, machine.n_early = -1, 0

    for index, release in enumerate(job_release):
        job = shop.jobs[index]
        job.first = job.next = offsets[index]
        job.ready = job.release = release
        job.end, job.work_left = offsets[index + 1], 0
        for number in range(job.first, job.end):
            operation, machine = shop.operations[number], shop.machines[machines[number]]
            operation.machine, operation.duration = machines[number], durations[number]
            operation.priority, operation.start = priorities[number], -1
            job.work_left += operation.duration
            machine.work_left += operation.duration
            machine.queue_length += 1  # counts the room that its queue needs
            machine.stage += (number - job.first + 0.5) / (job.end - job.first) - 0.5
            totals.longest = max(totals.longest, operation.duration)
        totals.total_work += job.work_left
        totals.job_bound = max(totals.job_bound, job.ready + job.work_left)
        totals.longest_route = max(totals.longest_route, job.end - job.first)

    totals.work_left = totals.total_work
    totals.unit = totals.n_operations / max(totals.total_work, 1)
    _open_queues(shop)
    _describe_operations(shop)
    for index in last_to_first:
        machine = shop.machines[machines[offsets[index]]]
        shop.jobs[index].next_arrival = machine.first_pending
        machine.first_pending = machine.first_early = index
    for machine in shop.machines[: totals.n_machines]:
        admit_arrivals(shop, machine)
    find_candidates(shop)


@helper
def _open_queues(shop: Shop) -> None:
    totals, queue_start = shop.totals, 0
    for index in range(totals.n_machines):
        machine = shop.machines[index]
        if machine.queue_length:
            totals.machine_bound = max(totals.machine_bound, machine.free + machine.work_left)
            machine.stage /= machine.queue_length
        else:
            machine.free = machine.shortest_tail = 0  # an unused machine delays nothing
        machine.queue_start = queue_start
        queue_start += machine.queue_length
        machine.queue_length = 0
        shop.ranking[totals.n_machines + index] = index
    for node in range(totals.n_machines - 1, 0, -1):
        play_match(shop, node)


@helper
def _describe_operations(shop: Shop) -> None:
    """Work out what the features and the look-ahead's rules know of each operation's future."""
    totals = shop.totals
    per_bottleneck = 1 / max(totals.machine_bound, 1)
    mean_load = totals.total_work / totals.n_machines
    for job in shop.jobs[: totals.n_jobs]:
        tail = feed = lateness = 0.0
        for number in range(job.end - 1, job.first - 1, -1):
            operation = shop.operations[number]
            machine = shop.machines[operation.machine]
            length = operation.duration * totals.unit
            lateness += length * machine.stage
            operation.length, operation.tail, operation.root_of_tail = length, tail, np.sqrt(tail)
            operation.feed, operation.lateness = feed, lateness
            machine.shortest_tail = min(machine.shortest_tail, operation.tail)
            tail += length
            excess = (machine.work_left - mean_load) * per_bottleneck
            feed = _FEED_DISCOUNT * feed + excess * (1 + length)
