"""A dispatching rule of your own is an array; a reward of your own is a wrapper."""

from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import jssp
import sb3_jssp
from comparing import UNSEEN, beside_the_rule, gap_of
from jssp.policy.decoding import one_torch_thread


def own_rule(shop: jssp.Instance) -> jssp.Schedule:
    """Prefer a short operation with much work behind it."""
    return jssp.dispatch(shop, shop.work_after - 2 * shop.durations)


class SoftenedReward(VecEnvWrapper):
    """Take the square root of each penalty, so that rare large ones weigh less."""

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, -np.sqrt(-rewards), dones, infos


def main(steps: int = 300_000) -> dict[str, float]:
    ratios = [own_rule(shop).makespan / jssp.solve(shop, "mwkr").lower_bound for shop in UNSEEN]
    envs = SoftenedReward(sb3_jssp.make_vec_env(n_envs=64, sizes=[(10, 10)]))
    model = MaskablePPO(sb3_jssp.JobShopPolicy, envs, 1e-3, 64, 512, 2, gamma=1, seed=0)
    with one_torch_thread():  # as quick, for a network this small
        model.learn(steps)
    return beside_the_rule(
        own_reward=gap_of(sb3_jssp.to_policy(model)), own_rule=100 * float(np.mean(ratios) - 1)
    )


if __name__ == "__main__":
    main()
