"""Operations scheduled a second under random legal actions, beside JSSEnv. About a minute."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np

import jssp
from benchmarks import jssenv_peer
from benchmarks.report import report, run_parts

SECONDS = 2.0
ENV = "jssp_envs:JobShop-v0"


def vector_rate(shop: jssp.Instance, features: str) -> float:
    envs: Any = gymnasium.make_vec(ENV, num_envs=256, instances=[shop], features=features)
    rng, episodes = np.random.default_rng(0), 0
    envs.reset(seed=0)
    began = perf_counter()
    while perf_counter() - began < SECONDS:
        legal = envs.unwrapped.action_masks().sum(axis=1)
        episodes += envs.step(rng.integers(legal))[2].sum()
    seconds = perf_counter() - began
    left = envs.unwrapped.episodes.simulator.state.totals["operations_left"]
    return (episodes * shop.n_operations + (shop.n_operations - left[left > 0]).sum()) / seconds


def single_rate(env: Any, shop: jssp.Instance, masks: Callable[[], Any]) -> float:
    rng, episodes = np.random.default_rng(0), 0
    env.reset()
    began = perf_counter()
    while perf_counter() - began < SECONDS:
        env.reset()
        done = False
        while not done:
            legal = np.flatnonzero(masks())
            done = env.step(legal[rng.integers(len(legal))])[2]
        episodes += 1
    return episodes * shop.n_operations / (perf_counter() - began)


def our_single_rate(shop: jssp.Instance) -> float:
    env: Any = gymnasium.make(ENV, instances=[shop])
    return single_rate(env, shop, env.action_masks)


def beside_jssenv() -> None:
    for name in ("ta01", "ta41", "ta71"):
        shop, theirs = jssp.taillard(name), jssenv_peer.Maskable(name).env
        peer = single_rate(theirs, shop, theirs.get_legal_actions)
        report(f"{name} ({shop.n_jobs}x{shop.n_machines}): JSSEnv, operations/s", peer)
        report("  vector env, times JSSEnv", vector_rate(shop, "lookahead") / peer, at_least=15)
        report("  vector env, cheap features", vector_rate(shop, "cheap") / peer, at_least=120)
        report("  single env", our_single_rate(shop) / peer, at_least=3)


def other_sizes() -> None:
    for size in ((6, 6), (100, 100), (1000, 20), (1000, 100)):
        shop = jssp.generate(*size, seed=0)
        report(f"{size}: vector env, operations/s", vector_rate(shop, "lookahead"))
        report("  single env", our_single_rate(shop))


if __name__ == "__main__":
    run_parts(beside_jssenv, other_sizes)
