"""The networks that every trainer wraps: observations in, masked logits and values out."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from jssp.errors import InputError, check_choice, check_whole
from jssp.policy.encoders import ENCODERS, HEADS, Slots, linear
from jssp.simulator import textbook
from jssp.simulator.formulation import Formulation

MASKED = -1e9  # the logit of an illegal action; -inf would make NaN gradients
_MAX_WIDTH = 1024
_TIME_GAIN = 15.0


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


class TextbookNetwork(Network):
    """Two shared layers over the whole padded state."""

    gains: Tensor

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        formulation, width = self.formulation, architecture.width
        # As shares of the total work, times are so small that the first layer would barely learn.
        is_time = torch.tensor(
            textbook.time_columns(formulation.max_jobs, formulation.max_machines)
        )
        self.register_buffer("gains", torch.where(is_time, _TIME_GAIN, 1.0), persistent=False)
        layers = linear(len(is_time), width), nn.ReLU(), linear(width, width), nn.ReLU()
        self.body = nn.Sequential(*layers)
        self.actor = linear(width, formulation.n_actions, gain=0.01)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        summary = self.body(observations * self.gains)
        return self.actor(summary).where(self.formulation.masks(observations), MASKED), summary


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
