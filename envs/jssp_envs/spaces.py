"""Gymnasium spaces from a formulation, and back."""

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete

from jssp.errors import InputError
from jssp.simulator import textbook
from jssp.simulator.features import FEATURE_SETS
from jssp.simulator.formulation import Formulation

_LATEST = 1e30  # availability can put a textbook time far beyond the total work


def spaces_of(formulation: Formulation) -> tuple[Box, Discrete]:
    low, high = (0, _LATEST) if formulation.is_textbook else (-1, 1)
    return Box(low, high, formulation.shape, np.float32), Discrete(formulation.n_actions)


def formulation_of(observation_space: Space, action_space: Space) -> Formulation:
    """Recognise one of our environments by its spaces, which is all that libraries pass on."""
    shape, n_actions = observation_space.shape or (), int(getattr(action_space, "n", 0))
    options = [Formulation(features=name) for name in FEATURE_SETS]
    if len(shape) == 1 and n_actions:
        machine_block = shape[0] - textbook.PER_JOB * n_actions - textbook.GLOBALS
        machines = max(machine_block // textbook.PER_MACHINE, 1)
        options = [Formulation("textbook", max_jobs=n_actions, max_machines=machines)]
    for option in options:
        if (option.shape, option.n_actions) == (shape, n_actions):
            return option
    raise InputError(
        f"Observations of shape {shape} and actions {action_space} are not those of JobShop-v0 "
        "or JobShopTextbook-v0. Remove any wrapper that reshapes them."
    )
