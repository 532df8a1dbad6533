"""The synthetic scenarios behind the fitted live rules and the shipped live policy.

None has 5 or 25 machines, nor the standard shop's alternatives: the benchmarks keep those unseen.
"""

from numpy.random import Generator

import jssp

JOBS = 1000
MACHINES = (10, 10, 10, 10, 4, 7, 8, 12, 16)
BASES = ("uniform", "ragged", "skewed", "two-stage", "flexible", "flexible", "flexible")


def draw(rng: Generator, objective: str) -> jssp.Scenario:
    """Mostly standard shops. The rest are product mixes, and fixed shops with surprises."""
    machines, kind = int(rng.choice(MACHINES)), rng.random()
    stream = {
        "utilisation": rng.uniform(0.8, 0.98),
        "due_factor": rng.uniform(1.2, 4.5),
        "backlog": int(rng.integers(300)) if rng.random() < 0.1 else 0,
        "jobs": JOBS,
        "seed": rng,
    }
    if kind < 0.65 and objective != "makespan":
        return jssp.Scenario.standard(**stream, machines=machines).minimising(objective)
    surprises = {
        "noise": rng.uniform(0, 0.5) * (rng.random() < 0.6),
        "breakdowns": rng.uniform(0.01, 0.1) * (rng.random() < 0.4),
    }
    if kind < 0.9 and objective != "makespan":
        extras = "+changeovers" * (rng.random() < 0.5) + "+waits" * (rng.random() < 0.2)
        mix = jssp.generate(60, min(machines, 8), f"{rng.choice(BASES)}+weights{extras}", rng)
        return jssp.Scenario.like(mix, **stream, **surprises).minimising(objective)
    shop = jssp.generate(int(rng.integers(15, 150)), machines, "anything+weights+due-dates", rng)
    return jssp.Scenario.like(shop, **surprises, seed=rng).minimising(objective)
