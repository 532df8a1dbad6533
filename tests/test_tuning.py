import errno
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import optuna
import pytest
import torch
from optuna.distributions import CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState

import jssp
import jssp_tuning
import sb3_jssp
from jssp import InputError
from jssp.policy.networks import CandidateNetwork
from jssp.training.run import DivergedError
from jssp.training.settings import Settings
from jssp_tuning.storage import open_storage
from tests.shops import JSSP, SMALL

TINY = {"backend": "reference", "trial_steps": 1000, "sizes": [(6, 5)]}
COMMAND = ["tune", "--backend", "reference", "--sizes", "6x5", "--json"]


@pytest.fixture
def journal(tmp_path):
    return str(tmp_path / "studies.journal")


@pytest.fixture
def postgres():
    if "JSSP_TEST_POSTGRES" not in os.environ:
        pytest.skip("no PostgreSQL server: set JSSP_TEST_POSTGRES to one's URL, as .ci/run does")
    return os.environ["JSSP_TEST_POSTGRES"]


@pytest.fixture(params=["journal", "postgres"])
def storage(request):
    return request.getfixturevalue(request.param)


def tune(storage, trials, **options):
    return jssp_tuning.tune(
        trials, storage=storage, progress=False, **{"workers": 1} | TINY | options
    )


def test_a_study_starts_from_the_defaults_prunes_and_reruns_its_leaders(journal):
    study = tune(journal, 14, sizes=[(8, 8)], trial_steps=2000)
    defaults = {
        name: getattr(Settings, name) for name in ("clip_range", "ent_coef", "shaping_lambda")
    }
    assert (len(study.trials), study.trials[0].params) == (14, defaults)
    pruned = study.get_trials(states=[TrialState.PRUNED])
    assert pruned
    assert all(trial.user_attrs["steps"] < 2000 for trial in pruned)
    best = study.best_trial.user_attrs
    assert best["rerun_seeds"] == [1, 2]
    assert study.best_value == pytest.approx((best["first_score"] + sum(best["rerun_scores"])) / 3)


def test_resuming_adds_new_points(storage):
    name = f"resume {time.time()}"
    tune(storage, 3, study=name, reruns=0)
    study = tune(storage, 3, study=name, reruns=0)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 6


@pytest.mark.parametrize(
    "change",
    [{"backend": "sb3"}, {"trial_steps": 2000}, {"validation": [SMALL]}, {"sizes": [(3, 3)]}],
)
def test_resuming_with_scores_that_would_not_compare_is_refused(journal, change):
    tune(journal, 1, reruns=0)
    with pytest.raises(InputError, match=f"has {next(iter(change))} .* would not compare"):
        tune(journal, 1, **change)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"algo": "a2c"}, {"ent_coef", "shaping_lambda"}),
        ({"reward": "sparse", "env": "textbook"}, {"clip_range", "ent_coef"}),
        ({"algo": "reinforce", "space": "wide"}, {"shaping_lambda", "learning_rate"}),
        ({"backend": "sb3", "space": "wide"}, set(jssp_tuning.SPACES["wide"])),
        pytest.param(
            {"backend": "rllib", "algo": "a2c"},
            {"ent_coef", "shaping_lambda"},
            marks=pytest.mark.ray,
        ),
    ],
)
def test_only_settings_that_matter_are_searched(journal, options, names):
    assert tune(journal, 1, reruns=0, **options).best_params.keys() == names


def test_a_diverging_trial_fails_alone_and_no_point_is_trained_twice(journal):
    study = tune(journal, 6, space={"learning_rate": CategoricalDistribution([1e-3, 1e30])})
    states = [trial.state for trial in study.trials]
    assert (states.count(TrialState.COMPLETE), states.count(TrialState.FAIL)) == (1, 1)
    assert study.best_params == {"learning_rate": 1e-3}


@pytest.mark.parametrize(
    ("space", "error", "message"),
    [
        ({"learning_rate": CategoricalDistribution([1e30])}, DivergedError, "^Training diverged"),
        ({"gamma": FloatDistribution(2, 3)}, InputError, "^gamma is 2"),
    ],
)
def test_a_study_whose_trials_all_fail_raises_their_error(journal, tmp_path, space, error, message):
    with pytest.raises(error, match=message):
        tune(journal, 2, space=space, out=tmp_path / "best.json")
    assert not (tmp_path / "best.json").exists()


