"""The observation of `JobShopTextbook-v0`: jobs, then machines, then globals, padded with zeros."""

from numpy.typing import NDArray

from jssp.kernels import helper
from jssp.simulator.state import Shop

PER_JOB, PER_MACHINE, GLOBALS = 7, 4, 5
AVAILABLE, ACTIVE = 3, 6  # a job's columns for its time, and for having operations left


@helper
def describe_shop(shop: Shop, max_jobs: int, max_machines: int, state: NDArray) -> None:
    """Fill the zeroed `state`. Durations are shares of the longest, times of the total work."""
    totals = shop.totals
    per_work, per_step = 1 / max(totals.total_work, 1), 1 / totals.longest_route

    for index in range(totals.n_jobs):
        job, row = shop.jobs[index], state[PER_JOB * index :]
        row[0] = (job.next - job.first) * per_step  # operation index
        row[1] = (job.end - job.next) * per_step  # operations left
        row[2] = job.work_left * per_work
        row[AVAILABLE] = job.ready * per_work
        if job.next < job.end:
            row[4] = shop.operations[job.next].duration / max(totals.longest, 1)
            row[5] = shop.operations[job.next].machine / totals.n_machines
            row[ACTIVE] = 1

    mean_free = latest_free = 0.0
    for index in range(totals.n_machines):
        machine, row = shop.machines[index], state[PER_JOB * max_jobs + PER_MACHINE * index :]
        row[0] = machine.free * per_work  # time available
        row[1] = machine.work_done * per_work  # work assigned
        row[2] = machine.work_left * per_work
        row[3] = machine.work_done / max(machine.free, 1)  # utilisation
        mean_free += machine.free / totals.n_machines
        latest_free = max(latest_free, machine.free)

    row, scheduled = state[-GLOBALS:], totals.n_operations - totals.operations_left
    row[0] = totals.makespan * per_work
    row[1] = scheduled / (max_jobs * max_machines)
    row[2] = scheduled / totals.n_operations
    row[3] = mean_free * per_work
    row[4] = latest_free * per_work
