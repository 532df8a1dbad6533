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
        if not hasattr(model.observation_space, "formulation"):
            raise InputError(
                "The model's observation space is not that of one of our envs, so a wrapper may "
                "have changed what it saw. Give a function that plays a shop under that wrapper, "
                "or convert a model of release 0.1 with sb3_jssp.to_policy."
            )
        self.formulation = Formulation(**model.observation_space.formulation)
        self.policy, self._normaliser = model.policy, model.get_vec_normalize_env()
        witness = getattr(self.policy, "witness", None)
        # SB3 saves this observation only under a VecNormalize, and never saves its statistics.
        had_normaliser = (
            model._last_original_obs is not None if witness is None else witness.altered
        )
        if had_normaliser and self._normaliser is None:
            raise InputError(
                "The model learned under a VecNormalize or another wrapper that alters "
                "observations. Load it with that env."
            )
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
        if hasattr(self.policy, "q_net"):
            logits = self.policy.q_net(observations)
        else:
            logits = self.policy.get_distribution(observations).distribution.logits
        return logits.where(masks, MASKED) if self._masked else logits
