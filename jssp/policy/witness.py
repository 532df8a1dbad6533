"""Notice a model that learned from other observations than the env's own."""

from typing import Any

import torch
from torch import Tensor, nn

from jssp.errors import InputError
from jssp.simulator.formulation import Formulation

ALTERED = (
    "This model learned from altered observations, and a policy reads plain ones, which are scaled "
    "already. Train without VecNormalize (or with norm_obs=False) and its like."
)


class Witness(nn.Module):
    """Remembers, among a library model's weights, whether it learned from altered observations.

    A normaliser or a wrapper that keeps the env's space leaves no other trace in a saved model.
    """

    altered: Tensor

    def __init__(self, formulation: Formulation) -> None:
        super().__init__()
        self._formulation = formulation
        self.register_buffer("altered", torch.zeros(()))

    def forward(self, observations: Tensor) -> None:
        if not self._formulation.look_unaltered(observations):
            self.altered.fill_(1)

    def check(self) -> None:
        if self.altered:
            raise InputError(ALTERED)

    def _load_from_state_dict(self, weights: Any, prefix: str, *rest: Any) -> None:
        weights.setdefault(f"{prefix}altered", self.altered)  # release 0.1 saved none
        super()._load_from_state_dict(weights, prefix, *rest)
