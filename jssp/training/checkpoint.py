"""A run's state as extra tensors in its policy file: the latest weights and Adam's moments."""

import hashlib
import itertools
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from jssp.errors import InputError, check_number, check_whole
from jssp.files.saving import PathLike
from jssp.parts import as_text, given_again, name_of
from jssp.policy.networks import Network
from jssp.policy.policy import checked_tensor, load_weights, read_policy_file
from jssp.problem.generators import Shops
from jssp.simulator.rewards import REWARDS
from jssp.training.settings import Settings
from jssp.training.validation import MOST_SHOPS, affordable_count, validation_shops

_WEIGHTS, _ADAM = "latest/", "adam/"
_POINT = ("steps", "seconds", "gap")
_BUDGET = {"seconds", "total_timesteps"}


def make_optimizer(network: torch.nn.Module, learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(network.parameters(), learning_rate, eps=1e-5, fused=True)


def pack(network: Network, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    tensors = {_WEIGHTS + name: value for name, value in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        for key, value in optimizer.state.get(parameter, {}).items():
            tensors[f"{_ADAM}{name}/{key}"] = value
    return tensors


def free_path_beside(out: PathLike) -> Path:
    """Where a run keeps its state until it ends: not in `out`, nor over another run's state."""
    paths = (Path(f"{Path(out)}.checkpoint{number or ''}") for number in itertools.count())
    return next(path for path in paths if not path.exists())


def out_of(path: PathLike) -> Path:
    """The file that a checkpoint's run was to write. A finished run's is its own."""
    return Path(re.sub(r"\.checkpoint\d*$", "", str(path)))


def is_checkpoint_of(path: PathLike, out: PathLike) -> bool:
    """Whether `free_path_beside` could have given this path. Any other is the user's to keep."""
    return out_of(path) != Path(path) and out_of(path).absolute() == Path(out).absolute()


def digest(instances: Shops | None) -> str | None:
    """Identify a user's shops without recording anything about them."""
    if instances is None:
        return None
    if callable(instances):
        return name_of(instances)
    fingerprints = sorted(
        shop.fingerprint + (shop.objective.name if getattr(shop, "has_extras", False) else "")
        for shop in instances
    )
    return hashlib.sha256("".join(fingerprints).encode()).hexdigest()[:16]


class Checkpoint:
    """A saved run, read back."""

    def __init__(self, path: PathLike, parts: Mapping[str, Any]) -> None:
        self._path = path
        self.best, self._tensors = read_policy_file(path, parts)
        recipe = self.best.recipe
        if not any(name.startswith(_WEIGHTS) for name in self._tensors):
            raise InputError(f"{path} holds a policy but no run; start from it with init instead.")
        try:
            self.steps, self.seconds = recipe["steps"], recipe["seconds"]
            check_whole("steps", self.steps, low=0)
            check_number("seconds", self.seconds)
            self.history = [
                {key: float(point[key]) for key in _POINT} for point in recipe["history"]
            ]
            # Only what a recipe records: a file must not choose paths to write to.
            stored = dict(recipe["settings"])
            self._settings = {
                name: stored.get(name, usual) for name, usual in Settings().recipe().items()
            }
            self.log_name: str | None = recipe.get("log_name")
            if self.log_name is not None and not re.fullmatch(r"[\w-]{1,80}", self.log_name):
                raise ValueError("its log_name is not a folder's name")
            self._validation_digest = recipe.get("validation_digest")
            self.validation_count = recipe.get("validation_count") or self._count_by_budget()
            check_whole("validation_count", self.validation_count, high=MOST_SHOPS)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The run in {path} is damaged: {error}") from None

    def continued(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The saved settings under the given ones. A given budget adds to what is spent."""
        settings = self._settings | dict(given)
        reward = self._settings["reward"]
        if reward not in REWARDS and "reward" not in given:
            given_again(self._path, {"reward": reward}, given)
        own = callable(given.get("reward")) or reward not in REWARDS
        if own and as_text(settings)["reward"] != reward and "vf_coef" not in given:
            del settings["vf_coef"]  # which follows the size of a user's reward
        for shops in ("instances", "validation"):
            if self.best.recipe.get(shops) and shops not in given:
                raise InputError(f"{self._path} had your own {shops}; give them again.")
        if "instances" in given:
            settings |= {"sizes": None, "kinds": None, "curriculum": False}
        if budget := {name: given[name] for name in given.keys() & _BUDGET}:
            more = Settings.resolve(budget)
            settings["seconds"] = more.seconds and more.seconds + self.seconds
            settings["total_timesteps"] = more.total_timesteps and more.total_timesteps + self.steps
        return settings

    def validates_alike(self, settings: Settings) -> bool:
        """Whether these settings, at `validation_count`, give the shops behind `history`."""
        found = digest(validation_shops(settings, self.validation_count))
        return found == (self._validation_digest or self._digest_by_settings(settings))

    def _count_by_budget(self) -> int:
        """Release 0.1 recorded no count of its validation shops."""
        return affordable_count(Settings(**{name: self._settings[name] for name in _BUDGET}))

    def _digest_by_settings(self, settings: Settings) -> str | None:
        """Nor did it record their digest, unless they were the user's own."""
        recipe = self.best.recipe
        if recipe.get("validation") or recipe.get("instances") != digest(settings.instances):
            return recipe.get("validation")
        drawn = {name: self._settings[name] for name in ("sizes", "kinds")}
        earlier = replace(settings, validation=None, **drawn)
        return digest(validation_shops(earlier, self.validation_count))

    def restore(self, network: Network, optimizer: torch.optim.Optimizer) -> None:
        try:
            load_weights(network, self._tensors, _WEIGHTS)
            for name, parameter in network.named_parameters():
                if f"{_ADAM}{name}/step" in self._tensors:  # absent where no loss has reached
                    optimizer.state[parameter] = self._moments(name, parameter)
        except InputError as error:
            raise InputError(f"The run in {self._path} is damaged: {error}.") from None

    def _moments(self, name: str, parameter: Tensor) -> dict[str, Tensor]:
        shapes = {"step": torch.zeros(()), "exp_avg": parameter, "exp_avg_sq": parameter}
        return {
            key: checked_tensor(self._tensors, f"{_ADAM}{name}/{key}", like).to(parameter.device)
            for key, like in shapes.items()
        }
