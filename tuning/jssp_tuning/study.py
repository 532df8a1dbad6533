"""Create or resume a study, and add trials to it."""

import json
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.exceptions import ExperimentalWarning, UpdateFinishedTrialError
from optuna.trial import TrialState
from tqdm import tqdm

from jssp.budget import sigterm_as_ctrl_c
from jssp.errors import InputError, PartError, check_names, check_whole
from jssp.files.saving import PathLike, check_writable, save
from jssp.kernels import count_cores
from jssp.parts import given_again
from jssp.simulator.rewards import REWARDS
from jssp.training.display import expendable_output
from jssp_tuning.objective import Objective, settles_its_point
from jssp_tuning.report import write_report
from jssp_tuning.space import TUNABLE
from jssp_tuning.storage import open_storage, settle_dead_trials, storage_errors, this_worker
from jssp_tuning.workers import repeat

FORMAT_VERSION = 1
# What every study had, before a release made it a setting.
_UNRECORDED = {
    "candidates": "default",
    "max_operations": None,
    "extra_features": None,
    "objective": None,
    "utilisation": None,
    "noise": None,
    "breakdowns": None,
}
_STARTUP_TRIALS = 4  # finish before any is pruned
_FAIL_ALONE = (FloatingPointError, InputError)  # a trial's own settings can cause these


def tune(
    trials: int = 30,
    *,
    storage: PathLike = "studies.journal",
    study: str = "jssp",
    workers: int | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> optuna.Study:
    """Add `trials` trials to a study, creating it if need be, and return it. 0 only opens it.

    Parameters
    ----------
    storage
        A journal file, or a PostgreSQL URL to share the study between machines.
    workers
        Processes that run trials and share the cores. By default, one for each core.
    out, report
        Where to write the best settings as JSON, and an HTML report.
    options
        Those of `Objective`: `backend`, `trial_steps`, `space`, `reruns` and training settings.
    """
    if "n_trials" in options:
        raise InputError("Optuna's n_trials is called trials here.")
    check_whole("trials", trials, low=0)
    check_whole("workers", 1 if workers is None else workers)
    outputs = list(filter(None, (out, report)))
    for path in outputs:
        check_writable(path)
    if len({os.path.realpath(path) for path in (*outputs, storage)}) <= len(outputs):
        raise InputError("The storage, out and report must be different files.")
    workers = max(min(workers or count_cores(), trials), 1)
    options.setdefault("threads", max(count_cores() // workers, 1))
    location = os.fspath(storage)
    with sigterm_as_ctrl_c(), expendable_output(), _quiet_optuna(), storage_errors(location):
        if trials:
            opened = _add_trials(location, study, options, trials, workers, progress)
        else:
            opened = _load(location, study)
        if out is not None:
            best = opened.user_attrs["given"] | _best_trial(opened).params
            save(out, json.dumps(best, indent=2).encode() + b"\n")
        if report is not None:
            write_report(opened, report)
    return opened


def _add_trials(
    location: str, name: str, options: dict[str, Any], trials: int, workers: int, progress: bool
) -> optuna.Study:
    study, objective = _open(location, name, options)
    task = partial(_run_trial, location, name, objective)
    bar = tqdm(total=trials, desc="Tuning", unit="trial", disable=not progress)
    errors: list[Exception] = []
    try:
        with bar, closing(repeat(task, trials, workers, options["threads"])) as endings:
            for error in endings:
                errors += filter(None, [error])
                settle_dead_trials(study)
                bar.update()
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Finished trials are kept; run it again to go on.") from None
    finally:
        settle_dead_trials(study)
    # Divergence is a finding about a point. With nothing else found, it too is the study's error.
    faults = [error for error in errors if not isinstance(error, FloatingPointError)]
    if len(faults) == trials or (errors and not _has_completed(study)):
        raise errors[-1]
    _best_trial(study)  # raises if these trials only repeated points that had failed
    return study


def summarise(study: optuna.Study) -> dict[str, Any]:
    states, best = Counter(trial.state for trial in study.trials), _best_trial(study)
    return {
        "completed": states[TrialState.COMPLETE],
        "pruned": states[TrialState.PRUNED],
        "failed": states[TrialState.FAIL],
        "best_value": best.value,
        "best_params": best.params,
    }


def _has_completed(study: optuna.Study) -> bool:
    return bool(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]))


def _best_trial(study: optuna.Study) -> optuna.trial.FrozenTrial:
    if not _has_completed(study):
        errors = list(filter(None, (trial.user_attrs.get("error") for trial in study.trials)))
        raise InputError(f"No trial has completed. {errors[-1] if errors else 'Add more trials.'}")
    return study.best_trial


def _open(location: str, name: str, options: dict[str, Any]) -> tuple[optuna.Study, Objective]:
    objective = Objective(**options)  # bad settings should not leave a study behind
    study = optuna.create_study(
        storage=open_storage(location), study_name=name, direction="minimize", load_if_exists=True
    )
    if not study.trials and "setup" not in study.user_attrs:
        study.set_user_attr("format_version", FORMAT_VERSION)
        plain = (key for key in options if key in TUNABLE and not callable(options[key]))
        given = {key: objective.describe()[key] for key in plain}
        study.set_user_attr("given", given)
        study.set_user_attr("setup", objective.describe())
    study = _load(location, name)
    stored = _UNRECORDED | study.user_attrs["setup"]
    if stored["reward"] not in REWARDS and "reward" not in options:
        given_again(f"Study {name!r}", {"reward": stored["reward"]}, options)
    if stored != objective.describe():  # a study keeps the defaults that it began with
        objective = Objective(**{key: stored[key] for key in TUNABLE} | options)
    for key, value in objective.describe().items():
        if stored[key] != value:
            raise InputError(
                f"Study {name!r} has {key} {stored[key]!r}, not {value!r}, so the scores would "
                "not compare. Use the same options, or another study name."
            )
    _enqueue_defaults(study, objective)
    return study, objective


def _enqueue_defaults(study: optuna.Study, objective: Objective) -> None:
    """Queue the defaults, and again if their trial was interrupted or lost."""
    queued = [trial for trial in study.trials if "fixed_params" in trial.system_attrs]
    if not any(map(settles_its_point, queued)):
        study.enqueue_trial(objective.first_params)


def _load(location: str, name: str) -> optuna.Study:
    if "://" not in location and not Path(location).exists():
        raise InputError("There is no journal at that path; add trials to start one.")
    storage = open_storage(location)
    check_names("study", [name], optuna.get_all_study_names(storage))
    study = optuna.load_study(study_name=name, storage=storage)
    if study.user_attrs.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"Study {name!r} is from another program or a later release; rename yours."
        )
    settle_dead_trials(study)
    return study


