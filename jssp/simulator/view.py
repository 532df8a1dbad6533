"""The public view of the state, from which users make their own features, rewards and rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import inline, kernel
from jssp.problem.instance import Instance
from jssp.simulator.columns import Column
from jssp.simulator.placing import alternatives_of, placement_of
from jssp.simulator.state import NEVER, State, is_wide, row_of


class SlotNumber(Column):
    """By (env, slot), from 0. They are -1 in an empty slot."""

    job = "The job's place in the shop's `job_names`"
    step = "The operation's place in its job"
    operation = "Its place in the shop's arrays, such as `work_after`"
    steps_left = "The job's unscheduled operations, this one included"
    machine = "The place in `machine_names` of the machine on which it would run"
    next_machine = "That of the job's next operation (the likeliest of several), or -1 for none"


class SlotTime(Column):
    """By (env, slot). They are 0 in an empty slot."""

    duration = "The operation's duration on that machine"
    start = "When it would start"
    ready = "When its job is ready for it"
    work_left = "Its job's unscheduled work, this operation included, on the quickest machines"
    machine_free = "When its machine ends what it has"
    machine_work_left = (
        "Its machine's unscheduled work, with its likely share of what others could do"
    )
    next_queue = "The work that is queued for the job's next machine"
    end = "When it would end, after any pause"
    changeover = "The changeover that its machine needs for it"
    due = "Its job's due date; infinity if there is none"
    slack = "How long before that the job could end"
    weight = "Its job's weight, which is no time"


class EnvTime(Column):
    """By env."""

    now = "The earliest time at which anything can start; at the end, the makespan"
    makespan = "The latest end so far"
    value = "The objective so far, as if each job ended with what is scheduled"  # type: ignore[assignment]
    bound = "The lower bound whose rise the default reward pays for"
    mean_duration = "The shop's mean duration, to make times free of their unit"


@dataclass(frozen=True, eq=False)
class View:
    """A snapshot in read-only arrays and the shop's own unit, with a row for each env.

    The three classes above give the meanings. `mask` is the action mask.
    """

    mask: NDArray[np.bool_]
    job: NDArray[np.int64]
    step: NDArray[np.int64]
    operation: NDArray[np.int64]
    steps_left: NDArray[np.int64]
    machine: NDArray[np.int64]
    next_machine: NDArray[np.int64]
    duration: NDArray[np.float64]
    start: NDArray[np.float64]
    ready: NDArray[np.float64]
    work_left: NDArray[np.float64]
    machine_free: NDArray[np.float64]
    machine_work_left: NDArray[np.float64]
    next_queue: NDArray[np.float64]
    end: NDArray[np.float64]
    changeover: NDArray[np.float64]
    due: NDArray[np.float64]
    slack: NDArray[np.float64]
    weight: NDArray[np.float64]
    now: NDArray[np.float64]
    makespan: NDArray[np.float64]
    value: NDArray[np.float64]
    bound: NDArray[np.float64]
    mean_duration: NDArray[np.float64]
    done: NDArray[np.bool_]
    shops: tuple[Instance, ...]


_N_NUMBERS, _N_TIMES, _N_BY_ENV = len(SlotNumber), len(SlotTime), len(EnvTime)


def take_view(batch: State, shops: Sequence[Instance], slots: int, by_job: bool) -> View:
    """The slots hold the candidates or, `by_job`, each job in its own place."""
    done = batch.totals["operations_left"] == 0
    return filled_view(partial(_fill, batch, by_job), slots, done, shops)


def filled_view(
    fill: Callable[[NDArray, NDArray, NDArray], None],
    slots: int,
    done: NDArray[np.bool_],
    shops: Sequence[Instance],
) -> View:
    numbers = np.full((_N_NUMBERS, len(done), slots), -1)
    times, by_env = np.zeros((_N_TIMES, len(done), slots)), np.zeros((_N_BY_ENV, len(done)))
    fill(numbers, times, by_env)
    mask = numbers[SlotNumber.job] >= 0
    mask[:, 0] |= done  # as in a final observation
    for array in (mask, numbers, times, by_env, done):
        array.flags.writeable = False
    arrays: list[Any] = [mask, *numbers, *times, *by_env, done, tuple(shops)]
    return View(*arrays)


@kernel
def _fill(batch: State, by_job: bool, numbers: NDArray, times: NDArray, by_env: NDArray) -> None:
    for row in range(len(batch.totals)):
        state = row_of(batch, row)
        totals, own = state.totals, by_env[:, row]
        now = state.machines[state.ranking[1]].earliest_start if by_job else totals.now
        own[EnvTime.now] = _time(totals, now if totals.operations_left else totals.makespan)
        own[EnvTime.makespan] = _time(totals, totals.makespan)
        own[EnvTime.bound] = _time(totals, max(totals.job_bound, totals.machine_bound))
        own[EnvTime.value] = own[EnvTime.makespan]
        if totals.has_targets:
            own[EnvTime.value] = _time(totals, totals.incurred * totals.weight)
            own[EnvTime.bound] = _time(totals, totals.certain * totals.weight)
        own[EnvTime.mean_duration] = _time(totals, totals.total_work) / totals.n_operations
        for slot in range(totals.n_jobs if by_job else totals.n_candidates):
            candidate = state.candidates[0 if by_job else slot]
            job_index = slot if by_job else candidate.job
            if state.jobs[job_index].next < state.jobs[job_index].end:
                columns = numbers[:, row, slot], times[:, row, slot]
                _fill_slot(state, job_index, candidate.alternative, *columns)


@inline
def _fill_slot(
    state: State, job_index: int, alternative: int, numbers: NDArray, times: NDArray
) -> None:
    totals, job = state.totals, state.jobs[job_index]
    placement = placement_of(state, job_index, alternative)
    machine = state.machines[placement.machine]
    numbers[SlotNumber.job] = job_index
    numbers[SlotNumber.step] = job.next - job.first
    numbers[SlotNumber.operation] = job.next
    numbers[SlotNumber.steps_left] = job.end - job.next
    numbers[SlotNumber.machine] = machine.number
    times[SlotTime.duration] = _time(totals, placement.duration)
    times[SlotTime.start] = _time(totals, placement.start)
    times[SlotTime.ready] = _time(totals, job.ready)
    times[SlotTime.work_left] = _time(totals, job.work_left - _beyond_quickest(state, job))
    times[SlotTime.machine_free] = _time(totals, machine.free)
    times[SlotTime.machine_work_left] = _time(totals, machine.work_left + machine.shared_work)
    times[SlotTime.end] = _time(totals, placement.end)
    times[SlotTime.changeover] = _time(totals, placement.changeover)
    times[SlotTime.due], times[SlotTime.slack], times[SlotTime.weight] = np.inf, np.inf, 1
    if totals.has_orders:
        order, later_work = state.orders[job_index], placement.work_left - placement.duration
        times[SlotTime.weight] = order.weight
        if order.due < NEVER:
            times[SlotTime.due] = _time(totals, order.due)
            times[SlotTime.slack] = _time(totals, order.due - placement.end - later_work)
    if job.next + 1 < job.end:
        following = state.machines[state.operations[job.next + 1].machine]
        numbers[SlotNumber.next_machine] = following.number
        times[SlotTime.next_queue] = _time(totals, following.queued_work)


@inline
def _beyond_quickest(state: State, job: Any) -> int:
    operation, excess = state.operations[job.next], 0
    if is_wide(state):
        for alternative in alternatives_of(state, operation):
            excess = max(excess, operation.duration - alternative.duration)
    return excess


@inline
def _time(totals: Any, ticks: float) -> float:
    return ticks * totals.tick_top / totals.tick_bottom  # so three tenths are 0.3
