"""Play any Stable-Baselines3 model of our envs, which is known here only by its methods."""

import inspect
from typing import Any

import torch
from torch import Tensor

from jssp.errors import InputError
from jssp.policy.networks import MASKED, Player
from jssp.simulator.formulation import Formulation


def is_model(value: Any) -> bool:
    return hasattr(value, "predict") and hasattr(value, "policy")


class ModelPlayer(Player):
    def __init__(self, model: Any) -> None:
        super().__init__()
        spaces: Any = model.observation_space, getattr(model.env, "observation_space", None)
        named = [space.formulation for space in spaces if hasattr(space, "formulation")]
        if not named:
            raise InputError(
                "The model's observation space does not name its features: a wrapper replaced it, "
                "or release 0.1 saved it. Load it with our env, or give a function that plays a "
                "shop under that wrapper."
            )
        self.formulation = Formulation(**named[0])
        self.policy, self._normaliser = model.policy, model.get_vec_normalize_env()
        if self._normaliser is None and _saw_altered_observations(model, self.formulation):
            raise InputError(
                "The model learned from altered observations. If a VecNormalize altered them, load "
                "it with that env; otherwise give a function that plays a shop under your wrapper."
            )
        ours = getattr(self.policy, "network", None)
        self._network = ours if isinstance(ours, Player) else None
        self.takes_any_padding = getattr(ours, "takes_any_padding", False) and not self._normaliser
        # An algorithm that knows no masks has learned that action i means candidate i mod n.
        takes_masks = "action_masks" in inspect.signature(self.policy.predict).parameters
        self._masked = takes_masks or self.formulation.is_textbook

    def logits(self, observations: Tensor) -> Tensor:
        masks = self.formulation.masks(observations)
        if self._normaliser is not None:
            plain = observations.cpu().numpy()
            observations = torch.as_tensor(
                self._normaliser.normalize_obs(plain), device=masks.device
            )
        if self._network is not None:
            return self._network.logits(observations)
        if hasattr(self.policy, "q_net"):
            logits = self.policy.q_net(observations)
        else:
            logits = self.policy.get_distribution(observations).distribution.logits
        return logits.where(masks, MASKED) if self._masked else logits


def _saw_altered_observations(model: Any, formulation: Formulation) -> bool:
    if hasattr(model.policy, "witness"):
        return bool(model.policy.witness.altered)
    if model._last_obs is not None:
        return not formulation.look_unaltered(model._last_obs)
    # Loading with an env drops that. On-policy models have this one only under a VecNormalize.
    return hasattr(model, "rollout_buffer") and model._last_original_obs is not None