def test_earlier_trials_do_not_hide_that_all_new_ones_fail(journal):
    tune(journal, 1, reruns=0)
    with pytest.raises(InputError, match=r"^gamma is 2"):
        tune(journal, 2, space={"gamma": FloatDistribution(2, 3)})


def test_interrupted_defaults_are_run_again_once(journal, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optuna.Trial, "report", lambda *_: signal.raise_signal(signal.SIGTERM))
        tune(journal, 3)
    tune(journal, 1, reruns=0)
    lost, again, other = tune(journal, 1, reruns=0).trials
    assert [trial.state.name for trial in (lost, again, other)] == ["FAIL", "COMPLETE", "COMPLETE"]
    assert lost.params == again.params != other.params


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_stale_heartbeat_loses_only_its_trial(postgres, monkeypatch, moment):
    name, score = f"stale {time.time()}", jssp_tuning.Objective.__call__

    def sleep_through_the_grace_period(trial):
        storage = open_storage(postgres)
        storage.grace_period = -1
        study = optuna.load_study(study_name=name, storage=storage)
        while trial.number == 0 and study.trials[0].state == TrialState.RUNNING:
            optuna.storages.fail_stale_trials(study)

    def score_sleepily(objective, trial):
        if moment == "before":
            sleep_through_the_grace_period(trial)
        value = score(objective, trial)
        sleep_through_the_grace_period(trial)
        return value

    monkeypatch.setattr(jssp_tuning.Objective, "__call__", score_sleepily)
    study = tune(postgres, 2, study=name, reruns=0)
    assert [trial.state.name for trial in study.trials] == ["FAIL", "COMPLETE"]


@pytest.mark.parametrize("backend", ["sb3", "reference"])
def test_trials_in_threads_score_as_they_do_alone_even_with_dropout(backend, monkeypatch):
    def read_with_dropout(network, observations, read=CandidateNetwork.read):
        logits, summary = read(network, observations)
        return logits, torch.nn.functional.dropout(summary)

    monkeypatch.setattr(CandidateNetwork, "read", read_with_dropout)
    objective, curves = jssp_tuning.Objective(**TINY | {"backend": backend}, reruns=0), []
    threads = torch.get_num_threads()
    for n_jobs in (1, 2):
        study = optuna.create_study()
        for clip_range in (0.1, 0.3):
            study.enqueue_trial(objective.first_params | {"clip_range": clip_range})
        study.optimize(objective, n_trials=2, n_jobs=n_jobs)
        curves.append([trial.intermediate_values for trial in study.trials])
    assert curves[0] == curves[1]
    assert torch.get_num_threads() == threads


def test_the_objective_works_in_a_users_study_on_variants_of_their_shops():
    shop = jssp.generate(5, 5, seed=0)
    space = {"gamma": FloatDistribution(0.9, 1)}
    objective = jssp_tuning.Objective(
        trial_steps=500, space=space, reruns=0, instances=iter([shop])
    )
    study = optuna.create_study()
    study.optimize(objective, n_trials=2)
    assert 0 < study.best_value < 100
    for variant in objective._given["validation"]:
        ratios = (variant.durations * float(variant.tick)) / shop.durations
        assert 0.69 < ratios.min() < ratios.max() < 1.31


def test_best_json_feeds_training_and_the_report_stands_alone(cli):
    name = "<script>alert(1)</script>"
    result = cli(*COMMAND, "--trials", 3, "--trial-steps", 500, "--workers", 1, "--study", name)
    summary, params = json.loads(result.stdout), json.loads(Path("best.json").read_text())
    assert (summary["completed"], summary["best_params"]) == (3, params)
    trained = json.loads(cli("train", "--params", "best.json", "--steps", 200, "--json").stdout)
    assert trained["settings"].items() >= params.items()
    assert (
        sb3_jssp.train(total_timesteps=200, progress=False, **params).ent_coef == params["ent_coef"]
    )
    page = Path("best-report.html").read_text()
    assert (page.count("<svg"), "<script" in page, 'src="' in page) == (3, False, False)


def test_best_json_keeps_the_studys_own_settings_after_resuming(journal, tmp_path):
    tune(journal, 1, reward="shaped", reruns=0)
    tune(journal, 0, out=tmp_path / "best.json")
    assert json.loads((tmp_path / "best.json").read_text())["reward"] == "shaped"


