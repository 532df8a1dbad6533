"""Gymnasium spaces from a formulation, and back."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from jssp.errors import InputError
from jssp.simulator.features import FEATURE_SETS, textbook
from jssp.simulator.formulation import Formulation

_LATEST = 1e30  # availability can put a textbook time far beyond the total work


class Observations(Box):
    """A space that names its contents: spaces are all that libraries pass on to a network."""

    env_options: dict[str, Any]


def spaces_of(formulation: Formulation) -> tuple[Box, Discrete]:
    low, high = (0, _LATEST) if formulation.is_textbook else (-1, 1)
    observations = Observations(low, high, formulation.shape, np.float32)
    observations.env_options = formulation.options
    return observations, Discrete(formulation.n_actions)


def formulation_of(observation_space: Space, action_space: Space) -> Formulation:
    """The formulation that the spaces name. If a wrapper replaced them, one `guessed` to fit."""
    shape, n_actions = observation_space.shape or (), int(getattr(action_space, "n", 0))
    options = [Formulation(features=name, guessed=True) for name in FEATURE_SETS]
    if len(shape) == 1 and n_actions:
        machine_block = shape[0] - textbook.PER_JOB * n_actions - textbook.GLOBALS
        machines = max(machine_block // textbook.PER_MACHINE, 1)
        options = [Formulation("textbook", max_jobs=n_actions, max_machines=machines, guessed=True)]
    if isinstance(observation_space, Observations):
        options.insert(0, Formulation(**observation_space.env_options))
    for option in options:
        if (option.shape, option.n_actions) == (shape, n_actions):
            return option
    raise InputError(
        f"Observations of shape {shape} and actions {action_space} are not those of JobShop-v0 "
        "or JobShopTextbook-v0. Remove any wrapper that reshapes them."
    )
