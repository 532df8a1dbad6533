"""A trained dispatcher, and its file: safetensors, so that loading one runs no code."""

import copy
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from torch import Tensor

from jssp.errors import InputError, check_names
from jssp.files.saving import PathLike, save
from jssp.parts import as_text, given_again, name_of
from jssp.policy.networks import Architecture, Network, OwnClass
from jssp.problem.instance import Instance
from jssp.simulator.features import FEATURE_VERSION
from jssp.simulator.formulation import OPTIONS, Formulation
from jssp.simulator.playing import fitted

FORMAT, FORMAT_VERSION = "jssp-rl policy", 2
SHIPPED = {
    name: Path(__file__).with_name(f"{name}.safetensors")
    for name in ("default", "default-flexible", "default-wide", "default-live")
}
_MAX_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Policy:
    """A network that dispatches, and the `recipe` that says how it was trained."""

    network: Network
    recipe: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.network.formulation.guessed:
            raise InputError(
                "The model's observation space does not name its features, so a wrapper may have "
                "changed them. Train on the env as it is. If no wrapper did, name them: "
                'to_policy(model, features="lookahead").'
            )

    @classmethod
    def snapshot(cls, network: Network, recipe: Mapping[str, Any] | None = None) -> "Policy":
        """Copy a network to the CPU, so that further training leaves the policy as it is."""
        return cls(copy.deepcopy(network).cpu(), dict(recipe or {}))

    @classmethod
    def load(
        cls, path: PathLike = "default", *, network: Any = None, extra_features: Any = None
    ) -> "Policy":
        """Read a policy file, or a shipped policy by its name in `SHIPPED`.

        If it was trained with your own `network` or `extra_features`, give them again.
        """
        parts = {"network": network, "extra_features": extra_features}
        given = {name: part for name, part in parts.items() if part is not None}
        policy = read_policy_file(path, given)[0]
        for name in given.keys() - policy.parts.keys():
            raise InputError(f"{path} was trained without your own {name}; leave it out.")
        return policy

    @classmethod
    def untrained(
        cls, network: str | OwnClass | None = None, width: int | None = None, **env_options: Any
    ) -> "Policy":
        """Random weights, for training by your own means. Its `network` is a torch module."""
        check_names("environment option", env_options, OPTIONS)
        formulation = Formulation(**env_options)
        fixed = replace(formulation, env="default") if formulation.is_live else formulation
        fixed = fitted(fixed, fixed.source(sizes=[(1, 1)]))  # a live shop's view is alike
        formulation = replace(fixed, env=formulation.env)
        if formulation.shows_whole_shop and "max_operations" not in env_options:
            raise InputError("Give max_operations, the size that graphs are padded to.")
        return cls(Architecture.of(formulation, network, width).build())

    @property
    def parts(self) -> dict[str, Any]:
        """The user's own code that this policy needs, by the keyword that takes it."""
        options = {"network": self.network.architecture.network, **self.env_options}
        return {name: part for name, part in options.items() if callable(part)}

    @property
    def env_options(self) -> dict[str, Any]:
        """The keywords of `gymnasium.make` for an environment that this policy can play."""
        return self.network.formulation.options

    def act(self, observation: ArrayLike) -> Any:
        """Return the likeliest action for an observation, or an array of them for a batch."""
        formulation = self.network.formulation
        if isinstance(observation, tuple) and isinstance(observation[-1], dict):
            raise InputError("Give act the observation alone, without the info beside it.")
        inputs = torch.from_numpy(np.array(observation, np.float32))
        shape = formulation.shape
        if formulation.shows_whole_shop and self.network.takes_any_padding and inputs.ndim > 1:
            shape = inputs.shape[-2], shape[1]
        if inputs.shape[-len(shape) :] != shape:
            raise InputError(
                f"This policy reads observations of shape {formulation.shape}, not "
                f"{tuple(inputs.shape)}. Make the environment with **policy.env_options."
            )
        with self.network.playing():
            logits = self.network.logits(inputs.reshape(-1, *shape))
        return logits.argmax(1).numpy().reshape(inputs.shape[: -len(shape)])[()]

    def save(self, path: PathLike, extras: Mapping[str, Tensor] | None = None) -> None:
        """Write the policy file. `extras` are what a training run needs to resume."""
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        tensors.update(extras or {})
        architecture = self.network.architecture
        formulation = as_text(self.env_options) | {"n_extra": architecture.formulation.n_extra}
        metadata = {
            "needs": json.dumps(as_text(self.parts)),
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "feature_version": str(FEATURE_VERSION),
            "architecture": json.dumps(as_text(vars(architecture)) | {"formulation": formulation}),
            "recipe": json.dumps(self.recipe),
        }
        own = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
        metadata["checksum"] = checksum(own, metadata)
        save(path, safetensors.torch.save(own, metadata))

    def __repr__(self) -> str:
        options = {"network": self.network.architecture.network, **self.env_options}
        return f"<Policy: {', '.join(f'{name}={it}' for name, it in as_text(options).items())}>"


