"""Check a shop's due dates, weights, changeovers and downtime, and turn them into its fields."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.problem.calendars import Downtime
from jssp.problem.inputs import Label, checked_times, for_each, listed, numbers_of, plain
from jssp.problem.ticks import to_ticks

MAX_CHANGEOVERS = 20_000_000  # cells in the machines' distinct tables
_NO_DATE = ("None", "inf", "nan", "<NA>")  # the last two are pandas' blanks


class Pending(NamedTuple):
    """Times that have yet to become ticks, and the fields that those will make."""

    times: NDArray
    fields: Callable[[NDArray], dict[str, Any]]


NOTHING = Pending(np.zeros(0, np.int64), lambda _ticks: {})


def checked_due_dates(given: Any, jobs: Sequence[Label]) -> Pending:
    """A due date before 0 is already past."""
    if given is None:
        return NOTHING
    values = for_each(given, "job", jobs, "due dates", None)
    has_due = np.array([str(due) not in _NO_DATE for due in values])
    values = [due if has else 0 for due, has in zip(values, has_due, strict=True)]
    times = checked_times(values, len(jobs), "due date", lambda job: f"job {jobs[job]!r}", True)
    if not has_due.any():
        return NOTHING
    signs = np.where(times < 0, -1, 1)
    return Pending(abs(times), lambda ticks: {"job_due": signs * ticks, "job_has_due": has_due})


def checked_weights(given: Any, jobs: Sequence[Label]) -> dict[str, Any]:
    if given is None:
        return {}
    values = for_each(given, "job", jobs, "weights", 1)
    weights = checked_times(values, len(jobs), "weight", lambda job: f"job {jobs[job]!r}")
    if (weights == 1).all():
        return {}
    whole, unit = to_ticks(weights, what="weight")
    return {"job_weight": whole, "weight_unit": unit}


def checked_downtime(given: Any, machines: Sequence[Label], what: str = "downtime") -> Pending:
    owners: list[int] = []
    periods: list[Any] = []
    for machine, own in by_machine(given, machines, what, "[(begin, end), ...]"):
        pairs = listed(plain(own), what)
        for pair in pairs:
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise InputError(
                    f"The {what} of machine {machines[machine]!r} must be a list of "
                    f"(begin, end) pairs; found {pair!r:.40}."
                )
            periods.extend(pair)
        owners += [machine] * len(pairs)
    if not periods:
        return NOTHING
    times = checked_times(
        periods, len(periods), what, lambda at: f"machine {machines[owners[at // 2]]!r}", True
    )
    for index in np.flatnonzero(times[1::2] < times[::2]).tolist():
        raise InputError(
            f"The {what} of machine {machines[owners[index]]!r} from {periods[2 * index]} "
            f"to {periods[2 * index + 1]} ends before it begins."
        )
    return Pending(
        np.maximum(times, 0),
        lambda ticks: {"downtime": Downtime.of(np.array(owners), ticks[::2], ticks[1::2])},
    )


def checked_changeovers(
    given: Any, families: Any, jobs: Sequence[Label], machines: Sequence[Label]
) -> Pending:
    """Only families that both a job and a changeover have get a number, from 1."""
    own = [] if families is None else for_each(families, "job", jobs, "families", None)
    own = [None if family is None else family_name(family) for family in own]
    tables: dict[tuple[Any, ...], int] = {}  # many machines often share one
    table_of, used = np.zeros(len(machines), np.int64), set(own)
    for machine, table in by_machine(given, machines, "changeovers", "{(from, to): time, ...}"):
        entries = changeover_entries(table, machines[machine])
        if entries and not any(family is not None for family in own):
            raise InputError("Changeovers go by the jobs' families; give job_family too.")
        kept = sorted((*pair, time) for pair, time in entries.items() if time and {*pair} <= used)
        table_of[machine] = tables.setdefault(tuple(kept), len(tables) + 1) if kept else 0
    if not tables:
        return NOTHING
    rows = [(number, *entry) for table, number in tables.items() for entry in table]
    which, earlier, later, times = zip(*rows, strict=True)
    named = {*earlier, *later}
    numbers = {name: n for n, name in enumerate(dict.fromkeys(f for f in own if f in named), 1)}
    shape = len(tables) + 1, len(numbers) + 1, len(numbers) + 1
    if math.prod(shape) > MAX_CHANGEOVERS:
        raise InputError(
            f"The changeovers have {len(tables):,} tables of {len(numbers):,} families; "
            f"the limit is {MAX_CHANGEOVERS:,} cells in all."
        )

    def fields(ticks: NDArray) -> dict[str, Any]:
        cells = np.zeros(shape, np.int64)
        cells[which, [numbers[name] for name in earlier], [numbers[name] for name in later]] = ticks
        job_family = np.array([numbers.get(family, 0) for family in own])
        return {"changeovers": cells, "changeover_table": table_of, "job_family": job_family}

    return Pending(np.array(times), fields)


def changeover_entries(table: Any, machine: Label) -> dict[tuple[str, str], Any]:
    """From {(from, to): time} or {from: {to: time}}."""
    pairs: list[Any] = []
    for key, value in table.items() if isinstance(table, Mapping) else [(None, table)]:
        if isinstance(value, Mapping):
            pairs += [((key, later), time) for later, time in value.items()]
        elif isinstance(key, tuple) and len(key) == 2:
            pairs.append((key, value))
        else:
            raise InputError(
                f"The changeovers of machine {machine!r} must map (from, to) pairs of families "
                f"to times; found {key or value!r:.40}."
            )
    times = checked_times(
        [time for _, time in pairs],
        len(pairs),
        "changeover",
        lambda index: f"machine {machine!r} for {pairs[index][0]!r}",
    )
    return {
        (family_name(a), family_name(b)): time
        for ((a, b), _), time in zip(pairs, times.tolist(), strict=True)
    }


def family_name(family: Any) -> str:
    """JSON's keys are text, and a table's whole numbers often floats."""
    return str(int(family) if isinstance(family, float) and family.is_integer() else family)


def by_machine(
    given: Any, machines: Sequence[Label], what: str, form: str
) -> Iterator[tuple[int, Any]]:
    if given is None:
        return iter(())
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must map machines to {form}; found {given!r:.40}.")
    return zip(numbers_of(given, "machine", machines, what), given.values(), strict=True)
