"""The shared networks and feature sets, each trained for 40 s on one core. About 4 minutes."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

import reference_jssp
from jssp.problem.generators import ShopSource
from jssp.training.validation import Validator

VARIANTS = [
    {"network": "pooling", "features": "lookahead"},
    {"network": "attention", "features": "lookahead"},
    {"network": "structure2vec", "features": "graph"},
    {"network": "pooling", "features": "rollout"},
]


def trial(variant: dict[str, Any], seed: int) -> tuple[int, float]:
    run = reference_jssp.train(
        seconds=40, seed=seed, threads=1, n_validations=1, progress=False, **variant
    )
    source, rng = ShopSource(), np.random.default_rng((2**40, 5))
    return run.steps, Validator([source.draw(rng) for _ in range(300)], 1).score(run.network)


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for variant in VARIANTS:
            steps, gaps = zip(*pool.map(trial, [variant] * 2, (0, 1)), strict=True)
            print(variant, f"{np.mean(steps):,.0f} steps; gaps, %: {np.round(gaps, 2)}", flush=True)
