"""Seeded scenarios: the standard shop of the literature, and any shop with surprises."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jssp.errors import InputError, check_choice, check_number, check_whole
from jssp.live.scenario import Scenario
from jssp.problem.calendars import NO_DOWNTIME, Downtime
from jssp.problem.constraints import CONSTRAINTS
from jssp.problem.inputs import MAX_MACHINES, WAIT, check_size
from jssp.problem.instance import Instance
from jssp.problem.objectives import due_dates

KINDS = ("standard", "flexible", "changeovers", "downtime", "waits")
USUAL_NOISE, USUAL_JOBS = 0.2, 3000
_MOST_STEPS, _MEAN_DURATION = 10, 50
_REPAIR = 3.0  # mean durations
_FINE = 1000  # ticks in a mean duration, at the least
_MOST_BREAKDOWNS = 1_000_000


def standard(
    utilisation: float = 0.85,
    due_factor: float = 1.5,
    *,
    machines: int = 10,
    jobs: int = USUAL_JOBS,
    kind: str = "standard",
    noise: float = 0,
    breakdowns: float = 0,
    backlog: int = 0,
    seed: Any = 0,
) -> Scenario:
    """The standard shop of the dispatching literature.

    Jobs have 2 to 10 operations of 1 to 99 on different machines, and weights of 4, 2 or 1.
    `kind` joins any of `KINDS` by "+". `like` explains the rest.
    """
    check_whole("machines", machines, high=MAX_MACHINES)
    check_number("utilisation", utilisation)
    check_number("due_factor", due_factor)
    _check_options(utilisation, due_factor, jobs, noise, breakdowns, backlog)
    parts, rng, most = parts_of(kind), _generator(seed), min(machines, _MOST_STEPS)
    check_size(jobs * (min(2, most) + most) // 2)
    lengths = rng.integers(min(2, most), most + 1, jobs)
    routes = _different_machines(rng, jobs, most, machines)[np.arange(most) < lengths[:, None]]
    draft: dict[str, Any] = {
        "lengths": lengths,
        "machines": routes,
        "durations": rng.integers(1, 2 * _MEAN_DURATION, len(routes)),
        "n_alternatives": None,
        "machine_names": range(machines),
        "job_weight": rng.choice([4, 2, 1], jobs, p=[0.2, 0.6, 0.2]),
    }
    if "flexible" in parts:
        _add_alternatives(rng, draft, machines)
    for name in (name for name in CONSTRAINTS if name in parts):
        CONSTRAINTS[name](rng, draft)
    shop = _finer(Instance.from_arrays(**draft, name=f"{kind}-{utilisation:g}-{due_factor:g}"))
    work = (min(2, most) + most) / 2 * _MEAN_DURATION / float(shop.tick) / machines
    gap = work * _stretch(shop) / (1 - breakdowns) / utilisation
    shop = _with_dates(shop, _arrivals(rng, jobs, gap, backlog), due_factor)
    return _with_surprises(rng, shop, noise, breakdowns, is_stream=True)


def like(
    shop: Instance,
    *,
    noise: float = USUAL_NOISE,
    breakdowns: float = 0,
    utilisation: float | None = None,
    due_factor: float | None = None,
    jobs: int | None = None,
    backlog: int = 0,
    seed: Any = 0,
) -> Scenario:
    """Your own shop with surprises or, given a `utilisation`, a stream of its jobs.

    Parameters
    ----------
    noise
        The coefficient of variation of the real durations, which are lognormal around the expected.
    breakdowns
        The share of the time for which each machine is broken. A repair takes three mean durations.
    utilisation
        Of the busiest machine, with changeovers and breakdowns. Then `jobs` copies of the shop's
        arrive at random times, the first `backlog` of them at once. With no due dates,
        they are judged by flow time.
    due_factor
        A job is due this many times its work after it arrives, instead of as long as in `shop`.
    """
    if not isinstance(shop, Instance):
        raise InputError(f"Expected an Instance, as jssp.read gives; found {shop!r:.40}.")
    if utilisation is None and (jobs is not None or backlog):
        raise InputError("jobs and backlog are for a stream of jobs; give a utilisation too.")
    jobs = USUAL_JOBS if jobs is None else jobs
    _check_options(utilisation, due_factor, jobs, noise, breakdowns, backlog)
    rng, shop = _generator(seed), _finer(shop)
    releases = shop.job_release
    if utilisation is not None:
        check_size(jobs * shop.n_operations // shop.n_jobs)
        gap = _loads(shop, True).max() / shop.n_jobs / (1 - breakdowns) / utilisation
        shop = shop.with_jobs(rng.integers(shop.n_jobs, size=jobs))
        releases = _arrivals(rng, jobs, gap, backlog)
    shop = _with_dates(shop, releases, due_factor)
    if utilisation is not None and shop.job_due is None:  # a makespan would be the last arrival's
        shop = shop.minimising("flow-time")
    return _with_surprises(rng, shop, noise, breakdowns, is_stream=utilisation is not None)


def _generator(seed: Any) -> Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed is {seed!r:.40}; give a whole number of 0 or more.") from None


def parts_of(kind: str) -> list[str]:
    parts = kind.split("+") if isinstance(kind, str) else [kind]
    for part in parts:
        check_choice("The kind of a live shop", part, KINDS)
    return parts


def _check_options(
    utilisation: Any, due_factor: Any, jobs: int, noise: float, breakdowns: float, backlog: int
) -> None:
    if utilisation is not None:
        check_number("utilisation", utilisation, positive=True, high=10)
        if utilisation < 0.01:
            raise InputError(f"utilisation is {utilisation!r}; give at least 0.01.")
    if due_factor is not None:
        check_number("due_factor", due_factor, high=1000)
    check_whole("jobs", jobs)
    check_whole("backlog", backlog, low=0, high=jobs)
    check_number("noise", noise, high=3)
    check_number("breakdowns", breakdowns, high=0.9)


def _different_machines(rng: Generator, rows: int, count: int, machines: int) -> NDArray:
    """Each row's next machine is the nth of those that it does not have yet."""
    chosen = rng.integers(machines - np.arange(count), size=(rows, count))
    for column in range(count - 2, -1, -1):
        chosen[:, column + 1 :] += chosen[:, column + 1 :] >= chosen[:, column, None]
    return chosen


