"""A trained dispatcher, and its file: safetensors, so that loading one runs no code."""

import copy
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from torch import Tensor

from jssp.errors import InputError
from jssp.files.saving import PathLike, save
from jssp.policy.networks import Architecture, Network
from jssp.simulator.features import FEATURE_VERSION
from jssp.simulator.formulation import Formulation

FORMAT, FORMAT_VERSION = "jssp-rl policy", 1
SHIPPED = Path(__file__).with_name("default.safetensors")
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
    def load(cls, path: PathLike = "default") -> "Policy":
        """Read a policy file, or the shipped policy if `path` is "default"."""
        return read_policy_file(path)[0]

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
        if inputs.shape[-len(formulation.shape) :] != formulation.shape:
            raise InputError(
                f"This policy reads observations of shape {formulation.shape}, not "
                f"{tuple(inputs.shape)}. Make the environment with **policy.env_options."
            )
        with self.network.playing():
            logits, _ = self.network.read(inputs.reshape(-1, *formulation.shape))
        return logits.argmax(1).numpy().reshape(inputs.shape[: -len(formulation.shape)])[()]

    def save(self, path: PathLike, extras: Mapping[str, Tensor] | None = None) -> None:
        """Write the policy file. `extras` are what a training run needs to resume."""
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        tensors.update(extras or {})
        architecture = self.network.architecture
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "feature_version": str(FEATURE_VERSION),
            "architecture": json.dumps(vars(architecture) | {"formulation": self.env_options}),
            "recipe": json.dumps(self.recipe),
        }
        own = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
        metadata["checksum"] = checksum(own, metadata)
        save(path, safetensors.torch.save(own, metadata))

    def __repr__(self) -> str:
        return f"<Policy: {self.network.architecture}>"


def as_policy(policy: "Policy | PathLike | None") -> Policy:
    if policy is None:
        return _shipped()
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str | Path):
        raise InputError(
            f"A policy is a jssp.Policy or a file's path, not a {type(policy).__name__}. "
            "Each trainer's to_policy() converts its models."
        )
    return Policy.load(policy)


def read_policy_file(path: PathLike) -> tuple[Policy, dict[str, Tensor]]:
    """Return a file's policy and all its tensors."""
    file = SHIPPED if path == "default" else Path(path)
    if not file.is_file():
        raise InputError(f"There is no policy file {path}.")
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError("it is larger than 1 GB")
        with safe_open(file, "pt") as content:
            metadata = content.metadata() or {}
            architecture, recipe = _parse(metadata)
            tensors = {name: content.get_tensor(name).clone() for name in content.keys()}  # noqa: SIM118
        if metadata.pop("checksum") != checksum(tensors, metadata):
            raise ValueError("it is damaged, for its checksum does not match")
        with torch.random.fork_rng(devices=[]):  # loading must not move the caller's seed
            network = architecture.build()
        load_weights(network, tensors, "network/")
    except (SafetensorError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{path} is not a usable policy file: {error}. `jssp train` and Policy.save write one."
        ) from None
    return Policy(network, recipe), tensors


def load_weights(network: Network, tensors: Mapping[str, Tensor], prefix: str) -> None:
    weights = {
        name: checked_tensor(tensors, prefix + name, like)
        for name, like in network.state_dict().items()
    }
    network.load_state_dict(weights)


def checked_tensor(tensors: Mapping[str, Tensor], name: str, like: Tensor) -> Tensor:
    found = tensors.get(name)
    if found is None or (found.shape, found.dtype) != (like.shape, like.dtype):
        raise InputError(f"{name} is missing or has the wrong shape")
    if not found.isfinite().all():
        raise InputError(f"{name} is not finite")
    return found


def _parse(metadata: Mapping[str, str]) -> tuple[Architecture, dict[str, Any]]:
    if metadata.get("format") != FORMAT:
        raise ValueError("another program wrote it")
    for key, known in (("format_version", FORMAT_VERSION), ("feature_version", FEATURE_VERSION)):
        if metadata[key] != str(known):
            raise ValueError(f"its {key} is {metadata[key]!r} and this release reads {known}")
    fields = dict(json.loads(metadata["architecture"]))
    formulation = Formulation(**fields.pop("formulation"))
    return Architecture(formulation, **fields), dict(json.loads(metadata["recipe"]))


def checksum(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> str:
    """Safetensors has none, and a changed weight would only show as poor schedules."""
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


@cache
def _shipped() -> Policy:
    return Policy.load()
