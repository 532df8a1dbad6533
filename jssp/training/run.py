"""One training run: its budget, schedules, validation, best policy, progress and checkpoints."""

import json
import math
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch

from jssp.budget import stop_on_ctrl_c
from jssp.errors import InputError, counted
from jssp.files.content import errors_in, notify
from jssp.files.saving import check_writable
from jssp.kernels import count_cores
from jssp.live.sources import as_shops_or_scenarios
from jssp.parts import as_text
from jssp.policy.decoding import one_torch_thread, warm_up
from jssp.policy.networks import Architecture
from jssp.policy.policy import Policy, as_policy, load_weights, shipped, shipped_for
from jssp.simulator.formulation import OPTIONS
from jssp.training import checkpoint
from jssp.training.checkpoint import Checkpoint
from jssp.training.episodes import Ended
from jssp.training.reporting import Reporter, new_log_name
from jssp.training.settings import ALGOS, Settings, source_of
from jssp.training.validation import LiveValidator, Validator, affordable_count, validation_shops

_CHECKPOINT_SECONDS = 30


class DivergedError(FloatingPointError):
    """Training made weights that are not finite."""


class Run:
    """Everything about training that is not the algorithm. A trainer does:

        run = Run("its name", settings)
        with run:
            while run.going():
                ...  # update run.network, using run.optimizer and run.ent_coef
                run.record(steps, episodes_that_ended)

    Afterwards `run.network` holds the weights that validated best. `guard.guarded` belongs around
    all of that.
    """

    def __init__(self, backend: str, given: Mapping[str, Any]) -> None:
        given = {name: value for name, value in given.items() if value is not None}
        resumed = Checkpoint(given["resume"], given) if "resume" in given else None
        if "instances" in given:
            given["instances"] = as_shops_or_scenarios(given["instances"], given.get("objective"))
        start = starting_policy(given)
        if resumed and start:
            raise InputError("Give init to start a new run or resume to go on with one, not both.")
        if resumed:
            given = resumed.continued(given)
        self.backend = backend
        given = _fitted_to(resumed.best if resumed else start, given, bool(resumed))
        self.settings = settings = Settings.resolve(given)
        if settings.algo not in ALGOS[backend]:
            others = " or ".join(name for name, algos in ALGOS.items() if settings.algo in algos)
            raise InputError(f"The {backend} backend has no {settings.algo}; use {others}.")
        self._checkpoint: Path | None = None
        if settings.out is not None:
            check_writable(settings.out)
            if settings.resume and checkpoint.is_checkpoint_of(settings.resume, settings.out):
                self._checkpoint = Path(settings.resume)
        self.threads = settings.threads or count_cores()
        self.steps: int = resumed.steps if resumed else 0
        self.seconds: float = resumed.seconds if resumed else 0.0
        # One that was resumed with its budget spent has only its result to save.
        self._least_steps = self.steps + (self.progress < 1)
        self._log_name = (resumed and resumed.log_name) or new_log_name(backend, settings.algo)
        # A resumed run must not replay the shops that it has seen.
        seeds = np.random.SeedSequence([settings.seed, self.steps])
        self.seed = int(seeds.generate_state(1)[0] >> 1)

        torch.manual_seed(self.seed)
        architecture = Architecture.of(settings.formulation, settings.network, settings.width)
        self.network = architecture.build().to(_checked_device(settings.device))
        self.optimizer = checkpoint.make_optimizer(self.network, settings.learning_rate)
        if earlier := resumed.best if resumed else start:
            _check_same_extras(earlier, settings)
        if start:
            with errors_in("The starting policy does not fit this network"):
                load_weights(self.network, start.network.state_dict(), "")
        if resumed:
            resumed.restore(self.network, self.optimizer)
        self._best = resumed.best if resumed else Policy.snapshot(self.network)
        self._best_gap = math.inf
        self._has_head_start = bool(resumed or start)
        self._prepare_validation(resumed)
        warm_up(self.network, self.builds)

    def _prepare_validation(self, resumed: Checkpoint | None) -> None:
        """Gaps compare only on the same shops, so a resumed run keeps its own or starts afresh."""
        self.history: list[dict[str, float]] = []
        self._validation_count = affordable_count(self.settings)
        if resumed and resumed.validates_alike(self.settings):
            self.history, self._validation_count = resumed.history, resumed.validation_count
        elif resumed and resumed.history:
            notify("The validation shops have changed, so the run's history starts again.")
        shops = validation_shops(self.settings, self._validation_count)
        is_live = self.settings.env == "live"
        self._validator = (LiveValidator if is_live else Validator)(shops, self.threads)
        self.reference = self._validator.reference
        self.builds: set[bool] = set()  # of the simulator: whether each is wide
        if not is_live:
            widest = self.settings.source().widest()
            self.builds = {any(shop.is_wide for shop in shops), widest.is_wide}
        self._validation_digest = checkpoint.digest(shops)

    def __enter__(self) -> "Run":
        with ExitStack() as stack:
            self._ctrl_c = stack.enter_context(stop_on_ctrl_c())
            self._reporter = stack.enter_context(
                Reporter(self.settings, self._log_name, self.steps)
            )
            stack.enter_context(one_torch_thread())
            self._started = perf_counter() - self.seconds
            self._saved_at = self.seconds
            if self._has_head_start:  # training must beat the policy that it started from
                self._best_gap = self._validator.score(self._best.network)
            self._validations_due = self._validations_passed()
            self._set_learning_rate()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_details: object) -> None:
        with self._cleanup:
            if error_type is not None:
                return
            if not self.has_learned:
                message = "Training stopped before its first update, so nothing was saved."
                raise KeyboardInterrupt(message) if self.interrupted else InputError(message)
            if not self.history or self.history[-1]["steps"] < self.steps:
                self._validate()
            if self.settings.out is not None:
                self._save(Path(self.settings.out))
                if self._checkpoint is not None:
                    self._checkpoint.unlink(missing_ok=True)
            self.network.load_state_dict(self._best.network.state_dict())

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        if self.settings.total_timesteps is not None:
            return min(self.steps / self.settings.total_timesteps, 1.0)
        return min(self.seconds / self.settings.seconds, 1.0)  # type: ignore[operator]

    @property
    def learning_rate(self) -> float:
        return self._annealed(self.settings.learning_rate)

    @property
    def ent_coef(self) -> float:
        return self._annealed(self.settings.ent_coef)

    @property
    def has_learned(self) -> bool:
        return self.steps >= self._least_steps

    @property
    def interrupted(self) -> bool:
        return self._ctrl_c.is_set()

    def going(self) -> bool:
        return self.progress < 1 and not self.interrupted

    def record(self, steps: int, ended: Ended | None = None, **metrics: float) -> None:
        """Count an update that used `steps` new steps; validate and save if either is due."""
        self.steps += steps
        self.seconds = perf_counter() - self._started
        if not all(parameter.isfinite().all() for parameter in self.network.parameters()):
            raise DivergedError(f"Training diverged by step {self.steps:,}; lower learning_rate.")
        if self._validations_passed() > self._validations_due:
            self._validations_due = self._validations_passed()
            self._validate()
        if self.settings.out is not None and self.seconds - self._saved_at > _CHECKPOINT_SECONDS:
            self._checkpoint = self._checkpoint or checkpoint.free_path_beside(self.settings.out)
            self._save(self._checkpoint)
        self._set_learning_rate()
        if ended is not None and ended.episodes:
            means = {"episode/return": ended.mean_return, "episode/length": ended.mean_length}
            self._reporter.log(self.steps, means)
        self._reporter.update(self.progress, self.steps, self.seconds, self._best_gap, metrics)

    @property
    def recipe(self) -> dict[str, Any]:
        """How the policy was trained, as plain JSON data."""
        recipe = {
            "backend": self.backend,
            "algo": self.settings.algo,
            "steps": self.steps,
            "seconds": self.seconds,
            "validation_gap": self._best_gap if self._best_gap < math.inf else None,
            "interrupted": self.interrupted,
            "history": self.history,
            "instances": checkpoint.digest(self.settings.instances),
            "validation": checkpoint.digest(self.settings.validation),
            "validation_reference": self.reference,
            "validation_count": self._validation_count,
            "validation_digest": self._validation_digest,
            "log_name": self._log_name,
            "settings": self.settings.recipe(),
        }
        return json.loads(json.dumps(recipe, default=lambda value: np.asarray(value).tolist()))

    def _annealed(self, value: float) -> float:
        return value * (1 - self.progress) if self.settings.anneal else value

    def _set_learning_rate(self) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate

    def _validations_passed(self) -> int:
        return int(self.progress * self.settings.n_validations)

    def _validate(self) -> None:
        gap = self._validator.score(self.network)
        if gap <= self._best_gap:
            self._best, self._best_gap = Policy.snapshot(self.network), gap
        self.seconds = perf_counter() - self._started
        self.history.append({"steps": self.steps, "seconds": self.seconds, "gap": gap})
        self._reporter.log(self.steps, {"validation/gap": gap})
        if self.settings.on_validation is not None:
            self.settings.on_validation(self.steps, gap)

    def _save(self, path: Path) -> None:
        best = self._best.network if self._best_gap < math.inf else self.network
        Policy(best, self.recipe).save(path, checkpoint.pack(self.network, self.optimizer))
        self._saved_at = self.seconds


