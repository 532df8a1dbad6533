"""What a researcher's own parts cost and reach. Name parts to run only those."""

from statistics import median
from typing import Any

import numpy as np
from torch import Tensor, nn

import jssp
import sb3_jssp
from benchmarks.report import report, run_parts, stock_steps_a_second

NUMPY_PARTS = {
    "extra_features": lambda view: view.duration[..., None] / 100,
    "reward": lambda before, after: before.makespan - after.makespan,
}


class TwoLayers(nn.Module):
    """The same two layers for each slot. The value is read off the first."""

    def __init__(self, shape: tuple[int, int], n_actions: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(shape[1], 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(observations)
        return outputs[:, :, 0], outputs[:, 0, 1]


def rate(seconds: float = 10, **settings: Any) -> float:
    recipe = sb3_jssp.train(seconds=seconds, n_validations=1, progress=False, **settings).recipe
    return recipe["steps"] / recipe["seconds"]


def functions() -> None:
    """About a minute. The runs take turns, as the machine's speed drifts."""
    plain, own = np.transpose([(rate(), rate(**NUMPY_PARTS)) for _ in range(3)])
    report("Training, steps/s", median(plain))
    report("  share kept with a NumPy feature and reward", median(own / plain), at_least=0.8)


def graph() -> None:
    """About a minute."""
    from benchmarks.job_shop_lib_peer import Maskable

    peer = stock_steps_a_second(Maskable(jssp.generate(10, 10, seed=0)), 8192)
    ours = rate(20, features="disjunctive", sizes=[(10, 10)], kinds=["uniform"])
    report("10x10: default MaskablePPO on job-shop-lib's graph env, steps/s", peer)
    report("  message passing over our disjunctive graph, steps/s", ours)
    report("  times the peer", ours / peer, at_least=5)


def network() -> None:
    """About 3 minutes."""
    for seed in range(3):
        model = sb3_jssp.train(seconds=40, network=TwoLayers, seed=seed, progress=False)
        gap = jssp.evaluate("taillard", model).mean_gap
        report(f"Two layers, 40 s, seed {seed}: gap on Taillard, %", gap, at_most=10)


if __name__ == "__main__":
    run_parts(functions, graph, network)
