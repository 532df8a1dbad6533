import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import jssp
from jssp import InputError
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
        {"instances": ["ta01"]},
        {"instances": [SMALL], "sizes": [(3, 3)]},
        {"reward": "dense"},
        {"features": "all"},
        {"shaping_lambda": float("nan")},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        gymnasium.make(DEFAULT, **options)


def test_a_pickled_env_goes_on_as_the_original():
    env = gymnasium.make(DEFAULT, sizes=[(6, 6)])
    env.reset(seed=0)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).step(1)[0], env.step(1)[0])
