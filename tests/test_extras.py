"""Due dates, changeovers, downtime and waits: the model, its check, search and training."""

import pickle

import gymnasium
import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jssp
import jssp_tuning
import reference_jssp
import sb3_jssp
from jssp import InputError, Instance
from jssp.problem.constraints import CONSTRAINTS
from jssp.simulator.features import FEATURE_SETS
from jssp.solvers.rules import RULES
from jssp.solvers.search import annealing
from jssp.solvers.search.elite import Outline
from jssp.solvers.search.graph import follow_order
from jssp.solvers.solving import METHODS
from tests.shops import at_random, shops_with_extras, started

JOBS = {
    "gear": [{"saw": 2, "laser": 1}, ("mill", 3), (None, 48), ("paint", 1)],
    "shaft": [("saw", 1), ("paint", 2)],
}
DETAILS = {
    "job_due": {"gear": 60},
    "job_weight": {"gear": 4},
    "job_family": {"gear": "red", "shaft": "white"},
    "changeovers": {"paint": {("red", "white"): 0.75, ("white", "red"): 0.25}},
    "downtime": {"mill": [(2, 24), (32, 48)]},
}
SHOP = Instance.from_jobs(JOBS, **DETAILS)


def but(**changes):
    return Instance.from_jobs(JOBS, **DETAILS | changes)


def planned(shop, *times, machines=(1, 2, -1, 3, 0, 3)):
    return jssp.Schedule(shop, [round(time / shop.tick) for time in times], machines)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_pauses_waits_and_reports(method):
    result = jssp.solve(SHOP, method).to_dict()
    assert (result["objective"], result["value"], result["optimal"]) == ("tardiness", 60, True)
    assert result["jobs"][0] == {"job": "gear", "end": 75, "due": 60, "late": 15}
    assert (result["jobs"][1]["due"], result["jobs"][1]["late"]) == (None, 0)
    rows = [(row["machine"], row["start"], row["end"]) for row in result["operations"]]
    assert rows[1:3] == [("mill", 1, 26), (None, 26, 74)]


def test_compare_takes_an_objective():
    runs = jssp.compare(SHOP, {"rule": "edd"}, objective="flow-time").runs
    assert runs["rule"][0].results[0].objective == "flow-time"


def test_evaluate_reports_every_figure_whatever_was_minimised():
    means = jssp.evaluate(SHOP, objective="flow-time", iterations=100).means
    assert means == {
        "makespan": 75,
        "late_jobs": 1,
        "tardiness": 60,
        "flow_time": 303,
        "changeover_time": 0.25,
    }


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ((0, 1, 25, 74, 0, 1), r"step 2 \(25 to 73\) starts before .* \(1 to 26\)"),
        ((0, 1, 26, 73, 0, 1), r"step 3 \(73 to 74\) starts before .* \(26 to 74\)"),
        ((0, 1, 26, 74, 0, 72), "after 0 of working time, but the changeover takes 0.25"),
        ((0, 1, 26, 74, 0, 75.5), "after 0.5 of working time, but the changeover takes 0.75"),
    ],
)
def test_breaking_a_constraint_fails_the_check(times, message):
    assert planned(SHOP, 0, 1, 26, 74, 0, 75.75).makespan == 77.75
    with pytest.raises(InputError, match=message):
        planned(SHOP, *times)


def test_downtime_is_no_time_for_a_changeover_or_another_operation():
    shop = but(downtime={"paint": [(3, 100)]})
    assert planned(shop, 0, 1, 4, 100.25, 0, 1).makespan == 101.25
    with pytest.raises(InputError, match="after 0 of working time"):
        planned(shop, 0, 1, 4, 100, 0, 1)
    paused = Instance.from_jobs([[(0, 2)], [(0, 0)]], downtime={0: [(1, 5)]})
    with pytest.raises(InputError, match="overlaps"):
        jssp.Schedule(paused, [0, 3])


