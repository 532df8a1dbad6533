"""RLlib's quality, speed, scaling and memory. Run it through `.ci/isolated`.

Name parts to run only those: `quality_and_speed` takes about 6 minutes, and `memory` 10.
"""

import pickle
from time import perf_counter
from typing import Any

import psutil
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

import jssp
import rllib_jssp
import sb3_jssp
from benchmarks.report import report, run_parts
from jssp.training.run import Run
from rllib_jssp.training import build_algorithm


def rate(recipe: dict[str, Any]) -> float:
    return recipe["steps"] / recipe["seconds"]


def stock_runner_rate(mode: str) -> float:
    """The same env, network and batch sizes; only the runner differs."""
    config = rllib_jssp.JobShopPPOConfig().environment(env_config={"threads": 1})
    algorithm = config.env_runners(
        env_runner_cls=SingleAgentEnvRunner, gym_env_vectorize_mode=mode
    ).build_algo()
    algorithm.train()
    before, began = algorithm.steps_sampled, perf_counter()
    while perf_counter() - began < 10:
        algorithm.train()
    steps_a_second = (algorithm.steps_sampled - before) / (perf_counter() - began)
    algorithm.stop()
    return steps_a_second


def scaling() -> None:
    for workers in (1, 2):
        algorithm = build_algorithm(Run("rllib", {"n_envs": 128 * workers}), workers)
        for _ in range(4):  # until episodes are at all stages
            algorithm.train()
        steps, sampling, learning, shipped = 0, 0.0, 0.0, 0
        for _ in range(12):
            began = perf_counter()
            fragments = algorithm.sample_fragments()
            sampled = perf_counter()
            algorithm.learn_from(fragments)
            sampling, learning = sampling + sampled - began, learning + perf_counter() - sampled
            steps += sum(len(fragment.filled) for fragment in fragments)
            shipped += len(pickle.dumps(fragments))
        algorithm.stop()
        report(f"Sampling with {workers} runners, steps/s", steps / sampling)
    report("Bytes shipped a step", shipped / steps)
    report("Learner time a step, microseconds", 1e6 * learning / steps)
    report(
        "Estimate: runners that sample as fast as one learner learns", workers * sampling / learning
    )


def quality_and_speed() -> None:
    rates = {}
    for algo, target in (("ppo", 9), ("a2c", 11)):
        policy = rllib_jssp.to_policy(rllib_jssp.train(algo=algo, seconds=120, progress=False))
        gap = jssp.evaluate("taillard", "policy", policy=policy).mean_gap
        rates[algo] = rate(policy.recipe)
        report(f"{algo}, 120 s: Taillard gap, %", gap, at_most=target)
        report(f"{algo}: steps/s", rates[algo])
    sb3 = rate(sb3_jssp.train(seconds=20, n_validations=1, progress=False).recipe)
    report("Speed over our SB3 path's", rates["ppo"] / sb3, at_least=0.7)
    with rllib_jssp.connect():
        for mode, label in (
            ("sync", "as RLlib sets it up"),
            ("vector_entry_point", "on our vector env"),
        ):
            ratio = rates["ppo"] / stock_runner_rate(mode)
            report(f"Speed over the stock runner's, {label}", ratio, at_least=3)
        scaling()


def memory() -> None:
    sizes: list[float] = []

    def note(steps: int, _gap: float) -> None:
        sizes.append(psutil.Process().memory_full_info().uss / 2**20)
        report(f"Driver's own memory at minute {len(sizes)} ({steps:,} steps), MB", sizes[-1])

    rllib_jssp.train(seconds=600, n_validations=10, on_validation=note, progress=False)
    report(
        "Most in the last 3 minutes over most in the first 3",
        max(sizes[-3:]) / max(sizes[:3]),
        at_most=1.1,
    )


if __name__ == "__main__":
    run_parts(quality_and_speed, memory)
