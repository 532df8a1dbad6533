"""Play a shop forward by simple rules, in 16 copies at once: one in each SIMD lane.

Times are float32, in mean durations from now.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import literal_unroll
from numpy.typing import NDArray

from jssp.kernels import helper, inline
from jssp.simulator.columns import Column
from jssp.simulator.lookahead.lanes import (
    LANES,
    lanes,
    maximum,
    minimum,
    scratch,
    square_root,
    store,
    where_equal,
    where_less,
)
from jssp.simulator.queues import queue_of
from jssp.simulator.state import CROWD, MAX_LOOKAHEAD_MACHINES, TRAITS, State

_MAX_STEPS = 1200


class Measure(Column):
    """What a rollout reports at each horizon."""

    soft_job_bound = "a soft maximum of the jobs' earliest ends"
    mean_job_bound = "the mean of the jobs' earliest ends"
    soft_machine_bound = "a soft maximum of the machines' earliest ends"
    mean_machine_bound = "the mean of the machines' earliest ends"
    bound = "the latest of all those ends"


_START, _MACHINE, _BIAS, _JOB_WORK, _OPERATION = range(5)  # the columns of a job
_FREE, _MACHINE_WORK = range(2)  # of a machine
_CHOICE, _CHOSEN_START, _CHOSEN_OPERATION, _TAKEN, _UNTIL = range(5)  # of a move
_JOB_ROWS, _MACHINE_ROWS = 5 * CROWD, 2 * MAX_LOOKAHEAD_MACHINES
_FINISHED = np.float32(1e30)  # the bias of a job with nothing left
_SOFTNESS = 3.0  # bounds this near the largest count towards the soft maximum
_ZERO = np.float32(0)


class _Copies(NamedTuple):
    jobs: NDArray  # (unfinished jobs, column, lane)
    machines: NDArray  # (machines, column, lane)
    move: NDArray  # (column, lane)
    rules: NDArray  # (trait, lane)


@helper
def roll_out(
    state: State, first_jobs: NDArray, rules: NDArray, horizons: NDArray, measures: NDArray
) -> None:
    """Start each lane's first job, follow its rule and fill `measures` (horizon, measure, lane)."""
    copies = _Copies(
        scratch(_JOB_ROWS, (state.totals.jobs_left, 5, LANES)),
        scratch(_MACHINE_ROWS, (state.totals.n_machines, 2, LANES)),
        scratch(5, (5, LANES)),
        rules,
    )
    _copy_shop(state, copies, first_jobs)
    _start_chosen(state, copies, _FINISHED)
    _choose(copies)
    steps = 0
    for index, horizon in enumerate(horizons):
        while steps < _MAX_STEPS and _start_chosen(state, copies, horizon):
            _choose(copies)
            steps += 1
        _measure(state, copies, measures[index])


@inline
def _bias(operation: Any, rules: NDArray, lane: int) -> Any:
    bias, row = _ZERO, 0
    for trait in literal_unroll(TRAITS):
        bias, row = bias + rules[row, lane] * operation[trait], row + 1
    return bias


@inline
def _bias_in_each_lane(operation: Any, rules: NDArray) -> Any:
    bias, row = lanes(0), 0
    for trait in literal_unroll(TRAITS):
        bias, row = bias + lanes(rules[row]) * operation[trait], row + 1
    return bias


@inline
def _copy_shop(state: State, copies: _Copies, first_jobs: NDArray) -> None:
    now, unit, rules, move = state.totals.now, state.totals.unit, copies.rules, copies.move
    count = 0
    for index in range(state.totals.n_machines):
        machine = state.machines[index]
        free = max(machine.free, now)
        store(copies.machines[index, _FREE], (free - now) * unit)
        store(copies.machines[index, _MACHINE_WORK], machine.work_left * unit)
        for queued in queue_of(state, machine):
            job_index = queued.number
            job, copy = state.jobs[job_index], copies.jobs[count]
            store(copy[_START], (max(job.ready, free) - now) * unit)
            store(copy[_MACHINE], index)
            store(copy[_BIAS], _bias_in_each_lane(state.operations[job.next], rules))
            store(copy[_JOB_WORK], job.work_left * unit)
            store(copy[_OPERATION], job.next)  # float32 is exact up to the size limit
            for column, value in (
                (_CHOICE, np.float32(count)),
                (_CHOSEN_START, copy[_START, 0]),
                (_CHOSEN_OPERATION, copy[_OPERATION, 0]),
            ):
                store(move[column], where_equal(first_jobs, job_index, value, move[column]))
            count += 1


