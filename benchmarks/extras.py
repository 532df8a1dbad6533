"""Due dates, changeovers, downtime and waits. Name parts to run only those."""

from typing import Any

import numpy as np

import jssp
from benchmarks.report import report, run_parts
from benchmarks.shops import public, unseen, with_due_dates
from jssp.problem.calendars import Downtime
from jssp.solvers.rules import RULES

SIZES = [(15, 6), (30, 8), (60, 10), (120, 10), (300, 10)]
PEER_SIZES = [(15, 6), (30, 8), (60, 10)]
DAY = 1440


def lawrence() -> None:
    """Weighted tardiness on la01-40 at factor 1.3. About 8 minutes."""
    if shops := [*map(with_due_dates, public("classic/la*"))]:
        for seconds, target in ((2, 2.5), (10, 1)):
            found = jssp.evaluate(shops, time_limit=seconds)
            report(f"la01-40: search at {seconds} s, gap, %", found.mean_gap, at_most=target)
            print({size: round(gap, 2) for size, gap in found.by_size.items()})
        for method in ("policy", "lookahead"):
            report(f"  {method}", jssp.evaluate(shops, method).mean_gap)
        best, rule = min((jssp.evaluate(shops, rule).mean_gap, rule) for rule in RULES)
        report(f"  the best rule, {rule}", best)


def _values(shops: list[jssp.Instance], method: str, **options: Any) -> np.ndarray:
    return np.array([result.value for result in jssp.evaluate(shops, method, **options).results])


def synthetic() -> None:
    """Four unseen shops of each size, with every constraint. About 3 minutes."""
    for objective in ("tardiness", "flow-time", "makespan"):
        shops = [shop.minimising(objective) for shop in unseen(SIZES, "everything", 4)]
        edd, has_targets = _values(shops, "edd"), objective == "tardiness"
        ratios = {
            method: _values(shops, method) / edd
            for method in ("search", "policy", "lookahead", *RULES)
        }
        best, rule = min((ratios[rule].mean(), rule) for rule in RULES)
        print(f"{objective}, as a mean ratio to the earliest-due-date rule's")
        report("  search at 2 s", ratios["search"].mean(), at_most=0.45 if has_targets else None)
        report(
            "  the shipped policy, greedy",
            ratios["policy"].mean(),
            at_most=round(min(best, 0.7 if has_targets else best), 3),
        )
        report("  its features with no network", ratios["lookahead"].mean())
        report(f"  the best rule, {rule}", best)
        for method in ("search", "policy", "lookahead", rule):
            print(f"  {method} by size: {ratios[method].reshape(len(SIZES), -1).mean(1).round(2)}")


def pyjobshop() -> None:
    """Its changeovers may run in downtime, so these shops have one or the other. 10 minutes."""
    from benchmarks import pyjobshop_peer

    common = "flexible+arrivals+waits+weights+due-dates"
    for objective, seconds, kinds in (
        ("tardiness", 60, ("changeovers", "downtime")),
        ("flow-time", 20, ("changeovers", "downtime")),
        ("makespan", 20, ("changeovers",)),
    ):
        shops = [
            shop.minimising(objective)
            for kind in kinds
            for shop in unseen(PEER_SIZES, f"{common}+{kind}", 1)
        ]
        ours, edd = _values(shops, "search"), _values(shops, "edd")
        theirs = np.array([pyjobshop_peer.solve(shop, seconds).value for shop in shops])
        print(f"{objective}: search at 2 s over PyJobShop at {seconds} s")
        report("  the mean", (ours / theirs).mean(), at_most=1)
        report("  the worst", (ours / theirs).max())
        print(f"  PyJobShop over its start: {(theirs / edd).round(2)}")


def large() -> None:
    """10,000 operations with every constraint. About a minute."""
    for size in ((1000, 10), (500, 20), (200, 50)):
        shop = jssp.generate(*size, "few-alternatives+everything", seed=0)
        result = jssp.solve(shop, time_limit=2)
        report(f"{shop.size_in_words}: share of 2 s", result.seconds / 2, at_most=1.1)
        best = min(jssp.solve(shop, rule).value for rule in RULES)
        report("  tardiness, as a share of the best rule's", result.value / best, at_most=0.999)


def calendars() -> None:
    """One shop, in minutes, whose machines stop each night for a week or for a year."""
    for jobs, span in ((60, "a week"), (3000, "a year")):
        shop = jssp.generate(jobs, 10, "flexible+changeovers+weights+due-dates", seed=0)
        print(f"With work for about {span}")
        for method, options in (
            ("search", {"iterations": 600_000 // jobs}),
            ("atc", {}),
            ("policy", {}),
        ):
            week, year = (
                min(
                    jssp.solve(_with_nights(shop, days), method, **options).seconds
                    for _ in range(3 if jobs < 100 else 1)
                )
                for days in (7, 365)
            )
            report(f"  {method}: a year's time over a week's", year / week, at_most=2)


def _with_nights(shop: jssp.Instance, days: int) -> jssp.Instance:
    machines, mornings = np.divmod(np.arange(shop.n_machines * days), days)
    mornings = (mornings + 1) * DAY
    return shop.changed(downtime=Downtime.of(machines, mornings - DAY // 3, mornings))


if __name__ == "__main__":
    run_parts(synthetic, large, calendars, lawrence, pyjobshop)
