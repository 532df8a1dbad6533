"""PyJobShop 0.0.9, which models a shop for CP-SAT, as a method whose schedules we check."""

from itertools import pairwise, permutations

import numpy as np
from pyjobshop import Model, ScheduledTask, Solution

import jssp
from jssp.kernels import count_cores
from jssp.problem.calendars import NO_DOWNTIME
from jssp.problem.inputs import WAIT
from jssp.problem.objectives import due_dates

_OBJECTIVES = {
    "makespan": "weight_makespan",
    "tardiness": "weight_total_tardiness",
    "flow-time": "weight_total_flow_time",
}


def _model(shop: jssp.Instance, horizon: int) -> Model:
    """Its setups may run during breaks and ours may not, so no machine should have both."""
    model, down = Model(), shop.downtime or NO_DOWNTIME
    periods = np.transpose(down[1:])
    machines = [
        model.add_machine([*map(tuple, periods[down.machines == number].tolist())])
        for number in range(shop.n_machines)
    ]
    dates = np.minimum(due_dates(shop), horizon).tolist()
    jobs = [
        model.add_job(weight, release, due_date=due)
        for weight, release, due in zip(
            shop.weights.tolist(), shop.job_release.tolist(), dates, strict=True
        )
    ]
    tasks = [
        model.add_task(jobs[job], latest_end=horizon, allow_breaks=bool(shop.downtime))
        for job in shop.job_of
    ]
    _, operations, numbers, durations = shop.alternatives
    for operation, machine, duration in zip(operations, numbers, durations.tolist(), strict=True):
        model.add_mode(tasks[operation], [] if machine == WAIT else machines[machine], duration)
    for step, (earlier, later) in zip(shop.step_of[1:], pairwise(tasks), strict=True):
        if step:
            model.add_end_before_start(earlier, later)
    for machine in [] if shop.changeovers is None else np.flatnonzero(shop.changeover_table):
        table, families = (
            shop.changeovers[shop.changeover_table[machine]],
            shop.job_family[shop.job_of],
        )
        for earlier, later in permutations(operations[numbers == machine], 2):
            if time := int(table[families[earlier], families[later]]):
                model.add_setup_time(machines[machine], tasks[earlier], tasks[later], time)
    model.set_objective(**{_OBJECTIVES[shop.objective.name]: 1})
    return model


def _solution(model: Model, schedule: jssp.Schedule) -> Solution:
    modes = schedule.instance.alternatives.on(schedule.machines)
    pauses = schedule.ends - schedule.starts - schedule.assigned.durations
    rows = np.transpose([modes, schedule.machines, schedule.starts, schedule.ends, pauses]).tolist()
    tasks = [
        ScheduledTask(mode, [machine] * (machine != WAIT), start, end, breaks=pause)
        for mode, machine, start, end, pause in rows
    ]
    return Solution(model.data(), tasks)


def solve(shop: jssp.Instance, seconds: float) -> jssp.Schedule:
    """On two cores it often finds no schedule at all, so it starts from the earliest due dates.

    Building its model is not counted.
    """
    start = jssp.solve(shop, "edd").schedule
    model = _model(shop, horizon=2 * int(start.ends.max()))
    found = model.solve(
        time_limit=seconds,
        display=False,
        num_workers=count_cores(),
        initial_solution=_solution(model, start),
    ).best.tasks
    if not found:
        return start
    starts, chosen = np.transpose([(task.start, [*task.resources, WAIT][0]) for task in found])
    return jssp.Schedule(shop, starts, chosen)
