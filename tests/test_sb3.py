from contextlib import nullcontext

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import jssp
import sb3_jssp
from sb3_jssp import JobShopPolicy
from tests.shops import SMALL
from tests.test_envs import DEFAULT, IDS, TEXTBOOK

QUICK = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


def make_env():
    return Monitor(gymnasium.make(DEFAULT, sizes=[(4, 4)]))


@pytest.mark.filterwarnings("ignore:Your observation")
@pytest.mark.parametrize("env_id", IDS)
def test_sb3s_checker_passes(env_id):
    check_env(gymnasium.make(env_id, sizes=[(20, 12)], kinds=["uniform"]))


@pytest.mark.parametrize(
    ("env_id", "extractor"),
    [(DEFAULT, None), (DEFAULT, sb3_jssp.JobShopExtractor), (TEXTBOOK, sb3_jssp.TextbookExtractor)],
)
def test_stock_policies_train_with_no_wrapper(env_id, extractor):
    options = {"features_extractor_class": extractor} if extractor else {}
    env = gymnasium.make(env_id, sizes=[(4, 4)])
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=options, **QUICK)
    first_layer = next(model.policy.parameters())
    before = first_layer.clone()
    model.learn(96)
    assert not torch.equal(before, first_layer)


@pytest.mark.parametrize("network", ["attention", "structure2vec"])
def test_the_other_networks_serve_as_extractors(network):
    options = {
        "features_extractor_class": sb3_jssp.JobShopExtractor,
        "features_extractor_kwargs": {"network": network},
    }
    env = gymnasium.make(DEFAULT, sizes=[(6, 4)], features="graph")
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=options, **QUICK).learn(32)
    assert all(
        weights.grad.any()
        for weights in model.policy.features_extractor.network.encoder.parameters()
    )


def test_an_unmasked_algorithm_runs():
    assert len(A2C("MlpPolicy", make_env(), seed=0).learn(100).ep_info_buffer) > 0


@pytest.mark.parametrize("start_method", ["fork", "forkserver"])
def test_subprocess_envs_work_after_our_threads_have_run(start_method):
    jssp.solve(jssp.generate(12, 12, seed=0), "policy", samples=40)
    envs = SubprocVecEnv([make_env] * 2, start_method=start_method)
    try:
        assert len(MaskablePPO(JobShopPolicy, envs, **QUICK).learn(64).ep_info_buffer) > 0
    finally:
        envs.close()


@pytest.mark.parametrize("env_id", IDS)
def test_evaluation_helpers_work_with_and_without_masks(env_id, tmp_path):
    env = Monitor(gymnasium.make(env_id, sizes=[(4, 4)]))
    envs = sb3_jssp.make_vec_env(4, sizes=[(4, 4)], env=env.spec.kwargs["env"])
    callback = MaskableEvalCallback(env, eval_freq=16, best_model_save_path=tmp_path, verbose=0)
    model = MaskablePPO(JobShopPolicy, envs, **QUICK).learn(128, callback)
    assert (tmp_path / "best_model.zip").exists()
    for evaluated in (env, envs):  # SB3's own helper passes no masks
        assert evaluate_policy(model, evaluated, 4, deterministic=False)[0] <= 0


def test_a_trained_model_saves_loads_and_plays_a_shop_of_another_size_as_solve_does(tmp_path):
    model = sb3_jssp.train(total_timesteps=2000, sizes=[(4, 4)], progress=False)
    assert type(model) is MaskablePPO
    model.save(tmp_path / "model")
    shop = jssp.generate(25, 7, seed=0)
    env = gymnasium.make(DEFAULT, instances=[shop])
    loaded = MaskablePPO.load(tmp_path / "model", env)
    observation, _ = env.reset()
    while not env.is_done():
        observation, *_ = env.step(loaded.predict(observation, deterministic=True)[0])
    policy = sb3_jssp.to_policy(model)
    assert env.get_schedule() == jssp.solve(shop, "policy", policy=policy).schedule
    assert loaded.learn(1).num_timesteps == loaded.n_steps


def test_a_model_of_normalised_observations_makes_no_policy():
    model = MaskablePPO(JobShopPolicy, VecNormalize(sb3_jssp.make_vec_env(2)), **QUICK)
    with pytest.raises(jssp.InputError, match="VecNormalize"):
        sb3_jssp.to_policy(model)


@pytest.mark.parametrize("env", ["default", "textbook"])
@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_saved_model_remembers_whether_its_observations_were_normalised(env, norm_obs, tmp_path):
    envs = VecNormalize(sb3_jssp.make_vec_env(1, sizes=[(20, 9)], env=env), norm_obs=norm_obs)
    MaskablePPO(JobShopPolicy, envs, **QUICK).learn(32).save(tmp_path / "model")
    for loaded_into in (None, envs.venv):
        with pytest.raises(jssp.InputError, match="VecNormalize") if norm_obs else nullcontext():
            assert sb3_jssp.to_policy(MaskablePPO.load(tmp_path / "model", loaded_into))


def test_features_are_known_by_name_and_never_by_their_number(tmp_path):
    wider = gymnasium.wrappers.TransformObservation(
        make_env(), lambda rows: np.pad(rows, ((0, 0), (0, 1))), Box(-1, 1, (16, 56))
    )
    model = MaskablePPO(JobShopPolicy, wider, **QUICK).learn(32)
    with pytest.raises(jssp.InputError, match="does not name its features"):
        sb3_jssp.to_policy(model)
    with pytest.raises(jssp.InputError, match=r"shape \(16, 55\)"):
        sb3_jssp.to_policy(model, features="lookahead")
    assert sb3_jssp.to_policy(model, features="rollout").env_options["features"] == "rollout"
    MaskablePPO(JobShopPolicy, gymnasium.make(DEFAULT, features="rollout")).save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    assert sb3_jssp.to_policy(loaded).env_options["features"] == "rollout"


@pytest.mark.parametrize(("algorithm", "name"), [(PPO, "ppo"), (A2C, "a2c")])
def test_our_policy_serves_algorithms_that_know_no_masks(algorithm, name, tmp_path):
    env = gymnasium.make(TEXTBOOK, sizes=[(4, 4)])  # which refuses a masked action
    algorithm(JobShopPolicy, env, n_steps=64).learn(128).save(tmp_path / "model")
    policy = sb3_jssp.to_policy(algorithm.load(tmp_path / "model"))
    assert (policy.recipe["algo"], policy.recipe["steps"]) == (name, 128)


def test_a_callers_narrower_mask_is_obeyed():
    model = MaskablePPO(JobShopPolicy, gymnasium.make(TEXTBOOK, instances=[SMALL]))
    observation = model.env.reset()[0]
    chosen = {
        int(model.predict(observation, action_masks=np.arange(20) == 1)[0]) for _ in range(20)
    }
    assert chosen == {1}


def test_the_lean_buffer_gives_the_same_update_as_the_stock_one():
    weights = []
    for buffer in (None, sb3_jssp.LeanRolloutBuffer):
        envs = sb3_jssp.make_vec_env(4, sizes=[(4, 4)])
        settings = QUICK | {"batch_size": 128, "rollout_buffer_class": buffer}
        weights.append(MaskablePPO(JobShopPolicy, envs, **settings).learn(256).policy.state_dict())
    torch.testing.assert_close(*weights)
