"""The observation of `JobShopTextbook-v0`: jobs, then machines, then globals, padded with zeros."""

from numpy.typing import NDArray

from jssp.kernels import helper
from jssp.simulator.columns import Column
from jssp.simulator.state import State


class Job(Column):
    step = "Its scheduled operations / the longest job's operations"
    steps_left = "Its unscheduled operations / the longest job's operations"
    work_left = "Its work left / the total work"
    available = "When it is available / the total work"
    duration = "Its next duration / the longest duration"
    machine = "Its next machine's place among those with work / their number"
    active = "1 if it has operations left"


class Machine(Column):
    available = "When it is available / the total work"
    work_done = "Its scheduled work / the total work"
    work_left = "Its work left / the total work"
    utilisation = "Its scheduled work / when it is available"


class Whole(Column):
    makespan = "The latest end / the total work"
    scheduled = "Scheduled operations / (`max_jobs` x `max_machines`)"
    completed = "The share of the operations that are scheduled"
    mean_available = "When machines are available, on average / the total work"
    last_available = "When the last machine is available / the total work"


PER_JOB, PER_MACHINE, GLOBALS = len(Job), len(Machine), len(Whole)


@helper
def describe_shop(state: State, max_jobs: int, max_machines: int, observation: NDArray) -> None:
    """Fill the zeroed `observation`."""
    totals = state.totals
    per_work, per_step = 1 / max(totals.total_work, 1), 1 / totals.longest_route

    for index in range(totals.n_jobs):
        job, row = state.jobs[index], observation[PER_JOB * index :]
        row[Job.step] = (job.next - job.first) * per_step
        row[Job.steps_left] = (job.end - job.next) * per_step
        row[Job.work_left] = job.work_left * per_work
        row[Job.available] = job.ready * per_work
        if job.next < job.end:
            row[Job.duration] = state.operations[job.next].duration / max(totals.longest, 1)
            row[Job.machine] = state.operations[job.next].machine / totals.n_machines
            row[Job.active] = 1

    after_jobs, mean_free, latest_free = observation[PER_JOB * max_jobs :], 0.0, 0.0
    for index in range(totals.n_machines):
        machine, row = state.machines[index], after_jobs[PER_MACHINE * index :]
        row[Machine.available] = machine.free * per_work
        row[Machine.work_done] = machine.work_done * per_work
        row[Machine.work_left] = machine.work_left * per_work
        row[Machine.utilisation] = machine.work_done / max(machine.free, 1)
        mean_free += machine.free / totals.n_machines
        latest_free = max(latest_free, machine.free)

    row = after_jobs[PER_MACHINE * max_machines :]
    scheduled = totals.n_operations - totals.operations_left
    row[Whole.makespan] = totals.makespan * per_work
    row[Whole.scheduled] = scheduled / (max_jobs * max_machines)
    row[Whole.completed] = scheduled / totals.n_operations
    row[Whole.mean_available] = mean_free * per_work
    row[Whole.last_available] = latest_free * per_work
