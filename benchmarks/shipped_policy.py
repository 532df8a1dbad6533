"""The shipped policy, with no local search. Name parts to run only those."""

import json
import resource
import tempfile
from statistics import fmean

import jssp
import sb3_jssp
from benchmarks.report import report, run_jssp, run_parts
from benchmarks.shops import TAILLARD_SIZES, public, unseen
from jssp.budget import Budget
from jssp.problem.objectives import gap
from jssp.simulator.playing import by_lookahead
from jssp.solvers.rules import RULES


def greedy() -> None:
    """About 2 minutes."""
    taillard = jssp.evaluate("taillard", "policy")
    report("Taillard, one greedy pass, gap, %", taillard.mean_gap, at_most=4.8)
    report("  seconds a shop", taillard.mean_seconds, at_most=0.2)
    lookahead = jssp.evaluate("taillard", "lookahead")
    report("  its features with no network", lookahead.mean_gap)
    report("  seconds a shop", lookahead.mean_seconds)
    capped = jssp.evaluate("taillard", lambda shop: by_lookahead(shop, Budget(), "capped"))
    report("  the same on the policy's own candidates", capped.mean_gap)
    report("  the best rule", min(jssp.evaluate("taillard", rule).mean_gap for rule in RULES))
    print({size: round(each, 1) for size, each in taillard.by_size.items()})
    if shops := public("dmu/*"):
        report("DMU, one greedy pass, gap, %", jssp.evaluate(shops, "policy").mean_gap, at_most=10)
    for family in ("classic/*", "industrial/bel*", "industrial/dct*"):
        if shops := public(family):
            best, rule = min((jssp.evaluate(shops, rule).mean_gap, rule) for rule in RULES)
            ours = jssp.evaluate(shops, "policy").mean_gap
            report(f"{family}: gap ({ours:.4f}), against {rule}'s, %", ours, at_most=round(best, 4))


def sampled() -> None:
    """About 5 minutes."""
    taillard = jssp.evaluate("taillard", "policy", samples=128)
    report("Taillard, 128 schedules, gap, %", taillard.mean_gap, at_most=2.7)
    report("  seconds a shop", taillard.mean_seconds)


def independent() -> None:
    """As papers report it. About 6 minutes."""
    taillard = jssp.evaluate("taillard", "policy", samples=128, temperature=1)
    report("Taillard, 128 independent samples at temperature 1, gap, %", taillard.mean_gap)
    report("  seconds a shop", taillard.mean_seconds)


def new_shops() -> None:
    """Against the best that a 5 s search finds. About 3 minutes."""
    shops = unseen(TAILLARD_SIZES, "uniform", 3)
    references = [result.makespan for result in jssp.evaluate(shops, time_limit=5).results]
    for samples, target in ((1, 4.8), (128, 2.7)):
        makespans = [
            result.makespan for result in jssp.evaluate(shops, "policy", samples=samples).results
        ]
        report(
            f"24 new shops, {samples} schedules, gap, %",
            fmean(map(gap, makespans, references)),
            at_most=target,
        )


def fine_tuning() -> None:
    """On a kind that the recipe lacks: 25 x 8 shops where all jobs take the same route. 90 s."""

    def same_route(seed: int) -> jssp.Instance:
        jobs = jssp.generate(25, 8, seed=seed).jobs
        return jssp.Instance.from_jobs(
            [[(step, time) for step, (_, time) in enumerate(job)] for job in jobs]
        )

    own, others = [*map(same_route, range(100))], [*map(same_route, range(100, 300))]
    tuned = sb3_jssp.to_policy(
        sb3_jssp.train(seconds=60, init="default", instances=own, progress=False)
    )
    for name, policy in (("shipped", None), ("fine-tuned", tuned)):
        report(
            f"{name}: gap to the bound on 200 unseen shops, %",
            jssp.evaluate(others, "policy", policy=policy).mean_gap,
        )


def scaling() -> None:
    """About a minute."""
    for small, large in (
        ((100, 100), (1000, 100)),
        ((100, 100), (100, 1000)),
        ((1000, 10), (10_000, 10)),
        ((20, 20), (200, 20)),
    ):
        first, second = (
            jssp.solve(jssp.generate(*size, seed=0), "policy").seconds for size in (small, large)
        )
        report(
            f"A pass of {large} ({second:.1f} s), times one of {small}", second / first, at_most=15
        )
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps(jssp.generate(1000, 100, seed=0).jobs), file=file, flush=True)
        run_jssp("solve", file.name, "--method", "policy")
    report(
        "Peak memory at 100,000 operations, GB",
        resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20,
        at_most=1,
    )


if __name__ == "__main__":
    run_parts(greedy, sampled, independent, new_shops, fine_tuning, scaling)
