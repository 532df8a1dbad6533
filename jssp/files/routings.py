"""Shops from tables: a row for each operation, or a sheet each for machines and durations."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from jssp.errors import InputError
from jssp.files import headings
from jssp.files.numbers import is_number, read_numbers
from jssp.files.sheets import Sheet
from jssp.files.table import Table, as_labels, clean
from jssp.problem.instance import Instance, Label, number_labels

REQUIRED = ("job", "machine", "duration")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")


def from_operation_rows(sheet: Sheet, chosen: Mapping[str, str], decimal: str | None) -> Instance:
    table = Table(sheet, REQUIRED, chosen, decimal)

    def grouping(column: int) -> list[int]:  # an id and a name may stand for the same things
        return number_labels(table.texts(column))[0]

    job_labels = table.labels(table.require("job", grouping))
    machine_labels = table.labels(table.require("machine", grouping))
    jobs, job_names = number_labels(job_labels)
    order = _route_order(table, jobs, job_labels, machine_labels)
    duration_column = table.require("duration")
    durations = _times(table, duration_column)
    machines, machine_names = number_labels(machine_labels, _in_natural_order(machine_labels))
    available: dict[str, Any] = {
        role: _availability(table, role, owners, duration_column)
        for role, owners in (("job_available", job_labels), ("machine_available", machine_labels))
    }
    shop = Instance.from_arrays(
        np.bincount(jobs),
        np.array(machines)[order],
        [durations[row] for row in order],
        job_names=job_names,
        machine_names=machine_names,
        **available,
    )
    table.report_unused()
    return shop


def _in_natural_order(labels: Sequence[Label]) -> list[Label]:
    def key(label: Label) -> list[str]:
        return [
            part.zfill(20) if part.isdigit() else part
            for part in re.split(r"(\d+)", str(label).casefold())
        ]

    return sorted(dict.fromkeys(labels), key=key)


def _times(table: Table, column: int, blank: Any = "") -> list[float]:
    times = table.numbers(column, blank)
    for row, time in enumerate(times):
        if not 0 <= time < np.inf:
            raise InputError(
                f"{table.place(row)}: {table.header[column]!r} is {time}; give a finite "
                "time of 0 or more."
            )
    return times


def _step_numbers(table: Table, column: int) -> list[float] | None:
    """Read 10, 20 or Op1, Op2. A column that is mostly other text holds names, not positions."""
    texts = table.texts(column)
    distinct = set(texts)
    parts = {text: _NUMBERED.fullmatch(text) for text in distinct}
    if all(parts.values()) and len({part[1].casefold() for part in parts.values() if part}) == 1:
        numbers = {
            text: int(part[2]) for text, part in parts.items() if part and "-" not in part[1][:1]
        }
        if len(numbers) == len(distinct):
            return [numbers[text] for text in texts]
    numeric = {text for text in distinct if is_number(text)}
    return (
        table.numbers(column) if 2 * sum(text in numeric for text in texts) >= len(texts) else None
    )


def _route_order(
    table: Table, jobs: list[int], job_labels: list[Label], machines: list[Label]
) -> list[int]:
    """Sort the rows by job, then by any step column."""
    column = table.find(
        "step",
        suits=lambda column: _step_numbers(table, column) is not None,
        meaning=lambda column: np.lexsort((_step_numbers(table, column) or [], jobs)).tolist(),
    )
    if column is None:
        order = np.argsort(jobs, kind="stable").tolist()
        # The same operation's name on neighbouring rows is how alternatives are listed, too.
        named = [] if table.is_chosen("step") else headings.matches(table.header, "step", {})
        column = next(
            (c for group in named for c in group if table.header[c].casefold() != "order"), None
        )
        steps: Sequence[Any] = range(len(jobs)) if column is None else table.texts(column)
    else:
        steps = _step_numbers(table, column) or table.numbers(column)
        order = np.lexsort(np.array([steps, jobs], float)).tolist()
    for first, second in pairwise(order):
        if steps[first] == steps[second] != "" and jobs[first] == jobs[second]:
            raise InputError(
                f"{table.place(second)}: job {job_labels[first]!r} has step "
                f"{clean(steps[first])} again, "
                f"on machine {machines[second]!r}; {table.place(first)} has it on "
                f"{machines[first]!r}. "
                "Alternative machines make a flexible job shop, which is not supported. Keep one "
                "row for each step, give each job its own name, or go by row order with "
                "--columns step="
            )
    return order


def _availability(
    table: Table, role: str, owners: list[Label], duration_column: int
) -> dict[Label, float] | None:
    column = table.find(role)
    if column is None:
        return None
    names = table.header[column], table.header[duration_column]
    if len({headings.unit_in(name) for name in names} - {None}) > 1:
        raise InputError(f"{names[0]!r} and {names[1]!r} are in different units; convert one.")
    try:
        times = _times(table, column, blank=0)
    except InputError as error:
        raise InputError(f"{error} To ignore the column, add --columns {role}=") from None
    found: dict[Label, float] = {}
    for row, (owner, time, text) in enumerate(zip(owners, times, table.texts(column), strict=True)):
        if text and found.setdefault(owner, time) != time:
            raise InputError(
                f"{table.place(row)}: {names[0]!r} is {text} for {owner!r}, but "
                f"{found[owner]} above. "
                "Give one time for each."
            )
    return found


def from_two_sheets(sheets: Sequence[Sheet], decimal: str | None) -> Instance | None:
    """Read a sheet of machines and one of durations, if the workbook has those."""
    pair = [
        [sheet for sheet in sheets if re.search(words, sheet.name, re.IGNORECASE)]
        for words in ("machine|rout", "time|duration")
    ]
    pair[0] = [sheet for sheet in pair[0] if sheet not in pair[1]]
    if [len(found) for found in pair] != [1, 1]:
        return None
    (jobs, lengths, machines, at_machine), (same_jobs, same_lengths, times, at_time) = (
        _job_rows(found[0]) for found in pair
    )
    if (jobs, lengths) != (same_jobs, same_lengths):
        raise InputError(
            f"Sheets {pair[0][0].name!r} and {pair[1][0].name!r} must list the same jobs in the "
            "same order, with a duration for each machine."
        )
    labels = as_labels(list(map(clean, machines)), "machine", at_machine.__getitem__)
    numbers, names = number_labels(labels, _in_natural_order(labels))
    durations = read_numbers(
        times, lambda cell: f"{at_time[times.index(cell)]}: a duration", decimal
    )
    return Instance.from_arrays(lengths, numbers, durations, job_names=jobs, machine_names=names)


def _job_rows(sheet: Sheet) -> tuple[list[Label], list[int], list[Any], list[str]]:
    """Return the jobs, their lengths, their cells and the place of each cell."""
    spans = [[column for column, cell in enumerate(row) if clean(cell)] for row in sheet.rows]
    top = max(range(len(spans)), key=lambda index: spans[index][-1:])  # the first of the widest
    below = [index for index in range(top + 1, len(spans)) if spans[index]]
    where = [f"sheet {sheet.name!r}, {sheet.place(index)}" for index in range(len(spans))]
    left = min((span[0] for span in spans[top:] if span), default=0)
    steps = [clean(cell) for cell in sheet.rows[top][left + 1 :] if clean(cell)]
    counted = steps in ([str(n + base) for n in range(len(steps))] for base in (0, 1))
    # Without headings, the first job would be taken for them and lost.
    if (
        not below
        or is_number(sheet.rows[top][left])
        or (any(map(is_number, steps)) and not counted)
    ):
        raise InputError(
            f"{where[top]}: expected headings, then a row for each job that starts with its name."
        )
    numbered = [int(part[2]) for part in map(_NUMBERED.fullmatch, steps) if part]
    if numbered != sorted(numbered):
        raise InputError(f"{where[top]}: put the steps' columns in their order.")
    routes = {index: sheet.rows[index][left + 1 : spans[index][-1] + 1] for index in below}
    jobs = as_labels(
        [clean(sheet.rows[index][left]) for index in below], "job", lambda row: where[below[row]]
    )
    places = [where[index] for index, route in routes.items() for _ in route]
    return (
        jobs,
        [len(route) for route in routes.values()],
        [cell for route in routes.values() for cell in route],
        places,
    )
