"""JSSEnv from PyPI, on the Taillard instances that it ships."""

from importlib.resources import files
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
