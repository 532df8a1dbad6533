import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
import torch
from stable_baselines3.common.callbacks import ConvertCallback

import jssp
import sb3_jssp
from jssp import InputError
from jssp.policy.policy import read_policy_file
from jssp.training.run import DivergedError
from jssp.training.settings import Settings
from jssp.training.validation import Validator, validation_shops
from tests.conftest import ROOT

TINY = {"sizes": [(5, 5)], "progress": False}
TRAINERS = [
    ("sb3", "ppo"),
    ("reference", "ppo"),
    ("reference", "a2c"),
    pytest.param("rllib", "ppo", marks=pytest.mark.ray),
]


def train(backend="sb3", algo="ppo", **settings):
    trainer = import_module(f"{backend}_jssp")
    return trainer.to_policy(trainer.train(algo=algo, **TINY | settings))


def same_weights(first, second):
    pairs = zip(first.network.parameters(), second.network.parameters(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.mark.parametrize(("backend", "algo"), TRAINERS)
def test_a_short_run_learns_to_beat_the_best_rule(backend, algo):
    policy = train(backend, algo, total_timesteps=40_000, sizes=[(8, 8)])
    unseen = [jssp.generate(8, 8, seed=seed) for seed in range(40)]
    learned = jssp.evaluate(unseen, "policy", policy=policy).mean_gap
    assert learned < jssp.evaluate(unseen, "mwkr").mean_gap - 4


@pytest.mark.parametrize(("backend", "algo"), TRAINERS)
def test_the_same_seed_and_steps_give_the_same_weights(backend, algo):
    first, again, other = (train(backend, algo, total_timesteps=2000, seed=s) for s in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


@pytest.mark.parametrize("network", ["attention", "structure2vec"])
@pytest.mark.parametrize(
    "backend", ["sb3", "reference", pytest.param("rllib", marks=pytest.mark.ray)]
)
def test_each_network_trains_in_each_backend_and_its_file_solves(backend, network, tmp_path):
    here = {"workers": 0} if backend == "rllib" else {}
    policy = train(backend, network=network, total_timesteps=500, out=tmp_path / "p", **here)
    assert policy.network.architecture.network == network
    assert (
        jssp.solve("ta01", "policy", policy=tmp_path / "p").schedule
        == jssp.solve("ta01", "policy", policy=policy).schedule
    )


def test_the_policy_that_validated_best_is_kept():
    shops = [jssp.generate(6, 6, seed=seed) for seed in range(12)]

    def spoil_the_last_updates(names, _globals):
        if names["self"].num_timesteps == 3072:
            names["self"].policy.network.actor.weight.data.neg_()
        return True

    callback = ConvertCallback(spoil_the_last_updates)
    policy = train(total_timesteps=4000, validation=shops, callback=callback)
    gaps = [point["gap"] for point in policy.recipe["history"]]
    assert Validator(shops).score(policy.network) == min(gaps) < gaps[-1]


def test_fine_tuning_never_returns_worse_than_its_start():
    shops = [jssp.generate(6, 6, seed=seed) for seed in range(6)]
    tuned = train(
        total_timesteps=1000, init="default", sizes=None, instances=shops, learning_rate=1
    )
    start = Validator(shops).score(jssp.Policy.load().network)
    assert Validator(shops).score(tuned.network) <= start < tuned.recipe["history"][-1]["gap"]


@pytest.mark.parametrize(
    ("backend", "algo", "ending"),
    [
        ("sb3", "ppo", signal.SIGINT),
        ("sb3", "ppo", signal.SIGTERM),
        ("reference", "ppo", signal.SIGINT),
        ("reference", "a2c", signal.SIGTERM),
        pytest.param("rllib", "ppo", signal.SIGTERM, marks=pytest.mark.ray),
    ],
)
def test_a_signal_keeps_the_best_policy_and_the_run_resumes(backend, algo, ending, tmp_path):
    out, handler = tmp_path / "policy.safetensors", signal.getsignal(ending)
    stopped = train(
        backend, algo, total_timesteps=8000, out=out,
        on_validation=lambda *_: signal.raise_signal(ending),
    )  # fmt: skip
    assert stopped.recipe["interrupted"]
    assert 0 < stopped.recipe["steps"] < 4000
    assert same_weights(stopped, jssp.Policy.load(out))
    assert signal.getsignal(ending) is handler

    finished = train(backend, algo, resume=out, out=out)
    assert 8000 <= finished.recipe["steps"] < 9000
    assert finished.recipe["history"][0] == stopped.recipe["history"][0]
    assert train(backend, algo, resume=out, total_timesteps=1000).recipe["steps"] >= 9000
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        (lambda *_: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        (lambda *_: False, InputError),
    ],
)
def test_a_run_that_learned_nothing_replaces_nothing(tmp_path, stop, error):
    out = tmp_path / "policy"
    out.write_text("earlier")
    with pytest.raises(error, match="before its first update"):
        train(total_timesteps=1000, out=out, callback=ConvertCallback(stop))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_another_thread_cannot_take_a_runs_out_by_any_name(tmp_path):
    def rival(*_):
        with ThreadPoolExecutor() as pool, pytest.raises(InputError, match="Another run"):
            pool.submit(train, total_timesteps=200, out=tmp_path / "link").result(timeout=30)

    (tmp_path / "link").symlink_to("policy")
    assert train(total_timesteps=200, out=tmp_path / "policy", on_validation=rival).recipe[
        "history"
    ]


@pytest.fixture(params=["new", "0.1"])
def short_run(request, tmp_path):
    """A saved run on 6x6 shops, whose budget affords the fewest validation shops."""
    if request.param == "0.1":
        return shutil.copy(ROOT / "tests/released/0.1/run.checkpoint", tmp_path / "run")
    train(total_timesteps=1000, sizes=[(6, 6)], out=tmp_path / "run")
    return tmp_path / "run"


def test_a_run_keeps_its_validation_shops_when_its_budget_grows(short_run):
    before = jssp.Policy.load(short_run).recipe["history"]
    shops = validation_shops(Settings(total_timesteps=1000, sizes=[(6, 6)]))
    for more in (17_000, 500):
        policy = train(
            resume=short_run,
            out=short_run,
            total_timesteps=more,
            sizes=None,
            n_envs=64,
            batch_size=1024,
        )
        history = policy.recipe["history"]
        assert history[: len(before)] == before
        assert Validator(shops).score(policy.network) == min(point["gap"] for point in history)
        assert policy.recipe["validation_gap"] == min(point["gap"] for point in history)


@pytest.mark.parametrize(
    "change",
    [
        {"sizes": [(4, 7)]},
        {"kinds": ["two-stage"]},
        {"validation": [jssp.generate(5, 5, seed=0)]},
        {"instances": [jssp.generate(5, 5, seed=0)]},
    ],
)
def test_other_validation_shops_start_another_history(short_run, change):
    before = jssp.Policy.load(short_run)
    after = train(resume=short_run, total_timesteps=500, **{"sizes": None} | change)
    history = after.recipe["history"]
    assert history[0]["steps"] > before.recipe["steps"]
    shops = validation_shops(Settings.resolve(after.recipe["settings"] | change))
    start = Validator(shops).score(before.network)
    assert after.recipe["validation_gap"] == min(start, *(point["gap"] for point in history))


def test_resuming_restores_the_optimiser(tmp_path):
    first = sb3_jssp.train(total_timesteps=1000, out=tmp_path / "a", **TINY).policy
    second = sb3_jssp.train(resume=tmp_path / "a", progress=False).policy
    assert first.optimizer.state
    torch.testing.assert_close(
        first.optimizer.state_dict()["state"], second.optimizer.state_dict()["state"]
    )


def test_a_crash_leaves_the_earlier_file_and_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("jssp.training.run._CHECKPOINT_SECONDS", 0)
    out = tmp_path / "policy.safetensors"
    out.write_text("earlier")
    with pytest.raises(ZeroDivisionError):
        train(total_timesteps=4000, out=out, on_validation=lambda *_: 1 / 0)
    assert out.read_text() == "earlier"
    train(total_timesteps=1000, out=out)  # another run must leave that checkpoint alone
    backup = shutil.copy(f"{out}.checkpoint", tmp_path / f"{out.name}.checkpoint.backup")
    for checkpoint in (backup, f"{out}.checkpoint"):
        assert train(resume=checkpoint, out=out).recipe["steps"] >= 4000
    assert sorted(tmp_path.iterdir()) == [out, backup]


@pytest.mark.parametrize("shops", ["instances", "validation"])
def test_resuming_needs_the_users_shops_again(tmp_path, shops):
    train(total_timesteps=200, out=tmp_path / "run", sizes=None, **{shops: [jssp.generate(3, 3)]})
    with pytest.raises(InputError, match=f"your own {shops}"):
        train(resume=tmp_path / "run")


def test_each_run_has_its_own_tensorboard_log_and_resumes_in_it(tmp_path):
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

    options = {"total_timesteps": 500, "tensorboard": tmp_path / "logs"}
    train(out=tmp_path / "first", **options)
    runs = train(**options), train(resume=tmp_path / "first", **options)
    logs = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "logs")).Reload()
    assert len(logs.Runs()) == 2
    for recipe in (run.recipe for run in runs):
        assert logs.Scalars(recipe["log_name"], "train/value_loss")
        logged = [event.step for event in logs.Scalars(recipe["log_name"], "validation/gap")]
        assert logged == [point["steps"] for point in recipe["history"]]


