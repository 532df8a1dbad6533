"""A shared network as an RLModule."""

from typing import Any

from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor

from jssp.policy.networks import Architecture
from jssp_envs import formulation_of


class JobShopModule(TorchRLModule, ValueFunctionAPI):
    """For either env, masked by the observation. `model_config` may name network and width."""

    def setup(self) -> None:
        formulation = formulation_of(self.observation_space, self.action_space)
        options = self.model_config or {}
        architecture = Architecture.of(formulation, options.get("network"), options.get("width"))
        self.network = architecture.build()

    def _forward(self, batch: dict[str, Any], **_options: Any) -> dict[str, Tensor]:
        return {Columns.ACTION_DIST_INPUTS: self.network.read(batch[Columns.OBS])[0]}

    def _forward_train(self, batch: dict[str, Any], **_options: Any) -> dict[str, Tensor]:
        logits, summary = self.network.read(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: summary}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        if embeddings is None:
            embeddings = self.network.read(batch[Columns.OBS])[1]
        return self.network.critic(embeddings).squeeze(1)
