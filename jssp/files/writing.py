"""Write a schedule, its chart or a table of figures, by the file's extension."""

import csv
import io
import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from jssp.errors import InputError
from jssp.files.saving import PathLike, check_writable, save
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule

FORMAT_VERSION = 1
TABLES, CHARTS = (".csv", ".tsv", ".xlsx", ".json"), (".html", ".png", ".svg")
FIGURES, PICTURES = (".csv", ".md"), (".png", ".svg")
OF_THE_JOB = ("due", "late")  # further columns of a plan, for people
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
_DIGITS_KEPT = 15  # of a number in a spreadsheet
_FORMULA = re.compile(r"'*[\s=+\-@＝＋－＠]")  # noqa: RUF001


def check_destination(path: PathLike, kinds: Collection[str] = TABLES + CHARTS) -> None:
    if Path(path).suffix.lower() not in kinds:
        raise InputError(f"Cannot tell what to write to {path}; end it with {', '.join(kinds)}.")
    check_writable(path)


def write_schedule(solved: Result | Schedule, path: PathLike) -> None:
    schedule = getattr(solved, "schedule", solved)
    if not isinstance(schedule, Schedule):
        raise InputError(
            f"write takes a Result, Schedule or Comparison first; found {solved!r:.60}."
        )
    check_destination(path)
    match Path(path).suffix.lower():
        case ".json":
            data = {"format_version": FORMAT_VERSION, **solved.to_dict()}
            content = json.dumps(data).encode()
        case ".xlsx":
            content = _workbook(_rows(schedule))
        case ".html":
            from jssp.files.charts.gantt_page import as_page

            content = as_page(schedule).encode()
        case ".png" | ".svg" as suffix:
            from jssp.files.charts.gantt import as_image

            content = as_image(schedule.assigned, schedule.starts, suffix[1:])
        case suffix:
            content = delimited(_rows(schedule), "," if suffix == ".csv" else "\t")
    save(path, content)


def write_figures(
    rows: Sequence[Mapping[str, Any]], table: Sequence[Sequence[str]], path: PathLike
) -> None:
    """Write `rows` for programs as .csv, or `table` for people as .md."""
    check_destination(path, FIGURES)
    if Path(path).suffix.lower() == ".csv":
        return save(path, delimited(rows, ","))
    headings, *body = (
        [_MARKDOWN.sub(r"\\\g<0>", " ".join(cell.split())) for cell in line] for line in table
    )
    rule = ["---"] + ["---:"] * (len(headings) - 1)
    lines = (f"| {' | '.join(line)} |\n" for line in (headings, rule, *body))
    return save(path, "".join(lines).encode())


def write_outcomes(
    objective: str, rows: Sequence[Mapping[str, Any]], risks: Sequence[Any], path: PathLike
) -> None:
    from jssp.files.charts.outcomes import as_image

    check_destination(path, FIGURES + PICTURES)
    save(path, as_image(objective, rows, risks, Path(path).suffix.lower()[1:]))


def defused(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def delimited(rows: Sequence[Mapping[str, Any]], separator: str) -> bytes:
    text = io.StringIO()
    # Quoted, a name stays one cell whichever separator the spreadsheet assumes.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    text.write(separator.join(rows[0]) + "\r\n")
    writer.writerows(map(defused, row.values()) for row in rows)
    # Excel takes a file for UTF-8 only if it has the mark.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _rows(schedule: Schedule) -> Sequence[Mapping[str, Any]]:
    """Each row repeats its job's due date and lateness, so that it can be sorted by machine."""
    if schedule.instance.job_due is None:
        return schedule.operations
    jobs: list[Any] = schedule.jobs
    further = {job["job"]: {key: job[key] for key in OF_THE_JOB} for job in jobs}
    return [{**row, **further[row["job"]]} for row in schedule.operations]


def _workbook(rows: Sequence[Mapping[str, Any]]) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Schedule")
        sheet.write_row(0, 0, list(rows[0]), book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            for column, (heading, cell) in enumerate(row.items()):
                if cell is None:
                    continue
                if heading in ("job", "machine") and len(str(cell)) > _DIGITS_KEPT:
                    cell = str(cell)
                # Plain `write` would make a formula or a link of some names.
                write_cell = sheet.write_string if isinstance(cell, str) else sheet.write_number
                write_cell(number, column, cell)
        sheet.set_column(0, len(rows[0]) - 1, 16)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(rows[0]) - 1)
    return content.getvalue()