def test_instants_at_one_moment_may_have_run_in_any_order():
    def shop(changeovers):
        return Instance.from_jobs(
            [[(0, 0)]] * 2, job_family=["a", "b"], changeovers={0: changeovers}
        )

    assert jssp.Schedule(shop({("a", "b"): 1}), [0, 0]).makespan == 0
    with pytest.raises(InputError, match="changeover takes 1"):
        jssp.Schedule(shop({("a", "b"): 1, ("b", "a"): 1}), [0, 0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"job_due": {"axle": 3}}, "due dates, job 'axle' is not"),
        ({"job_due": [1]}, "2 jobs but 1 due dates"),
        ({"job_due": {"gear": "soon"}}, "due date of job 'gear' is 'soon'"),
        ({"job_weight": {"gear": -1}}, "weight of job 'gear' is -1"),
        ({"job_family": None}, "give job_family"),
        ({"downtime": {"oven": [(1, 2)]}}, "downtime, machine 'oven' is not"),
        ({"downtime": {"mill": [(9, 8)]}}, "'mill' from 9 to 8 ends before it begins"),
        ({"downtime": {"mill": (8, 9)}}, r"list of \(begin, end\) pairs"),
        ({"changeovers": {"oven": {}}}, "changeovers, machine 'oven' is not"),
        ({"changeovers": {"paint": {("red", "white"): -1}}}, "changeover of machine 'paint'"),
        ({"changeovers": {"paint": 3}}, r"must map \(from, to\) pairs"),
        ({"job_dues": [1, 2]}, "job_due"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        but(**changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jssp.solve("ta01", objective="tardiness"), "Tardiness needs due dates"),
        (lambda: sb3_jssp.train(instances="ta01", objective="tardiness"), "needs due dates"),
        (lambda: jssp.solve(SHOP, objective="lateness"), "objective is 'lateness'"),
        (lambda: Instance.from_jobs([[{None: 1, 0: 2}]]), "A wait has no machine"),
        (lambda: started(jssp.taillard("ta01"), env="textbook", objective="flow-time"), "textbook"),
        (lambda: jssp.generate(3, 3, "uniform+ragged"), "kind is 'ragged'"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_shops_are_equal_when_all_their_constraints_are():
    spare = {("red", "white"): 0.75, ("white", "red"): 0.25, ("red", "green"): 9}
    same = but(changeovers={"paint": spare}, downtime={"mill": [(32, 48), (9, 24), (2, 9), (5, 5)]})
    assert same == SHOP == pickle.loads(pickle.dumps(SHOP.scaled(7))) == SHOP.minimising("makespan")
    others = [but(**{name: None}) for name in DETAILS if name != "job_family"]
    assert len({SHOP, *others, but(job_weight=[8, 2]), but(job_due=[None, 60])}) == 7


def test_arrays_and_series_mean_what_they_show():
    assert but(job_due=pd.Series({"shaft": None, "gear": 60})) == SHOP
    assert but(job_due=pd.Series([60, pd.NA], dtype="Int64")) == SHOP
    assert but(job_available=pd.Series({"shaft": 2})) == but(job_available=[0, 2])
    assert but(job_due=np.array([0.7, np.inf], np.float32)) == but(job_due={"gear": 0.7})


@pytest.mark.parametrize("rule", ["atc", "covert", "wmod"])
def test_jobs_with_no_due_date_go_by_weight_for_duration(rule):
    shop = Instance.from_jobs([[(0, 2000), (1, 20000)], [(0, 1801)]]).minimising("flow-time")
    assert jssp.solve(shop, rule).schedule == jssp.solve(shop, "wspt").schedule


def test_large_weights_and_times_do_not_overflow():
    shop = Instance.from_jobs([[(0, 10**15 + 1)], [(0, 10**15)]], job_weight=[10**9, 10**9 + 7])
    result = jssp.solve(shop, objective="flow-time", iterations=50)
    assert result.value == (10**9 + 7) * 10**15 + 10**9 * (2 * 10**15 + 1)
    with pytest.raises(InputError, match="too large or too fine"):
        jssp.solve(shop, "cpsat", objective="flow-time")


def test_due_dates_change_nothing_for_the_makespan():
    plain = jssp.generate(8, 6, seed=0)
    dated = Instance.from_jobs(plain.jobs, job_due=[100] * 8, job_weight=range(8))
    for options in ({"method": "policy"}, {"iterations": 500}):
        expected = jssp.solve(plain, **options).schedule.starts
        assert (
            jssp.solve(dated, objective="makespan", **options).schedule.starts == expected
        ).all()


def test_where_nobody_is_late_search_goes_on_to_the_shortest_makespan():
    plain = jssp.generate(7, 5, seed=0)
    result = jssp.solve(Instance.from_jobs(plain.jobs, job_due=[10**6] * 7), iterations=20_000)
    assert (result.value, result.makespan) == (0, jssp.solve(plain, "cpsat").makespan)


@settings(max_examples=200)
@given(shops_with_extras(max_jobs=8, max_steps=6), st.randoms())
def test_annealing_keeps_the_times_that_its_graph_gives(shop, random):
    shop = shop.without_idle_machines.with_machines_for_waits()
    start = at_random(shop, random)
    annealer = annealing.Annealer(shop, (-1, -1), np.random.default_rng(0), lambda: np.inf)
    graph, run = annealer._graph, annealing._anneal

    def checked(*arguments):
        run(*arguments)
        ends, status = graph.ends.copy(), annealer._status[0]
        follow_order(graph)
        annealing.time_all(graph, annealer._ledger, np.empty_like(ends))
        assert np.array_equal(ends, graph.ends)
        assert [annealer._ledger.trial[name] for name in ("total", "makespan")] == [
            status["total"],
            status["makespan"],
        ]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(annealing, "_anneal", checked)
        found, _ = annealer.descend(Outline(start.order, start.machines), 20)
    assert jssp.Schedule(shop, found.starts, found.machines).cost == found.cost


@pytest.mark.parametrize("kind", ["uniform+due-dates", "ragged+arrivals+waits+weights+due-dates"])
def test_packing_keeps_a_feasible_schedule_and_its_cost(kind):
    shop = jssp.generate(20, 5, kind, seed=0).with_machines_for_waits()
    start = jssp.solve(shop, "edd").schedule
    annealer = annealing.Annealer(shop, (-1, -1), np.random.default_rng(0), lambda: np.inf)
    annealer._cool(Outline(start.order, start.machines), annealer._stages[0], 20_000, np.inf)
    kept = jssp.Schedule(shop, annealer._packing.ends[annealer._nodes] - shop.durations)
    assert kept.cost == annealer._status["total"] * annealing.weight_scale(shop) < start.cost


@pytest.mark.parametrize("kind", [*CONSTRAINTS, "everything", "anything", "ragged+waits+due-dates"])
def test_random_shops_have_the_constraints_that_their_kind_names(kind):
    for size in ((1, 1), (2, 3), (30, 5)):
        shop = jssp.generate(*size, kind, seed=1)
    found = {
        "changeovers": shop.changeovers is not None,
        "downtime": shop.downtime is not None,
        "arrivals": shop.job_release.any(),
        "waits": shop.has_waits,
        "weights": shop.job_weight is not None,
        "due-dates": shop.job_due is not None,
    }
    assert (
        found == {name: name in kind or kind == "everything" for name in found}
        or kind == "anything"
    )


def test_the_env_shows_slack_weight_and_changeover():
    env = started(
        Instance.from_jobs(
            [[(0, 2), (1, 1)], [(0, 4), (0, 1)]],
            job_due=[9, None],
            job_weight=[3, 1],
            job_family=["a", "b"],
            changeovers={0: {("b", "a"): 1}},
        ),
        candidates="active",
    )
    observation, view = env.step(1)[0], env.view()
    assert (view.slack[0, 0], view.weight[0, 0], view.changeover[0, 0]) == (1, 3, 1)
    shown = dict(zip(FEATURE_SETS["wide"].names, observation[0], strict=True))
    assert (shown["slack"], shown["changeover"]) == pytest.approx((0.125 / 1.125, 0.5))
    assert shown["weight"] > 0


def test_a_vector_env_rewards_its_objective_on_shops_that_get_due_dates():
    envs = gymnasium.make_vec("jssp_envs:JobShop-v0", 2, sizes=[(5, 3)], objective="tardiness")
    envs.reset(seed=0)
    while "value" not in (info := envs.step([0, 0])[4]):
        pass
    schedule = envs.unwrapped.get_schedule(int(info["_value"].argmax()))
    assert info["value"][info["_value"]][0] == schedule.figures["tardiness"]


@pytest.mark.parametrize("objective", ["tardiness", "flow-time", "makespan"])
def test_the_shipped_policy_beats_every_rule(objective):
    unseen = [jssp.generate(15, 6, "everything", (2**40, seed)) for seed in range(12)]
    gaps = {
        method: jssp.evaluate(unseen, method, objective=objective).mean_gap
        for method in ("policy", *RULES)
    }
    assert min(gaps, key=gaps.get) == "policy"


@pytest.mark.parametrize(
    ("trainer", "objective"), [(sb3_jssp, "tardiness"), (reference_jssp, "flow-time")]
)
def test_trainers_take_an_objective(trainer, objective):
    model = trainer.train(
        objective=objective, kinds="anything", sizes=[(5, 3)], total_timesteps=600, progress=False
    )
    policy = trainer.to_policy(model)
    assert (policy.recipe["settings"]["objective"], policy.env_options["features"]) == (
        objective,
        "wide",
    )
    assert jssp.solve(SHOP, policy).value >= 60


def test_a_study_tells_policies_apart_where_the_bound_is_zero():
    shop = Instance.from_jobs([[(0, time)] for time in range(1, 9)], job_due=[8] * 8)
    assert shop.lower_bound == 0
    assert jssp.evaluate(shop, "mwkr").mean_gap > jssp.evaluate(shop, "edd").mean_gap == 0
    study = optuna.create_study()
    study.optimize(
        jssp_tuning.Objective(instances=[shop], objective="tardiness", trial_steps=200), 1
    )
    assert -100 <= study.best_value < 200
