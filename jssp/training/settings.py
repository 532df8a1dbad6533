"""One set of training settings, in one vocabulary, for every trainer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from jssp.errors import InputError, check_choice, check_names, check_number, check_whole
from jssp.files.saving import PathLike
from jssp.forks import remembered
from jssp.live.sources import SURPRISES, as_shops_or_scenarios, batch_for, source_for
from jssp.parts import as_text
from jssp.problem.generators import Shops, ShopSource, Size
from jssp.problem.instance import Instance
from jssp.simulator.formulation import OPTIONS, Formulation, usual_features
from jssp.simulator.playing import episode_reward, fitted
from jssp.simulator.rewards import OwnReward, make_reward

ALGOS = {"sb3": ("ppo",), "rllib": ("ppo", "a2c"), "reference": ("ppo", "a2c", "reinforce")}
DEFAULT_SECONDS = 60
_LEAST_UPDATES = 16  # a small step budget shrinks the rollouts to leave room for this many
_MAX_ROLLOUT = 2**22

# Where an algorithm or env wants other values than those in `Settings`.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "a2c": {"n_envs": 128, "learning_rate": 3e-3, "gae_lambda": 1.0},
    "structure2vec": {"features": "graph"},
    "message-passing": {"features": "disjunctive"},
    # A whole shop's observation is many times larger, so fewer make up a rollout.
    "disjunctive": {"n_envs": 64, "batch_size": 256},
    "reinforce": {"n_envs": 32, "learning_rate": 3e-3},
    "textbook": {
        "learning_rate": 3e-4,
        "ent_coef": 0.01,
        "n_steps": 16,
        "batch_size": 256,
        "n_epochs": 4,
        # Most of its actions are plainly bad at once, which only a near horizon lets it see.
        "gamma": 0.5,
        "shaping_lambda": 0.3,
    },
    "live": {
        "n_envs": 128,
        # What a decision costs shows hundreds of steps later, and the critic cannot foresee it.
        "n_steps": 256,
        "gamma": 0.995,
        "gae_lambda": 1.0,
        "n_epochs": 1,
        "learning_rate": 1e-3,
        "ent_coef": 0.002,
        "shaping_lambda": 0.2,
        "n_validations": 3,
    },
    "sparse": {"gamma": 1.0},
}
_IGNORED = {
    "a2c": "clip_range batch_size n_epochs".split(),
    "reinforce": "clip_range batch_size n_epochs ent_coef vf_coef gae_lambda".split(),
    "sparse": ["shaping_lambda"],
}
# These belong to one call, not to the recipe.
_OF_THE_CALL = (
    "instances validation init resume out tensorboard progress on_validation threads device"
).split()

_OF_THE_SOURCE = ("instances", "sizes", "kinds", "curriculum", "objective", *SURPRISES)


def source_of(given: Mapping[str, Any]) -> ShopSource:
    """Enough to tell what is in a run's shops, before its other settings are known."""
    kinds = None if "instances" in given else given.get("kinds")
    return source_for(
        Formulation(), given.get("instances"), kinds=kinds, objective=given.get("objective")
    )