def as_policy(policy: "Policy | PathLike", parts: Mapping[str, Any] = {}) -> Policy:
    """A file that needs any of the user's code finds it among `parts`."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str | Path):
        raise InputError(
            f"A policy is a jssp.Policy or a file's path, not a {type(policy).__name__}. "
            "Each trainer's to_policy() converts its models."
        )
    return read_policy_file(policy, parts)[0]


def read_policy_file(
    path: PathLike, parts: Mapping[str, Any] = {}
) -> tuple[Policy, dict[str, Tensor]]:
    """Return a file's policy and all its tensors. It takes what it needs from `parts`."""
    file = SHIPPED.get(path, Path(path)) if isinstance(path, str) else Path(path)
    if not file.is_file():
        raise InputError(f"There is no policy file {path}.")
    with _damage_in(path):
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError("it is larger than 1 GB")
        with safe_open(file, "pt") as content:
            metadata = content.metadata() or {}
            _check_format(metadata)
            tensors = {name: content.get_tensor(name).clone() for name in content.keys()}  # noqa: SIM118
        if metadata.pop("checksum") != checksum(tensors, metadata):
            raise ValueError("it is damaged, for its checksum does not match")
        needs = dict(json.loads(metadata.get("needs", "{}")))  # version 1 had none
        check_names("part", needs, ("network", "extra_features"))
    own = given_again(path, needs, parts)
    with _damage_in(path):
        architecture, recipe = _architecture(metadata, own), dict(json.loads(metadata["recipe"]))
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's seed
        network = architecture.build()
    problem = f"has other weights than {name_of(own['network'])}" if "network" in own else None
    with _damage_in(path, problem):
        load_weights(network, tensors, "network/")
    return Policy(network, recipe), tensors


@contextmanager
def _damage_in(path: PathLike, problem: str | None = None) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, ValueError, TypeError, KeyError, RecursionError) as error:
        remedy = "" if problem else " `jssp train` and Policy.save write one."
        problem = problem or "is not a usable policy file"
        raise InputError(f"{path} {problem}: {error}.{remedy}") from None


def load_weights(network: Network, tensors: Mapping[str, Tensor], prefix: str) -> None:
    buffers = dict(network.named_buffers())  # such as an attention mask, which may hold infinity
    weights = {
        name: checked_tensor(tensors, prefix + name, like, finite=name not in buffers)
        for name, like in network.state_dict().items()
    }
    for name in tensors:
        if name.startswith(prefix) and name.removeprefix(prefix) not in weights:
            raise InputError(f"{name} has no place in the network")
    network.load_state_dict(weights)


def checked_tensor(
    tensors: Mapping[str, Tensor], name: str, like: Tensor, finite: bool = True
) -> Tensor:
    found = tensors.get(name)
    if found is None or (found.shape, found.dtype) != (like.shape, like.dtype):
        raise InputError(f"{name} is missing or has the wrong shape")
    if finite and not found.isfinite().all():
        raise InputError(f"{name} is not finite")
    return found


def _check_format(metadata: Mapping[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        raise ValueError("another program wrote it")
    for key, newest in (("format_version", FORMAT_VERSION), ("feature_version", FEATURE_VERSION)):
        if metadata[key] not in map(str, range(1, newest + 1)):
            raise ValueError(f"its {key} is {metadata[key]!r} and this release reads 1 to {newest}")


def _architecture(metadata: Mapping[str, str], own: Mapping[str, Any]) -> Architecture:
    fields = dict(json.loads(metadata["architecture"]))
    formulation = Formulation(
        **fields["formulation"] | {"extra_features": own.get("extra_features")}
    )
    if bool(formulation.n_extra) != ("extra_features" in own) or formulation.guessed:
        raise ValueError("it does not say what its features are")
    return Architecture(formulation, own.get("network", fields["network"]), fields["width"])


def checksum(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> str:
    """Safetensors has none, and a changed weight would only show as poor schedules."""
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def shipped_for(shop: Instance) -> Policy:
    if shop.has_extras:
        return shipped("default-wide")
    return shipped("default-flexible" if shop.is_flexible else "default")


@cache
def shipped(name: str) -> Policy:
    return Policy.load(name)
