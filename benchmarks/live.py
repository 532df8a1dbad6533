"""The live shop, on scenarios that nothing was tuned on. Name parts to run only those."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

import jssp
from benchmarks.report import report, run_parts
from benchmarks.shops import unseen
from jssp.kernels import count_cores
from jssp.live.outcomes import margin_of, ratio_of

SETTINGS = [(0.85, 1.5), (0.95, 1.5), (0.85, 3), (0.95, 3), (0.95, 4)]  # utilisation, due factor
SEEDS, SEARCH_SEEDS = 40, 3
# Each is tuned on the very scenarios that it is scored on, which favours it.
PLAIN_RULES = [{"method": rule} for rule in ("wspt", "winq", "wmod", "edd")]
RULES = [
    *PLAIN_RULES,
    *({"method": "atc", "k": k, "b": b} for k in (1.5, 3, 6, 12) for b in (0, 1, 2, 3.5)),
    *({"method": "covert", "k": k} for k in (1, 2, 3, 4, 6, 9, 14)),
]


def _streams(count: int, objective: str = "tardiness", **options: Any) -> list[jssp.Scenario]:
    seeds = ((2**40, 5, seed) for seed in range(count))
    return [jssp.Scenario.standard(**options, seed=seed).minimising(objective) for seed in seeds]


def _scores(scenarios: list[jssp.Scenario], method: Any) -> NDArray:
    return jssp.simulate_all(scenarios, {"it": method}).scores["it"]


def _best_rule(scenarios: list[jssp.Scenario], rules: list[Any] = RULES) -> tuple[NDArray, str]:
    scores = {" ".join(map(str, rule.values())): _scores(scenarios, rule) for rule in rules}
    best = min(scores, key=lambda name: scores[name].mean())
    return scores[best], best


@cache
def _five_settings() -> list[tuple[list[jssp.Scenario], NDArray]]:
    found = []
    for utilisation, factor in SETTINGS:
        scenarios = _streams(SEEDS, utilisation=utilisation, due_factor=factor)
        scores, rule = _best_rule(scenarios)
        print(f"At {utilisation}, {factor} the best rule is {rule}, with {scores.mean():.0f}")
        found.append((scenarios, scores))
    return found


def _report_ratios(
    label: str, pairs: list[Any], mean: float | None = None, worst: float | None = None
) -> None:
    """Of some scores to a yardstick's, in each setting. The settings share their seeds."""
    ratios = [ratio_of(*pair) for pair in pairs]
    print(f"{label}: {', '.join(f'{ratio:.3f} ± {margin:.3f}' for ratio, margin in ratios)}")
    residuals = [
        (a - ratio * b) / b.mean() for (a, b), (ratio, _) in zip(pairs, ratios, strict=True)
    ]
    margin = margin_of(np.mean(residuals, 0))
    report(f"  their mean, ± {margin:.3f}", np.mean(ratios, 0)[0], at_most=mean, decimals=3)
    if worst:
        report("  the worst", np.max(ratios, 0)[0], at_most=worst, decimals=3)


def _beside_the_rules(
    label: str, cases: list[Any], mean: float, worst: float | None = None
) -> None:
    policy, fitted = ([_scores(runs, it) for runs, _ in cases] for it in ("policy", "lookahead"))
    rules = [scores for _, scores in cases]
    _report_ratios(
        f"{label}, the policy over the best rule", [*zip(policy, rules, strict=True)], mean, worst
    )
    _report_ratios("  no network", [*zip(fitted, rules, strict=True)])
    _report_ratios("  the policy over no network", [*zip(policy, fitted, strict=True)], 1)


def standard() -> None:
    """About 2 minutes."""
    _beside_the_rules("Tardiness", _five_settings(), 0.78, 0.94)
    loads = [_streams(SEEDS, "flow-time", utilisation=each) for each in (0.85, 0.95)]
    _beside_the_rules("Flow time", [(it, _best_rule(it, PLAIN_RULES)[0]) for it in loads], 0.95)


