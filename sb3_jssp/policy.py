"""A shared network as a policy for MaskablePPO, PPO or A2C."""

from typing import Any

import torch
from gymnasium import Space
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from jssp.errors import InputError
from jssp.policy.networks import MASKED, Architecture, OwnClass, sample_actions
from jssp.policy.witness import Witness
from jssp_envs import formulation_of


class JobShopPolicy(MaskableActorCriticPolicy):
    """Wraps one of `jssp`'s networks, chosen by `policy_kwargs={"network": ..., "width": ...}`.

    It reads the mask from the observation, so callers that pass none still get legal actions.
    """

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        lr_schedule: Schedule,
        network: str | OwnClass | None = None,
        width: int | None = None,
        use_sde: bool = False,  # which PPO and A2C pass, and MaskablePPO does not
        **kwargs: Any,
    ) -> None:
        if use_sde:
            raise InputError("use_sde is for continuous actions; leave it off.")
        formulation = formulation_of(observation_space, action_space)
        self._architecture = Architecture.of(formulation, network, width)
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self._architecture.build()
        self.witness = Witness(self._architecture.formulation)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"network": self._architecture.network, "width": self._architecture.width}
        return super()._get_constructor_parameters() | own

    def _logits_and_values(self, obs: Any, action_masks: Any) -> tuple[Tensor, Tensor]:
        logits, values = self.network(obs.float())
        if action_masks is not None:  # a user's wrapper may forbid more than the env does
            allowed = torch.as_tensor(action_masks, dtype=torch.bool, device=logits.device)
            logits = logits.where(allowed.reshape(logits.shape), MASKED)
        return logits, values.unsqueeze(1)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._logits_and_values(obs, action_masks)
        actions = logits.argmax(1) if deterministic else sample_actions(logits)
        return actions, values, logits.log_softmax(1).gather(1, actions[:, None]).squeeze(1)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        self.witness(obs)
        logits, values = self._logits_and_values(obs, action_masks)
        log_probs = logits.log_softmax(1)
        entropy = -(logits.softmax(1) * log_probs).sum(1)
        return values, log_probs.gather(1, actions[:, None]).squeeze(1), entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._logits_and_values(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self._logits_and_values(obs, None)[1]
