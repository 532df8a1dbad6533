"""The observation of `JobShop-v0`: a row of scale-free features for each candidate.

Times are in mean durations or in shares of the horizon, which runs from now to the lower bound.
Every feature is squashed into (-1, 1). Raise `FEATURE_VERSION` when a meaning changes.
"""

from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline
from jssp.simulator import graph, lookahead
from jssp.simulator.lookahead import Lookahead
from jssp.simulator.state import Shop

FEATURE_VERSION = 1
NEXT_STEPS = 3


class Cheap(IntEnum):
    """The columns that every feature set starts with. `describe_candidates` has the formulas."""

    present = 0
    duration = auto()
    delay = auto()
    job_slack = auto()
    work_against_mean = auto()
    steps_left = auto()
    feed = auto()
    lateness = auto()
    waited = auto()
    machine_slack = auto()
    queued_work = auto()
    machine_stage = auto()
    job_bound = auto()
    machine_bound = auto()
    mean_load = auto()
    horizon = auto()
    jobs_per_machine = auto()
    candidates = auto()
    next_0_duration = auto()
    next_0_wait = auto()
    next_0_slack = auto()
    next_1_duration = auto()
    next_1_wait = auto()
    next_1_slack = auto()
    next_2_duration = auto()
    next_2_wait = auto()
    next_2_slack = auto()


N_CHEAP = len(Cheap)


class FeatureSet(NamedTuple):
    names: tuple[str, ...]
    lookahead: Lookahead | None = None


_CHEAP = tuple(Cheap.__members__)
_WITH_LOOKAHEAD = _CHEAP + lookahead.NAMES
N_SQUASHED = len(_WITH_LOOKAHEAD)  # any columns after these are the graph's
_SHORT = Lookahead(16, np.array([2, 4, 8, 14], np.float32), full_size=300, least_share=0.1)
_LONG = Lookahead(64, np.array([2, 5, 12, 40], np.float32), full_size=600, least_share=0.25)

# Libraries pass on only an env's spaces, so each set is known by its number of columns.
FEATURE_SETS = {
    "cheap": FeatureSet(_CHEAP),
    "lookahead": FeatureSet(_WITH_LOOKAHEAD[:-1], _SHORT),
    "graph": FeatureSet(_WITH_LOOKAHEAD + graph.NAMES, _SHORT),
    "rollout": FeatureSet(_WITH_LOOKAHEAD, _LONG),
}


@helper
def describe_candidates(shop: Shop, rows: NDArray) -> None:
    """Fill the cheap features of the zeroed `rows` (slot, feature), still unsquashed."""
    totals = shop.totals
    now, unit = totals.now, totals.unit
    machine = shop.machines[shop.ranking[1]]
    bound = max(totals.job_bound, totals.machine_bound)
    per_horizon = 1 / max(bound - now, 1)
    per_mean_job = totals.jobs_left / max(totals.work_left, 1)
    mean_load = totals.work_left * per_horizon / totals.n_machines
    jobs_per_machine = totals.jobs_left / totals.n_machines

    for slot in range(totals.n_candidates):
        row, job = rows[slot], shop.jobs[shop.candidates[slot]]
        operation = shop.operations[job.next]
        start = max(job.ready, now)
        row[Cheap.present] = 1
        row[Cheap.duration] = operation.length
        row[Cheap.delay] = 3 * (start - now) * unit
        row[Cheap.job_slack] = _slack(totals, start + job.work_left)
        row[Cheap.work_against_mean] = 2 * (job.work_left * per_mean_job - 1)
        row[Cheap.steps_left] = 2 * (job.end - job.next - 1) / totals.longest_route
        row[Cheap.feed] = operation.feed
        row[Cheap.lateness] = operation.lateness
        row[Cheap.waited] = (start - job.ready) * unit / 4
        row[Cheap.machine_slack] = _slack(totals, now + machine.work_left)
        row[Cheap.queued_work] = machine.queued_work * unit / 4
        row[Cheap.machine_stage] = 4 * machine.stage
        row[Cheap.job_bound] = _slack(totals, totals.job_bound)
        row[Cheap.machine_bound] = _slack(totals, totals.machine_bound)
        row[Cheap.mean_load] = 2 * mean_load - 1
        row[Cheap.horizon] = (bound - now) * unit / 16
        row[Cheap.jobs_per_machine] = jobs_per_machine / 2
        row[Cheap.candidates] = totals.n_candidates / 4

        arrival = start + operation.duration
        for step in range(min(NEXT_STEPS, job.end - job.next - 1)):
            later = shop.operations[job.next + 1 + step]
            target = shop.machines[later.machine]
            free = max(target.free, now)
            row[Cheap.next_0_duration + 3 * step] = later.length
            row[Cheap.next_0_wait + 3 * step] = (free + target.queued_work - arrival) * unit / 2
            row[Cheap.next_0_slack + 3 * step] = _slack(totals, free + target.work_left) - 1
            arrival += later.duration


@inline
def _slack(totals: Any, finish: int) -> float:
    """How long before the lower bound something could finish."""
    return (max(totals.job_bound, totals.machine_bound) - finish) * totals.unit / 4


@inline
def squash(row: NDArray) -> None:
    for column in range(len(row)):
        row[column] /= np.float32(1) + abs(row[column])
