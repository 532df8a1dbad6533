"""What the recipes of the shipped policies share."""

from pathlib import Path
from typing import Any

import torch

import jssp
import sb3_jssp
from jssp.policy.policy import SHIPPED

RUNS = Path("runs")


def widened(name: str, **env_options: Any) -> jssp.Policy:
    """A shipped policy for a feature set with further columns, which it ignores at first."""
    old = jssp.Policy.load(name).network
    policy = jssp.Policy.untrained(width=old.architecture.width, **env_options)
    weights, added = (
        old.state_dict(),
        policy.network.formulation.shape[1] - old.formulation.shape[1],
    )
    first = "encoder.own.weight"
    policy.network.load_state_dict(
        weights | {first: torch.nn.functional.pad(weights[first], (0, added))}
    )
    return policy


def train_and_ship(name: str, settings: dict[str, Any]) -> None:
    """Go on from any run that was interrupted."""
    run = RUNS / name
    saved = next((path for path in (Path(f"{run}.checkpoint"), run) if path.exists()), None)
    shops = {key: settings[key] for key in ("instances", "validation") if key in settings}
    model = sb3_jssp.train(out=run, **({"resume": saved, **shops} if saved else settings))
    if not model.recipe["interrupted"]:
        jssp.Policy.load(run).save(SHIPPED[name])  # without the optimiser's state
