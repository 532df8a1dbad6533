"""A shop from a table with a row for each operation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jssp.errors import InputError
from jssp.files.content import notify
from jssp.files.shops import unsupported
from jssp.files.shops.steps import route_order
from jssp.files.tables import headings
from jssp.files.tables.labels import number_machines
from jssp.files.tables.roles import UNSUPPORTED
from jssp.files.tables.sheets import Sheet
from jssp.files.tables.table import TOTAL, Table
from jssp.problem.inputs import Label, number_labels
from jssp.problem.instance import Instance

REQUIRED = ("job", "machine", "duration")
_REMEDY = "With a row for each operation, name it with --columns {role}=HEADING."
_DATES = 19_700_101, 21_991_231


def from_operation_rows(sheet: Sheet, chosen: Mapping[str, str], decimal: str | None) -> Instance:
    table = Table(sheet, REQUIRED, chosen, decimal, _REMEDY)
    if is_plan(table.header, chosen):
        raise InputError(
            "It has starts and ends but no durations, so it looks like a plan. Give the shop, "
            "or name its column with --columns duration=HEADING."
        )

    def grouping(column: int) -> list[int]:  # an id and a name may stand for the same things
        return number_labels(table.texts(column))[0]

    job_column = table.require("job", grouping)
    machine_column = table.require("machine", grouping)
    duration_column = table.require("duration")
    _check_quantities_are_given(table, table.header[duration_column])
    _check_supported(table)
    job_labels, machine_labels = table.labels(job_column), table.labels(machine_column)
    unsupported.check_single_machines(machine_labels, table.place, chosen)
    jobs, job_names = number_labels(job_labels)
    if TOTAL.fullmatch(str(job_labels[-1])) and jobs.count(jobs[-1]) == 1:
        raise InputError(
            f"{table.place(-1)}: this looks like a total. Delete it, or rename the job."
        )
    machines, machine_names = number_machines(machine_labels)
    order = route_order(table, np.array(jobs), job_labels, machine_labels)
    durations = _times(table, duration_column)
    shop = Instance.from_arrays(
        np.bincount(jobs),
        np.array(machines)[order],
        [durations[row] for row in order.tolist()],
        job_names=job_names,
        machine_names=machine_names,
        job_available=_availability(table, "job", job_labels, duration_column),
        machine_available=_availability(table, "machine", machine_labels, duration_column),
    )
    _check_one_part_a_job(table, job_column)
    _check_one_unit(table)
    table.report_unused()
    return shop


def is_plan(header: list[str], chosen: Mapping[str, str]) -> bool:
    has_spans = all(headings.matches(header, role, {}) for role in ("job", "start", "end"))
    return has_spans and not headings.matches(header, "duration", chosen)


def _check_quantities_are_given(table: Table, heading: str) -> None:
    is_settled = "duration" in table.chosen or "quantity" in table.chosen
    columns = headings.all_matches(table.header, "quantity", table.chosen)
    has_quantities = any(any(table.texts(column)) for column in columns)
    if headings.is_per_piece(heading) and not (is_settled or has_quantities):
        raise InputError(
            f"{heading!r} is a time for each piece, but the quantities are missing. Give each "
            f"step's whole time; or, if the quantity is 1, add --columns duration={heading}"
        )


def _check_supported(table: Table) -> None:
    unused = table.unused()
    names = [heading if column in unused else "" for column, heading in enumerate(table.header)]
    found = unsupported.that_matter(UNSUPPORTED, names, table.texts, table.chosen)
    adds_time = any(role in ("quantity", "setup") for role, _ in found)
    unsupported.refuse(found, "A duration must be the step's whole time. " * adds_time)


def _check_one_part_a_job(table: Table, job_column: int) -> None:
    """An order's parts may be made side by side, or be what one route uses up."""
    heading = table.header[job_column]
    if "job" in table.chosen or headings.is_explicit(heading, "job"):
        return
    for column in (c for c in table.unused() if headings.is_part(table.header[c])):
        parts: dict[str, str] = {}
        rows = zip(table.texts(job_column), table.texts(column), strict=True)
        for row, (job, part) in enumerate(rows):
            if part and parts.setdefault(job, part) != part:
                raise InputError(
                    f"{table.place(row)}: {job!r} has both {parts[job]!r} and {part!r} under "
                    f"{table.header[column]!r}. If each has its own route, add a column Job that "
                    f"tells them apart; if they share one, add --columns job={heading}"
                )


def _check_one_unit(table: Table) -> None:
    for column in table.unused():
        texts = table.texts(column)
        written = list(filter(None, dict.fromkeys(texts)))
        if headings.are_units(table.header[column], written):
            for text in written:
                if headings.unit_in(text) != headings.unit_in(written[0]):
                    raise InputError(
                        f"{table.place(texts.index(text))}: {table.header[column]!r} has both "
                        f"{written[0]!r} and {text!r}. Give all times in one unit."
                    )


def _times(table: Table, column: int, blank: Any = "") -> list[float]:
    times = table.numbers(column, blank)
    for row, time in enumerate(times):
        if not 0 <= time < np.inf:
            raise InputError(
                f"{table.place(row)}: {table.header[column]!r} is {time}; "
                "give a finite time of 0 or more."
            )
    return times


def _availability(
    table: Table, kind: str, owners: list[Label], duration_column: int
) -> dict[Label, float] | None:
    column = table.find(f"{kind}_available")
    if column is None:
        return None
    heading, of_durations = table.header[column], table.header[duration_column]
    found: dict[Label, float] = {}
    try:
        if len({headings.unit_in(heading), headings.unit_in(of_durations)} - {None}) > 1:
            raise InputError(f"{heading!r} and {of_durations!r} are in different units.")
        rows = zip(owners, _times(table, column, blank=0), table.texts(column), strict=True)
        for row, (owner, time, text) in enumerate(rows):
            if "date" in heading.lower() and _DATES[0] <= time <= _DATES[1]:
                raise InputError(
                    f"{table.place(row)}: {text} is a date; give a time from the start."
                )
            if text and found.setdefault(owner, time) != time:
                raise InputError(
                    f"{table.place(row)}: {heading!r} of {owner!r} was {found[owner]} above."
                )
    except InputError as error:
        raise InputError(f"{error} To ignore the column, add --columns {kind}_available=") from None
    notify(f"Each {kind} is available from its {heading!r}.")
    return found