@dataclass(frozen=True)
class Settings:
    """The keywords of each trainer's `train()`. `docs/training.md` explains them."""

    algo: str = "ppo"
    seconds: float | None = None
    total_timesteps: int | None = None
    seed: int = 0

    env: str = "default"
    features: str = "lookahead"
    max_jobs: int = 20
    max_machines: int = 20
    candidates: str = "default"
    max_operations: int | None = None
    extra_features: Callable[[Any], Any] | None = None
    network: str | Callable[..., Any] | None = None
    width: int | None = None

    instances: Shops | None = None
    sizes: Sequence[Size] | None = None
    kinds: Sequence[str] | None = None
    curriculum: bool = False
    objective: str | None = None
    utilisation: float | None = None
    noise: float | None = None
    breakdowns: float | None = None
    reward: str | OwnReward = "bound"
    shaping_lambda: float = 0.0

    n_envs: int = 256
    n_steps: int = 64
    batch_size: int = 1024
    n_epochs: int = 2
    learning_rate: float = 2e-3
    ent_coef: float = 0.02
    anneal: bool = True
    clip_range: float = 0.2
    gamma: float = 1.0
    gae_lambda: float = 0.97
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5

    validation: Sequence[Instance] | None = None
    n_validations: int = 6
    on_validation: Callable[[int, float], None] | None = None

    init: Any = None  # a Policy, a policy file or "default"
    resume: PathLike | None = None
    out: PathLike | None = None
    tensorboard: PathLike | None = None
    progress: bool = True
    threads: int | None = None
    device: str = "cpu"

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> "Settings":
        """Complete the user's keywords with defaults that suit their algorithm, env and budget."""
        if "steps" in given:  # the closest name, n_steps, would mislead
            raise InputError("The budget in steps is called total_timesteps.")
        check_names("training setting", given, [field.name for field in fields(cls)])
        given = {name: value for name, value in given.items() if value is not None}
        if callable(given.get("validation")):
            raise InputError("validation is a function; give the shops themselves.")
        for name in given.keys() & {"instances", "validation"}:
            given[name] = as_shops_or_scenarios(given[name], given.get("objective"))
        if isinstance(steps := given.get("total_timesteps"), float) and steps.is_integer():
            given["total_timesteps"] = int(steps)  # 1e6
        values: dict[str, Any] = {}
        for name in ("env", "network", "features", "reward", "algo"):
            values |= _DEFAULTS.get(str((values | given).get(name)), {})
        if "features" not in values | given and given.get("env", "default") == "default":
            values["features"] = usual_features(source_of(given).widest())
        if "total_timesteps" not in given:
            values["seconds"] = DEFAULT_SECONDS
        settings = cls(**values | given)
        if "n_envs" not in given and settings.total_timesteps:
            fitting = settings.total_timesteps // (_LEAST_UPDATES * settings.n_steps)
            values["n_envs"] = min(settings.n_envs, 2 ** max(fitting.bit_length() - 1, 1))
        if callable(settings.reward) and "vf_coef" not in given:
            # In a shop's own unit they can be so large that the critic's loss drowns the actor's.
            batch = batch_for(settings.formulation)
            size = episode_reward(settings.formulation, settings.source(), settings.reward, batch)
            values["vf_coef"] = settings.vf_coef / max(size, 1)
        if "batch_size" not in given:
            rollout = cls(**values | given).rollout_size
            largest = rollout // 4 if rollout % 8 == 0 else rollout
            values["batch_size"] = min(settings.batch_size, largest)
        return cls(**values | given)

    def __post_init__(self) -> None:
        check_choice("algo", self.algo, ALGOS["reference"])
        if self.seconds is not None and self.total_timesteps is not None:
            raise InputError("Give a budget in seconds or in steps, not both.")
        if self.seconds is not None:
            check_number("seconds", self.seconds, positive=True)
        for name in ("total_timesteps", "threads"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name))
        for name in ("n_envs", "n_steps", "n_epochs", "n_validations"):
            check_whole(name, getattr(self, name))
        check_whole("n_envs x n_steps", self.rollout_size, low=2, high=_MAX_ROLLOUT)
        check_whole("batch_size", self.batch_size, low=2)
        if self.rollout_size % self.batch_size == 1:
            raise InputError("The last minibatch would hold one step; change batch_size.")
        check_whole("seed", self.seed, low=0, high=2**32 - 1)
        for name in ("learning_rate", "clip_range", "max_grad_norm"):
            check_number(name, getattr(self, name), positive=True)
        for name in ("ent_coef", "vf_coef"):
            check_number(name, getattr(self, name))
        for name in ("gamma", "gae_lambda"):
            check_number(name, getattr(self, name), high=1)
        make_reward(self.reward, self.shaping_lambda)
        self.source()
        if self.validation is not None:
            # Our networks take any padding, but a user's is built for one.
            padding = self.formulation.max_operations if callable(self.network) else None
            asked = replace(self._asked, max_operations=padding)
            source_for(asked, self.validation, objective=self.objective)

    @property
    def rollout_size(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def _asked(self) -> Formulation:
        return Formulation(**{name: getattr(self, name) for name in OPTIONS})

    @remembered
    def formulation(self) -> Formulation:
        return fitted(self._asked, self.source(), batch_for(self._asked))

    def ignored(self) -> set[str]:
        """The settings that make no difference with this algorithm and reward."""
        return set(_IGNORED.get(self.algo, ())) | set(_IGNORED.get(str(self.reward), ()))

    def source(self) -> Any:
        return source_for(self._asked, **{name: getattr(self, name) for name in _OF_THE_SOURCE})

    def env_options(self) -> dict[str, Any]:
        """The keywords of the environment that these settings train in."""
        names = *_OF_THE_SOURCE, "reward", "shaping_lambda", "threads"
        return self.formulation.options | {name: getattr(self, name) for name in names}

    def recipe(self) -> dict[str, Any]:
        """The settings that a policy file records."""
        names = (field.name for field in fields(self) if field.name not in _OF_THE_CALL)
        return as_text({name: getattr(self, name) for name in names})
