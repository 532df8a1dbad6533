"""Fit the live rule for an objective by evolution strategies, and print it for `floor/fitted.py`.

Each scenario is run under a random change of the weights, and under its opposite.
"""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jssp.live.scenario import Scenario
from jssp.live.worlds import Worlds, reference_of
from jssp.problem.objectives import OBJECTIVES
from jssp.simulator.floor.choosing import BY_FITTED_RULE, Way
from jssp.simulator.floor.features import Pair
from jssp.simulator.floor.fitted import FITTED_RULES
from recipes.live_shops import draw

GENERATIONS, SCENARIOS, SPREAD, RATE, MOMENTUM = 300, 40, 0.12, 0.18, 0.8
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


def run(scenario: Scenario, weights: NDArray) -> Worlds:
    rules = np.tile(weights.astype(np.float32), (len(OBJECTIVES), 1))
    worlds = Worlds(1, way=Way(BY_FITTED_RULE, fitted_rules=rules))
    worlds.load(0, scenario)
    worlds.finish()
    return worlds


def present_weights(objective: str) -> NDArray:
    return FITTED_RULES[list(OBJECTIVES).index(objective)].astype(float)


def fit(
    objective: str, generations: int, context: Callable[[Scenario], list[float]] = lambda _: [1.0]
) -> NDArray:
    """From the present rule on. A scenario's weights are its `context` times the result."""
    rng = np.random.default_rng([*objective.encode()])
    weights = np.zeros((len(context(draw(rng, objective))), len(Pair)))
    weights[0], velocity, ratios = present_weights(objective), 0 * weights, []
    scales = np.array([SCALES.get(it.name, 1) * (it.name not in FIXED[objective]) for it in Pair])
    for generation in range(generations):
        changes, contexts, gains = rng.normal(size=(SCENARIOS, len(Pair))), [], []
        for change in changes * scales * SPREAD:
            contexts.append(context(scenario := draw(rng, objective)))
            own = contexts[-1] @ weights
            values = np.array([run(scenario, own + sign * change).value(0) for sign in (1, -1)])
            values /= reference_of(scenario)[1]
            gains.append(np.clip(values[1] - values[0], -0.2, 0.2))
            ratios.append(values.mean())
        slope = np.transpose(contexts) * gains @ changes / np.linalg.norm(gains) / SCENARIOS**0.5
        velocity = MOMENTUM * velocity + (1 - MOMENTUM) * slope
        weights += RATE * (1 - generation / generations) * scales * velocity
        if generation % 50 == 49:
            print(f"{np.mean(ratios[-50 * SCENARIOS :]):.3f} of the usual rule", file=sys.stderr)
    return weights


if __name__ == "__main__":
    fitted = fit(sys.argv[1], GENERATIONS)[0].round(2).tolist()
    print({column.name: weight for column, weight in zip(Pair, fitted, strict=True)})
