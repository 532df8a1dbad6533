"""Search beside CP-SAT and the best known makespans. Name parts to run only those."""

import jssp
from benchmarks.report import report, run_parts
from benchmarks.shops import public, unseen


def one_second() -> None:
    """About 3 minutes."""
    taillard = jssp.evaluate("taillard", time_limit=1)
    report("Taillard at 1 s, gap, %", taillard.mean_gap, at_most=0.5)
    print({size: round(gap, 2) for size, gap in taillard.by_size.items()})
    if shops := public("dmu/*"):
        report("DMU at 1 s, gap, %", jssp.evaluate(shops, time_limit=1).mean_gap, at_most=2.2)
    if shops := public("industrial/bel*"):
        report("bel00-19, worst gap, %", max(jssp.evaluate(shops).gaps), at_most=0.1)


def ten_seconds() -> None:
    """About 8 minutes."""
    taillard = jssp.evaluate("taillard", time_limit=10)
    report("Taillard at 10 s, gap, %", taillard.mean_gap, at_most=0.25)
    print({size: round(gap, 2) for size, gap in taillard.by_size.items()})


def cpsat() -> None:
    """About 15 minutes."""
    ours = jssp.evaluate("taillard", time_limit=1).mean_gap
    theirs = jssp.evaluate("taillard", "cpsat", time_limit=10).mean_gap
    report("Taillard: search at 1 s, gap, %", ours)
    report("  CP-SAT at 10 s, gap, %", theirs)
    report("  times ours", theirs / ours, at_least=8)


def industrial() -> None:
    """About 3 minutes."""
    for shop in public("industrial/dct-*-10000-1.txt"):
        ours, theirs = (
            jssp.evaluate(shop, method, time_limit=30).mean_gap for method in ("search", "cpsat")
        )
        report(f"{shop.name} at 30 s: CP-SAT's gap, %", theirs)
        report("  ours", ours, at_most=round(theirs / 2, 2))


def starts() -> None:
    """What starting from the policy adds, also if loading torch takes a second. 2 minutes."""
    for kind, size in [("uniform", (30, 20)), ("two-stage", (30, 20)), ("two-stage", (50, 20))]:
        shops = unseen([size], kind, 8)
        rule, *others = (
            jssp.evaluate(shops, time_limit=limit, start=start).mean_gap
            for start, limit in (("rule", 2), ("policy", 2), ("policy", 1))
        )
        names = "the policy's start", "the same with only 1 s left"
        for name, gap in zip(names, others, strict=True):
            report(f"{kind} {size} at 2 s: points gained by {name}", rule - gap)


def long_queues() -> None:
    """Two-step jobs on two machines, with a limit of 1 s."""
    for jobs in (50_000, 500_000):
        report(
            f"{jobs:,} jobs, seconds",
            jssp.solve(jssp.generate(jobs, 2, seed=0), time_limit=1).seconds,
        )


def time_limits() -> None:
    """About 30 s."""
    worst = 0.0
    for size in ((15, 15), (100, 100), (1000, 100), (100, 1000), (20_000, 5)):
        shop = jssp.generate(*size, "two-stage", seed=0)
        for method, limit in (("search", 0.5), ("search", 2), ("policy", 1)):
            worst = max(worst, jssp.solve(shop, method, time_limit=limit).seconds / limit)
    report("Longest run, as a share of its limit", worst, at_most=1.1)


if __name__ == "__main__":
    run_parts(one_second, ten_seconds, cpsat, industrial, starts, long_queues, time_limits)
