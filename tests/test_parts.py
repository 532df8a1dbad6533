"""Users' own networks, features, rewards and shops, through envs, trainers, files and studies."""

import csv
import json
import pickle
import shutil
import signal
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import gymnasium
import numpy as np
import optuna
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.vec_env import VecNormalize

import jssp
import jssp_tuning
import sb3_jssp
from jssp import InputError
from jssp.parts import name_of
from jssp.training.settings import Settings
from jssp.training.validation import Validator
from jssp_tuning.storage import open_storage
from tests import parts
from tests.conftest import ROOT
from tests.parts import ALL, TO_LOAD, Mine
from tests.shops import JSSP, SMALL
from tests.test_envs import DEFAULT, IDS
from tests.test_policy import rewrite

BACKENDS = ["sb3", "reference", pytest.param("rllib", marks=pytest.mark.ray)]
UNSEEN = [jssp.generate(6, 6, seed=seed) for seed in range(40)]


@pytest.fixture(scope="module")
def private_ray():
    import rllib_jssp

    with rllib_jssp.connect(cpus=2):
        yield


@pytest.fixture(autouse=True)
def share_one_ray(request):
    if request.node.get_closest_marker("ray"):
        request.getfixturevalue("private_ray")


def train(backend="sb3", workers=1, **settings):
    trainer = import_module(f"{backend}_jssp")
    remote = {"workers": workers} if backend == "rllib" else {}
    return trainer.to_policy(trainer.train(progress=False, **remote | settings))


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_envs_append_own_features_and_pay_an_own_reward_on_own_shops(env_id, mode):
    own = {name: ALL[name] for name in ("extra_features", "reward", "instances")}
    envs = gymnasium.make_vec(env_id, 3, autoreset_mode=mode, **own)
    plain = gymnasium.make_vec(env_id, 3, autoreset_mode=mode, instances=parts.six_by_six)
    (seen, _), (usual, _) = envs.reset(seed=0), plain.reset(seed=0)
    returns, makespans = np.zeros(3), set()
    for _ in range(90):
        view, formulation = envs.view(), envs.episodes.formulation
        assert seen in envs.observation_space
        assert np.array_equal(seen[..., : usual.shape[-1]], usual)
        np.testing.assert_allclose(formulation.extras(seen)[..., 0], view.duration / 100, 1e-6)
        assert not formulation.extras(seen)[view.job < 0].any()  # where it divided 0 by 0
        actions = view.mask.argmax(1)
        (seen, rewards, ended, _, info), usual = envs.step(actions), plain.step(actions)[0]
        returns += rewards
        for row in np.flatnonzero(ended):
            assert returns[row] == -info["makespan"][row]
            makespans.add(returns[row])
            returns[row] = 0
    assert len(makespans) > 4


@pytest.mark.parametrize("backend", BACKENDS)
def test_all_own_parts_learn_keep_the_best_resume_and_load(backend, tmp_path):
    out = tmp_path / "mine"
    stop = {"on_validation": lambda *_: signal.raise_signal(signal.SIGINT)}
    train(backend, 0, total_timesteps=30_000, validation=UNSEEN[:20], out=out, **ALL | stop)
    for name in ALL:
        with pytest.raises(InputError, match=f"your own {name}"):
            train(backend, resume=out, validation=UNSEEN[:20], **ALL | {name: None})
    policy = train(backend, resume=out, out=out, validation=UNSEEN[:20], **ALL)
    assert policy.recipe["steps"] >= 30_000
    assert policy.recipe["settings"]["reward"] == "tests.parts:shorter"
    loaded = jssp.Policy.load(out, **TO_LOAD)
    assert loaded.network.own.body[3].running_mean.any()
    gaps = [point["gap"] for point in policy.recipe["history"]]
    assert Validator(UNSEEN[:20]).score(loaded.network) == min(gaps)
    first, again = (jssp.evaluate(UNSEEN[20:], each).gaps for each in (policy, loaded))
    assert first == again
    assert np.mean(first) < jssp.evaluate(UNSEEN[20:], "mwkr").mean_gap


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_message_passing_network_trains_and_solves_shops_beyond_its_padding(backend, tmp_path):
    extra = {"extra_features": parts.two_features}
    settings = {"features": "disjunctive", "sizes": [(4, 4)], "candidates": "active", **extra}
    train(backend, 0, total_timesteps=600, out=tmp_path / "graph", **settings)
    policy = jssp.Policy.load(tmp_path / "graph", **extra)
    assert policy.network.architecture.network == "message-passing"
    assert (policy.env_options["max_operations"], policy.env_options["candidates"]) == (
        24,
        "active",
    )
    shop = UNSEEN[0]
    env = gymnasium.make(DEFAULT, instances=[shop], **policy.env_options | {"max_operations": 99})
    observation, _ = env.reset()
    while not env.is_done():
        observation, *_ = env.step(policy.act(observation))
    assert env.get_schedule() == jssp.solve(shop, policy).schedule


