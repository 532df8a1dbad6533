"""A 30-trial study, then its result on fresh seeds and unseen shops. About 13 minutes."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np

import jssp_tuning
import sb3_jssp
from benchmarks.report import report
from benchmarks.shops import unseen
from jssp.problem.generators import ShopSource
from jssp.training.validation import Validator

TRIALS, FRESH_SEEDS = 30, range(100, 104)
LARGER = [(30, 20), (50, 15), (50, 20)]
TEXTBOOK = {"clip_range": 0.2, "ent_coef": 0.01, "learning_rate": 3e-4}


def unseen_gaps(params: dict[str, Any], seed: int) -> list[float]:
    """Users train for longer than a trial, and solve larger shops than they train on."""
    model = sb3_jssp.train(
        total_timesteps=2_000_000, seed=seed, threads=1, progress=False, **params
    )
    source, rng = ShopSource(), np.random.default_rng((2**40, 3))
    usual = [source.draw(rng) for _ in range(600)]
    larger = [shop for kind in ("uniform", "two-stage") for shop in unseen(LARGER, kind, 20)]
    network = sb3_jssp.to_policy(model).network
    return [Validator(shops, threads=1).score(network) for shops in (usual, larger)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        began = perf_counter()
        study = jssp_tuning.tune(TRIALS, storage=f"{folder}/journal", workers=2, progress=False)
        report("Minutes for the study", (perf_counter() - began) / 60, at_most=10)
        summary, trials = jssp_tuning.summarise(study), study.trials
    print(summary, "defaults:", trials[0].value)
    full = max(trial.user_attrs["steps"] for trial in trials)
    saved = sum(full - trial.user_attrs["steps"] for trial in trials)
    reruns = sum(len(trial.user_attrs.get("rerun_scores", [])) for trial in trials)
    report("Share of the trials' steps that pruning saved", saved / (TRIALS * full), at_least=0.333)
    report(f"The same, counting the {reruns} re-runs", saved / ((TRIALS + reruns) * full))

    rivals = {"tuned": summary["best_params"], "our defaults": {}, "textbook": TEXTBOOK}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        runs = {
            name: [pool.submit(unseen_gaps, params, seed) for seed in FRESH_SEEDS]
            for name, params in rivals.items()
        }
    for name, futures in runs.items():
        scores = np.array([future.result() for future in futures])
        for shops, gaps in zip(("usual", "larger"), scores.T, strict=True):
            report(f"{name}, {shops} shops: gap to the bound, % {gaps.round(2)}", gaps.mean())


if __name__ == "__main__":
    main()
