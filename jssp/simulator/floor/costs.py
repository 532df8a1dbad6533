"""What a floor has cost so far, as each of the rewards counts it."""

from jssp.kernels import helper
from jssp.simulator.floor.outlook import expected_overrun, prospects, survey
from jssp.simulator.floor.records import FOR_MAKESPAN, Floor


@helper
def costs_of(floor: Floor, waiting_weight: float) -> tuple[float, float, float]:
    """Return the objective so far, what is certain of it, and how much more waiting will add."""
    totals = floor.totals
    survey(floor)
    incurred = certain = totals.cost
    more, latest = 0.0, totals.now if totals.n_active else totals.last_end
    for index in floor.active[: totals.n_active]:
        job = floor.jobs[index]
        end, waiting = prospects(floor, job)
        overrun, latest = end - job.target, max(latest, end)
        incurred += job.weight * max(totals.now - job.target, 0)
        certain += job.weight * max(overrun, 0)
        more += job.weight * (expected_overrun(overrun, waiting_weight * waiting) - max(overrun, 0))
    if totals.objective != FOR_MAKESPAN:
        return incurred, certain, more
    for machine in floor.machines[: totals.n_machines]:
        if machine.queue_length:
            latest = max(latest, totals.now + machine.busy + machine.load)
    return totals.now if totals.n_active else totals.last_end, latest, 0.0
