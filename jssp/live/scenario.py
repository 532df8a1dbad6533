"""What is expected of a shop, and what will really happen in it."""

import copy
import hashlib
import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.forks import remembered
from jssp.problem.alternatives import Alternatives
from jssp.problem.calendars import NO_DOWNTIME, Downtime
from jssp.problem.extras import checked_downtime
from jssp.problem.inputs import checked_times, for_each, listed, numbers_of, plain
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule
from jssp.problem.ticks import MAX_TICKS, to_ticks


class Scenario:
    """A `shop` as it is expected, and the truth that a live method learns only as it happens.

    A job is unknown until it is available, a duration until the operation ends, and a breakdown's
    beginning and end until each comes.

    Parameters
    ----------
    actual
        For each job, in a list or by its name, a list of its real durations. An operation with
        alternatives has `{machine: duration, ...}`. What is `None` or not named is as expected.
    breakdowns
        `{machine: [(begin, end), ...], ...}`. An operation on it pauses.
    """

    shop: Instance
    actual: NDArray[np.int64]  # for each of `shop.alternatives`, in its ticks
    breakdowns: Downtime | None
    # In a stream of jobs that could go on, those between its start and its end.
    measured: range | None = None

    # Generating is a layer above, so `jssp` itself fills these in.
    standard: ClassVar[Callable[..., "Scenario"]]
    like: ClassVar[Callable[..., "Scenario"]]

    def __init__(self, shop: Instance, actual: Any = None, breakdowns: Any = None) -> None:
        if not isinstance(shop, Instance):
            raise InputError(
                f"A scenario needs an Instance, as jssp.read gives; found {shop!r:.40}."
            )
        known, durations = _checked_durations(shop, actual)
        pauses = checked_downtime(breakdowns, shop.machine_names, "breakdown")
        times = np.concatenate([durations, pauses.times])
        reach = _reach(shop) + durations.sum(dtype=float) + pauses.times.max(initial=0)
        ticks, tick = to_ticks(times, reach) if times.any() else (times.astype(int), shop.tick)
        common = _common_measure(tick, shop.tick)
        if reach / common > MAX_TICKS:
            raise InputError("The times of the shop and of the scenario have too many digits.")
        self.shop = shop if common == shop.tick else shop.scaled(int(shop.tick / common))
        ticks *= int(tick / common)
        self.actual = self.shop.alternatives.durations.copy()
        self.actual[known] = ticks[: len(known)]
        self.breakdowns = pauses.fields(ticks[len(known) :]).get("downtime")

    @classmethod
    def from_ticks(
        cls, shop: Instance, actual: NDArray, breakdowns: Downtime | None, measured: range | None
    ) -> "Scenario":
        scenario = cls.__new__(cls)
        vars(scenario).update(shop=shop, actual=actual, breakdowns=breakdowns, measured=measured)
        return scenario

    @remembered
    def truth(self) -> Instance:
        """The shop in hindsight, with its real durations and its breakdowns as downtime."""
        shop, own = self.shop, self.shop.alternatives
        if not np.array_equal(self.actual, own.durations):
            shop = shop.changed(alternatives=Alternatives.of(own.counts, own.machines, self.actual))
        if self.breakdowns is None:
            return shop
        periods = zip(shop.downtime or NO_DOWNTIME, self.breakdowns, strict=True)
        return shop.changed(downtime=Downtime.of(*map(np.concatenate, periods)))

    def minimising(self, objective: str | None) -> "Scenario":
        """As `Instance.minimising`."""
        if objective in (None, self.shop.objective.name):
            return self
        other = copy.copy(self)
        other.shop = self.shop.minimising(objective)
        vars(other).pop("truth", None)
        return other

    def score(self, happened: Any) -> float:
        """A result's value. In a stream, a sum counts as its mean over the `measured` jobs."""
        schedule: Schedule = getattr(happened, "schedule", happened)
        shop = schedule.instance
        if self.measured is None or shop.objective.targets is None:
            return schedule.value
        overruns = np.maximum(schedule.job_ends - shop.objective.targets(shop), 0)
        costs = overruns * (shop.weights * float(shop.tick * shop.weight_unit))
        return float(costs[self.measured].mean())

    @remembered
    def fingerprint(self) -> str:
        parts = self.shop.fingerprint, self.truth.fingerprint, self.shop.objective.name
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        return f"<Scenario {self.shop.name!r}: {self.shop.size_in_words}>"


def _common_measure(one: Fraction, other: Fraction) -> Fraction:
    numerators = one.numerator * other.denominator, other.numerator * one.denominator
    return Fraction(math.gcd(*numerators), one.denominator * other.denominator)


def _reach(shop: Instance) -> float:
    """In the user's unit, a time that no schedule needs to pass, nor any date."""
    dates = (
        shop.job_release,
        shop.machine_release,
        shop.job_due,
        (shop.downtime or NO_DOWNTIME).ends,
    )
    changeover = 0 if shop.changeovers is None else float(shop.changeovers.max())
    work = shop.alternatives.durations.sum(dtype=float) + changeover * shop.n_operations
    latest = max(float(abs(each).max(initial=0)) for each in dates if each is not None)
    return (work + latest) * float(shop.tick)


def _checked_durations(shop: Instance, actual: Any) -> tuple[list[int], NDArray]:
    """Return the alternatives that `actual` speaks of, and their durations."""
    offsets, operations, machines, _ = shop.alternatives
    jobs = (
        [] if actual is None else for_each(actual, "job", shop.job_names, "lists in actual", None)
    )
    known: list[int] = []
    durations: list[Any] = []

    def name(operation: int) -> str:
        return f"job {shop.job_names[shop.job_of[operation]]!r}, step {shop.step_of[operation]}"

    for job, given in enumerate(jobs):
        own = range(*shop.offsets[job : job + 2])
        steps = [None] * len(own) if given is None else listed(plain(given), "a job in actual")
        if len(steps) != len(own) or isinstance(given, Mapping):
            raise InputError(
                f"Job {shop.job_names[job]!r} needs a list of {len(own)} actual durations; "
                f"found {given!r:.60}."
            )
        for operation, step in zip(own, steps, strict=True):
            first, end = offsets[operation : operation + 2].tolist()
            if isinstance(step, Mapping):
                choices = machines[first:end].tolist()
                what = f"actual durations of {name(operation)}"
                names = [label for label in shop.labels_of(np.array(choices)) if label is not None]
                known += [first + index for index in numbers_of(step, "machine", names, what)]
                durations += step.values()
            elif step is not None and end > first + 1:
                raise InputError(
                    f"The actual duration of {name(operation)} depends on its machine; "
                    "give {machine: duration, ...}."
                )
            elif step is not None:
                known.append(first)
                durations.append(step)
    if not known:
        return known, np.zeros(0, np.int64)
    return known, checked_times(
        durations, len(known), "actual duration", lambda index: name(operations[known[index]])
    )
