import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings

import jssp
import reference_jssp
from jssp import InputError, Instance
from jssp.simulator.batch import Simulator
from jssp.simulator.formulation import Formulation
from tests.shops import SMALL, job_orders, optimum, shops
from tests.test_envs import TEXTBOOK

TWO = Instance.from_jobs([[(0, 3), (1, 2)], [(1, 4), (0, 1)]])
THREE = Instance.from_jobs(
    [[(0, 3), (1, 2), (2, 2)], [(0, 2), (2, 1), (1, 4)], [(1, 4), (2, 3), (0, 1)]]
)


def play(shop, actions, **options):
    env = gymnasium.make(TEXTBOOK, instances=[shop], **options)
    env.reset()
    rewards = [env.step(action)[1] for action in actions]
    return env, np.array(rewards) * shop.total_work / shop.n_operations


def padded(jobs, machines, shop):
    return np.concatenate(
        [
            np.pad(np.ravel(jobs), (0, 140 - np.size(jobs))),
            np.pad(np.ravel(machines), (0, 80 - np.size(machines))),
            shop,
        ]
    )


def test_the_state_of_a_2x2_shop_by_hand():
    env, _ = play(TWO, [0, 0])  # job 0 runs from 0 to 3 and from 3 to 5; the total work is 10
    jobs = [[1, 0, 0, 0.5, 0, 0, 0], [0, 1, 0.5, 0, 4 / 4, 1 / 2, 1]]
    machines = [[0.3, 0.3, 0.1, 1], [0.5, 0.2, 0.4, 2 / 5]]
    assert env.get_state() == pytest.approx(padded(jobs, machines, [0.5, 2 / 400, 0.5, 0.4, 0.5]))
    assert env.action_masks().tolist() == [False, True] + [False] * 18


def test_the_state_of_a_3x3_shop_by_hand():
    env, _ = play(THREE, [0, 1, 1])  # from 0 to 3, 3 to 5 and 5 to 6; the total work is 22
    jobs = [
        [1 / 3, 2 / 3, 4 / 22, 3 / 22, 2 / 4, 1 / 3, 1],
        [2 / 3, 1 / 3, 4 / 22, 6 / 22, 4 / 4, 1 / 3, 1],
        [0, 1, 8 / 22, 0, 4 / 4, 1 / 3, 1],
    ]
    machines = [[5 / 22, 5 / 22, 1 / 22, 1], [0, 0, 10 / 22, 0], [6 / 22, 1 / 22, 5 / 22, 1 / 6]]
    shop = [6 / 22, 3 / 400, 3 / 9, 11 / 3 / 22, 6 / 22]
    assert env.get_state() == pytest.approx(padded(jobs, machines, shop))


@pytest.mark.parametrize(
    ("shop", "actions", "rises", "bound_rises", "idle"),
    [
        (TWO, [0, 0, 1, 1], [3, 2, 4, 1], [0, 3, 1, 0], [0, 3, 0, 6]),
        (
            THREE,
            [0, 1, 1, 2, 0, 2, 1, 0, 2],
            [3, 2, 1, 0, 0, 3, 1, 1, 0],
            [0, 0, 1, 0, 0, 0, 0, 0, 0],
            [0, 0, 5, 0, 0, 0, 0, 0, 4],
        ),
    ],
)
def test_rewards_by_hand(shop, actions, rises, bound_rises, idle):
    rises, bound_rises, idle = map(np.array, (rises, bound_rises, idle))
    sparse = [0] * (len(actions) - 1) + [-rises.sum()]
    expected = {"sparse": sparse, "shaped": -rises - idle / 2, "bound": -bound_rises - idle / 2}
    for reward, values in expected.items():
        assert play(shop, actions, reward=reward, shaping_lambda=0.5)[1] == pytest.approx(values)


def best_of_all_action_sequences(shop):
    orders = np.array(list(job_orders(shop)))
    simulator = Simulator(len(orders), Formulation("textbook"))
    for row in range(len(orders)):
        simulator.load(row, shop)
    for actions in orders.T:
        simulator.step(actions)
    return simulator.schedule(simulator.makespans.argmin())


@settings(max_examples=40)
@given(shops(max_jobs=3, max_steps=3))
def test_some_action_sequence_is_optimal(shop):
    assert best_of_all_action_sequences(shop).ends.max() == optimum(shop)


def test_the_optimum_of_the_3x3_shop_is_found():
    assert best_of_all_action_sequences(THREE).makespan == 11


@pytest.mark.parametrize("action", [0, 2, 19])
def test_a_masked_action_names_the_legal_ones_and_changes_nothing(action):
    env, _ = play(SMALL, [0, 0])
    before = env.get_state()
    with pytest.raises(InputError, match=rf"Action {action} is masked.*\[1\].*sample\(mask="):
        env.step(action)
    assert np.array_equal(before, env.get_state())


def test_a_larger_shop_is_refused_with_the_options_to_change():
    shop = jssp.generate(21, 3, seed=0)
    with pytest.raises(InputError, match=r"max_jobs=20 and max_machines=20"):
        gymnasium.make(TEXTBOOK, instances=[shop])
    assert gymnasium.make(TEXTBOOK, instances=[shop], max_jobs=21).reset()[0].shape == (232,)


def test_a_short_run_learns_to_beat_random_play():
    run = reference_jssp.train(
        env="textbook", total_timesteps=40_000, sizes=[(8, 8)], progress=False
    )
    unseen = [jssp.generate(8, 8, seed=seed) for seed in range(20)]
    learned = jssp.evaluate(unseen, "policy", policy=reference_jssp.to_policy(run)).results
    rng = np.random.default_rng(0)
    random = [play(shop, rng.permutation(shop.job_of))[0].compute_makespan() for shop in unseen]
    assert sum(result.makespan for result in learned) < 0.85 * sum(random)


@pytest.mark.parametrize("backend", ["sb3", "reference"])
def test_a_textbook_policy_trains_saves_and_solves_within_its_padding(cli, backend):
    assert cli("train", "--backend", backend, "--env", "textbook", "--steps", 1000).exit_code == 0
    result = jssp.solve("ta21", "policy", policy="policy.safetensors", samples=4)
    assert result.makespan > result.lower_bound
    refused = cli("solve", "ta31", "--method", "policy", "--policy", "policy.safetensors")
    assert (refused.exit_code, "max_jobs" in refused.stderr) == (2, True)
