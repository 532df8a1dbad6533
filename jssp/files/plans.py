"""Check anyone's schedule for a shop, from a table or JSON."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jssp.errors import InputError
from jssp.files import documents, sheets
from jssp.files.content import decode, errors_in, read_bytes
from jssp.files.labels import clean
from jssp.files.reading import JSON, WORKBOOK, as_instance
from jssp.files.saving import PathLike
from jssp.files.steps import step_numbers
from jssp.files.table import Table, find_header
from jssp.files.writing import FORMAT_VERSION, defused
from jssp.problem.feasibility import find_violations
from jssp.problem.inputs import Label
from jssp.problem.instance import Instance
from jssp.problem.ticks import MAX_TICKS

_REQUIRED = ("job", "start")


@dataclass(frozen=True)
class Verdict:
    violations: list[str]
    makespan: float  # of the operations that the plan has

    @property
    def feasible(self) -> bool:
        return not self.violations

    def to_dict(self) -> dict[str, Any]:
        return {"feasible": self.feasible, "makespan": self.makespan, "violations": self.violations}


class _Entry(NamedTuple):
    place: str
    job: str
    step: float | None
    machine: str | None
    start: float
    end: float | None
    duration: float | None


def check(
    shop: Instance | PathLike,
    plan: PathLike,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Verdict:
    """Name each way in which the schedule in the file `plan` breaks the rules of `shop`.

    The plan needs the columns job and start, and step or machine. It may have an end.
    """
    shop = as_instance(shop)
    with errors_in(plan):
        entries = _read_entries(_read_sheet(read_bytes(plan), encoding), decimal)
        shop = _with_finer_ticks(shop, max(abs(entry.start) for entry in entries))
    starts, present = np.zeros(shop.n_operations, np.int64), np.zeros(shop.n_operations, bool)
    violations = list(_enter(shop, entries, starts, present))
    for missing in np.flatnonzero(~present).tolist():
        violations.append(
            f"job {shop.job_names[shop.job_of[missing]]!r} step {shop.step_of[missing]} is missing"
        )
    violations += find_violations(shop, starts, present)
    return Verdict(violations, shop.to_time((starts + shop.durations)[present].max(initial=0)))


def _read_sheet(content: bytes, encoding: str | None) -> sheets.Sheet:
    header = partial(find_header, roles=_REQUIRED, chosen={})
    if content.startswith(WORKBOOK):
        return max(
            sheets.from_workbook(content),
            key=lambda sheet: header(sheet).roles,
            default=sheets.Sheet([], []),
        )
    text = decode(content, encoding)
    if not JSON.match(text):
        return sheets.from_text(text, sheets.best_separator(text, header)[0])
    document = documents.parse_json(text)
    if isinstance(document, list):
        return sheets.from_records(document)
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError("A later release wrote it; upgrade jssp-rl.")
    return sheets.from_records(document.get("operations"))


def _read_entries(sheet: sheets.Sheet, decimal: str | None) -> list[_Entry]:
    table = Table(sheet, _REQUIRED, {}, decimal, remedy="Give one column the heading {role!r}.")
    jobs, starts = table.texts(table.require("job")), table.numbers(table.require("start"))
    step = table.find("step", suits=lambda column: step_numbers(table, column) is not None)
    machine = table.require("machine") if step is None else table.find("machine")
    nothing: list[Any] = [None] * len(jobs)
    columns: tuple[Any, ...] = (
        nothing if step is None else step_numbers(table, step),
        nothing if machine is None else table.texts(machine),
        starts,
        *(
            nothing if column is None else table.numbers(column)
            for column in map(table.find, ("end", "duration"))
        ),
    )
    entries = [
        _Entry(table.place(row), *cells)
        for row, cells in enumerate(zip(jobs, *columns, strict=True))
    ]
    table.report_unused()
    for entry in entries:
        if not abs(entry.start) + abs(entry.end or 0) + abs(entry.duration or 0) < 1e50:
            raise InputError(f"{entry.place}: a time is not a finite number.")
    return entries


def _with_finer_ticks(shop: Instance, latest: float) -> Instance:
    """Let starts fall between the shop's ticks, while the noise of floats still rounds away."""
    horizon = int(Fraction(latest) / shop.tick) + int(
        shop.durations.sum() + shop.job_release.max() + shop.machine_release.max()
    )
    if horizon > 4 * MAX_TICKS:
        raise InputError(f"A start of {latest} is out of all proportion to the shop's durations.")
    parts = 10 ** max(13 - len(str(horizon)), 0)
    times = {
        name: getattr(shop, name) * parts
        for name in ("durations", "job_release", "machine_release")
    }
    return replace(shop, tick=shop.tick / parts, **times)


