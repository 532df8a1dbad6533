import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jssp
from jssp.simulator.batch import Simulator
from jssp.simulator.features import FEATURE_SETS
from jssp.simulator.formulation import Formulation
from jssp.simulator.lookahead import RULES as LOOKAHEAD_RULES
from jssp.simulator.rewards import REWARDS, make_reward
from jssp.simulator.state import SLOTS
from tests.shops import Model, shops


def started(shop, *arguments):
    simulator = Simulator(1, *arguments)
    simulator.load(0, shop)
    return simulator


@given(shops(), st.sampled_from(REWARDS), st.sampled_from([0, 0.3]), st.randoms())
def test_decisions_and_rewards_agree_with_the_plain_model(shop, reward, shaping, random):
    simulator, model = started(shop, None, make_reward(reward, shaping)), Model(shop)
    unit = shop.n_operations / max(shop.durations.sum(), 1)

    def cost():
        if reward == "sparse":
            return 0 if model.unfinished() else model.makespan
        return (model.bound if reward == "bound" else model.makespan) + shaping * model.idle

    observation, first_bound, total = simulator.observe(), model.bound, 0
    while model.unfinished():
        candidates, action, before = model.candidates(), random.randrange(SLOTS), cost()
        assert simulator.formulation.masks(observation)[0].sum() == len(candidates)
        assert np.abs(observation).max() <= 1
        model.dispatch(candidates[action % len(candidates)])
        while model.unfinished() and len(model.candidates()) == 1:
            model.dispatch(model.candidates()[0])
        observation, rewards = simulator.step([action])
        total += rewards[0]
        assert simulator.starts(0).tolist() == model.starts
        assert rewards[0] == pytest.approx((before - cost()) * unit)
    assert simulator.schedule(0).ends.max() == model.makespan
    if shaping == 0:
        assert total == pytest.approx((first_bound * (reward == "bound") - model.makespan) * unit)


@given(shops(), st.sampled_from(["mwkr", "mopnr", "spt", "fifo"]))
def test_rules_agree_with_the_plain_model(shop, rule):
    model = Model(shop)
    key = {
        "mwkr": lambda job: -model.work(model.routes[job]),
        "mopnr": lambda job: -len(model.routes[job]),
        "spt": lambda job: model.work(model.routes[job][:1]),
        "fifo": lambda job: model.ready[job],
    }[rule]
    while model.unfinished():
        model.dispatch(min(model.waiting(), key=lambda job: (model.start(job), key(job))))
    assert jssp.solve(shop, rule).schedule.starts.tolist() == model.starts


@pytest.mark.parametrize("seed", range(3))
def test_the_look_ahead_agrees_with_playing_its_rules_in_the_plain_model(seed):
    shop = jssp.generate(5, 3, seed=seed)
    simulator = started(shop, Formulation(features="rollout"))
    traits = simulator.state.operations[0][["length", "tail", "root_of_tail", "feed", "lateness"]]
    unit = shop.n_operations / shop.durations.sum()

    def makespan(first, weights):
        model, bias = Model(shop), np.array(traits.tolist()) @ weights
        model.dispatch(first)
        while jobs := model.unfinished():
            model.dispatch(
                min(jobs, key=lambda job: model.start(job) * unit + bias[model.routes[job][0]])
            )
        return model.makespan * unit

    means = np.array(
        [
            np.mean([makespan(job, rule) for rule in LOOKAHEAD_RULES])
            for job in Model(shop).candidates()
        ]
    )
    squashed = simulator.observe()[0, : len(means), FEATURE_SETS["rollout"].names.index("bound_3")]
    assert squashed / (1 - np.abs(squashed)) / 4 == pytest.approx(means - means.mean(), abs=1e-3)


@pytest.mark.parametrize("release_step", [1, 3000])
def test_hundreds_of_arrivals_are_dispatched_as_in_the_plain_model(release_step):
    rng = np.random.default_rng(0)
    releases = rng.integers(0, 9000, 400) // release_step * release_step
    jobs = [[(0, int(time)), (int(time) % 2, 7)] for time in rng.integers(0, 40, 400)]
    shop = jssp.Instance.from_jobs(jobs, job_available=releases)
    model, simulator = Model(shop), started(shop)
    while model.unfinished():
        key = lambda job: (model.start(job), model.work(model.routes[job][:1]))  # noqa: E731
        model.dispatch(min(model.waiting(), key=key))
    assert jssp.solve(shop, "spt").schedule.starts.tolist() == model.starts
    while not simulator.done[0]:
        simulator.step([1])
    assert simulator.schedule(0).makespan >= Model(shop).bound


def test_a_long_queue_offers_the_jobs_with_most_work_after():
    simulator = started(jssp.Instance.from_jobs([[(0, 5), (1, job + 1)] for job in range(200)]))
    assert simulator.state.candidates[0].tolist() == list(range(199, 199 - SLOTS, -1))


@pytest.mark.parametrize("size", [(128, 3), (140, 3), (2, 128), (2, 140)])
def test_shops_either_side_of_the_look_ahead_limit_get_finite_features(size):
    simulator = started(jssp.generate(*size, seed=0))
    while not simulator.done[0]:
        assert np.isfinite(simulator.step([1])[0]).all()
    assert simulator.schedule(0).makespan > 0


def test_threads_change_no_result():
    runs = []
    for threads in (1, 2):
        simulator = Simulator(64, threads=threads)
        for row in range(64):
            simulator.load(row, jssp.generate(6 + row // 8, 12, seed=row))
        runs.append(np.array([simulator.step(np.full(64, step % 3))[0] for step in range(20)]))
    assert np.array_equal(*runs)
