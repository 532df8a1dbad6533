"""A 30-trial study, then its result on fresh seeds and unseen shops. About 8 minutes."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np

import jssp_tuning
import sb3_jssp
from benchmarks.report import report
from jssp.problem.generators import ShopSource
from jssp.training.validation import Validator
from jssp_tuning.objective import DEFAULT_TRIAL_STEPS

TRIALS, FRESH_SEEDS = 30, range(100, 104)
TEXTBOOK = {"clip_range": 0.2, "ent_coef": 0.01, "learning_rate": 3e-4}


def unseen_gap(params: dict[str, Any], seed: int) -> float:
    settings = {"total_timesteps": DEFAULT_TRIAL_STEPS, "n_validations": 5, "threads": 1}
    model = sb3_jssp.train(seed=seed, progress=False, **settings, **params)
    source, rng = ShopSource(), np.random.default_rng((2**40, 3))
    shops = [source.draw(rng) for _ in range(600)]
    return Validator(shops, threads=1).score(sb3_jssp.to_policy(model).network)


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
            name: [pool.submit(unseen_gap, params, seed) for seed in FRESH_SEEDS]
            for name, params in rivals.items()
        }
    for name, futures in runs.items():
        gaps = np.array([future.result() for future in futures])
        report(f"{name}: unseen gap to the bound, % (seeds: {gaps.round(2)})", gaps.mean())


if __name__ == "__main__":
    main()