def test_message_passing_serves_as_an_extractor_in_stock_maskable_ppo():
    env = gymnasium.make(DEFAULT, sizes=[(6, 4)], features="disjunctive")
    options = {"features_extractor_class": sb3_jssp.JobShopExtractor}
    model = MaskablePPO("MlpPolicy", env, n_steps=64, policy_kwargs=options, seed=0).learn(64)
    encoder = model.policy.features_extractor.network.encoder
    assert all(weights.grad.any() for weights in encoder.rounds.parameters())


def test_the_critics_weight_follows_the_size_of_an_own_reward():
    own = {"instances": [jssp.Instance.from_jobs([[(0, 900)]] * 4)], "reward": parts.shorter}
    assert Settings.resolve(own).vf_coef == 0.5 / 3600
    assert Settings.resolve(own | {"vf_coef": 0.3}).vf_coef == 0.3


class WrongShape(Mine):
    def forward(self, observations):
        return super().forward(observations)[0][:, :3], observations


class NotANumber(Mine):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits * torch.nan if self.training else logits, values


def late(view):  # only a full batch shows it, as on a worker
    return np.full((*view.mask.shape, 1), np.nan if len(view.mask) == 8 else 0)


BAD = {
    "shape": ({"extra_features": lambda view: view.duration}, r"shape \(1, 16, k\)"),
    "feature": ({"extra_features": late}, "extra_features, .*:late, returned NaN"),
    "reward": ({"reward": lambda before, after: 1.0}, r"reward.*shape \(\).*\(1,\)"),
    "infinite": ({"reward": lambda before, after: after.now / 0}, "reward.*NaN or infinity"),
    "shops": ({"instances": lambda rng: [[(0, 1)]]}, "instances.*expected a jssp.Instance"),
    "network": ({"network": WrongShape}, r"WrongShape, returned shapes \(2, 3\).*\(2, 16\)"),
    "nan": ({"network": NotANumber}, "NotANumber, returned NaN"),
    "built": ({"network": Mine((16, 55), 16)}, "give its class"),
    "text": ({"network": "tests.parts:Mine"}, "choose one of"),
}


@pytest.mark.parametrize(
    ("backend", "fault"),
    [
        *((backend, fault) for backend in ("sb3", "reference") for fault in BAD),
        *(pytest.param("rllib", fault, marks=pytest.mark.ray) for fault in ("feature", "nan")),
    ],
)
def test_a_bad_part_gets_one_clear_error_and_saves_nothing(backend, fault, tmp_path):
    settings, message = BAD[fault]
    with pytest.raises(InputError, match=message):
        train(backend, seconds=100, n_envs=8, out=tmp_path / "policy", **settings)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def saved(tmp_path):
    jssp.Policy.untrained(**TO_LOAD).save(tmp_path / "mine")
    return tmp_path / "mine"


def test_a_file_says_what_it_needs_and_refuses_what_does_not_fit(saved):
    with pytest.raises(InputError, match=r"network \(tests.parts:Mine\).*network=.*--network"):
        jssp.solve(SMALL, "policy", policy=saved)
    with pytest.raises(InputError, match="has other weights"):
        jssp.Policy.load(saved, **TO_LOAD | {"network": lambda *s: torch.nn.Sequential(Mine(*s))})
    narrow = jssp.Policy.load(saved, **TO_LOAD | {"extra_features": late})
    with pytest.raises(InputError, match=r"shape \(1, 16, 2\)"):
        jssp.solve(SMALL, narrow)
    with pytest.raises(InputError, match="without your own network"):
        jssp.Policy.load(network=Mine)


