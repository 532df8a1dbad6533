"""The networks that every trainer wraps: observations in, masked logits and values out."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from jssp.errors import InputError, check_choice, check_names, check_whole
from jssp.parts import name_of, returned_error
from jssp.policy.encoders import ENCODERS, HEADS, Slots, linear
from jssp.simulator.columns import FILLED
from jssp.simulator.features import textbook
from jssp.simulator.floor import features as live
from jssp.simulator.formulation import OPTIONS, Formulation

MASKED = -1e9  # the logit of an illegal action; -inf would make NaN gradients
_MAX_WIDTH = 1024
_TIME_GAIN, _TRUST_GAIN = 2.0, 40.0
_BEHIND = live.NAMES.index("behind")
OwnClass = Callable[[tuple[int, ...], int], nn.Module]  # of an observation's shape and n_actions


class Player(nn.Module):
    """Whatever scores the actions of an env."""

    formulation: Formulation
    takes_any_padding = False

    def logits(self, observations: Tensor) -> Tensor:
        raise NotImplementedError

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


class Network(Player):
    """An actor and a critic with a shared body."""

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__()
        self.architecture = architecture
        self.formulation = architecture.formulation
        self.critic: nn.Module = linear(architecture.width, 1, gain=1)

    def logits(self, observations: Tensor) -> Tensor:
        return self.read(observations)[0]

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
    columns = slice(textbook.Job.available, textbook.PER_JOB * active.shape[1], textbook.PER_JOB)
    shares = active / active.sum(1, keepdim=True)
    times = observations[:, columns]
    deviations = (times - (shares * times).sum(1, keepdim=True)) * active
    spread = (shares * deviations.square()).sum(1, keepdim=True).sqrt()
    inputs = observations.clone()
    inputs[:, columns] = _TIME_GAIN * deviations / (spread + 1e-6)
    return inputs


class CandidateNetwork(Network):
    """Scores each candidate from its embedding and the mean of all, so order cannot matter."""

    takes_any_padding = True

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        width = architecture.width
        self.encoder = ENCODERS[str(architecture.network)](self.formulation.shape[1], width)
        self.compare = linear(width, width, gain=1)
        self.context = linear(width, 2 * width, gain=1)
        self.actor = linear(width, 1, gain=0.01)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        mask = self.formulation.masks(observations)
        filled = mask.flatten().nonzero().squeeze(1)
        slots = Slots(mask, filled, filled // mask.shape[1])
        candidates = self.encoder(observations, slots)
        context, summary = self.context(slots.mean(candidates)).chunk(2, dim=1)
        hidden = (self.compare(candidates) + context.index_select(0, slots.shop)).relu_()
        return slots.spread(self.actor(hidden).squeeze(1), MASKED), summary.relu()


class LiveNetwork(CandidateNetwork):
    """Also learns, from 0 and faster than the rest, how far to trust the fitted rule.

    A live shop's rewards are so noisy that finding this among all the weights takes minutes.
    """

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        self.trust = nn.Parameter(torch.zeros(()))

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, summary = super().read(observations)
        return logits - _TRUST_GAIN * self.trust * observations[:, :, _BEHIND], summary


class OwnNetwork(Network):
    """A user's module. It makes its own values, so they stand in for the summary."""

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        make: Any = architecture.network
        self.own, self.critic = (
            make(self.formulation.shape, self.formulation.n_actions),
            nn.Identity(),
        )
        if not isinstance(self.own, nn.Module):
            raise returned_error("network", make, f"{self.own!r:.40}; expected a torch.nn.Module")
        final = torch.zeros(2, *self.formulation.shape)
        final.view(2, -1)[:, 0] = FILLED
        with self.playing():  # shows a wrong shape now, and gives lazy layers their weights
            self.read(final)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        masks = self.formulation.masks(observations)
        match answer := self.own(observations):
            case (Tensor() as logits, Tensor() as values) if logits.shape == masks.shape and (
                values.shape in (masks.shape[:1], (len(masks), 1))
            ):
                logits, values = (
                    logits.clamp(min=MASKED).where(masks, MASKED),
                    values.reshape(-1, 1),
                )
                if (logits.detach().sum() + values.detach().sum()).isfinite():
                    return logits, values
                return self._finite(logits, values, observations)
            case _:
                parts = answer if isinstance(answer, tuple | list) else [answer]
                found = " and ".join(str(tuple(getattr(part, "shape", "?"))) for part in parts)
                problem = (
                    f"shapes {found}; expected logits of shape {tuple(masks.shape)} "
                    f"and values of shape ({len(masks)},)"
                )
                raise returned_error("network", self.architecture.network, problem)

    def _finite(
        self, logits: Tensor, values: Tensor, observations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Nothing depends on the answer for a finished shop, which is nearly all zeros."""
        final = self.formulation.are_final(observations)[:, None]
        logits, values = (
            logits.masked_fill(final & ~logits.isfinite(), 0),
            values.masked_fill(final, 0),
        )
        if not (logits.isfinite().all() and values.isfinite().all()):
            # Not a `PartError`, which would end a study: a trial's settings can cause this.
            name = name_of(self.architecture.network)
            raise InputError(f"Your network, {name}, returned NaN or infinity.")
        return logits, values


NETWORKS = (*ENCODERS, "textbook")


@dataclass(frozen=True)
class Architecture:
    """All that is needed to rebuild a network, short of its weights."""

    formulation: Formulation
    network: str | OwnClass
    width: int = 1  # of the summary, which a user's network has no say in

    def __post_init__(self) -> None:
        check_whole("width", self.width, high=_MAX_WIDTH)
        if callable(self.network):
            if isinstance(self.network, nn.Module):
                raise InputError("network is a module; give its class, as each worker builds one.")
            if self.width != 1:
                raise InputError("width is for our networks; set your own network's in its class.")
            return
        check_choice("network", self.network, NETWORKS)
        if (self.network == "textbook") != self.formulation.is_textbook:
            raise InputError(
                f"The {self.network} network cannot read the {self.formulation.env} env."
            )
        needs = getattr(ENCODERS.get(self.network), "needs", None)
        if needs not in (None, self.formulation.features):
            raise InputError(f'The {self.network} network needs features="{needs}".')
        if self.network not in ("pooling", "textbook") and self.width % HEADS:
            raise InputError(
                f"The {self.network} network needs a width that is a multiple of {HEADS}."
            )

    @classmethod
    def of(
        cls,
        formulation: Formulation,
        network: str | OwnClass | None = None,
        width: int | None = None,
    ) -> "Architecture":
        """Fill in the formulation's usual network and width."""
        usual = "message-passing" if formulation.shows_whole_shop else "pooling"
        usual, usual_width = ("textbook", 128) if formulation.is_textbook else (usual, 64)
        if width is None:
            width = 1 if callable(network) else usual_width
        return cls(formulation, usual if network is None else network, width)

    def build(self) -> Network:
        if callable(self.network):
            return OwnNetwork(self)
        if self.formulation.is_live:
            return LiveNetwork(self)
        return TextbookNetwork(self) if self.formulation.is_textbook else CandidateNetwork(self)


def sample_actions(logits: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Draw an action for each row, several times quicker than `torch.multinomial`."""
    cumulative = logits.softmax(1).cumsum(1)
    uniform = torch.rand(len(logits), 1, generator=generator, device=logits.device)
    # The threshold is above zero and at most the total, so it never lands on a masked action.
    return (cumulative < (1 - uniform) * cumulative[:, -1:]).sum(1)
