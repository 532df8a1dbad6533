"""One shop at a time, as a Gymnasium `Env`."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.problem.schedule import Schedule
from jssp.simulator.view import View
from jssp_envs.episodes import RENDER_MODES, Episodes, clone_env
from jssp_envs.spaces import spaces_of


class JobShopEnv(gymnasium.Env):
    """`JobShop-v0`, `JobShopLive-v0` or `JobShopTextbook-v0`. See `Episodes` for the keywords."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        self.episodes = Episodes(1, **options)
        self.observation_space, self.action_space = spaces_of(self.episodes.formulation)
        self.render_mode = self.episodes.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray, dict[str, Any]]:
        """Start on a fresh shop, or on `options["instance"]`."""
        super().reset(seed=seed)
        self.episodes.restart([0], self.np_random, options)
        return self.episodes.note(self.episodes.simulator.observe())[0], {}

    def step(self, action: Any) -> tuple[NDArray, float, bool, bool, dict[str, Any]]:
        if self.is_done():
            raise InputError("The episode is over; call reset() to start another.")
        observations, rewards = self.episodes.simulator.step(action)
        done = self.is_done()
        info = self.episodes.outcome(0) if done else {}
        truncated = done and bool(self.episodes.simulator.truncated[0])
        seen = self.episodes.note(observations)[0]
        return seen, float(rewards[0]), done and not truncated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        return self.episodes.masks()[0]

    def get_available_actions(self) -> list[int]:
        return self.episodes.available_actions(0)

    def get_state(self) -> NDArray[np.float32]:
        """The current observation."""
        return self.episodes.state()[0]

    def is_done(self) -> bool:
        self.episodes.check_started()
        return bool(self.episodes.simulator.done[0])

    def compute_makespan(self) -> float:
        """The latest end of the operations scheduled so far, in the shop's own unit."""
        return self.episodes.makespan(0)

    def get_schedule(self) -> Schedule:
        """The checked schedule of a finished episode."""
        self.episodes.check_started()
        return self.episodes.simulator.schedule(0)

    def view(self) -> View:
        """The state in the shop's own terms, as a batch of one."""
        return self.episodes.view()

    def clone(self) -> "JobShopEnv":
        """An independent env in the same state, as for a tree search."""
        return clone_env(self)

    def set_progress(self, progress: float) -> None:
        """Tell a curriculum how far training has come, from 0 to 1."""
        self.episodes.source.progress = progress

    def render(self) -> Any:
        return self.episodes.render(0)