def test_no_file_can_cause_an_import(cli, tmp_path, monkeypatch):
    Path("planted.py").write_text("open('imported', 'w').close()\nfrom tests.parts import *")
    monkeypatch.syspath_prepend(tmp_path)
    train(total_timesteps=200, out="run", **ALL)

    def plant(_tensors, metadata):
        metadata.update({k: v.replace("tests.parts", "planted") for k, v in metadata.items()})

    rewrite(Path("run"), plant)
    shutil.copy("run", "unnamed")
    rewrite(Path("unnamed"), lambda _, metadata: metadata.pop("needs"))
    commands = ["solve ta01 --policy", "evaluate ta01 --policy", "train --resume", "tune --init"]
    for words in (f"{command} {file}" for command in commands for file in ("run", "unnamed")):
        assert cli(*words.split()).exit_code == 2
    for name in ("network", "reward", "extra_features"):
        Path("params.json").write_text(json.dumps({name: "planted:Mine"}))
        assert cli("train", "--params", "params.json").exit_code == 2
    assert "planted" not in sys.modules
    assert not Path("imported").exists()


OPTIONS = "--network mine:Mine --extra-features mine:two_features"
TRAINING = f"{OPTIONS} --reward mine:shorter --instances mine:six_by_six"


def run_beside_own_module(folder, arguments):
    shutil.copy(ROOT / "tests/parts.py", folder / "mine.py")
    command = [JSSP, *arguments.split(), "--json"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_the_command_line_takes_parts_to_a_studys_workers_and_to_solving(tmp_path):
    study = "tune --trials 2 --workers 2 --trial-steps 400 --reruns 0"
    assert run_beside_own_module(tmp_path, f"{study} {TRAINING}")["completed"] == 2
    run_beside_own_module(tmp_path, f"train --steps 400 --params best.json --out p {TRAINING}")
    solved = run_beside_own_module(tmp_path, f"solve ta01 --method policy --policy p {OPTIONS}")
    assert (
        solved["makespan"]
        == jssp.solve("ta01", jssp.Policy.load(tmp_path / "p", **TO_LOAD)).makespan
    )


@pytest.mark.ray
def test_parts_reach_the_workers_and_learners_of_a_cluster_that_lacks_their_module(
    tmp_path, monkeypatch
):
    shutil.copy(ROOT / "tests/parts.py", tmp_path / "unknown_there.py")
    monkeypatch.syspath_prepend(tmp_path)
    own = import_module("unknown_there").ALL
    (tmp_path / "unknown_there.py").unlink()
    assert train("rllib", total_timesteps=400, learners=1, **own).recipe["steps"] >= 400


def test_a_study_needs_the_same_parts_again_and_ends_at_once_on_a_bad_one(tmp_path):
    study = {"storage": tmp_path / "journal", "trial_steps": 400, "reruns": 0, "workers": 1}
    jssp_tuning.tune(1, **study | ALL)
    for name in ALL:
        with pytest.raises(InputError, match=name):
            jssp_tuning.tune(1, **study | ALL | {name: None})
    with pytest.raises(InputError, match="NaN"):
        jssp_tuning.tune(9, study="bad", n_envs=8, **study | BAD["feature"][0])
    assert (
        len(optuna.load_study(study_name="bad", storage=open_storage(str(study["storage"]))).trials)
        == 1
    )


@pytest.mark.parametrize("algorithm", [MaskablePPO, A2C, DQN])
def test_evaluate_plays_any_sb3_model_as_it_would_play_itself(algorithm):
    envs = VecNormalize(sb3_jssp.make_vec_env(1, features="cheap", instances=UNSEEN[:1], seed=0))
    model = algorithm("MlpPolicy", envs, seed=0, **{"buffer_size": 99} if algorithm is DQN else {})
    envs.reset()
    for _ in range(30):
        envs.step(np.zeros(1, int))
    envs.training, infos = False, [{}]
    observations = envs.reset()
    while "makespan" not in infos[0]:
        masks = {"action_masks": envs.venv.action_masks()} if algorithm is MaskablePPO else {}
        observations, _, _, infos = envs.step(
            model.predict(observations, deterministic=True, **masks)[0]
        )
    for given in ({"method": model}, {"method": "policy", "policy": model}):
        assert jssp.evaluate(UNSEEN[0], **given).results[0].makespan == infos[0]["makespan"]


def test_a_model_that_has_lost_its_normaliser_is_refused(tmp_path):
    envs = VecNormalize(sb3_jssp.make_vec_env(2, sizes=[(4, 4)]))
    A2C("MlpPolicy", envs).learn(10).save(tmp_path / "model")
    with pytest.raises(InputError, match="VecNormalize"):
        jssp.solve(SMALL, A2C.load(tmp_path / "model"))


def test_a_stock_model_is_refused_only_if_it_saw_altered_observations():
    env = gymnasium.make(DEFAULT, sizes=[(4, 4)])
    assert jssp.solve(SMALL, DQN("MlpPolicy", env, buffer_size=99).learn(9)).makespan >= 8
    altered = gymnasium.wrappers.TransformObservation(env, lambda rows: -rows, None)
    with pytest.raises(InputError, match="altered observations"):
        jssp.solve(SMALL, A2C("MlpPolicy", altered).learn(5))


def test_a_model_with_our_graph_network_solves_shops_beyond_its_padding():
    model = sb3_jssp.train(
        total_timesteps=64, features="disjunctive", sizes=[(3, 3)], progress=False
    )
    assert (
        jssp.solve("ta01", model).schedule == jssp.solve("ta01", sb3_jssp.to_policy(model)).schedule
    )


class Unusual(Mine):
    """It divides by what is 0 in a final observation, and has infinite and unused tensors."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.register_buffer("mask", torch.full((2,), -torch.inf))
        self.spare = torch.nn.LazyLinear(1)

    def forward(self, observations):
        self.spare(observations)
        return super().forward(observations / observations[:, :, 1:].abs().amax((1, 2), True))


def test_an_unusual_network_trains_and_loads(tmp_path):
    train(total_timesteps=200, sizes=[(2, 2), (5, 5)], network=Unusual, out=tmp_path / "p")
    assert jssp.Policy.load(tmp_path / "p", network=Unusual).network.own.mask.isinf().all()


def test_any_callable_is_a_part_and_may_return_tensors():
    class EmptyLog(list):
        def __call__(self, before, after):
            return torch.ones(len(before.now), requires_grad=True)

    envs = sb3_jssp.make_vec_env(2, reward=EmptyLog(), instances=[SMALL])
    envs.reset()
    twin = envs.clone()
    while twin.get_schedule(0) is None:
        assert twin.step(np.zeros(2, int))[1].tolist() == [1, 1]
    assert envs.get_schedule() == [None, None]


def test_a_space_with_a_lambda_can_be_sent_from_a_subprocess():
    space = gymnasium.make(DEFAULT, extra_features=lambda v: v.start[..., None]).observation_space
    sent = pickle.loads(pickle.dumps(space))
    assert (sent, callable(sent.formulation["extra_features"])) == (space, True)


def test_parts_are_told_apart_by_what_they_hold():
    alike = (
        partial(parts.shorter, k=1),
        partial(parts.shorter, k=2),
        lambda v: v.now,
        lambda v: v.job,
    )
    assert len({name_of(part) for part in alike}) == 4
    assert name_of(alike[0]) == "tests.parts:shorter(k=1)"


def test_resuming_with_other_parts_says_so(tmp_path, caplog):
    train(
        total_timesteps=100, sizes=[(3, 3)], out=tmp_path / "p", extra_features=parts.two_features
    )
    with pytest.raises(InputError, match="gives 1 column, but the policy reads 2"):
        train(resume=tmp_path / "p", extra_features=late)
    assert "now it is tests.test_parts:late" in caplog.text
    more = {"extra_features": parts.two_features, "reward": parts.shorter, "total_timesteps": 100}
    assert train(resume=tmp_path / "p", **more).recipe["settings"]["vf_coef"] < 0.01


def test_files_of_one_name_are_each_their_own_code(cli):
    for rule in ("spt", "mwkr"):
        Path(rule).mkdir()
        Path(rule, "json.py").write_text(f"import jssp\nsolve = lambda s: jssp.solve(s, '{rule}')")
    methods = ["spt/json.py:solve", "mwkr/json.py:solve", "spt", "mwkr"]
    runs = json.loads(cli("evaluate", "ta01", "--json", "--method", *methods).stdout)["runs"]
    gaps = [runs[name][0]["mean_gap"] for name in methods]
    assert gaps[:2] == gaps[2:]


def test_evaluate_takes_a_function_and_checks_its_answer():
    own = jssp.evaluate(UNSEEN, parts.shortest_first)
    assert (own.gaps, own.results[0].method) == (
        jssp.evaluate(UNSEEN, "spt").gaps,
        "shortest_first",
    )
    with pytest.raises(InputError, match="another shop"):
        jssp.evaluate(UNSEEN, lambda _: jssp.solve(SMALL, "spt"))
    with pytest.raises(InputError, match="expected a Schedule"):
        jssp.evaluate(UNSEEN, lambda shop: 7)


def test_sampling_at_a_temperature_draws_each_schedule_from_the_softmax():
    shop = jssp.Instance.from_jobs([[(0, 3), (1, 2)], [(0, 2), (2, 4)]])
    policy = jssp.Policy.load()
    observation = gymnasium.make(DEFAULT, instances=[shop], **policy.env_options).reset()[0]
    logits = policy.network.logits(torch.tensor(observation[None]))[0, :2].detach()
    heat = float(logits.diff().abs())  # at which the odds are e to 1
    draws = [jssp.solve(shop, policy, temperature=heat, seed=seed).schedule for seed in range(400)]
    greedy = jssp.solve(shop, policy).schedule
    assert np.mean([each == greedy for each in draws]) == pytest.approx(0.731, abs=0.06)
    cold, many = ({"temperature": 1e-9}, {"temperature": 1, "samples": 32})
    gaps = [jssp.evaluate(UNSEEN[:9], policy, **options).mean_gap for options in ({}, cold, many)]
    assert gaps[0] == gaps[1] > gaps[2]


def test_the_look_ahead_alone_takes_the_best_rollout_and_needs_no_torch():
    shop, names = UNSEEN[0], import_module("jssp.simulator.features").FEATURE_SETS["rollout"].names
    env = gymnasium.make(DEFAULT, instances=[shop], features="rollout")
    rows, _ = env.reset()
    while not env.is_done():
        keys = rows[env.action_masks()][
            :, [names.index("bound_3"), names.index("best_rule_regret")]
        ]
        rows, *_ = env.step(np.lexsort(keys.round(5).T)[0])
    assert jssp.solve(shop, "lookahead").schedule == env.get_schedule()
    code = "import jssp, sys; jssp.solve('ta01', 'lookahead'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_evaluate_compares_methods_and_policies_over_seeds_in_one_table(cli):
    for seed, name in enumerate(["=a", "b|c"]):
        train(total_timesteps=200, sizes=[(3, 3)], seed=seed, out=f"{name}.safetensors")
    words = "evaluate --method random policy tests.parts:shortest_first ta01 ta11 --seeds 3"
    arguments = [*words.split(), "--policy", "=a.safetensors", "b|c.safetensors", "--out"]
    shown = cli(*arguments, "table.csv").stdout
    rows = list(csv.DictReader(Path("table.csv").read_text().splitlines()))
    whole = {row["method"]: row for row in rows if row["size"] == "all"}
    runs = {"random": "3", "'=a": "1", "b|c": "1", "tests.parts:shortest_first": "1"}
    assert {name: row["runs"] for name, row in whole.items()}.items() >= runs.items()
    gaps = [jssp.evaluate(["ta01", "ta11"], "random", seed=seed).mean_gap for seed in range(3)]
    assert float(whole["random"]["gap"]) == pytest.approx(np.mean(gaps))
    assert float(whole["random"]["spread"]) == pytest.approx(np.std(gaps, ddof=1))
    assert f"{np.mean(gaps):.2f} ± {np.std(gaps, ddof=1):.2f}%" in shown
    pooled = np.mean([float(whole[name]["gap"]) for name in ("'=a", "b|c")])
    assert float(whole["2 seeds like =a"]["gap"]) == pytest.approx(pooled)
    assert len(json.loads(cli(*arguments, "table.md", "--json").stdout)["runs"]["random"]) == 3
    lines = Path("table.md").read_text("utf-8").splitlines()
    assert lines[0].startswith(r"| size | shops | random | =a | b\|c |")
    assert [line.split()[1] for line in lines[2:]] == ["15x15", "20x15", "all", "s/shop"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_tensorboard_gets_the_episodes_return_and_length(backend, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    two_choices = jssp.Instance.from_jobs([[(0, 1)]] * 3)
    own = {"instances": [two_choices], "reward": lambda before, after: after.now * 0 + 1.5}
    train(backend, 0, total_timesteps=400, tensorboard=tmp_path, **own)
    log = EventAccumulator(str(next(tmp_path.iterdir()))).Reload()
    found = [{each.value for each in log.Scalars(f"episode/{tag}")} for tag in ("return", "length")]
    assert found == [{3}, {2}]