@inline
def _choose(copies: _Copies) -> None:
    """Delay the jobs that wait for the machine just taken, and find each lane's next job."""
    taken, until = lanes(copies.move[_TAKEN]), lanes(copies.move[_UNTIL])
    best, chosen_start = lanes(_FINISHED), lanes(np.inf)
    index = choice = operation = lanes(0)
    for job in copies.jobs:
        start = where_equal(job[_MACHINE], taken, maximum(job[_START], until), job[_START])
        store(job[_START], start)
        key = start + job[_BIAS]
        choice = where_less(key, best, index, choice)
        chosen_start = where_less(key, best, start, chosen_start)
        operation = where_less(key, best, job[_OPERATION], operation)
        best = minimum(best, key)
        index = index + 1
    store(copies.move[_CHOICE], choice)
    store(copies.move[_CHOSEN_START], chosen_start)
    store(copies.move[_CHOSEN_OPERATION], operation)


@inline
def _start_chosen(state: State, copies: _Copies, horizon: Any) -> bool:
    """Start each lane's chosen job unless it is past the horizon, and tell whether any started."""
    started, rules, move = False, copies.rules, copies.move
    for lane in range(LANES):
        if move[_CHOSEN_START, lane] >= horizon:
            continue
        started = True
        job = copies.jobs[np.uint32(move[_CHOICE, lane])]
        number = np.uint64(np.uint32(move[_CHOSEN_OPERATION, lane]))
        operation = state.operations[number]
        end = move[_CHOSEN_START, lane] + operation.length
        machine = copies.machines[np.uint32(operation.machine)]
        machine[_FREE, lane] = move[_UNTIL, lane] = end
        machine[_MACHINE_WORK, lane] -= operation.length
        move[_TAKEN, lane] = operation.machine
        job[_JOB_WORK, lane] = operation.tail
        if operation.tail > _ZERO:
            following = state.operations[number + np.uint64(1)]
            free = copies.machines[np.uint32(following.machine), _FREE, lane]
            job[_START, lane], job[_MACHINE, lane] = max(end, free), following.machine
            job[_BIAS, lane] = _bias(following, rules, lane)
            job[_OPERATION, lane] = move[_CHOSEN_OPERATION, lane] + np.float32(1)
        else:
            job[_START, lane], job[_MACHINE, lane], job[_BIAS, lane] = end, -1, _FINISHED
    return started


@inline
def _machine_bound(state: State, copies: _Copies, index: int, clock: Any) -> Any:
    free, work = lanes(copies.machines[index, _FREE]), lanes(copies.machines[index, _MACHINE_WORK])
    busy_until = maximum(free, clock) + work + state.machines[index].shortest_tail
    return where_less(work, 1e-3, free, busy_until)


@inline
def _excess(bound: Any, largest: Any) -> Any:
    excess = maximum(bound - largest + _SOFTNESS, 0)
    return excess * excess


@helper
def _measure(state: State, copies: _Copies, measures: NDArray) -> None:
    clock, top_job, top_machine = lanes(_FINISHED), lanes(0), lanes(0)
    for job in copies.jobs:
        clock = where_less(job[_BIAS], _FINISHED, minimum(job[_START], clock), clock)
        top_job = maximum(lanes(job[_START]) + job[_JOB_WORK], top_job)
    clock = where_less(clock, _FINISHED, clock, 0)
    for index in range(len(copies.machines)):
        top_machine = maximum(_machine_bound(state, copies, index, clock), top_machine)
    store(measures[Measure.bound], maximum(top_job, top_machine))

    total, excess = lanes(0), lanes(0)
    for job in copies.jobs:
        bound = lanes(job[_START]) + job[_JOB_WORK]
        total, excess = total + bound, excess + _excess(bound, top_job)
    store(measures[Measure.soft_job_bound], top_job + square_root(excess))
    store(measures[Measure.mean_job_bound], total * (1 / len(copies.jobs)))

    total, excess = lanes(0), lanes(0)
    for index in range(len(copies.machines)):
        bound = _machine_bound(state, copies, index, clock)
        total, excess = total + bound, excess + _excess(bound, top_machine)
    store(measures[Measure.soft_machine_bound], top_machine + square_root(excess))
    store(measures[Measure.mean_machine_bound], total * (1 / len(copies.machines)))
