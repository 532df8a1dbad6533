"""A shared network as an RLModule."""

import copy
from typing import Any

from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import (
    TARGET_NETWORK_ACTION_DIST_INPUTS,
    TargetNetworkAPI,
    ValueFunctionAPI,
)
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from jssp.errors import InputError
from jssp.policy.networks import Architecture
from jssp.policy.witness import Witness
from jssp_envs import formulation_of

# A module is not told its algorithm, but these put keys of their own into its `model_config`.
_OF_OTHER_ALGORITHMS = {"double_q", "twin_q", "n_quantiles", "model_size"}


class JobShopModule(TorchRLModule, ValueFunctionAPI, TargetNetworkAPI):
    """For either env, masked by the observation. `model_config` may name network and width."""

    def setup(self) -> None:
        options = self.model_config or {}
        if _OF_OTHER_ALGORITHMS & options.keys():
            raise InputError(
                "JobShopModule is an actor and a critic, for PPO, APPO, IMPALA and our A2C. It has "
                "no Q-function or world model, so it cannot serve DQN, SAC, TQC, CQL, IQL or "
                "DreamerV3."
            )
        formulation = formulation_of(self.observation_space, self.action_space)
        architecture = Architecture.of(formulation, options.get("network"), options.get("width"))
        self.network, self.witness = architecture.build(), Witness(formulation)

    def _forward(self, batch: dict[str, Any], **_options: Any) -> dict[str, Tensor]:
        with self.network.playing():
            return {Columns.ACTION_DIST_INPUTS: self.network.logits(batch[Columns.OBS])}

    def _forward_train(self, batch: dict[str, Any], **_options: Any) -> dict[str, Tensor]:
        self.witness(batch[Columns.OBS])
        logits, summary = self.network.read(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: summary}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        if embeddings is None:
            embeddings = self.network.read(batch[Columns.OBS])[1]
        return self.network.critic(embeddings).squeeze(1)

    def make_target_networks(self) -> None:
        self._target = copy.deepcopy(self.network).requires_grad_(False)

    def get_target_network_pairs(self) -> list[tuple[nn.Module, nn.Module]]:
        return [(self.network, self._target)]

    def forward_target(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        with self._target.playing():
            return {TARGET_NETWORK_ACTION_DIST_INPUTS: self._target.logits(batch[Columns.OBS])}
