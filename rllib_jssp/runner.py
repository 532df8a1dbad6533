"""An env runner that samples whole arrays from the batched simulator, not episode objects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from ray.rllib.core.columns import Columns
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

from jssp.policy.decoding import one_torch_thread
from jssp.policy.networks import sample_actions
from jssp.training.advantages import estimate_advantages, values_beyond
from jssp.training.episodes import Ended, Tally


class Fragment(NamedTuple):
    """One runner's steps, flattened. Most of an observation is empty rows, which stay behind."""

    filled: NDArray  # (steps, rows), or (steps,) where an observation is one row
    rows: NDArray  # (filled rows, features)
    columns: dict[str, NDArray]  # (steps, ...) each
    ended: Ended


class ArrayEnvRunner(SingleAgentEnvRunner):
    """Adds `sample_arrays` to the stock runner, whose `sample` still serves evaluation."""

    shops: Any = None
    _observations: NDArray
    _tally: Tally
    _generator: torch.Generator

    def sample_arrays(self, state: dict[str, Any], steps_so_far: int, progress: float) -> Fragment:
        """Take the weights in `state`, and play on from where the last call stopped."""
        self.set_state(state)
        if self.shops is None:
            self._start(steps_so_far)
        self.shops.set_progress(progress)
        network, steps, filled, rows = self.module.network, [], [], []
        with network.playing(), one_torch_thread():
            for _ in range(self.config.get_rollout_fragment_length(self.worker_index or 0)):
                logits, values = network(torch.from_numpy(self._observations))
                actions = sample_actions(logits, self._generator)
                filled.append(_filled_rows(self._observations))
                rows.append(self._observations[filled[-1]])
                self._observations, rewards, ended, cut_off, info = self.shops.step(actions.numpy())
                self._tally.note(rewards, dones := ended | cut_off)
                rewards += self.config.gamma * values_beyond(network, cut_off, info)
                steps.append((logits.numpy(), actions.numpy(), values.numpy(), rewards, dones))
            final_values = network(torch.from_numpy(self._observations))[1].numpy()
        columns = self._columns(final_values, *map(np.stack, zip(*steps, strict=True)))
        return Fragment(np.concatenate(filled), np.concatenate(rows), columns, self._tally.take())

    def _start(self, steps_so_far: int) -> None:
        """RLlib gives a restarted runner its old seed, so the step count goes into ours."""
        config = self.config
        seed = config.seed if config.sampling_seed is None else config.sampling_seed
        place = (self.worker_index or 0, steps_so_far)
        seeds = np.random.SeedSequence(seed, spawn_key=place)
        for_shops, for_actions, for_network = seeds.generate_state(3, np.uint64)
        options = {**config.env_config, "autoreset_mode": "SameStep"}
        if self.worker_index:
            options["threads"] = max(int(config.num_cpus_per_env_runner), 1)
            torch.manual_seed(int(for_network))  # the driver's is seeded by its run
        self.shops = gymnasium.make_vec(config.env, config.num_envs_per_env_runner, **options)
        self._observations, _ = self.shops.reset(seed=int(for_shops))
        self._tally = Tally(self.shops.num_envs)
        self._generator = torch.Generator().manual_seed(int(for_actions))

    def _columns(
        self,
        final_values: NDArray,
        logits: NDArray,
        actions: NDArray,
        values: NDArray,
        rewards: NDArray,
        dones: NDArray,
    ) -> dict[str, NDArray]:
        # RLlib's own estimate needs an extra row for each episode.
        advantages = estimate_advantages(
            rewards, values, dones, final_values, self.config.gamma, self.config.lambda_
        )
        log_probs = torch.from_numpy(logits).log_softmax(2).numpy()
        columns = {
            Columns.ACTIONS: actions,
            Columns.ACTION_DIST_INPUTS: logits,
            Columns.ACTION_LOGP: np.take_along_axis(log_probs, actions[..., None], 2)[..., 0],
            Columns.VALUE_TARGETS: advantages + values,
            Columns.ADVANTAGES: advantages,
        }
        return {name: np.concatenate(column) for name, column in columns.items()}


def _filled_rows(observations: NDArray) -> NDArray:
    return observations[:, :, 0] > 0 if observations.ndim == 3 else np.ones(len(observations), bool)


def assemble(
    fragments: Sequence[Fragment], shape: tuple[int, ...], rng: np.random.Generator
) -> dict[str, NDArray]:
    """Join fragments into RLlib's columns, shuffled, which its first epoch would not do."""
    filled = np.concatenate([fragment.filled for fragment in fragments])
    order = rng.permutation(len(filled))
    steps, *slots = filled.nonzero()
    observations = np.zeros((len(filled), *shape), np.float32)
    observations[order.argsort()[steps], *slots] = np.concatenate([part.rows for part in fragments])
    columns = {
        name: np.concatenate([fragment.columns[name] for fragment in fragments])[order]
        for name in fragments[0].columns
    }
    advantages = columns[Columns.ADVANTAGES]
    columns[Columns.ADVANTAGES] = (advantages - advantages.mean()) / max(advantages.std(), 1e-4)
    return {Columns.OBS: observations, **columns}
