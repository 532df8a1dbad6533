"""JSSEnv from PyPI, on the Taillard instances that it ships."""

from importlib.resources import files
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
from JSSEnv.envs import JssEnv


def make(name: str) -> JssEnv:
    return JssEnv({"instance_path": str(files("JSSEnv") / "envs" / "instances" / name)})


def operations_a_second(name: str, seconds: float) -> float:
    env, rng, episodes, began = make(name), np.random.default_rng(0), 0, perf_counter()
    while perf_counter() - began < seconds:
        env.reset()
        done = False
        while not done:
            legal = np.flatnonzero(env.get_legal_actions())
            done = env.step(legal[rng.integers(len(legal))])[2]
        episodes += 1
    return episodes * env.jobs * env.machines / (perf_counter() - began)


class _Maskable(gymnasium.Env):
    """JSSEnv's `reset` predates Gymnasium's, and it has no `action_masks`."""

    def __init__(self, name: str) -> None:
        self.env = make(name)
        self.observation_space = self.env.observation_space["real_obs"]
        self.action_space = self.env.action_space

    def reset(self, **_options: Any) -> tuple[Any, dict[str, Any]]:
        return self.env.reset()["real_obs"], {}

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return observation["real_obs"], *rest

    def action_masks(self) -> Any:
        return self.env.get_legal_actions()


def training_steps_a_second(steps: int = 20_480) -> float:
    """The speed of MaskablePPO with its default settings on ta01."""
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", _Maskable("ta01"), seed=0).learn(2048)
    began = perf_counter()
    model.learn(steps)
    return model.num_timesteps / (perf_counter() - began)
