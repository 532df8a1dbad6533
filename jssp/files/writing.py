"""Write a schedule as a table, as JSON or as a chart, by the file's extension."""

import csv
import io
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jssp.errors import InputError
from jssp.files.saving import PathLike, check_writable, save
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule, ScheduledOperation

FORMAT_VERSION = 1
TABLES, CHARTS = (".csv", ".tsv", ".xlsx", ".json"), (".html", ".png", ".svg")
_HEADINGS = list(ScheduledOperation.__annotations__)
_DIGITS_KEPT = 15  # of a number in a spreadsheet
_FORMULA = re.compile(r"'*[\s=+\-@＝＋－＠]")  # noqa: RUF001


def check_destination(path: PathLike, kinds: Collection[str] = TABLES + CHARTS) -> None:
    if Path(path).suffix.lower() not in kinds:
        raise InputError(f"Cannot tell what to write to {path}; end it with {', '.join(kinds)}.")
    check_writable(path)


def write(solved: Result | Schedule, path: PathLike) -> None:
    """Write a schedule as .csv, .tsv, .xlsx or .json, or its Gantt chart as .html, .png or .svg."""
    schedule = getattr(solved, "schedule", solved)
    if not isinstance(schedule, Schedule):
        raise InputError(f"write takes a Result or a Schedule, then a path; found {solved!r:.60}.")
    check_destination(path)
    match Path(path).suffix.lower():
        case ".json":
            content = json.dumps({"format_version": FORMAT_VERSION, **solved.to_dict()}).encode()
        case ".xlsx":
            content = _workbook(schedule)
        case ".html":
            from jssp.files.charts.gantt_page import as_page

            content = as_page(schedule).encode()
        case ".png" | ".svg" as suffix:
            from jssp.files.charts.gantt import as_image

            content = as_image(schedule.instance, schedule.starts, suffix[1:])
        case suffix:
            content = _delimited(schedule, "," if suffix == ".csv" else "\t")
    save(path, content)


def defused(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _delimited(schedule: Schedule, separator: str) -> bytes:
    text = io.StringIO()
    # Quoted, a name stays one cell whichever separator the spreadsheet assumes.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    text.write(separator.join(_HEADINGS) + "\r\n")
    writer.writerows(map(defused, row.values()) for row in schedule.operations)
    # Excel takes a file for UTF-8 only if it has the mark.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _workbook(schedule: Schedule) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Schedule")
        sheet.write_row(0, 0, _HEADINGS, book.add_format({"bold": True}))
        for number, row in enumerate(schedule.operations, 1):
            for column, (heading, cell) in enumerate(row.items()):
                if heading in ("job", "machine") and len(str(cell)) > _DIGITS_KEPT:
                    cell = str(cell)
                # Plain `write` would make a formula or a link of some names.
                write_cell = sheet.write_string if isinstance(cell, str) else sheet.write_number
                write_cell(number, column, cell)
        sheet.set_column(0, len(_HEADINGS) - 1, 16)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, schedule.instance.n_operations, len(_HEADINGS) - 1)
    return content.getvalue()
