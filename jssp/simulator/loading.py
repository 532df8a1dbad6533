"""Put a shop into a row of the batch, ready for its first move."""

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, kernel
from jssp.simulator.offers import find_candidates
from jssp.simulator.queues import admit_arrivals, play_match
from jssp.simulator.state import NEVER, State, row_of

_FEED_DISCOUNT = 0.75  # a step


@kernel
def load(
    batch: State,
    row: int,
    offsets: NDArray,
    machines: NDArray,
    durations: NDArray,
    job_release: NDArray,
    machine_release: NDArray,
    priorities: NDArray,
    arrival_weight: float,
    by_arrival: NDArray,
    most_early: int,
    offer: int,
    machine_numbers: NDArray,
    tick: tuple[float, float],
) -> None:
    """Every machine must have work.

    `by_arrival` lists the jobs as they queue; that matters if there are over `most_early`.
    """
    state = row_of(batch, row)
    totals = state.totals
    totals.n_jobs = totals.jobs_left = len(job_release)
    totals.n_machines = len(machine_release)
    totals.n_operations = totals.operations_left = len(machines)
    totals.makespan = totals.job_bound = totals.machine_bound = 0
    totals.total_work = totals.longest = totals.longest_route = 0
    totals.arrival_weight, totals.most_early, totals.offer = arrival_weight, most_early, offer
    totals.tick_top, totals.tick_bottom = tick

    for index, release in enumerate(machine_release):
        machine = state.machines[index]
        machine.number, machine.free, machine.earliest_start = (
            machine_numbers[index],
            release,
            NEVER,
        )
        machine.work_left = machine.work_done = machine.queued_work = machine.queue_length = 0
        machine.stage, machine.shortest_tail = 0, np.inf
        machine.first_pending, machine.n_early, machine.n_heaped = -1, 0, 0

    for index, release in enumerate(job_release):
        job = state.jobs[index]
        job.first = job.next = offsets[index]
        job.ready = job.release = release
        job.end, job.work_left = offsets[index + 1], 0
        for number in range(job.first, job.end):
            operation, machine = state.operations[number], state.machines[machines[number]]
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
    _open_queues(state)
    _describe_operations(state)
    for index in by_arrival[::-1]:
        machine = state.machines[machines[offsets[index]]]
        state.jobs[index].next_arrival = machine.first_pending
        machine.first_pending = machine.first_early = index
    for machine in state.machines[: totals.n_machines]:
        admit_arrivals(state, machine)
    find_candidates(state)


@helper
def _open_queues(state: State) -> None:
    totals, queue_start = state.totals, 0
    for index in range(totals.n_machines):
        machine = state.machines[index]
        totals.machine_bound = max(totals.machine_bound, machine.free + machine.work_left)
        machine.stage /= machine.queue_length
        machine.queue_start = queue_start
        queue_start += machine.queue_length
        machine.queue_length = 0
        state.ranking[totals.n_machines + index] = index
    for node in range(totals.n_machines - 1, 0, -1):
        play_match(state, node)


@helper
def _describe_operations(state: State) -> None:
    """Work out what the features and the look-ahead's rules know of each operation's future."""
    totals = state.totals
    per_bottleneck = 1 / max(totals.machine_bound, 1)
    mean_load = totals.total_work / totals.n_machines
    for job in state.jobs[: totals.n_jobs]:
        tail = feed = downstream = 0.0
        for number in range(job.end - 1, job.first - 1, -1):
            operation = state.operations[number]
            machine = state.machines[operation.machine]
            length = operation.duration * totals.unit
            downstream += length * machine.stage
            operation.length, operation.tail, operation.root_of_tail = length, tail, np.sqrt(tail)
            operation.feed, operation.downstream = feed, downstream
            machine.shortest_tail = min(machine.shortest_tail, operation.tail)
            tail += length
            excess = (machine.work_left - mean_load) * per_bottleneck
            feed = _FEED_DISCOUNT * feed + excess * (1 + length)
