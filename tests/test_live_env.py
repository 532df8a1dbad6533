"""`JobShopLive-v0`, and training in it."""

import json

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

import jssp
import jssp_tuning
import reference_jssp
import sb3_jssp
from jssp import InputError, Scenario
from jssp.simulator.floor.features import NAMES
from jssp.training.run import Run
from reference_jssp import ppo
from tests.parts import Mine

LIVE = "jssp_envs:JobShopLive-v0"
SHOP = jssp.generate(12, 4, "everything", seed=0)
SHORT = {"env": "live", "sizes": [(30, 4)], "progress": False}


def played(env, choose, **options):
    observation, rewards, over = env.reset(**options)[0], [], False
    while not over:
        observation, reward, terminated, truncated, info = env.step(choose(observation))
        rewards.append(reward)
        over = terminated or truncated
    return rewards, truncated, observation, info


def test_it_is_a_gymnasium_env():
    check_env(
        gymnasium.make(
            LIVE,
            kinds="flexible+changeovers+downtime+waits",
            noise=0.3,
            breakdowns=0.1,
            sizes=[(50, 5)],
        ),
        skip_render_check=True,
    )


@pytest.mark.parametrize("objective", ["tardiness", "flow-time", "makespan"])
@pytest.mark.parametrize(("reward", "shaping"), [("bound", 0), ("bound", 0.2), ("shaped", 0.1)])
def test_rewards_add_up_to_what_was_gained_on_the_fitted_rule(objective, reward, shaping):
    scenario = Scenario.like(SHOP, breakdowns=0.1)
    env = gymnasium.make(
        LIVE, instances=scenario, objective=objective, reward=reward, shaping_lambda=shaping
    )
    (first, *_, by_rule), (second, truncated, _, other) = (
        played(env, lambda _, slot=slot: slot) for slot in (0, 1)
    )
    assert not truncated
    assert other["value"] == pytest.approx(env.get_schedule().value)
    assert other["value"] != by_rule["value"]
    gain = 0.1 * SHOP.n_jobs * (1 - other["value"] / by_rule["value"])
    assert sum(second) - sum(first) == pytest.approx(gain)


def test_a_policy_plays_the_env_as_simulate_runs_it():
    scenario, policy = Scenario.like(SHOP, seed=3), jssp.Policy.load("default-live")
    env = gymnasium.make(LIVE, **policy.env_options)
    played(env, policy.act, options={"instance": scenario})
    assert env.get_schedule() == jssp.simulate(scenario).schedule


def test_a_stream_is_truncated_with_a_real_last_observation():
    env = gymnasium.make(LIVE, sizes=[(100, 5)])
    _, truncated, last, _ = played(env, lambda _: 0, seed=0)
    assert truncated
    assert last[0, NAMES.index("crowd")] > 0
    with pytest.raises(InputError, match="truncated"):
        env.get_schedule()


def test_a_backlog_is_worked_on_before_it_is_truncated():
    env = gymnasium.make(LIVE, instances=Scenario.standard(jobs=100, backlog=100))
    assert len(played(env, lambda _: 0)[0]) > 50


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_env_plays_as_single_ones_do(mode):
    scenario = Scenario.standard(0.95, jobs=40, machines=3)
    expected, *_ = played(gymnasium.make(LIVE, instances=scenario), lambda _: 1)
    envs = gymnasium.make_vec(LIVE, 3, instances=scenario, autoreset_mode=mode)
    envs.reset()
    steps = [envs.clone().step([0, 0, 0]) and envs.step([1, 0, 1]) for _ in expected]
    assert [step[1][2] for step in steps] == expected
    assert (steps[-1][2][2], steps[-1][3][2], envs.get_schedule(2)) == (False, True, None)


