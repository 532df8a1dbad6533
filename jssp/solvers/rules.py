"""Dispatching rules. No machine idles while a job waits; the job of highest priority goes first."""

import numpy as np
from numpy.typing import ArrayLike

from jssp.errors import InputError
from jssp.problem.instance import Instance
from jssp.problem.objectives import due_dates
from jssp.problem.rules import RULES as RULES
from jssp.problem.rules import Facts, fixed_priority
from jssp.problem.schedule import Schedule


def apply_rule(shop: Instance, rule: str, seed: int = 0) -> Schedule:
    jobs = shop.job_of
    facts = Facts(
        duration=shop.durations,
        work_left=shop.work_after + shop.durations,
        steps_left=np.diff(shop.offsets)[jobs] - shop.step_of,
        flow_due=shop.job_release[jobs] + shop.work_before + shop.durations,
        due=due_dates(shop)[jobs],
        weight=shop.weights[jobs],
        luck=np.random.default_rng(seed).random(shop.n_operations),
    )
    return by_priority(shop, fixed_priority(RULES[rule], facts), float(rule == "fifo"), rule)


def by_priority(
    shop: Instance, priorities: ArrayLike, arrival_weight: float = 0, rule: str | None = None
) -> Schedule:
    from jssp.simulator.batch import Simulator  # Numba is slow to import

    priorities = np.asarray(priorities)
    are_numbers = priorities.dtype.kind in "biuf" and not np.isnan(priorities).any()
    if not are_numbers or priorities.shape != (shop.n_operations,):
        raise InputError(f"A rule needs a number for each of the {shop.n_operations} operations.")
    simulator = Simulator(1)
    simulator.load(0, shop, priorities, arrival_weight)
    simulator.finish_by_priority(0, rule)
    return simulator.schedule(0)
