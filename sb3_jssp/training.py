"""Train with MaskablePPO in one line."""

import sys
from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

import jssp
from jssp.policy.witness import ALTERED
from jssp.simulator.formulation import OPTIONS
from jssp.training.guard import guarded
from jssp.training.run import Run
from sb3_jssp.buffer import LeanRolloutBuffer
from sb3_jssp.callbacks import RunCallback
from sb3_jssp.policy import JobShopPolicy
from sb3_jssp.vec_env import make_vec_env

_SAME_NAME = (
    "learning_rate n_steps batch_size n_epochs gamma gae_lambda clip_range ent_coef vf_coef "
    "max_grad_norm device"
).split()


@guarded
def train(*, callback: Any = None, **settings: Any) -> MaskablePPO:
    """Train a dispatcher, and return the model with the weights that validated best.

    `settings` are those of `jssp.training.settings.Settings`; `callback` is any SB3 callback.
    Ctrl-C ends training early and still returns the model.
    """
    run = Run("sb3", settings)
    model: Any = build_model(run)
    extra = [] if callback is None else callback if isinstance(callback, list) else [callback]
    with run:
        callbacks = [RunCallback(run), *extra]
        model.learn(sys.maxsize, callbacks, log_interval=None, reset_num_timesteps=False)
    # Leave an ordinary model, which can be saved or trained further.
    model.lr_schedule, model.ent_coef = ConstantSchedule(model.learning_rate), run.settings.ent_coef
    model.num_timesteps, model.recipe = run.steps, run.recipe
    return model


def build_model(run: Run) -> MaskablePPO:
    """Return a MaskablePPO that trains the run's network with the run's optimiser."""
    settings, architecture = run.settings, run.network.architecture
    model = MaskablePPO(
        JobShopPolicy,
        make_vec_env(settings.n_envs, **settings.env_options()),
        policy_kwargs={"network": architecture.network, "width": architecture.width},
        rollout_buffer_class=LeanRolloutBuffer,
        seed=run.seed,
        **{name: getattr(settings, name) for name in _SAME_NAME},
    )
    model.policy.network, model.policy.optimizer = run.network, run.optimizer
    model.num_timesteps = run.steps
    model.set_logger(Logger(None, []))  # the default one leaves a folder behind
    return model


def to_policy(model: Any, **env_options: Any) -> "jssp.Policy":
    """Copy a model's network into a policy, which needs no Stable-Baselines3.

    `env_options`, such as `features`, say what it observed, if its observation space does not.
    """
    if not isinstance(getattr(model, "policy", None), JobShopPolicy):
        raise jssp.InputError(
            "Only a model with sb3_jssp.JobShopPolicy converts to a policy. "
            "jssp.solve and jssp.evaluate take any other model as it is."
        )
    if getattr(model.get_vec_normalize_env(), "norm_obs", False):
        raise jssp.InputError(ALTERED)
    model.policy.witness.check()
    algo = type(model).__name__.removeprefix("Maskable").lower()
    recipe = getattr(model, "recipe", {"backend": "sb3", "algo": algo})
    network = model.policy.network
    if network.formulation.guessed:  # `train` records them, and uses no wrapper
        recorded = recipe.get("settings", {})
        env_options = {name: recorded[name] for name in OPTIONS if name in recorded} | env_options
    network = network.named(env_options) if env_options else network
    return jssp.Policy.snapshot(network, recipe | {"steps": model.num_timesteps})
