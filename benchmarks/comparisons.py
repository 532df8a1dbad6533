"""The reference trainer beside MaskablePPO, then one change at a time. About 8 minutes.

Redraws the learning curves in docs/images.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import jssp
import reference_jssp
import sb3_jssp
from benchmarks.report import report, run_parts
from jssp.policy.decoding import play_greedily
from jssp.problem.generators import ShopSource
from jssp.problem.public import TAILLARD_NAMES
from jssp.training.validation import Validator

IMAGES = Path(__file__).parent.parent / "docs" / "images"
SEEDS = (0, 1, 2)
SIZES = [(6, 6), (10, 10), (15, 10), (15, 15), (20, 15), (20, 20)]  # all fit the textbook state
BASE = "PPO, bound reward, mixed sizes"
VARIANTS: dict[str, dict[str, Any]] = {
    BASE: {},
    "A2C": {"algo": "a2c"},
    "REINFORCE": {"algo": "reinforce"},
    "shaped reward": {"reward": "shaped", "shaping_lambda": 0.1},
    "sparse reward": {"reward": "sparse"},
    "curriculum": {"curriculum": True},
    "textbook formulation": {"env": "textbook"},
}
PANELS = {
    "Algorithm": ["A2C", "REINFORCE"],
    "Reward": ["shaped reward", "sparse reward"],
    "Sizes": ["curriculum"],
    "Formulation": ["textbook formulation"],
}


def taillard_gaps(policy: jssp.Policy) -> np.ndarray:
    names = TAILLARD_NAMES[: 30 if policy.network.formulation.is_textbook else 80]
    shops = [jssp.taillard(name) for name in names]
    makespans = play_greedily(policy.network, shops, threads=1).makespans
    return 100 * (makespans / [shop.best_known for shop in shops] - 1)


def plot(ax: Any, label: str, recipes: list[dict[str, Any]]) -> None:
    points = min(len(recipe["history"]) for recipe in recipes)
    steps, gaps = (
        np.array([[point[key] for point in recipe["history"][:points]] for recipe in recipes])
        for key in ("steps", "gap")
    )
    ax.plot(steps.mean(0) / 1e6, gaps.mean(0), label=label)
    ax.fill_between(steps.mean(0) / 1e6, gaps.min(0), gaps.max(0), alpha=0.2)
    ax.set(xlabel="million steps", ylabel="validation gap to the bound, %")
    ax.legend(fontsize=8)


def check_the_library() -> None:
    trainers = {"MaskablePPO": sb3_jssp, "reference PPO": reference_jssp}
    policies: dict[str, list[jssp.Policy]] = {name: [] for name in trainers}
    for seed in SEEDS:
        for name, trainer in trainers.items():
            model = trainer.train(total_timesteps=2_000_000, seed=seed, progress=False)
            policies[name].append(trainer.to_policy(model))
    figure, gaps, rates = Figure((5.5, 3.2), layout="constrained"), [], []
    ax = figure.subplots()
    for name, trained in policies.items():
        recipes = [policy.recipe for policy in trained]
        each = [taillard_gaps(policy).mean() for policy in trained]
        gaps.append(np.mean(each))
        rates.append(np.mean([recipe["steps"] / recipe["seconds"] for recipe in recipes]))
        report(f"{name}: Taillard gap, % (seeds: {np.round(each, 2)})", gaps[-1])
        report(f"{name}: steps/s", rates[-1])
        plot(ax, name, recipes)
    report("Difference in gap, points", abs(gaps[1] - gaps[0]), at_most=0.75)
    report("Reference speed over MaskablePPO's", rates[1] / rates[0], at_least=1)
    figure.savefig(IMAGES / "learning-curve.png", dpi=110)


def try_variant(name: str, seed: int) -> tuple[dict[str, Any], list[float]]:
    settings = {"total_timesteps": 500_000, "n_validations": 8, "threads": 1, "progress": False}
    run = reference_jssp.train(sizes=SIZES, seed=seed, **settings, **VARIANTS[name])
    source, rng = ShopSource(sizes=SIZES), np.random.default_rng((2**40, 2))
    unseen = Validator([source.draw(rng) for _ in range(200)], threads=1).score(run.network)
    gaps = taillard_gaps(reference_jssp.to_policy(run))
    return run.recipe, [unseen, gaps[:30].mean(), gaps.mean() if len(gaps) == 80 else np.nan]


def compare_variants() -> None:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        runs = {name: [pool.submit(try_variant, name, seed) for seed in SEEDS] for name in VARIANTS}
    print("| Variant | Unseen synthetic | ta01-30 | All 80 |")
    for name, futures in runs.items():
        scores = np.array([future.result()[1] for future in futures])
        cells = (
            f"{column.mean():.1f} ({column.min():.1f}-{column.max():.1f})" for column in scores.T
        )
        print(f"| {name} | {' | '.join(cells)} |")
    figure = Figure((10, 6), layout="constrained")
    for ax, (title, names) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
        ax.set_title(title)
        for name in (BASE, *names):
            plot(ax, name, [future.result()[0] for future in runs[name]])
    figure.savefig(IMAGES / "comparisons.png", dpi=100)


if __name__ == "__main__":
    run_parts(check_the_library, compare_variants)