def _run_trial(location: str, name: str, objective: Objective) -> Exception | None:
    """Return the error that ends only this trial, if any. Raise one that ends the study."""
    number: int | None = None
    failure: BaseException | None = None

    def run(trial: optuna.Trial) -> float:
        nonlocal number, failure
        number = trial.number
        trial.set_user_attr("worker", this_worker())
        # One seed for the study would repeat its points in each worker and after each resume.
        seed = np.random.SeedSequence([objective.settings.seed, number]).generate_state(1)
        trial.study.sampler = optuna.samplers.TPESampler(seed=int(seed[0]))
        try:
            return objective(trial)
        except (optuna.TrialPruned, UpdateFinishedTrialError):
            raise
        except BaseException as error:
            failure = error
            if isinstance(error, _FAIL_ALONE):
                trial.set_user_attr("error", str(error))
            raise

    with _quiet_optuna(), storage_errors(location):
        pruner = optuna.pruners.MedianPruner(n_startup_trials=_STARTUP_TRIALS)
        study = optuna.load_study(study_name=name, storage=open_storage(location), pruner=pruner)
        try:
            study.optimize(run, n_trials=1, catch=_FAIL_ALONE)
        except (UpdateFinishedTrialError, ValueError, AssertionError):
            # Optuna raises any of these at the end of a trial that it has failed meanwhile.
            if number is None or study.trials[number].state != TrialState.FAIL:
                raise
            failure = failure or TimeoutError("a trial was given up, for its heartbeat had stopped")
        is_fatal = not isinstance(failure, (*_FAIL_ALONE, TimeoutError))
        if failure is not None and (is_fatal or isinstance(failure, PartError)):
            raise failure
        return failure  # type: ignore[return-value]


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
