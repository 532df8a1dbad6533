"""The live shop: its world, its methods, and that none of them sees the future."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jssp
from jssp import InputError, Instance, Scenario
from jssp.live.methods import METHODS
from jssp.live.outcomes import margin_of, ratio_of
from jssp.problem.rules import RULES
from tests.conftest import ROOT
from tests.live import PlainRule, World, about_job, about_machines, scenarios
from tests.shops import shops

SHOP = Instance.from_jobs(
    {"gear": [("saw", 2), ("mill", 4)], "shaft": [("mill", 3), ("saw", 2)]},
    job_due={"gear": 8, "shaft": 9},
)
SCENARIO = Scenario(SHOP, actual=[[3, 5], [4, 1]], breakdowns={"mill": [(6, 10)]})


def by_slack(view):
    return -np.minimum(view.slack, 1e30) - view.next_queue


def options_for(method):
    return {"iterations": 3} if method in ("search", "plan") else {}


@pytest.mark.parametrize("method", [*METHODS, by_slack])
def test_every_method_reports_what_really_happened(method):
    result = jssp.simulate(SCENARIO, method, objective="tardiness")
    times = [(row["start"], row["end"]) for row in result.to_dict()["operations"]]
    assert (times, result.value, result.makespan) == ([(0, 3), (4, 13), (0, 4), (4, 5)], 5, 13)


@settings(max_examples=300)
@given(
    scenarios(shops(max_jobs=7) | shops(max_jobs=7, extras=True)),
    st.sampled_from(["fifo", "spt", "edd"]),
)
def test_the_world_agrees_with_a_plain_event_simulation(drawn, rule):
    scenario = Scenario(drawn[0], **drawn[1])
    plain = World(scenario, PlainRule(scenario.shop, rule)).run()
    assert jssp.simulate(scenario, rule).schedule == plain


def with_another_future(shop, truth, happened, time, random):
    """Other jobs after `time`, longer durations for what ends after it, and other breakdowns."""
    unit, names = float(shop.tick), shop.machine_names
    known = [job for job in range(shop.n_jobs) if shop.to_time(shop.job_release[job]) <= time]
    jobs, facts = [shop.jobs[job] for job in known], [about_job(shop, job) for job in known]
    releases, actual = [shop.to_time(shop.job_release[job]) for job in known], []
    for job in known:
        ends = [row["end"] for row in happened[shop.offsets[job] : shop.offsets[job + 1]]]
        own = zip(truth["actual"][job], shop.jobs[job], ends, strict=True)
        longer = random.choice([50.5, 123.25]) * unit
        actual.append(
            [
                real
                if end <= time
                else dict.fromkeys(step, longer)
                if type(step) is dict
                else longer
                for real, step, end in own
            ]
        )
    for _ in range(random.randint(not known, 3)):
        place = random.randint(0, len(jobs))
        jobs.insert(place, [dict.fromkeys(names, 77 * unit), (None, unit), (names[0], unit)])
        facts.insert(place, {"due": time, "weight": 9.5, "family": random.choice([1, 2, 3])})
        releases.insert(place, time + unit / 2)
        actual.insert(place, None)
        known.insert(place, None)
    breakdowns = {
        name: [
            (a, b if b <= time else b + 9 * unit)
            for a, b in truth["breakdowns"].get(name, [])
            if a <= time and b > a
        ]
        + [(time + unit / 4, time + 3 * unit)] * random.randint(0, 1)
        for name in names
    }
    other = Instance.from_jobs(
        jobs,
        machine_names=names,
        job_names=[
            f"new {at}" if job is None else shop.job_names[job] for at, job in enumerate(known)
        ],
        job_available=releases,
        **{f"job_{name}": [each[name] for each in facts] for name in facts[0]},
        **about_machines(shop),
    )
    return Scenario(other.changed(_objective=shop.objective.name), actual, breakdowns)


@pytest.mark.parametrize("method", [*METHODS, by_slack])
@settings(max_examples=40)
@given(scenarios().filter(lambda drawn: drawn[0].durations.max() < 1000), st.randoms())
def test_what_is_still_hidden_changes_no_earlier_decision(method, drawn, random):
    shop, truth = drawn
    happened = jssp.simulate(
        Scenario(shop, **truth), method, **options_for(method)
    ).schedule.operations
    time = random.choice(happened)["start"]
    other = with_another_future(shop, truth, happened, time, random)
    instead = jssp.simulate(other, method, **options_for(method)).schedule.operations

    def past(rows):
        return {
            (row["job"], row["step"], row["machine"], row["start"])
            for row in rows
            if row["start"] <= time
        }

    assert past(instead) == past(happened)


@pytest.mark.parametrize("utilisation", [0.5, 0.8])
def test_one_machine_waits_as_queueing_theory_says(utilisation):
    scenario = Scenario.standard(utilisation, machines=1, jobs=200_000)
    schedule, shop = jssp.simulate(scenario, "fifo").schedule, scenario.shop
    mean_square = np.mean(np.arange(1, 100) ** 2)
    expected = utilisation * mean_square / (2 * 50 * (1 - utilisation))  # Pollaczek and Khinchine
    assert (schedule.starts - shop.job_release).mean() * shop.tick == pytest.approx(expected, 0.03)


@pytest.mark.parametrize("rule", sorted(RULES.keys() - {"random", "winq"}))
def test_with_no_surprises_a_rule_does_as_in_a_fixed_shop(rule):
    shop = jssp.generate(25, 6, "ragged+waits+weights+due-dates", seed=1)
    assert jssp.simulate(shop, rule).schedule == jssp.solve(shop, rule).schedule


@pytest.mark.parametrize("kind", ["uniform", "flexible+changeovers+downtime+waits+due-dates"])
def test_with_no_surprises_search_only_improves_on_its_first_plan(kind):
    shop = jssp.generate(8, 5, kind, seed=2)
    search, plan, rule = (jssp.simulate(shop, method).value for method in ("search", "plan", "edd"))
    assert search <= plan < rule


def test_a_plan_keeps_its_order_where_search_gives_way():
    shop = Instance.from_jobs([[(0, 1), (2, 1), (3, 5)], [(1, 2), (2, 5)]])
    late = Scenario(shop, breakdowns={0: [(0.5, 19.5)]})
    assert [
        jssp.simulate(late, method).schedule.operations[4]["start"] for method in ("plan", "search")
    ] == [
        21,
        2,
    ]


def test_a_planner_knows_what_each_machine_is_set_up_for():
    shop = Instance.from_jobs(
        [[(0, 1)], [(0, 1)], [(0, 2)]],
        job_available=[0, 1, 1],
        job_family="red white red".split(),
        changeovers={0: {("red", "white"): 9, ("white", "red"): 1}},
    )
    for method in ("plan", "search", "lookahead", "policy"):
        assert jssp.simulate(shop, method, "makespan").makespan == 13


def test_a_changeover_does_not_begin_before_its_job_is_known():
    shop = Instance.from_jobs(
        [[(0, 1)], [(1, 2), (0, 1)]],
        job_available=[0, 10],
        job_family=["a", "b"],
        changeovers={0: {("a", "b"): 5}},
    )
    assert jssp.simulate(shop, "fifo").schedule.starts.tolist() == [0, 10, 15]


@pytest.mark.parametrize("method", ["policy", "lookahead", "search", "spt"])
@pytest.mark.parametrize("objective", ["flow-time", "makespan"])
def test_no_job_waits_for_a_repair_while_another_machine_could_take_it(method, objective):
    scenario = Scenario(Instance.from_jobs([[{"a": 1, "b": 5}]] * 3), breakdowns={"a": [(0, 9999)]})
    assert jssp.simulate(scenario, method, objective).makespan == 15


def test_breakdowns_begin_with_the_first_job():
    shop = Instance.from_jobs([[(0, 30)], [(0, 60)]], job_available=[1.8e9] * 2)
    assert len(Scenario.like(shop, breakdowns=0.05).breakdowns.ends) < 20


def test_any_floats_serve_as_actual_durations():
    shop, rng = jssp.taillard("ta01"), np.random.default_rng(0)
    actual = shop.durations.reshape(15, 15) * rng.lognormal(0, 0.3, (15, 15))
    rows = jssp.simulate(Scenario(shop, actual), "mwkr").schedule.operations
    assert [row["end"] - row["start"] for row in rows] == pytest.approx(actual.ravel())


def test_the_standard_shop_is_that_of_the_literature():
    scenario = Scenario.standard(0.9, 3, jobs=30_000, seed=1)
    shop, lengths = scenario.shop, np.diff(scenario.shop.offsets)
    assert {*lengths} == {*range(2, 11)}
    assert len({*zip(shop.job_of, shop.machines, strict=True)}) == shop.n_operations
    loads = np.bincount(shop.machines, shop.durations) / shop.job_release.max()
    assert loads == pytest.approx([0.9] * 10, abs=0.03)
    work = np.add.reduceat(shop.durations, shop.offsets[:-1])
    assert np.array_equal(shop.job_due, shop.job_release + 3 * work)
    assert np.bincount(shop.weights)[[4, 2, 1]] / 30_000 == pytest.approx([0.2, 0.6, 0.2], abs=0.01)
    assert Scenario.standard().measured == range(500, 2500)
    assert Scenario.standard(seed=1).fingerprint == Scenario.standard(seed=1).fingerprint


def test_a_product_mix_has_the_load_noise_and_breakdowns_asked_for():
    scenario = Scenario.like(SHOP, utilisation=0.8, noise=0.3, breakdowns=0.1, jobs=20_000)
    shop, broken = scenario.shop, scenario.breakdowns
    factors, span = scenario.actual / shop.durations, shop.job_release.max()
    assert (factors.mean(), factors.std()) == pytest.approx((1, 0.3), abs=0.01)
    assert shop.durations[shop.machines == 1].sum() / span == pytest.approx(0.8 * 0.9, abs=0.02)
    lost = (broken.ends - broken.begins)[broken.ends < span].sum()
    assert lost / span / 2 == pytest.approx(0.1, abs=0.01)
    assert {*map(shop.to_time, np.unique(shop.job_due - shop.job_release))} == {8, 9}


@pytest.mark.parametrize("objective", ["tardiness", "flow-time"])
@pytest.mark.parametrize(
    "shop",
    [
        {},
        {"machines": 25},
        {"backlog": 400},
        {"kind": "flexible+changeovers+downtime+waits", "breakdowns": 0.05, "noise": 0.3},
    ],
)
def test_the_shipped_policy_beats_the_usual_rules(objective, shop):
    runs = [Scenario.standard(0.9, 2, jobs=600, seed=seed, **shop) for seed in range(3)]
    means = {
        row["method"]: row["mean"]
        for row in jssp.simulate_all(
            runs, ["policy", "covert", "atc", "wspt", "winq"], objective
        ).rows
    }
    assert means.pop("policy") < min(means.values())


FLEXIBLE = Instance.from_jobs([[{"a": 1, "b": 2}]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Scenario(SHOP, actual=[[3, 5]]), "2 jobs but 1"),
        (lambda: Scenario(SHOP, actual=[[3], [4, 1]]), "'gear' needs a list of 2"),
        (lambda: Scenario(SHOP, actual={"cog": [1]}), "job 'cog' is not among"),
        (lambda: Scenario(SHOP, actual=[[3, -5], None]), "job 'gear', step 1 is -5"),
        (lambda: Scenario(SHOP, actual=[[3, "5"], None]), "give a number"),
        (lambda: Scenario(FLEXIBLE, actual=[[3]]), "depends on its machine"),
        (lambda: Scenario(FLEXIBLE, actual=[[{"c": 3}]]), "machine 'c' is not among"),
        (lambda: Scenario(SHOP, breakdowns={"lathe": [(1, 2)]}), "machine 'lathe' is not among"),
        (
            lambda: Scenario(SHOP, breakdowns={"saw": [(2, 1)]}),
            "breakdown .* ends before it begins",
        ),
        (lambda: Scenario.standard(seed=-1), "seed is -1"),
        (lambda: Scenario.like(SHOP, jobs=9), "give a utilisation"),
        (lambda: Scenario("shop.csv"), "needs an Instance"),
        (lambda: Scenario.standard(jobs=10**7), "the limit is 1,000,000"),
        (lambda: Scenario.standard(kind="flexibel"), "choose one of"),
        (lambda: Scenario.like(SHOP, breakdowns=1), "breakdowns is 1"),
        (lambda: jssp.simulate(FLEXIBLE, objective="tardiness"), "needs due dates"),
        (lambda: jssp.simulate(SCENARIO, "cpsat"), "choose one of"),
        (lambda: jssp.simulate(SCENARIO, "edd", iterations=5), "is for method search or plan"),
        (lambda: jssp.simulate(SCENARIO, samples=5), "no option of a live method 'samples'"),
        (lambda: jssp.solve(SHOP, "policy", policy="default-live"), "use jssp.simulate"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_intervals_are_students_and_ratios_are_paired():
    values = np.arange(10.0)
    assert margin_of(values) == pytest.approx(2.262 * values.std(ddof=1) / 10**0.5, 0.005)
    assert ratio_of(values / 2, values) == (0.5, 0)


def test_the_command_compares_methods_on_the_standard_shop(cli, tmp_path):
    words = (
        "simulate standard --jobs 200 --scenarios 3 --method edd,policy --chart a.png --out a.csv"
    )
    first, second = json.loads(cli(*words.split(), "--json").stdout)["rows"]
    assert (first["ratio"], first["margin"] > 0, second["ratio"] < 1) == (1, True, True)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 3


def test_the_command_tells_how_likely_each_job_is_to_be_late(cli, tmp_path):
    (tmp_path / "shop.csv").write_text(
        "job,machine,duration,due\nsure,a,10,1\neven,b,10,10\n=safe,c,10,99\n"
    )
    words = (
        "simulate shop.csv --scenarios 200 --method edd --noise 0.05 --risks r.csv --chart c.svg"
    )
    risks = json.loads(cli(*words.split(), "--json").stdout)["risks"]
    assert [row["chance_late"] for row in risks] == pytest.approx([1, 0.5, 0], abs=0.1)
    assert "'=safe" in (tmp_path / "r.csv").read_text()
    assert "100%" in cli(*words.split()).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("standard --risks r.csv", "needs a shop of your own"),
        ("standard --iterations 5", "is for --method search or plan"),
        (f"{ROOT / 'examples/workshop.csv'} --machines 3", "for the standard shop"),
        (f"{ROOT / 'examples/workshop.csv'} --jobs 3", "add --utilisation"),
    ],
)
def test_the_command_refuses_options_that_it_would_not_use(cli, words, message):
    result = cli("simulate", *words.split())
    assert (result.exit_code, message in result.stderr) == (2, True)
