"""Many shops in one kernel call, as a Gymnasium `VectorEnv`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from jssp.errors import InputError, check_whole
from jssp.simulator.view import View
from jssp_envs.episodes import RENDER_MODES, Episodes, clone_env
from jssp_envs.spaces import spaces_of


class JobShopVectorEnv(VectorEnv):
    """`num_envs` episodes side by side. See `Episodes` for the keywords.

    A finished episode restarts on the next step, as is usual in Gymnasium, or with
    `autoreset_mode="SameStep"` at once, so that every step is a real one.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = AutoresetMode(autoreset_mode)
        if mode is AutoresetMode.DISABLED:
            raise InputError("Finished episodes always restart: choose NextStep or SameStep.")
        self._same_step = mode is AutoresetMode.SAME_STEP
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self.episodes = Episodes(num_envs, **options)
        self.num_envs, self.render_mode = num_envs, self.episodes.render_mode
        spaces = spaces_of(self.episodes.formulation)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(one, num_envs) for one in spaces)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray, dict[str, Any]]:
        """Start every episode afresh. One generator, seeded by `seed`, draws all the shops."""
        if seed is not None and np.ndim(seed):  # a seed for each env, as some libraries pass
            seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
        super().reset(seed=seed)
        self.episodes.restart(range(self.num_envs), self.np_random, options)
        self.episodes.forget_schedules()
        return self.episodes.note(self.episodes.simulator.observe()), {}

    def step(self, actions: Any) -> tuple[NDArray, NDArray, NDArray, NDArray, dict[str, Any]]:
        episodes, simulator = self.episodes, self.episodes.simulator
        episodes.check_started()
        over = np.flatnonzero(simulator.done)
        observations, rewards = simulator.step(actions)
        if over.size:
            self._restart(over, observations)
        done, truncated = simulator.done, simulator.truncated
        info: dict[str, Any] = {}
        ended = np.flatnonzero(done)
        if ended.size:
            for name in ("makespan", "value"):
                info |= {name: np.zeros(self.num_envs), f"_{name}": done.copy()}
            for row in ended.tolist():
                for name, value in episodes.outcome(row).items():
                    info[name][row] = value
                episodes.keep_schedule(row)
        if ended.size and self._same_step:
            finals = np.full(self.num_envs, None)
            for row in ended.tolist():
                finals[row] = observations[row].copy()
            info |= {"final_obs": finals, "final_info": dict(info)}
            info |= {"_final_obs": done.copy(), "_final_info": done.copy()}
            self._restart(ended, observations)
        return episodes.note(observations), rewards, done & ~truncated, truncated, info

    def _restart(self, rows: NDArray, observations: NDArray) -> None:
        self.episodes.restart(rows, self.np_random)
        self.episodes.simulator.observe(rows, into=observations)

    def action_masks(self) -> NDArray[np.bool_]:
        return self.episodes.masks()

    def get_available_actions(self) -> list[list[int]]:
        return [self.episodes.available_actions(row) for row in range(self.num_envs)]

    def get_state(self) -> NDArray[np.float32]:
        return self.episodes.state()

    def is_done(self) -> NDArray[np.bool_]:
        self.episodes.check_started()
        return self.episodes.simulator.done

    def compute_makespan(self) -> NDArray[np.float64]:
        return np.array([self.episodes.makespan(row) for row in range(self.num_envs)], np.float64)

    def get_schedule(self, row: int | None = None) -> Any:
        """The checked schedule of a row's latest finished episode, or all rows' as a list.

        A row has `None` until an episode ends, and after one that was truncated.
        """
        if row is None:
            return [self.episodes.last_schedule(row) for row in range(self.num_envs)]
        check_whole("row", row, low=0, high=self.num_envs - 1)
        return self.episodes.last_schedule(row)

    def view(self) -> View:
        """The state in the shops' own terms."""
        return self.episodes.view()

    def clone(self) -> "JobShopVectorEnv":
        """Independent envs in the same states."""
        return clone_env(self)

    def set_progress(self, progress: float) -> None:
        """Tell a curriculum how far training has come, from 0 to 1."""
        self.episodes.source.progress = progress

    def render(self) -> tuple[Any, ...]:
        return tuple(self.episodes.render(row) for row in range(self.num_envs))
