"""One trial: train with the suggested settings, and score the result on held-out shops."""

import json
from collections.abc import Sequence
from fractions import Fraction
from importlib import import_module
from statistics import fmean
from typing import Any

import numpy as np
from optuna import Trial, TrialPruned
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from jssp.errors import InputError, check_choice, check_whole
from jssp.policy.policy import checksum
from jssp.problem.instance import Instance
from jssp.training.checkpoint import digest
from jssp.training.guard import own_turn
from jssp.training.run import DivergedError, Run, starting_policy
from jssp.training.settings import ALGOS
from jssp.training.validation import VALIDATION_SEED, validation_shops
from jssp_tuning.space import Space, contains, searched, suggest

DEFAULT_TRIAL_STEPS = 750_000
_LEADERS = 2  # a trial that enters this many best is re-run
_VARIANTS, _VARIANT_OPERATIONS = 64, 100_000
_SET_BY_THE_STUDY = {"seconds", "total_timesteps", "resume", "out", "on_validation", "progress"}


class Objective:
    """An objective for any Optuna study that minimises.

    Its value is the mean gap of greedy schedules on fixed shops, as in a run's validation.
    A trial that would lead the study first trains again on `reruns` fresh seeds, and its value is
    the mean of all its runs. So the best trial is always one that was re-run.

    Trials in threads, as with `n_jobs`, take turns to train, so each scores as it does alone.
    """

    def __init__(
        self,
        backend: str = "sb3",
        trial_steps: int = DEFAULT_TRIAL_STEPS,
        space: str | Space = "default",
        reruns: int = 2,
        **settings: Any,
    ) -> None:
        check_choice("backend", backend, ALGOS)
        check_whole("trial_steps", trial_steps)
        check_whole("reruns", reruns, low=0)
        for name in settings.keys() & _SET_BY_THE_STUDY:
            raise InputError(f"A study sets {name} itself; a trial's budget is trial_steps.")
        import_module(f"{backend}_jssp")  # a missing extra should not fail trial after trial
        self.backend, self.reruns = backend, reruns
        self._given = {
            "n_validations": 5,
            **settings,
            "total_timesteps": trial_steps,
            "progress": False,
        }
        with own_turn():  # a run seeds torch
            self.settings = Run(backend, self._given).settings
        self.space = searched(space, self.settings)
        self._given["instances"] = self.settings.instances  # read once, for all trials
        shops = validation_shops(self.settings)
        own_shops = isinstance(self.settings.instances, list) and self.settings.validation is None
        # A live shop's scenarios are held out already.
        varies = own_shops and self.settings.env != "live"
        self._given["validation"] = _variants_of(shops) if varies else shops
        if backend == "rllib":  # the study's workers already share out the cores
            self._given["workers"] = 0

    @property
    def first_params(self) -> dict[str, Any]:
        """The current values of the searched settings, where the space has room for them."""
        values = {name: getattr(self.settings, name) for name in self.space}
        return {name: value for name, value in values.items() if contains(self.space[name], value)}

    def describe(self) -> dict[str, Any]:
        """All that must be the same for two trials' scores to compare, as JSON data."""
        settings = self.settings.recipe()
        start = starting_policy(self._given)
        setup = {
            "backend": self.backend,
            "trial_steps": settings.pop("total_timesteps"),
            **{name: value for name, value in settings.items() if name not in ("seed", "seconds")},
            "instances": digest(self.settings.instances),
            "validation": digest(self._given["validation"]),
            "init": checksum(start.network.state_dict(), {}) if start else None,
        }
        return json.loads(json.dumps(setup))

    def __call__(self, trial: Trial) -> float:
        if trial.study.direction != StudyDirection.MINIMIZE:
            raise InputError('A lower gap is better; create the study with direction="minimize".')
        params = {name: suggest(trial, name, space) for name, space in self.space.items()}
        for other in trial.study.get_trials(deepcopy=False):
            # Points come up twice in a small discrete space.
            if other.number < trial.number and other.params == params and settles_its_point(other):
                raise TrialPruned(f"Trial {other.number} has tried this point.")
        try:
            return self._value(trial, params)
        except DivergedError:
            trial.set_user_attr("diverged", True)
            raise

    def _value(self, trial: Trial, params: dict[str, Any]) -> float:
        gaps: list[float] = []

        def report(steps: int, gap: float) -> None:
            gaps.append(gap)
            trial.report(gap, len(gaps))
            trial.set_user_attr("steps", steps)
            if steps < self._given["total_timesteps"] and trial.should_prune():
                raise TrialPruned

        score = self.score(params, self.settings.seed, on_validation=report)
        finished = trial.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        if sum(other.values[0] < score for other in finished) >= _LEADERS:
            return score
        seeds = [(self.settings.seed + 1 + index) % 2**32 for index in range(self.reruns)]
        reruns = [self.score(params, seed) for seed in seeds]
        trial.set_user_attr("first_score", score)
        trial.set_user_attr("rerun_seeds", seeds)
        trial.set_user_attr("rerun_scores", reruns)
        return fmean([score, *reruns])

    def score(self, params: dict[str, Any], seed: int, **more: Any) -> float:
        """Train once, and return the best validation gap."""
        trainer = import_module(f"{self.backend}_jssp")
        recipe = trainer.train(**self._given | params | {"seed": seed} | more).recipe
        if recipe["interrupted"]:
            raise KeyboardInterrupt
        return recipe["validation_gap"]


def settles_its_point(trial: FrozenTrial) -> bool:
    """A failure says nothing about the trial's settings, unless they made it diverge."""
    return trial.state != TrialState.FAIL or "diverged" in trial.user_attrs


def _variants_of(shops: Sequence[Instance]) -> list[Instance]:
    """Hold out shops like the user's: the same routes, with each duration moved by up to 30%."""
    rng, variants = np.random.default_rng(VALIDATION_SEED), []
    largest = max(len(shop.alternatives.machines) for shop in shops)
    for index in range(np.clip(_VARIANT_OPERATIONS // largest, 1, _VARIANTS)):
        shop = shops[index % len(shops)]
        own, factors = shop.alternatives, rng.uniform(0.7, 1.3, shop.n_operations)
        hundredths = (own.durations * factors[own.operations] * 100).round().astype(int)
        # A score is a ratio, so any unit will do.
        moved = shop.scaled(100).changed(
            alternatives=own._replace(durations=hundredths), tick=Fraction(1, 100)
        )
        variants.append(moved.scaled())
    return variants
