import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jssp
from jssp.kernels import in_threads
from jssp.simulator.batch import Simulator
from jssp.simulator.features import FEATURE_SETS
from jssp.simulator.formulation import Formulation
from jssp.simulator.rewards import REWARDS
from jssp.simulator.state import SLOTS
from tests.conftest import ROOT
from tests.shops import Model, shops


def started(shop, *arguments):
    simulator = Simulator(1, *arguments)
    simulator.load(0, shop)
    return simulator


@given(shops(), st.sampled_from(REWARDS), st.sampled_from([0, 0.3]), st.randoms())
def test_decisions_and_rewards_agree_with_the_plain_model(shop, reward, shaping, random):
    simulator, model = started(shop, None, reward, shaping), Model(shop)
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
        model.take(action)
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


@pytest.mark.parametrize("late", [0, 4000])
def test_long_queues_keep_their_order_for_any_priorities_and_any_pick(late):
    rng = np.random.default_rng(0)
    routes = rng.random((450, 2)).argsort()
    shop = jssp.Instance.from_arrays(
        [2] * 450, routes, rng.integers(0, 30, 900), job_available=late * (rng.random(450) < 0.7)
    )
    priorities, model = rng.integers(0, 200, 900), Model(shop)
    while model.unfinished():
        key = lambda job: (model.start(job), -priorities[model.routes[job][0]])  # noqa: E731
        model.dispatch(min(model.waiting(), key=key))
    assert jssp.dispatch(shop, priorities).starts.tolist() == model.starts

    simulator, model = started(shop, Formulation("textbook", max_jobs=450)), Model(shop)
    for job in rng.permutation(shop.job_of)[:300]:  # from anywhere in a queue
        simulator.step([job])
        model.dispatch(job)
    simulator.finish_by_priority(0)
    while model.unfinished():
        key = lambda job: (model.start(job), -model.work(model.routes[job][1:]))  # noqa: E731
        model.dispatch(min(model.waiting(), key=key))
    assert simulator.starts(0).tolist() == model.starts


@pytest.mark.parametrize(
    "options",
    [
        {"method": "policy"},
        {"method": "policy", "samples": 4},
        {"method": "policy", "policy": ROOT / "tests/released/0.1/textbook.safetensors"},
        {"iterations": 200},
    ],
)
def test_unused_machine_numbers_change_no_decision(options):
    shop = jssp.generate(12, 8, "two-stage", seed=0)
    spread = jssp.Instance.from_jobs(
        [[(2000 + 3 * machine, time) for machine, time in job] for job in shop.jobs],
        machine_available={7: 10**6},
    )
    expected, found = (jssp.solve(each, **options).schedule for each in (shop, spread))
    assert found.starts.tolist() == expected.starts.tolist()
    assert found.operations[0]["machine"] == 2000 + 3 * shop.machines[0]


@pytest.mark.parametrize("size", [(8, 130), (8, 1024), (8, 1025), (140, 5)])
def test_a_delay_is_on_offer_only_with_a_look_ahead_to_judge_it(size):
    simulator, names = started(jssp.generate(*size, seed=0)), FEATURE_SETS["lookahead"].names
    seen = []
    while not simulator.done[0]:
        seen.append(simulator.step([1])[0][0])
    delays, judged = (np.array(seen)[:, :, names.index(n)].any(1) for n in ("delay", "rules_won"))
    assert np.isfinite(seen).all()
    assert not (delays & ~judged).any()
    assert delays.any() == (size[1] <= 1024)


def test_a_long_queue_offers_the_jobs_with_most_work_after():
    simulator = started(jssp.Instance.from_jobs([[(0, 5), (1, job + 1)] for job in range(200)]))
    assert simulator.state.candidates["job"][0].tolist() == list(range(199, 199 - SLOTS, -1))


def test_threads_change_no_result(monkeypatch):
    monkeypatch.setattr("jssp.simulator.interface._WORTH_A_THREAD", 1e-12)
    runs, shares = [], []
    monkeypatch.setattr(
        "jssp.simulator.interface.in_threads",
        lambda work, parts: (shares.append(len(parts)), in_threads(work, parts)),
    )
    for threads in (1, 3):
        simulator = Simulator(64, threads=threads)
        for row in range(64):
            simulator.load(row, jssp.generate(6 + row // 8, 12, seed=row))
        runs.append(np.array([simulator.step(np.full(64, step % 3))[0] for step in range(20)]))
    assert shares == [3] * 19  # the first step is timed alone
    assert np.array_equal(*runs)