def one_minute() -> None:
    """Three runs of `jssp train --env live`. About 5 minutes."""
    import sb3_jssp

    for seed in range(3):
        policy = sb3_jssp.to_policy(sb3_jssp.train(env="live", seed=seed, progress=False))
        report("Steps a second", policy.recipe["steps"] / policy.recipe["seconds"], at_least=30_000)
        _report_ratios(
            "  over the best rule",
            [(_scores(it, policy), rule) for it, rule in _five_settings()],
            0.88,
        )


def _search_and_policy(scenario: jssp.Scenario) -> list[float]:
    """Search gets more iterations until it has had ten times the policy's time."""
    short = jssp.Scenario.standard(jobs=30)
    jssp.simulate(short, "policy"), jssp.simulate(short, "search")  # loads their kernels
    policy, iterations = jssp.simulate(scenario, "policy"), 20
    while (
        search := jssp.simulate(scenario, "search", iterations=iterations)
    ).seconds < 10 * policy.seconds:
        iterations *= 3
    return [scenario.score(search), scenario.score(policy), search.seconds / policy.seconds]


def search() -> None:
    """One scenario at a time, on a core each. About 10 minutes."""
    scenarios = [it for runs, _ in _five_settings() for it in runs[:SEARCH_SEEDS]]
    with ProcessPoolExecutor(count_cores()) as pool:
        found = np.reshape([*pool.map(_search_and_policy, scenarios)], (len(SETTINGS), -1, 3))
    rules = [scores[:SEARCH_SEEDS] for _, scores in _five_settings()]
    _report_ratios("Search over the best rule", [*zip(found[..., 0], rules, strict=True)])
    _report_ratios("The policy over search", [*zip(found[..., 1], found[..., 0], strict=True)], 1)
    report("  search's time over the policy's", found[..., 2].mean(), at_least=10)


def other_shops() -> None:
    """Each at the five settings. About 5 minutes."""
    wide = {"kind": "flexible+changeovers", "breakdowns": 0.05, "noise": 0.2}
    for label, options in (
        ("5 machines", {"machines": 5}),
        ("25 machines", {"machines": 25, "jobs": 6000}),
        ("Alternatives, changeovers and breakdowns", wide),
        ("Changeovers and breakdowns", wide | {"kind": "changeovers"}),
    ):
        streams = [_streams(10, utilisation=u, due_factor=f, **options) for u, f in SETTINGS]
        _beside_the_rules(label, [(it, _best_rule(it)[0]) for it in streams], 0.9)


def crowds() -> None:
    """Shops that begin with 100 to 1,000 waiting jobs, or are overloaded. About a minute."""
    cases = [{"utilisation": 0.9, "backlog": backlog} for backlog in (100, 300, 1000)]
    streams = [_streams(10, **it, due_factor=3, jobs=1500) for it in (*cases, {"utilisation": 1.3})]
    for scenario in (scenario for runs in streams for scenario in runs):
        scenario.measured = range(scenario.shop.n_jobs)
    _beside_the_rules("Crowds", [(it, _best_rule(it)[0]) for it in streams], 1, 1)


def _excesses(scenario: jssp.Scenario) -> list[float]:
    methods = "plan", "mwkr", "lookahead", "policy", "search"
    values = np.array([jssp.simulate(scenario, method).value for method in methods])
    hindsight = min(jssp.solve(scenario.truth, time_limit=2, threads=1).value, values.min())
    return (100 * (values / hindsight - 1)).tolist()