def _spellings(names: Any) -> dict[str, int]:
    """Each name's number, as it is and as our CSV files write it."""
    listed: list[Label] = list(names)
    forms = (lambda name: clean(name), lambda name: clean(defused(name)))
    return {form(name): number for form in forms for number, name in enumerate(listed)}


def _with_positions(shop: Instance, entries: list[_Entry]) -> list[_Entry]:
    """Turn steps that count from 1, or go 10, 20, into positions. One stray step stays wrong."""
    jobs, lengths = _spellings(shop.job_names), np.diff(shop.offsets).tolist()
    known = [entry for entry in entries if entry.job in jobs and entry.step is not None]
    base = int(min((entry.step or 0 for entry in known), default=0) == 1)
    numbers: dict[str, set[Any]] = defaultdict(set)
    for entry in known:
        numbers[entry.job].add(entry.step)
    strays = sum(step - base >= lengths[jobs[job]] for job in numbers for step in numbers[job])
    positions = {
        (job, step): rank if strays > 1 and len(steps) == lengths[jobs[job]] else step - base
        for job, steps in numbers.items()
        for rank, step in enumerate(sorted(steps))
    }
    return [entry._replace(step=positions.get((entry.job, entry.step))) for entry in entries]


def _enter(
    shop: Instance, entries: list[_Entry], starts: np.ndarray, present: np.ndarray
) -> Iterator[str]:
    """Fill in `starts` and `present`, and describe the entries that do not match the shop."""
    jobs, machines = _spellings(shop.job_names), _spellings(shop.machine_names)
    offsets, routes, durations = (
        shop.offsets.tolist(),
        shop.machines.tolist(),
        shop.durations.tolist(),
    )
    visits = defaultdict(list)  # without steps, a job's visits to a machine go in order of time
    if entries[0].step is None:
        entries = sorted(entries, key=lambda entry: (entry.start, entry.end or 0))
        for operation in reversed(range(shop.n_operations)):
            visits[shop.job_of[operation], routes[operation]].append(shop.step_of[operation])
    else:
        entries = _with_positions(shop, entries)

    def ticks(time: float) -> int:
        return round(Fraction(time) / shop.tick)

    for place, label, step, machine_label, start, end, duration in entries:
        job, machine = jobs.get(label), machines.get(machine_label or "")
        if job is None:
            yield f"{place}: the shop has no job {label!r}"
            continue
        if step is None and visits[job, machine]:
            step = visits[job, machine].pop()
        if step is None or step % 1 or not 0 <= step < offsets[job + 1] - offsets[job]:
            what = f"further step on machine {machine_label!r}" if step is None else f"step {step}"
            yield f"{place}: job {label!r} has no {what}"
            continue
        operation, subject = offsets[job] + int(step), f"{place}: job {label!r} step {int(step)}"
        if present[operation]:
            yield f"{subject} appears twice"
            continue
        starts[operation], present[operation] = ticks(start), True
        if machine_label is not None and machine != routes[operation]:
            yield (
                f"{subject} needs machine {shop.machine_names[routes[operation]]!r}, not "
                f"{machine_label!r}"
            )
        lengths = None if end is None else ticks(end) - ticks(start), duration and ticks(duration)
        for length in {each for each in lengths if each is not None} - {durations[operation]}:
            needed = shop.to_time(durations[operation])
            yield f"{subject} lasts {float(length * shop.tick):.15g}, but its duration is {needed}"