def test_no_more_trials_needs_no_options_and_makes_no_study(journal):
    tune(journal, 1, study="first", reruns=0)
    assert len(jssp_tuning.tune(0, storage=journal, study="first").trials) == 1
    with pytest.raises(InputError, match="Did you mean first"):
        tune(journal, 0, study="frist")
    assert optuna.get_all_study_names(open_storage(journal)) == ["first"]


def test_the_objective_refuses_to_be_maximised():
    with pytest.raises(InputError, match="minimize"):
        optuna.create_study(direction="maximize").optimize(jssp_tuning.Objective(**TINY), 1)


def test_the_study_opens_in_optuna_dashboard(journal):
    from wsgiref.util import setup_testing_defaults

    import optuna_dashboard

    tune(journal, 2, reruns=1)
    request = {"PATH_INFO": "/api/studies/0"}
    setup_testing_defaults(request)
    body = optuna_dashboard.wsgi(open_storage(journal))(request, lambda *_: None)
    assert len(json.loads(b"".join(body))["trials"]) == 2


def wait_for_a_worker(storage, name):
    for _ in range(600):
        time.sleep(0.1)
        if name in optuna.get_all_study_names(open_storage(storage)):
            study = optuna.load_study(study_name=name, storage=open_storage(storage))
            for trial in study.get_trials(states=[TrialState.RUNNING]):
                if "worker" in trial.user_attrs:
                    return study, trial.user_attrs["worker"]["pid"]
    raise TimeoutError


def test_a_killed_worker_loses_only_its_own_trial(storage, tmp_path):
    name = f"killed {time.time()}"
    options = ["--trials", "4", "--trial-steps", "20000", "--workers", "2", "--reruns", "0"]
    command = [JSSP, *COMMAND, *options, "--storage", storage, "--study", name]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while not ("://" in storage or Path(storage).exists()):
            time.sleep(0.1)
        study, pid = wait_for_a_worker(storage, name)
        os.kill(pid, signal.SIGKILL)
        summary = json.loads(process.communicate(timeout=120)[0])
    assert (summary["completed"], summary["failed"]) == (3, 1)
    points = [tuple(trial.params.values()) for trial in study.trials if trial.params]
    assert len(set(points)) == len(points)


def test_a_trial_left_running_by_a_dead_process_is_settled_on_resuming(journal):
    trial = tune(journal, 1, reruns=0).ask()
    trial.set_user_attr("worker", jssp_tuning.storage.this_worker() | {"since": 0})
    assert tune(journal, 0).trials[1].state == TrialState.FAIL


@pytest.mark.parametrize("trials_before", [0, 2])
def test_a_journal_that_ends_in_half_a_line_keeps_its_trials(journal, trials_before):
    if trials_before:
        tune(journal, trials_before, reruns=0)
    with Path(journal).open("ab") as file:
        file.write(b'{"op_c')
    tune(journal, 1, reruns=0)
    assert len(tune(journal, 0).trials) == trials_before + 1


def test_the_lock_of_a_killed_process_is_taken_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jssp_tuning.storage._LOCK_SECONDS", 0.1)
    Path("runs").mkdir()
    with pytest.warns(UserWarning, match="grace_period"):
        open_storage("runs/journal")._backend._lock.acquire()
        assert len(tune("runs/journal", 1, reruns=0).trials) == 1


def test_a_journal_needs_no_symbolic_links_and_outlives_a_broken_one(journal, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    Path(f"{journal}.lock").symlink_to("moved/studies.journal")
    monkeypatch.setattr(os, "symlink", refuse)
    assert len(tune(journal, 1, reruns=0).trials) == 1


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:1/studies",
        "postgresql://me@127.0.0.1:1/studies?password=hunter2",
        "postgresql://me:x@y:hunter2@127.0.0.1:1/studies",
        "postgresql:/me:hunter2@127.0.0.1/studies",
        "host=127.0.0.1 password=hunter2",
        "nothing://me:hunter2@127.0.0.1/studies",
    ],
)
def test_a_password_appears_in_no_output(cli, url):
    result = cli(*COMMAND, "--trials", 1, "--storage", url)
    assert (result.exit_code, "hunter2" in result.output) == (2, False)
    assert "database" in result.stderr or "storage URL" in result.stderr


def test_a_file_that_is_no_journal_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(InputError, match="not an Optuna journal"):
        tune(notes, 1)
    assert notes.read_text() == "mine"
