"""The public view of floors. It has no `shops`, as those would show the jobs that are to come."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import inline, kernel
from jssp.problem.inputs import WAIT
from jssp.simulator.floor.costs import costs_of
from jssp.simulator.floor.outlook import likeliest_option, placement, ready_in
from jssp.simulator.floor.records import Floor, floor_of
from jssp.simulator.view import EnvTime, SlotNumber, SlotTime, View, filled_view


def view_floors(batch: Floor, slots: int, done: NDArray[np.bool_]) -> View:
    return filled_view(partial(_fill, batch), slots, done, ())


@kernel
def _fill(batch: Floor, numbers: NDArray, times: NDArray, by_env: NDArray) -> None:
    for row in range(len(batch.totals)):
        floor = floor_of(batch, row)
        totals, own = floor.totals, by_env[:, row]
        own[EnvTime.value], own[EnvTime.bound], _ = costs_of(floor, 0.0)
        own[EnvTime.now], own[EnvTime.makespan] = totals.now, totals.last_end
        own[EnvTime.mean_duration] = 1 / totals.unit
        for slot in range(totals.n_candidates if totals.n_active else 0):
            option = floor.options[floor.candidates[slot].option]
            _fill_slot(floor, option, numbers[:, row, slot], times[:, row, slot])


@inline
def _fill_slot(floor: Floor, option: Any, numbers: NDArray, times: NDArray) -> None:
    job, machine, now = floor.jobs[option.job], floor.machines[option.machine], floor.totals.now
    operation, (start, end, changeover) = (
        floor.operations[option.operation],
        placement(floor, option),
    )
    numbers[SlotNumber.job], numbers[SlotNumber.step] = job.number, option.operation - job.first
    numbers[SlotNumber.operation], numbers[SlotNumber.machine] = operation.number, option.machine
    numbers[SlotNumber.steps_left] = job.end - option.operation
    times[SlotTime.duration], times[SlotTime.changeover] = option.duration, changeover
    times[SlotTime.start], times[SlotTime.end], times[SlotTime.machine_free] = start, end, now
    times[SlotTime.ready] = (
        job.ready if job.next == option.operation else now + ready_in(floor, job)
    )
    times[SlotTime.work_left] = operation.duration + operation.work_after
    times[SlotTime.machine_work_left], times[SlotTime.weight] = machine.load, job.weight
    times[SlotTime.due], times[SlotTime.slack] = job.due, job.due - end - operation.work_after
    if option.operation + 1 < job.end:
        following = numbers[SlotNumber.next_machine] = likeliest_option(
            floor, option.operation + 1
        ).machine
        times[SlotTime.next_queue] = 0 if following == WAIT else floor.machines[following].queued
