"""PPO, A2C and REINFORCE in plain torch: short enough to read, and the check on the libraries."""

from typing import Any

import jssp
from jssp.training.guard import guarded
from jssp.training.run import Run
from reference_jssp import a2c, ppo, reinforce

__all__ = ["to_policy", "train"]

_ITERATIONS = {"ppo": ppo.iterate, "a2c": a2c.iterate, "reinforce": reinforce.iterate}


@guarded
def train(**settings: Any) -> Run:
    """Train with `algo="ppo"`, `"a2c"` or `"reinforce"`. The run's `network` is the best found.

    `settings` are those of `jssp.training.settings.Settings`.
    """
    run = Run("reference", settings)
    ppo.train(run, _ITERATIONS[run.settings.algo])
    return run


def to_policy(run: Run) -> "jssp.Policy":
    if not isinstance(run, Run):
        raise jssp.InputError("Only what reference_jssp.train returns converts to a policy here.")
    return jssp.Policy.snapshot(run.network, run.recipe)
