"""The observation of `JobShopTextbook-v0`: jobs, then machines, then globals, padded with zeros."""

from numpy.typing import NDArray

from jssp.kernels import helper
from jssp.simulator.state import State

PER_JOB, PER_MACHINE, GLOBALS = 7, 4, 5
AVAILABLE, ACTIVE = 3, 6  # a job's columns for its time, and for having operations left


@helper
def describe_shop(state: State, max_jobs: int, max_machines: int, observation: NDArray) -> None:
    """Fill it from zeros. Durations are shares of the longest, and times of the total work."""
    totals = state.totals
    per_work, per_step = 1 / max(totals.total_work, 1), 1 / totals.longest_route

    for index in range(totals.n_jobs):
        job, row = state.jobs[index], observation[PER_JOB * index :]
        row[0] = (job.next - job.first) * per_step  # operation index
        row[1] = (job.end - job.next) * per_step  # operations left
        row[2] = job.work_left * per_work
        row[AVAILABLE] = job.ready * per_work
        if job.next < job.end:
            row[4] = state.operations[job.next].duration / max(totals.longest, 1)
            row[5] = state.operations[job.next].machine / totals.n_machines
            row[ACTIVE] = 1

    mean_free = latest_free = 0.0
    for index in range(totals.n_machines):
        machine, row = (
            state.machines[index],
            observation[PER_JOB * max_jobs + PER_MACHINE * index :],
        )
        row[0] = machine.free * per_work  # time available
        row[1] = machine.work_done * per_work  # work assigned
        row[2] = machine.work_left * per_work
        row[3] = machine.work_done / max(machine.free, 1)  # utilisation
        mean_free += machine.free / totals.n_machines
        latest_free = max(latest_free, machine.free)

    row = observation[PER_JOB * max_jobs + PER_MACHINE * max_machines :]
    scheduled = totals.n_operations - totals.operations_left
    row[0] = totals.makespan * per_work
    row[1] = scheduled / (max_jobs * max_machines)
    row[2] = scheduled / totals.n_operations
    row[3] = mean_free * per_work
    row[4] = latest_free * per_work