def test_a_saved_run_cannot_choose_where_its_log_goes(tmp_path):
    policy, tensors = read_policy_file(ROOT / "tests/released/0.1/run.checkpoint")
    jssp.Policy(policy.network, policy.recipe | {"log_name": "../up"}).save(
        tmp_path / "run", tensors
    )
    with pytest.raises(InputError, match="log_name is not a folder's name"):
        train(resume=tmp_path / "run", tensorboard=tmp_path / "logs")


def test_divergence_is_an_error():
    with pytest.raises(DivergedError):
        train(total_timesteps=4000, learning_rate=1e30)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seconds": 1, "total_timesteps": 5}, "not both"),
        ({"seconds": -1}, "seconds is -1"),
        ({"total_timesteps": 0}, "total_timesteps is 0"),
        ({"clip_rnge": 0.1}, "Did you mean clip_range"),
        ({"steps": 100}, "total_timesteps"),
        ({"gamma": 2}, "at most 1"),
        ({"algo": "a2c"}, "sb3 backend"),
        ({"out": "no/such/folder/policy"}, "no folder"),
        ({"resume": "default"}, "no run"),
        ({"init": "default", "features": "cheap"}, "starting policy"),
        ({"device": "abacus"}, "device"),
    ],
)
def test_bad_settings_are_refused_before_training(settings, message):
    with pytest.raises(InputError, match=message):
        sb3_jssp.train(**settings)
