"""Read a column of numbers as people write them, and never as a different number."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from jssp.errors import InputError, check_choice


def _notation(point: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{group} '\u2019\xa0\u202f])\d{{3}}(?:(?P=group)\d{{3}})*"
    whole = rf"(?:\d{{1,30}}|{grouped})"
    return re.compile(rf"[-+]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d{{1,2}})?")


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return any(notation.fullmatch(cell.strip()) for notation in _NOTATIONS.values())
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def read_numbers(
    cells: Sequence[Any], what: Callable[[Any], str], decimal: str | None, usual: str | None = None
) -> list[float]:
    """Read cells that are numbers or text. `what(cell)` says where a bad one is.

    One decimal mark must fit the whole column. If both do and it matters, as in 1,234, the user's
    `decimal` decides, or the file's `usual` mark where that is the only one in the cell.
    """
    if decimal is not None:
        check_choice("decimal", decimal, _NOTATIONS)
    marks = [decimal] if decimal else list(_NOTATIONS)
    texts = []
    # Keyed by type as well, because True equals 1.
    for _, cell in dict.fromkeys(zip(map(type, cells), cells, strict=True)):
        if not is_number(cell):
            found = "is blank" if cell == "" else f"is {cell!r:.40}"
            raise InputError(f"{what(cell)} {found}; give a plain number.")
        if isinstance(cell, str):
            texts.append(cell)
            marks = [mark for mark in marks if _NOTATIONS[mark].fullmatch(cell.strip())]
            if not marks:
                raise InputError(
                    f"{what(cell)} is {cell!r:.40}, with another decimal mark than expected."
                )
    values = {text: _value(text, marks[0]) for text in texts}
    for text in texts if len(marks) == 2 else ():
        if "," in text or ("." in text and usual != "."):
            readings = f"{_value(text, '.')} or {_value(text, ',')}"
            raise InputError(
                f"{what(text)} is {text!r}, which could mean {readings}. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
    return [values.get(cell, cell) for cell in cells]


def _value(text: str, mark: str) -> float:
    plain = re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, ".")
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
