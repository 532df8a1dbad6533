"""Gymnasium spaces from a formulation, and back."""

import pickle
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from jssp.errors import InputError
from jssp.simulator.features import FEATURE_SETS, textbook
from jssp.simulator.formulation import OPTIONS, Formulation
from jssp.simulator.state import SLOTS

_LARGEST = 1e30  # for a user's features, and a textbook time that availability puts far off


class Observations(Box):
    """A space that names its contents: spaces are all that libraries pass on to a network."""

    formulation: dict[str, Any]  # its fields, so that a saved model depends on no other class

    def __getstate__(self) -> dict[str, Any]:
        """Subprocess envs send their space by plain pickle, which cannot take a lambda."""
        try:
            pickle.dumps(self.formulation)
        except (pickle.PicklingError, AttributeError):
            return vars(self) | {"formulation": cloudpickle.dumps(self.formulation)}
        return vars(self)

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if isinstance(self.formulation, bytes):
            self.formulation = pickle.loads(self.formulation)


def spaces_of(formulation: Formulation) -> tuple[Box, Discrete]:
    bounds = (0, _LARGEST) if formulation.is_textbook else (-1, 1)
    low, high = (np.full((1, *formulation.shape), bound, np.float32) for bound in bounds)
    formulation.extras(low)[:], formulation.extras(high)[:] = -_LARGEST, _LARGEST
    observations = Observations(low[0], high[0], dtype=np.float32)
    observations.formulation = {name: getattr(formulation, name) for name in (*OPTIONS, "n_extra")}
    return observations, Discrete(formulation.n_actions)


def formulation_of(observation_space: Space, action_space: Space) -> Formulation:
    """The formulation that the spaces name. If a wrapper replaced them, one `guessed` to fit."""
    shape, n_actions = observation_space.shape or (), int(getattr(action_space, "n", 0))
    named = [observation_space.formulation] if isinstance(observation_space, Observations) else []
    for fields in [*named, *_guesses(shape, n_actions)]:
        formulation = Formulation(**fields)
        if (formulation.shape, formulation.n_actions) == (shape, n_actions):
            return formulation
    raise InputError(
        f"Observations of shape {shape} and actions {action_space} are not those of JobShop-v0 "
        "or our other envs. Remove any wrapper that reshapes them; extra_features adds columns."
    )


def _guesses(shape: tuple[int, ...], n_actions: int) -> Iterator[dict[str, Any]]:
    if len(shape) == 1 and n_actions:
        machine_block = shape[0] - textbook.PER_JOB * n_actions - textbook.GLOBALS
        machines = max(machine_block // textbook.PER_MACHINE, 1)
        yield {"env": "textbook", "max_jobs": n_actions, "max_machines": machines, "guessed": True}
    for name, features in FEATURE_SETS.items() if len(shape) == 2 else ():
        rows = max(shape[0] - SLOTS, 1) if features.whole_shop else None
        yield {"features": name, "max_operations": rows, "guessed": True}
    yield {"env": "live", "guessed": True}