def makespan() -> None:
    """Eight uniform shops for each size and noise. About 5 minutes."""
    cases = [*product([(15, 15), (30, 10), (30, 20)], (0.2, 0.5))]
    scenarios = [
        jssp.Scenario.like(shop, noise=noise, seed=(2**40, 6, index))
        for size, noise in cases
        for index, shop in enumerate(unseen([size], "uniform", 8))
    ]
    with ProcessPoolExecutor(count_cores()) as pool:
        found = np.array([*pool.map(_excesses, scenarios)])
    print("Excess over hindsight in %, of plan, mwkr, lookahead, policy and search")
    for case, excesses in zip(cases, found.reshape(len(cases), 8, -1).mean(1), strict=True):
        print(f"  {case}: {excesses.round(1)}")
    for column, (method, target) in enumerate(
        {"mwkr": None, "lookahead": None, "policy": 0.6, "search": 0.5}.items(), 1
    ):
        ratio, margin = ratio_of(found[:, column], found[:, 0])
        report(f"{method} over the fixed plan, ± {margin:.2f}", ratio, at_most=target)


def _by_each(scenario: jssp.Scenario) -> list[float]:
    methods = [{"method": it} for it in ("plan", "search", "policy", "lookahead")]
    methods.append({"method": "policy", "policy": "default-wide"})
    return [jssp.simulate(scenario, **method).value for method in methods]


def known_jobs() -> None:
    """Tardiness where all jobs are known, in shops with every other constraint. About 3 minutes."""
    shops = unseen([(20, 6), (50, 8)], "flexible+changeovers+downtime+waits+weights+due-dates", 10)
    for noise, breakdowns in ((0.05, 0), (0.2, 0), (0.5, 0.05)):
        scenarios = [
            jssp.Scenario.like(shop, noise=noise, breakdowns=breakdowns, seed=(2**40, 7, index))
            for index, shop in enumerate(shops)
        ]
        with ProcessPoolExecutor(count_cores()) as pool:
            found, (rule, name) = (
                np.transpose([*pool.map(_by_each, scenarios)]),
                _best_rule(scenarios),
            )
        print(f"Noise {noise}, breakdowns {breakdowns}, over the best rule, {name}")
        for method, values in zip(
            ("plan", "search", "policy", "no network", "default-wide"), found, strict=True
        ):
            ratio, margin = ratio_of(values, rule)
            report(f"  {method}, ± {margin:.2f}", ratio)


def dispatcher() -> None:
    """100 jobs wait in the shop, or all for one machine."""
    jobs = jssp.Scenario.standard(jobs=2100).shop.jobs
    for label, routes in (
        ("in the shop", jobs),
        ("for one machine", [[(0, 50), *it] for it in jobs]),
    ):
        floor, running, seconds, now = jssp.Dispatcher(range(10)), {}, [], 0.0
        for job, steps in enumerate(routes):
            floor.arrived(now, job, steps, due=now + 2000)
            while len(floor.jobs) - len(running) > 100:
                began, starts = perf_counter(), floor.decide(now)
                seconds += [perf_counter() - began] * bool(starts)
                for own, step, machine in starts:
                    floor.started(now, own, machine)
                    running[own] = now + routes[own][step][1]
                now = running.pop(first := min(running, key=running.__getitem__))
                floor.finished(now, first)
        report(
            f"A decision with 100 jobs waiting {label}: the median, ms",
            1000 * median(seconds),
            at_most=1,
        )
        report("  the 99th percentile", 1000 * np.quantile(seconds, 0.99))


def memory() -> None:
    """Run it first, as it reads the process's peak. About 5 minutes."""
    floor, peaks = jssp.Dispatcher(range(10)), []
    for job in range(1_000_000):
        floor.arrived(job, job, [(job % 10, 9.5)], due=job + 20)
        for own, _, machine in floor.decide(job):
            floor.started(job, own, machine)
        if job >= 9:
            floor.finished(job + 0.5, job - 9)
        if job in (9_999, 999_999):
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    report(
        "Peak memory after a million arrivals, over that after 10,000",
        peaks[1] / peaks[0],
        at_most=1.05,
    )


if __name__ == "__main__":
    run_parts(
        memory, dispatcher, standard, one_minute, other_shops, crowds, search, makespan, known_jobs
    )
