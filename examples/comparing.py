"""How the job-shop examples judge a policy: on shops that it has not seen, beside a rule."""

from typing import Any

import jssp

UNSEEN = [jssp.generate(10, 10, seed=seed) for seed in range(30)]


def beside_the_rule(**gaps: float) -> dict[str, float]:
    gaps["most_work_remaining"] = jssp.evaluate(UNSEEN, "mwkr").mean_gap
    for name, gap in gaps.items():
        print(f"{name.replace('_', ' '):<24}{gap:5.1f}% over the lower bound")
    return gaps


def gap_of(method: Any) -> float:
    """Of a policy, a Stable-Baselines3 model, or a function from a shop to its schedule."""
    return jssp.evaluate(UNSEEN, method).mean_gap
