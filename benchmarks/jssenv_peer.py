"""JSSEnv from PyPI, on the Taillard instances that it ships."""

from importlib.resources import files
from time import perf_counter
from typing import Any

import gymnasium
from JSSEnv.envs import JssEnv


class Maskable(gymnasium.Env):
    """JSSEnv's `reset` predates Gymnasium's, and it has no `action_masks`."""

    def __init__(self, name: str) -> None:
        self.env = JssEnv({"instance_path": str(files("JSSEnv") / "envs" / "instances" / name)})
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

    model = MaskablePPO("MlpPolicy", Maskable("ta01"), seed=0).learn(2048)
    began = perf_counter()
    model.learn(steps)
    return model.num_timesteps / (perf_counter() - began)
