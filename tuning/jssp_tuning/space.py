"""What a study searches."""

from collections.abc import Mapping
from typing import Any

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from jssp.errors import InputError, check_choice
from jssp.training.settings import Settings

Space = Mapping[str, BaseDistribution]

_CORE: Space = {
    "clip_range": FloatDistribution(0.05, 0.5),
    "ent_coef": FloatDistribution(1e-4, 0.2, log=True),
    "shaping_lambda": FloatDistribution(0, 0.3),
}
SPACES: dict[str, Space] = {
    "default": _CORE,
    "wide": {
        **_CORE,
        "learning_rate": FloatDistribution(1e-4, 1e-2, log=True),
        "gae_lambda": FloatDistribution(0.8, 1),
        "batch_size": CategoricalDistribution([16, 32, 64, 128, 256, 512, 1024, 2048, 4096]),
        "n_epochs": IntDistribution(1, 4),
    },
}
# The others decide what is measured, so trials that differed in them would not compare.
TUNABLE = (
    "clip_range ent_coef shaping_lambda learning_rate gae_lambda gamma vf_coef max_grad_norm "
    "batch_size n_epochs n_envs n_steps anneal reward curriculum width"
).split()


def searched(space: str | Space, settings: Settings) -> Space:
    """Return the part of a space, or of a preset, that makes a difference under these settings."""
    if isinstance(space, str):
        check_choice("space", space, SPACES)
        space = SPACES[space]
    for name, distribution in space.items():
        check_choice("A searched setting", name, TUNABLE)
        if not isinstance(distribution, BaseDistribution):
            raise InputError(f"The space of {name} must be one of optuna.distributions.")
    ignored = settings.ignored() - ({"shaping_lambda"} if "reward" in space else set())
    kept = {name: distribution for name, distribution in space.items() if name not in ignored}
    if not kept:
        raise InputError(
            f"{settings.algo} with the {settings.reward} reward uses none of {', '.join(space)}; "
            "search a wider space."
        )
    return kept


def contains(distribution: BaseDistribution, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return value is not None and distribution.low <= value <= distribution.high  # type: ignore[attr-defined]


def suggest(trial: Trial, name: str, distribution: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(name, distribution.choices)
    method: Any = (
        trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    )
    return method(
        name, distribution.low, distribution.high, step=distribution.step, log=distribution.log
    )