def _add_alternatives(rng: Generator, draft: dict[str, Any], machines: int) -> None:
    """Up to two more machines for each operation, which take up to half as long again."""
    own, most = draft["machines"][:, None], min(3, machines)
    others = (own + 1 + _different_machines(rng, len(own), most - 1, machines - 1)) % machines
    counts, slower = rng.integers(1, most + 1, len(own)), rng.uniform(1, 1.5, (len(own), most))
    kept, slower[:, 0] = np.arange(most) < counts[:, None], 1
    durations = (draft["durations"][:, None] * slower).round().astype(np.int64)
    draft |= {"machines": np.hstack([own, others])[kept], "durations": durations[kept]}
    draft["n_alternatives"] = counts


def _finer(shop: Instance) -> Instance:
    parts = 10 ** int(np.ceil(np.log10(_FINE / max(shop.durations.mean(), 1))).clip(0))
    return shop.scaled(parts)


def _loads(shop: Instance, with_changeovers: bool) -> NDArray:
    """Each machine's work, with that of several shared so that their loads are even."""
    from jssp.problem.prices import settle_prices  # Numba is slow to import

    own = shop.alternatives
    machines, times = np.maximum(own.machines, 0), own.durations * (own.machines != WAIT)
    if with_changeovers and shop.changeovers is not None and shop.changeover_table is not None:
        assert shop.job_family is not None
        mix = np.bincount(shop.job_family, minlength=shop.changeovers.shape[1]) / shop.n_jobs
        usual = (shop.changeovers @ mix @ mix)[shop.changeover_table]  # in a random order
        times = times + usual[machines] * (own.machines != WAIT)
    if shop.is_flexible:
        paid = own._replace(machines=machines, durations=times)
        times = times * settle_prices(paid, shop.n_machines, 30.0, 40).shares
    return np.bincount(machines, times, max(shop.n_machines, 1))


def _stretch(shop: Instance) -> float:
    """How many times its plain work the machine needs that changeovers and downtime hit most."""
    if not shop.has_delays:
        return 1.0
    plain = _loads(shop, False)
    span = np.full(shop.n_machines, int(plain.mean()))
    open_share = shop.worked(np.arange(shop.n_machines), span) / span
    return float((_loads(shop, True) / np.maximum(plain, 1) / np.maximum(open_share, 0.1)).max())


def _arrivals(rng: Generator, jobs: int, gap: float, backlog: int) -> NDArray:
    gaps = rng.exponential(gap, jobs) * (np.arange(jobs) >= backlog)
    return gaps.cumsum().round().astype(np.int64)


def _with_dates(shop: Instance, releases: NDArray, due_factor: float | None) -> Instance:
    if due_factor is None:
        due = None if shop.job_due is None else due_dates(shop) - shop.job_release + releases
        return shop.changed(
            job_release=releases, job_due=due if due is None else due * shop.job_has_due
        )
    work = np.add.reduceat(shop.durations, shop.offsets[:-1])
    due = releases + (due_factor * work).round().astype(np.int64)
    return shop.changed(job_release=releases, job_due=due, job_has_due=np.ones(len(due), np.bool_))


def _with_surprises(
    rng: Generator, shop: Instance, noise: float, breakdowns: float, is_stream: bool
) -> Scenario:
    actual, sigma = shop.alternatives.durations, np.sqrt(np.log1p(noise**2))
    if noise:  # an operation is as much longer on any machine
        factors = rng.lognormal(-(sigma**2) / 2, sigma, shop.n_operations)
        actual = (actual * factors[shop.alternatives.operations]).round().astype(np.int64)
    sixth = shop.n_jobs // 6
    measured = range(sixth, shop.n_jobs - sixth) if is_stream else None
    broken = _breakdowns(rng, shop, breakdowns) if breakdowns else None
    return Scenario.from_ticks(shop, actual, broken, measured)


def _breakdowns(rng: Generator, shop: Instance, share: float) -> Downtime | None:
    """Times between them and repairs are exponential. They go on well past any sensible end."""
    repair = _REPAIR * max(shop.durations[shop.machines != WAIT].sum(), 1) / shop.n_operations
    work = _loads(shop, True).max() + (shop.work_after + shop.durations).max()
    down = shop.downtime or NO_DOWNTIME
    first = shop.job_release.min()
    horizon = max(shop.job_release.max(), shop.machine_release.max(initial=0)) - first
    horizon += np.bincount(down.machines, down.ends - down.begins).max(initial=0)
    machines = shop.busy_machines
    count = int((horizon + 3 * work / (1 - share)) * share / repair * 1.2) + 10
    if count * len(machines) > _MOST_BREAKDOWNS:
        raise InputError(
            f"This shop would have over {_MOST_BREAKDOWNS:,} breakdowns; ask for fewer."
        )
    spells = rng.exponential([repair * (1 - share) / share, repair], (len(machines), count, 2))
    times = first + np.minimum(spells.reshape(len(machines), 2 * count).cumsum(1), 2.0**59).astype(
        np.int64
    )
    return Downtime.of(np.repeat(machines, count), times[:, ::2].ravel(), times[:, 1::2].ravel())
