import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import jssp
import sb3_jssp
from jssp import InputError
from jssp.simulator.features import FEATURE_SETS
from jssp_envs import formulation_of
from tests.shops import SMALL, shops

DEFAULT, TEXTBOOK = IDS = "jssp_envs:JobShop-v0", "jssp_envs:JobShopTextbook-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", IDS)
def test_gymnasiums_checker_passes(env_id):
    check_env(gymnasium.make(env_id, sizes=[(20, 5)]), skip_render_check=True)


@settings(max_examples=40)
@given(shops(), st.sampled_from(IDS), st.sampled_from(["NextStep", "SameStep"]), st.randoms())
def test_single_and_vector_envs_agree_step_by_step(shop, env_id, mode, random):
    vector = gymnasium.make_vec(env_id, 3, instances=[shop], autoreset_mode=mode)
    singles = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make(env_id, instances=[shop])] * 3, autoreset_mode=mode
    )
    assert np.array_equal(vector.reset(seed=0)[0], singles.reset(seed=0)[0])
    for _ in range(2 * shop.n_operations):
        masks = vector.unwrapped.action_masks()
        assert np.array_equal(masks, singles.call("action_masks"))
        actions = np.array([random.choice(np.flatnonzero(mask).tolist()) for mask in masks])
        *ours, our_info = vector.step(actions)
        *theirs, their_info = singles.step(actions)
        assert all(map(np.array_equal, ours, theirs))
        if ours[2].any():
            ending = their_info.get("final_info", their_info)
            assert np.array_equal(our_info["makespan"], ending["makespan"])


@given(shops(), st.sampled_from(IDS))
def test_an_episode_ends_with_a_checked_schedule_and_its_makespan(shop, env_id):
    env = gymnasium.make(env_id, instances=[shop])
    observation, info = env.reset(seed=0)
    assert not env.is_done()
    while not env.is_done():
        assert observation in env.observation_space
        assert np.array_equal(observation, env.get_state())
        observation, _, _, _, info = env.step(env.get_available_actions()[-1])
    assert info["makespan"] == env.compute_makespan() == env.get_schedule().makespan
    assert env.get_available_actions() == []
    assert env.action_masks().sum() == 1


def test_observations_are_never_reused():
    envs = gymnasium.make_vec(DEFAULT, 2, sizes=[(5, 5)])
    first, _ = envs.reset(seed=0)
    kept = first.copy()
    envs.step(np.zeros(2, int))
    assert np.array_equal(first, kept)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("action", [-1, 99, 2**40, 0.5, None, [0, 1]])
def test_a_bad_action_is_refused_and_changes_nothing(env_id, action):
    env = gymnasium.make(env_id, instances=[SMALL])
    before, _ = env.reset()
    with pytest.raises(InputError, match=r"[Aa]ction"):
        env.step(action)
    assert np.array_equal(before, env.get_state())


def test_stepping_outside_an_episode_says_to_reset():
    env = gymnasium.make(DEFAULT, instances=[jssp.Instance.from_jobs([[(0, 1)]])])
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    env.reset()
    assert env.step(0)[2]
    with pytest.raises(InputError, match="reset"):
        env.step(0)


@pytest.mark.parametrize(
    "options",
    [
        {"sizes": []},
        {"sizes": (10, 10)},
        {"sizes": [(0, 3)]},
        {"instances": []},
        {"instances": [[[(0, 1)]]]},
        {"instance": SMALL},
        {"size": (3, 3)},
        {"instances": [SMALL], "sizes": [(3, 3)]},
        {"reward": "dense"},
        {"features": "all"},
        {"shaping_lambda": float("nan")},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        gymnasium.make(DEFAULT, **options)


def test_shops_may_be_named_and_a_misspelt_reset_option_is_refused():
    env = gymnasium.make(DEFAULT, instances="ta01")
    assert np.array_equal(env.reset()[0], env.reset(options={"instance": jssp.taillard("ta01")})[0])
    with pytest.raises(InputError, match="instance"):
        env.reset(options={"shop": SMALL})


def test_a_list_of_shops_at_reset_gives_one_to_each_row():
    own = [jssp.generate(jobs, 3, seed=0) for jobs in range(2, 10)]
    envs = gymnasium.make_vec(DEFAULT, 8)
    alone = [gymnasium.make(DEFAULT, instances=[shop]).reset()[0] for shop in own]
    assert np.array_equal(envs.reset(options={"instance": own})[0], alone)
    with pytest.raises(InputError, match="3 shops for 8 envs"):
        envs.reset(options={"instance": own[:3]})
    theirs = sb3_jssp.make_vec_env(8)
    theirs.set_options([{"instance": shop} for shop in own])
    assert np.array_equal(theirs.reset(), alone)


@pytest.mark.parametrize("features", FEATURE_SETS)
def test_each_feature_set_is_recognised_by_its_spaces(features):
    env = gymnasium.make(DEFAULT, features=features)
    assert formulation_of(env.observation_space, env.action_space).features == features


def test_a_policy_plays_its_env_as_solve_does_and_no_other():
    policy, shop = jssp.Policy.load(), jssp.generate(8, 6, seed=0)
    env = gymnasium.make(DEFAULT, instances=[shop], **policy.env_options)
    observation, _ = env.reset()
    assert policy.act([observation] * 2).tolist() == [policy.act(observation)] * 2
    while not env.is_done():
        observation, *_ = env.step(policy.act(observation))
    assert env.get_schedule() == jssp.solve(shop, "policy").schedule
    with pytest.raises(InputError, match="env_options"):
        policy.act(gymnasium.make(DEFAULT).reset()[0])


def test_a_pickled_env_goes_on_as_the_original():
    env = gymnasium.make(DEFAULT, sizes=[(6, 6)])
    env.reset(seed=0)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).step(1)[0], env.step(1)[0])
