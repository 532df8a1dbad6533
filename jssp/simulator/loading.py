"""Put a shop into a row of the batch, ready for its first move."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline, kernel
from jssp.problem.inputs import WAIT
from jssp.simulator.offers import find_candidates
from jssp.simulator.progress import move_on
from jssp.simulator.queues import admit_arrivals, play_match
from jssp.simulator.records import Summary
from jssp.simulator.routing import least_price, raise_mean_end, route
from jssp.simulator.state import NEVER, State, is_wide, row_of, wide_helper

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
    summary: Summary,
) -> None:
    """Every machine must have work. The shop's `Records` must be in the row already.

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
    totals.is_wide, totals.most_alternatives, totals.now = summary.n_alternatives > 0, 1, 0
    totals.has_orders, totals.has_extras = summary.has_orders, summary.has_extras
    totals.has_targets, totals.has_downtime = summary.has_targets, summary.has_downtime
    totals.n_families, totals.rules, totals.n_candidates = summary.n_families, summary.rules, 0

    for index in range(totals.n_machines + is_wide(state)):  # waits count as on one more
        machine, is_real = state.machines[index], index < totals.n_machines
        machine.number = machine_numbers[index] if is_real else WAIT
        machine.free, machine.earliest_start = machine_release[index] if is_real else 0, NEVER
        machine.work_left = machine.work_done = machine.queued_work = machine.queue_length = 0
        machine.stage, machine.shortest_tail, machine.shared_work = 0, np.inf, 0
        machine.first_pending, machine.n_early, machine.n_heaped = -1, 0, 0

    for index, release in enumerate(job_release):
        job = state.jobs[index]
        job.first = job.next = offsets[index]
        job.ready = job.release = release
        job.end, job.work_left = offsets[index + 1], 0
        for number in range(job.first, job.end):
            operation = state.operations[number]
            operation.machine = totals.n_machines if machines[number] == WAIT else machines[number]
            machine, operation.duration = state.machines[operation.machine], durations[number]
            operation.priority, operation.start = priorities[number], -1
            job.work_left += operation.duration
            machine.work_left += operation.duration
            machine.queue_length += 1  # counts the room that its queue needs
            machine.stage += _position(job, number)
            totals.longest = max(totals.longest, operation.duration)
        totals.total_work += job.work_left
        totals.job_bound = max(totals.job_bound, job.ready + job.work_left)
        totals.longest_route = max(totals.longest_route, job.end - job.first)

    totals.work_left = totals.total_work
    if is_wide(state):  # waits are no part of the mean duration
        waits = state.machines[totals.n_machines]
        totals.n_operations = max(totals.n_operations - waits.queue_length, 1)
        totals.total_work -= waits.work_left
    totals.unit = totals.n_operations / max(totals.total_work, 1)
    totals.mean_duration = 1 / totals.unit
    if is_wide(state):
        _share_out_work(state, state.alternatives[: summary.n_alternatives], summary.stations)
    _open_queues(state)
    _describe_operations(state)
    if is_wide(state):
        _route_first_operations(state, by_arrival)
    for index in by_arrival[::-1]:
        job = state.jobs[index]
        if job.next < job.end:
            machine = state.machines[state.operations[job.next].machine]
            job.next_arrival = machine.first_pending
            machine.first_pending = machine.first_early = index
    for machine in state.machines[: totals.n_machines]:
        admit_arrivals(state, machine)
    if totals.operations_left:  # unless all are waits
        find_candidates(state)


@wide_helper()
def _share_out_work(state: State, alternatives: NDArray, stations: NDArray) -> None:
    """Count the machines' work again, and put each operation where it is likeliest to run."""
    totals = state.totals
    totals.mean_end = totals.priced_work = 0
    for index, station in enumerate(stations):
        machine, price = state.machines[index], station.price
        machine.first_shift, machine.end_shift = station.first_shift, station.end_shift
        machine.table, machine.family, machine.shift = station.table, station.family, 0
        machine.work_left = machine.queue_length = machine.stage = 0
        # A machine may stay unused, so a late release counts only as far as a bound is known.
        machine.price, machine.idle_since = price, min(machine.free, totals.job_bound)
        raise_mean_end(totals, price * machine.idle_since)
    first = 0
    for job in state.jobs[: totals.n_jobs]:
        for number in range(job.first, job.end):
            operation, end = state.operations[number], first
            while end < len(alternatives) and alternatives[end].operation == number:
                end += 1
            operation.first_alternative, operation.n_alternatives = first, end - first
            operation.machine = alternatives[first].machine
            totals.most_alternatives = max(totals.most_alternatives, end - first)
            totals.priced_work += least_price(state, alternatives[first])
            for alternative in alternatives[first:end]:
                machine = state.machines[alternative.machine]
                machine.queue_length += 1
                machine.stage += _position(job, number)
                if end - first == 1:
                    machine.work_left += alternative.duration
                else:
                    machine.shared_work += alternative.share * alternative.duration
            first = end
    raise_mean_end(totals, totals.priced_work / totals.unit)
    waits = state.machines[totals.n_machines]
    waits.work_left = waits.stage = 0


@wide_helper()
def _route_first_operations(state: State, by_arrival: NDArray) -> None:
    totals = state.totals
    totals.certain = totals.incurred = totals.weight = 0
    for index in by_arrival:
        job = state.jobs[index]
        if totals.has_extras:
            move_on(state, index)
            job.release, totals.weight = job.ready, totals.weight + state.orders[index].weight
        if job.next == job.end:
            totals.jobs_left -= 1
            continue
        route(state, index)
        operation = state.operations[job.next]
        state.machines[operation.machine].queued_work += operation.duration
    for machine in state.machines[: state.totals.n_machines]:
        machine.queued_work = 0  # the jobs have yet to join


@inline
def _position(job: Any, number: int) -> float:
    return (number - job.first + 0.5) / (job.end - job.first) - 0.5


@helper
def _open_queues(state: State) -> None:
    totals, queue_start = state.totals, 0
    for index in range(totals.n_machines):
        machine = state.machines[index]
        if machine.work_left or not is_wide(state):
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
    mean_load = 0.0
    for machine in state.machines[: totals.n_machines]:
        mean_load += machine.work_left + machine.shared_work
    mean_load /= totals.n_machines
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
            excess = (machine.work_left + machine.shared_work - mean_load) * per_bottleneck
            feed = _FEED_DISCOUNT * feed + excess * (1 + length)
