"""Fit the live rule for an objective by evolution strategies, and print it for `floor/fitted.py`.

Each scenario is run under a random change of the weights, and under its opposite.
"""

import sys

import numpy as np
from numpy.typing import NDArray

from jssp.live.scenario import Scenario
from jssp.live.worlds import Worlds, reference_of
from jssp.problem.objectives import OBJECTIVES
from jssp.simulator.floor.choosing import BY_FITTED_RULE, Way
from jssp.simulator.floor.features import Pair
from jssp.simulator.floor.fitted import FITTED_RULES
from recipes.live_shops import draw

SCENARIOS, SPREAD, RATE, MOMENTUM = 40, 0.1, 0.25, 0.8
# Columns that vary little need larger weights. The size of the whole is held by a fixed one.
SCALES = dict.fromkeys(("delay", "changeover", "slower", "loner", "elsewhere"), 4.0)
SCALES |= dict.fromkeys(("slack_share", "next_hunger", "second_hunger", "is_coming"), 2.0)
SCALES |= dict.fromkeys(("idle_cost", "changeover_cost", "next_price", "second_price"), 2.0)
OF_DUE_DATES = "slack lateness calm slack_share slack_for_load spare".split()
FIXED = {
    "tardiness": ["present", "weight"],
    "flow-time": ["present", "weight", *OF_DUE_DATES],
    "makespan": ["present", "weight", "work_left", *OF_DUE_DATES],
}


def value_of(scenario: Scenario, weights: NDArray) -> float:
    rules = np.tile(weights.astype(np.float32), (len(OBJECTIVES), 1))
    worlds = Worlds(1, way=Way(BY_FITTED_RULE, fitted_rules=rules))
    worlds.load(0, scenario)
    worlds.finish()
    return worlds.value(0)


def main(objective: str, generations: str = "300") -> None:
    """It goes on from the present weights."""
    rng, last = np.random.default_rng(0), int(generations)
    weights = FITTED_RULES[list(OBJECTIVES).index(objective)].astype(float)
    scales = np.array([SCALES.get(it.name, 1) * (it.name not in FIXED[objective]) for it in Pair])
    velocity, ratios = np.zeros(len(Pair)), []
    for generation in range(last):
        changes, gains = rng.normal(size=(SCENARIOS, len(Pair))), []
        for change in changes * scales * SPREAD:
            scenario = draw(rng, objective)
            values = np.array([value_of(scenario, weights + sign * change) for sign in (1, -1)])
            values /= reference_of(scenario)[1]
            gains.append(np.clip(values[1] - values[0], -0.2, 0.2))
            ratios.append(values.mean())
        slope = np.array(gains) @ changes / SCENARIOS / np.sqrt(np.mean(np.square(gains)))
        velocity = MOMENTUM * velocity + (1 - MOMENTUM) * slope
        weights += RATE * (1 - generation / last) * scales * velocity
        if generation % 25 == 24:
            print(f"{np.mean(ratios[-25 * SCENARIOS :]):.3f} of the usual rule", file=sys.stderr)
    print({it.name: round(weight, 2) for it, weight in zip(Pair, weights.tolist(), strict=True)})


if __name__ == "__main__":
    main(*sys.argv[1:])
