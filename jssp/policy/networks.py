"""The networks that every trainer wraps: observations in, masked logits and values out."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from jssp.errors import InputError, check_choice, check_names, check_whole
from jssp.policy.encoders import ENCODERS, HEADS, Slots, linear
from jssp.simulator.features import textbook
from jssp.simulator.formulation import OPTIONS, Formulation

MASKED = -1e9  # the logit of an illegal action; -inf would make NaN gradients
ALTERED = (
    "This model learned from altered observations, and a policy reads plain ones, which are scaled "
    "already. Train without VecNormalize (or with norm_obs=False) and its like."
)
_MAX_WIDTH = 1024
_TIME_GAIN = 2.0


class Network(nn.Module):
    """An actor and a critic with a shared body."""

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__()
        self.architecture = architecture
        self.formulation = architecture.formulation
        self.critic = linear(architecture.width, 1, gain=1)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return masked logits (batch, actions) and a summary of each shop (batch, width)."""
        raise NotImplementedError

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return masked logits (batch, actions) and values (batch,)."""
        logits, summary = self.read(observations)
        return logits, self.critic(summary).squeeze(1)

    def named(self, env_options: Mapping[str, Any]) -> "Network":
        """A copy for the env with these keywords, on the user's word that it was trained there."""
        check_names("environment option", env_options, OPTIONS)
        formulation = replace(self.formulation, guessed=False, **env_options)
        if formulation.shape != self.formulation.shape:
            raise InputError(
                f"With {dict(env_options)}, observations have shape {formulation.shape}, "
                f"but the model reads {self.formulation.shape}."
            )
        named = copy.deepcopy(self)
        named.formulation = formulation
        named.architecture = replace(self.architecture, formulation=formulation)
        return named

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Turn off gradients, dropout and the updating of batch statistics."""
        was_training = self.training
        try:
            with torch.no_grad():
                self.eval()
                yield
        finally:
            self.train(was_training)


class TextbookNetwork(Network):
    """Two shared layers over the whole padded state."""

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        (inputs,), width = self.formulation.shape, architecture.width
        self.body = nn.Sequential(linear(inputs, width), nn.ReLU(), linear(width, width), nn.ReLU())
        self.actor = linear(width, self.formulation.n_actions, gain=0.01)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        masks = self.formulation.masks(observations)
        summary = self.body(_with_standardised_times(observations, masks))
        return self.actor(summary).where(masks, MASKED), summary


def _with_standardised_times(observations: Tensor, active: Tensor) -> Tensor:
    """Jobs' times rise together and differ little, yet which job is ready first matters most."""
    columns = slice(textbook.AVAILABLE, textbook.PER_JOB * active.shape[1], textbook.PER_JOB)
    shares = active / active.sum(1, keepdim=True)
    times = observations[:, columns]
    deviations = (times - (shares * times).sum(1, keepdim=True)) * active
    spread = (shares * deviations.square()).sum(1, keepdim=True).sqrt()
    inputs = observations.clone()
    inputs[:, columns] = _TIME_GAIN * deviations / (spread + 1e-6)
    return inputs


class CandidateNetwork(Network):
    """Scores each candidate from its embedding and the mean of all, so order cannot matter."""

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        width = architecture.width
        self.encoder = ENCODERS[architecture.network](self.formulation.shape[1], width)
        self.compare = linear(width, width, gain=1)
        self.context = linear(width, 2 * width, gain=1)
        self.actor = linear(width, 1, gain=0.01)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        mask = self.formulation.masks(observations)
        filled = mask.flatten().nonzero().squeeze(1)
        slots = Slots(mask, filled, filled // mask.shape[1])
        candidates = self.encoder(observations.flatten(0, 1).index_select(0, filled), slots)
        context, summary = self.context(slots.mean(candidates)).chunk(2, dim=1)
        hidden = (self.compare(candidates) + context.index_select(0, slots.shop)).relu_()
        return slots.spread(self.actor(hidden).squeeze(1), MASKED), summary.relu()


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


NETWORKS = (*ENCODERS, "textbook")


@dataclass(frozen=True)
class Architecture:
    """All that is needed to rebuild a network, short of its weights."""

    formulation: Formulation
    network: str
    width: int

    def __post_init__(self) -> None:
        check_choice("network", self.network, NETWORKS)
        check_whole("width", self.width, high=_MAX_WIDTH)
        if (self.network == "textbook") != self.formulation.is_textbook:
            raise InputError(
                f"The {self.network} network cannot read the {self.formulation.env} env."
            )
        if self.network == "structure2vec" and self.formulation.features != "graph":
            raise InputError('The structure2vec network needs features="graph".')
        if self.network in ("attention", "structure2vec") and self.width % HEADS:
            raise InputError(
                f"The {self.network} network needs a width that is a multiple of {HEADS}."
            )

    @classmethod
    def of(
        cls, formulation: Formulation, network: str | None = None, width: int | None = None
    ) -> "Architecture":
        """Fill in the formulation's usual network and width."""
        usual = ("textbook", 128) if formulation.is_textbook else ("pooling", 64)
        return cls(formulation, network or usual[0], usual[1] if width is None else width)

    def build(self) -> Network:
        return TextbookNetwork(self) if self.formulation.is_textbook else CandidateNetwork(self)


def sample_actions(logits: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Draw an action for each row, several times quicker than `torch.multinomial`."""
    cumulative = logits.softmax(1).cumsum(1)
    uniform = torch.rand(len(logits), 1, generator=generator, device=logits.device)
    # The threshold is above zero and at most the total, so it never lands on a masked action.
    return (cumulative < (1 - uniform) * cumulative[:, -1:]).sum(1)