def test_the_view_shows_only_what_is_known():
    shop = jssp.Instance.from_jobs(
        [[(0, 9)], [(0, 4), (1, 2)], [(0, 3)]], job_available=[5, 1, 1], job_due=[9, 20, 4]
    )
    env = gymnasium.make(
        LIVE, instances=Scenario(shop, actual=[[1], [7, 7], [7]]), candidates="active"
    )
    env.reset()
    view = env.view()
    assert (view.shops, view.now[0]) == ((), 1)
    columns = view.job, view.duration, view.slack, view.next_machine
    assert [column[view.mask].tolist() for column in columns] == [[2, 1], [3, 4], [0, 13], [-1, 1]]


def test_the_reference_trainer_counts_what_follows_a_truncation():
    run = Run("reference", SHORT | {"n_envs": 4, "n_steps": 100, "total_timesteps": 400})
    torch.nn.init.constant_(run.network.critic.bias, 100)
    sampler = ppo.Sampler(run)
    rollout = sampler.collect()
    returns = ppo.make_batch(rollout, sampler.final_values(), 0.5, 1).returns[
        rollout.dones.flatten()
    ]
    beyond = (returns - rollout.rewards[rollout.dones]).round(decimals=-1)
    assert {*beyond.tolist()} == {0, 50}  # a few streams do end, with no choice left to make


def test_sb3_is_told_of_a_truncation():
    envs, infos = sb3_jssp.make_vec_env(1, seed=0, env="live", sizes=[(30, 4)]), [{}]
    envs.reset()
    while not infos[0]:
        *_, infos = envs.step(np.zeros(1, int))
    assert infos[0]["TimeLimit.truncated"]


@pytest.mark.parametrize(
    ("backend", "algo"), [("sb3", "ppo"), ("reference", "a2c"), ("reference", "reinforce")]
)
def test_the_command_trains_on_your_own_shop_and_simulate_takes_the_policy(
    cli, backend, algo, tmp_path
):
    (tmp_path / "shop.csv").write_text(
        "job,machine,duration,due\n" + "".join(f"{j},{j % 2},{j},9\n" for j in range(1, 9))
    )
    words = "train --env live --instances shop.csv --breakdowns 0.1 --steps 600"
    words += f" --backend {backend} --algo {algo}"
    assert "as much as the covert rule" in cli(*words.split()).stdout
    words = (
        f"train --resume policy.safetensors --instances shop.csv --backend {backend} --steps 300"
    )
    assert cli(*words.split()).exit_code == 0
    words = "simulate shop.csv --method policy --policy policy.safetensors --scenarios 2 --json"
    assert json.loads(cli(*words.split()).stdout)["rows"][0]["mean"] > 0


def test_your_own_parts_serve_in_training_simulate_and_a_dispatcher():
    parts = {"network": Mine, "extra_features": lambda view: view.duration[..., None] / 100}
    run = reference_jssp.train(
        env="live",
        instances=lambda rng: Scenario.standard(jobs=40, seed=rng),
        reward=lambda before, after: before.bound - after.bound,
        total_timesteps=600,
        progress=False,
        **parts,
    )
    policy = reference_jssp.to_policy(run)
    assert jssp.simulate(SHOP, policy).value > 0
    floor = jssp.Dispatcher([0], policy)
    for job in range(3):
        floor.arrived(0, job, [(0, 1)])
    assert len(floor.decide(0)) == 1


def test_training_learns():
    run = reference_jssp.train(
        env="live", sizes=[(300, 6)], total_timesteps=150_000, n_validations=1, progress=False
    )
    assert run.recipe["validation_gap"] < 5


def test_a_study_runs_on_held_out_scenarios():
    objective = jssp_tuning.Objective("reference", 600, env="live", instances=[SHOP], noise=0.4)
    assert objective.score({}, 0) == objective.score({}, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 0.2}, "noise is for the live env"),
        ({"instances": Scenario(SHOP)}, "Scenario is for the live env"),
        ({"env": "live", "instances": Scenario(SHOP), "noise": 0.1}, "has its own truth"),
        ({"env": "live", "features": "graph"}, "features of its own"),
        ({"env": "live", "kinds": "uniform"}, "kind of a live shop"),
        ({"env": "live", "curriculum": True}, "no curriculum"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        sb3_jssp.train(**options)
