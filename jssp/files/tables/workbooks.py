"""The sheets of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from typing import Any

from jssp.errors import InputError
from jssp.files.tables.sheets import Sheet, check_rows

MARK = b"PK\x03\x04"
_MAX_CELLS, _MAX_UNPACKED = 20_000_000, 400 * 2**20
_CELL_COLUMN = re.compile(rb""" r=["']([A-Za-z]+)[0-9]""")
_CELL_ROW = re.compile(rb""" r=["'][A-Za-z]*([0-9]+)""")
_DAMAGE = zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError


def read_sheets(content: bytes) -> list[Sheet]:
    from python_calamine import CalamineError, load_workbook

    try:
        _check_workbook(content)
        book = load_workbook(io.BytesIO(content))
        grids = {
            name: _grid(book.get_sheet_by_name(name, load_merged_cells=True))
            for name in book.sheet_names
        }
    except InputError:
        raise
    except (CalamineError, *_DAMAGE) as error:
        raise InputError(f"It is not a whole xlsx workbook ({error}); save it again.") from None
    return [Sheet(rows, range(1, len(rows) + 1), name=name) for name, rows in grids.items() if rows]


def _grid(sheet: Any) -> list[list[Any]]:
    from python_calamine import CellError

    rows = [
        [cell.value if type(cell) is CellError else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # A cell merged down a column, as a job's name often is, holds its value on every row.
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
            check_rows(xml.count(b"<row "))
            if b"sheetData" in xml:
                rows = max(map(int, set(_CELL_ROW.findall(xml))), default=0)
                cells += rows * max(map(_column_number, set(_CELL_COLUMN.findall(xml))), default=0)
    if cells > _MAX_CELLS:
        raise InputError(
            f"Its sheets span {cells:,} cells; the limit is {_MAX_CELLS:,}. "
            "Delete any stray far cell."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))