def starting_policy(given: Mapping[str, Any]) -> Policy | None:
    """What `init` stands for. "default" is the shipped policy that suits the training shops."""
    init = given.get("init")
    if not (isinstance(init, str) and init == "default"):
        return None if init is None else as_policy(init, given)
    if given.get("env") == "live":
        return shipped("default-live")
    return shipped_for(source_of(given).widest())


def _fitted_to(start: Policy | None, given: Mapping[str, Any], resumes: bool) -> Mapping[str, Any]:
    """Take the env and network from the policy that training starts from."""
    if start is None:
        return given
    architecture = start.network.architecture
    fixed = {name: getattr(architecture.formulation, name) for name in OPTIONS}
    fixed |= {"network": architecture.network, "width": architecture.width}
    if start.network.takes_any_padding:
        del fixed["max_operations"]
    usual = {} if resumes else {"candidates": fixed.pop("candidates")}  # a new run may differ
    for name, value in fixed.items():
        found = given.get(name)
        if callable(found) and callable(value):  # the same code is often another object
            fixed[name] = found
        elif found not in (None, value):
            shown = as_text({"found": found, "value": value})
            raise InputError(
                f"{name} is {shown['found']!r}, but the starting policy has {shown['value']!r}. "
                "Leave it out, or start from random weights."
            )
    return {**usual, **given, **fixed}


def _check_same_extras(start: Policy, settings: Settings) -> None:
    found, needed = settings.formulation.n_extra, start.network.formulation.n_extra
    if found != needed:
        raise InputError(
            f"extra_features gives {counted(found, 'column')}, but the policy reads {needed}."
        )


def _checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Torch cannot use device {name!r}: {str(error).splitlines()[0]}"
        ) from None
