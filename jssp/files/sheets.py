"""Rows of cells, from delimited text, workbooks, DataFrames or JSON records."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from itertools import islice
from typing import Any, NamedTuple

from jssp.errors import InputError
from jssp.problem.inputs import MAX_OPERATIONS

HEADER_WITHIN = 100  # rows from the top
MAX_ROWS = MAX_OPERATIONS + 50_000
_SEPARATORS = ",;\t| "
_MAX_CELLS, _MAX_UNPACKED = 20_000_000, 400 * 2**20
_CELL_COLUMN = re.compile(rb""" r=["']([A-Za-z]+)[0-9]""")
_CELL_ROW = re.compile(rb""" r=["'][A-Za-z]*([0-9]+)""")


class Sheet(NamedTuple):
    rows: Sequence[Sequence[Any]]  # a blank cell is ""
    numbers: Sequence[int]  # of the rows, as the user would count them
    unit: str = "row"
    name: str = ""
    decimal: str | None = None  # the decimal mark that this kind of file implies

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"


class Header(NamedTuple):
    roles: int = 0  # how many of the wanted ones it names
    headings: int = 0
    row: int = 0


def best_separator(text: str, find_header: Callable[[Sheet], Header]) -> tuple[str, Header]:
    """Return the separator under which the first rows have the best header, and that header."""
    peeks = {mark: _split(text[:100_000], mark, HEADER_WITHIN) for mark in _SEPARATORS}
    headers = {mark: find_header(sheet) for mark, sheet in peeks.items()}
    # Spaces split any sentence into words, so they count only where they line up in columns.
    below = peeks[" "].rows[headers[" "].row :]
    if headers[" "].roles < 2 or any(len(row) not in (0, headers[" "].headings) for row in below):
        del headers[" "]
    best = max(headers, key=lambda mark: headers[mark][:2])
    return best, headers[best]


def from_text(text: str, separator: str) -> Sheet:
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise _too_many_rows()
    return _split(text, separator)


def _split(text: str, separator: str, peek: int | None = None) -> Sheet:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, numbers = [], [1]
    try:
        for row in islice(reader, peek):
            rows.append(row)
            numbers.append(reader.line_num + 1)
    except csv.Error as error:
        if peek is None:
            raise InputError(f"line {numbers[-1]}: {error}; is a quote left open?") from None
    return Sheet(rows, numbers, "line", decimal="." if separator == "," else None)


def from_workbook(content: bytes) -> list[Sheet]:
    from python_calamine import CalamineError, load_workbook

    try:
        _check_workbook(content)
        book = load_workbook(io.BytesIO(content))
        grids = {
            name: _unmerged(book.get_sheet_by_name(name, load_merged_cells=True))
            for name in book.sheet_names
        }
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        CalamineError,
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(f"It is not a whole xlsx workbook ({error}); save it again.") from None
    return [Sheet(rows, range(1, len(rows) + 1), name=name) for name, rows in grids.items() if rows]


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A cell merged down a column, as a job's name often is, holds its value on every row."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _check_workbook(content: bytes) -> None:
    """The reader fills in the whole rectangle up to the farthest cell, so measure that first."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("It is an archive but not an xlsx workbook; save it as xlsx or CSV.")
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
            raise InputError(f"It unpacks to more than the limit of {_MAX_UNPACKED // 2**20} MB.")
        cells, never_calculated = 0, b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        for member in archive.infolist():
            xml = archive.read(member)
            if never_calculated and b"</f><v>0</v>" in xml:
                raise InputError(
                    "Its formulas have no values yet. Open it in a spreadsheet and save it."
                )
            if xml.count(b"<row ") > MAX_ROWS:
                raise _too_many_rows()
            if b"sheetData" in xml:
                rows = max(map(int, set(_CELL_ROW.findall(xml))), default=0)
                cells += rows * max(map(_column_number, set(_CELL_COLUMN.findall(xml))), default=0)
    if cells > _MAX_CELLS:
        raise InputError(
            f"Its sheets span {cells:,} cells; the limit is {_MAX_CELLS:,}. Delete any "
            "stray far cell."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))


def from_records(records: Any) -> Sheet:
    """Take a DataFrame, a mapping of columns or a list of mappings, one for each row."""
    if hasattr(records, "isna"):  # pandas, which has several kinds of missing value
        header, rows = (
            list(records.columns),
            records.astype(object).where(records.notna()).values.tolist(),
        )
    elif hasattr(records, "to_dicts"):  # Polars
        return from_records(records.to_dicts())
    elif isinstance(records, Mapping) and _are_columns(records.values()):
        header, rows = list(records), list(zip(*records.values(), strict=True))
    elif isinstance(records, Sequence) and all(isinstance(record, Mapping) for record in records):
        header = list({key: None for record in records for key in record})
        rows = [[record.get(key) for key in header] for record in records]
    else:
        raise InputError(
            "A table is a DataFrame, a dict of equally long columns or a list of dicts."
        )
    if len(rows) > MAX_ROWS:
        raise _too_many_rows()
    cells = [[_as_cell(value) for value in row] for row in rows]
    return Sheet([header, *cells], range(len(rows) + 1), "record", decimal=".")


def _are_columns(columns: Iterable[Any]) -> bool:
    lengths = {len(column) if isinstance(column, Sized) else -1 for column in columns}
    return len(lengths) == 1 and -1 not in lengths


def _as_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return repr(value)
    return "" if value is None or value != value else value


def _too_many_rows() -> InputError:
    return InputError(f"It has too many rows; the limit is {MAX_OPERATIONS:,} operations.")
