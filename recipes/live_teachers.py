"""Teachers for the live policy: the fitted rule, with weights that follow the kind of scenario.

They know in hindsight how congested and how late it turns out, so they are no live method.
"""

import sys

import numpy as np
from numpy.typing import NDArray

from jssp.live.scenario import Scenario
from jssp.problem.objectives import due_dates
from recipes.fit_live_rules import fit, present_weights, run
from recipes.shipping import RUNS

GENERATIONS = {"tardiness": 700, "flow-time": 350}


def context(scenario: Scenario) -> list[float]:
    """Each is about 0 on average, and spreads by about 1."""
    shop = scenario.shop
    if scenario.measured is None:
        return [1, 0, 0, 1]
    starts = run(scenario, present_weights(shop.objective.name)).starts(0)
    ends = (starts + shop.durations)[shop.last_operations]
    congestion = np.log((ends - shop.job_release).sum() / shop.durations.sum())
    lateness = (ends > due_dates(shop)).mean() - 0.55 if shop.objective.breaks_ties else 0
    return [1, min(congestion - 1.3, 1) / 0.45, lateness / 0.3, 0]


def teacher(objective: str) -> NDArray:
    """It is kept, as fitting takes ten minutes."""
    if objective not in GENERATIONS:
        return np.outer([1, 0, 0, 0], present_weights(objective))
    path = RUNS / f"teacher-{objective}.npy"
    if not path.exists():
        RUNS.mkdir(exist_ok=True)
        np.save(path, fit(objective, GENERATIONS[objective], context))
    return np.load(path)


if __name__ == "__main__":
    teacher(sys.argv[1])
