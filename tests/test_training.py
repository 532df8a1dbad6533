import shutil
import signal
from importlib import import_module

import pytest
import torch

import jssp
import sb3_jssp
from jssp import InputError
from jssp.training.run import DivergedError
from jssp.training.validation import Validator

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
    policy = train(total_timesteps=4000, validation=shops, learning_rate=0.3, anneal=False)
    gaps = [point["gap"] for point in policy.recipe["history"]]
    assert Validator(shops).score(policy.network) == min(gaps) < max(gaps)


def test_fine_tuning_never_returns_worse_than_its_start():
    shops = [jssp.generate(6, 6, seed=seed) for seed in range(6)]
    tuned = train(
        total_timesteps=1000, init="default", sizes=None, instances=shops, learning_rate=1
    )
    assert Validator(shops).score(tuned.network) <= Validator(shops).score(
        jssp.Policy.load().network
    )


@pytest.mark.parametrize(("backend", "algo"), TRAINERS)
def test_ctrl_c_keeps_the_best_policy_and_the_run_resumes(backend, algo, tmp_path):
    out, handler = tmp_path / "policy.safetensors", signal.getsignal(signal.SIGINT)
    stopped = train(
        backend, algo, total_timesteps=8000, out=out,
        on_validation=lambda *_: signal.raise_signal(signal.SIGINT),
    )  # fmt: skip
    assert stopped.recipe["interrupted"]
    assert 0 < stopped.recipe["steps"] < 4000
    assert same_weights(stopped, jssp.Policy.load(out))
    assert signal.getsignal(signal.SIGINT) is handler

    finished = train(backend, algo, resume=out, out=out)
    assert 8000 <= finished.recipe["steps"] < 9000
    assert finished.recipe["history"][0] == stopped.recipe["history"][0]
    assert train(backend, algo, resume=out, total_timesteps=1000).recipe["steps"] >= 9000
    assert list(tmp_path.iterdir()) == [out]


def test_resuming_restores_the_optimiser(tmp_path):
    first = sb3_jssp.train(total_timesteps=1000, out=tmp_path / "a", **TINY).policy
    second = sb3_jssp.train(resume=tmp_path / "a", progress=False).policy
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


def test_tensorboard_gets_losses_and_validation(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(total_timesteps=1000, tensorboard=tmp_path)
    tags = EventAccumulator(str(tmp_path)).Reload().Tags()["scalars"]
    assert {"train/value_loss", "validation/gap"} <= set(tags)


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
