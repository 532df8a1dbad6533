"""The batched simulator as a Stable-Baselines3 `VecEnv`."""

import copy
from collections.abc import Sized
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from jssp.errors import InputError
from jssp.simulator.view import View
from jssp.training.episodes import Tally
from jssp_envs import JobShopVectorEnv


class JobShopVecEnv(VecEnv):
    """Steps all its shops in one kernel call, and reports episodes as a `Monitor` would."""

    def __init__(self, n_envs: int, **options: Any) -> None:
        self.shops = shops = JobShopVectorEnv(n_envs, autoreset_mode="SameStep", **options)
        super().__init__(n_envs, shops.single_observation_space, shops.single_action_space)
        self.tally = Tally(n_envs)
        self._created = perf_counter()

    def reset(self) -> NDArray:
        observations, _ = self.shops.reset(seed=self._seeds[0], options=self._joined_options())
        self._reset_seeds()
        self._reset_options()
        self.tally.restart()
        return observations

    def _joined_options(self) -> dict[str, Any]:
        """SB3 keeps options for each env, and the batch takes a list under each name."""
        first, *others = self._options
        if all(options is first or options == first for options in others):
            return first
        if any(options.keys() != first.keys() for options in others):
            raise InputError("The shops are one batch: give a reset option to all or to none.")
        return {name: [options[name] for options in self._options] for name in first}

    def step_async(self, actions: NDArray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.shops.step(self._actions)
        dones = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row, total, length in zip(
            np.flatnonzero(dones), *self.tally.note(rewards, dones), strict=True
        ):
            elapsed = perf_counter() - self._created
            infos[row] = {
                **{name: info[name][row] for name in info["final_info"] if name[0] != "_"},
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": bool(truncated[row]),
                "episode": {"r": total, "l": length, "t": elapsed},
            }
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return self.shops.action_masks()

    def view(self) -> View:
        return self.shops.view()

    def get_schedule(self, row: int | None = None) -> Any:
        return self.shops.get_schedule(row)

    def clone(self) -> "JobShopVecEnv":
        twin = copy.copy(self)
        twin.shops, twin.tally = self.shops.clone(), copy.deepcopy(self.tally)
        return twin

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Call the method once, for the batch, and give each env its part of the answer."""
        answer = getattr(self.shops, method_name)(*args, **kwargs)
        if not isinstance(answer, Sized):  # such as a view, which is of all envs
            answer = [answer] * self.num_envs
        return answer if indices is None else [answer[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.shops, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise ValueError("The shops are one batch: an attribute is set for all or for none.")
        setattr(self.shops, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> tuple[Any, ...]:
        return self.shops.render()

    def close(self) -> None:
        self.shops.close()


def make_vec_env(n_envs: int = 512, seed: int | None = None, **options: Any) -> JobShopVecEnv:
    """Return `n_envs` shops as one `VecEnv`. `options` are the environment's keywords."""
    env = JobShopVecEnv(n_envs, **options)
    if seed is not None:
        env.seed(seed)
    return env
