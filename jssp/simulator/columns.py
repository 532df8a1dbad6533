"""How an observation's columns are declared: once, each with its name and its meaning."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import inline
from jssp.simulator.state import State

FILLED = 0.5  # every set's first column in a filled row, and 0 in the others
LINK_SCALE = 2**20  # a row's or a machine's number over this is exact in float32, and below 1


@inline
def squash(value: Any) -> Any:
    return value / (np.float32(1) + abs(value))


class Column(IntEnum):
    """Subclasses list columns as `name = "meaning"`. Kernels see each as its position."""

    meaning: str

    def __new__(cls, meaning: str) -> "Column":
        column = int.__new__(cls, len(cls))
        column._value_, column.meaning = len(cls), meaning
        return column


class Group(NamedTuple):
    """Columns that stand together, `repeats` times over. `pattern` makes their names."""

    columns: type[Column]
    pattern: str = "{name}"
    repeats: int = 1
    meaning: str = "{meaning}"  # what becomes of each column's own

    @property
    def names(self) -> list[str]:
        return [
            self.pattern.format(name=column.name, n=n)
            for n in range(self.repeats)
            for column in self.columns
        ]


class Block(NamedTuple):
    """Features that one compiled function writes into the zeroed (slot, column) array it gets."""

    name: str
    describe: Callable[[State, NDArray], None]
    groups: tuple[Group, ...]
    squashed: bool = True  # afterwards, by `squash`
    whole_shop: bool = False  # whether it gets a row for each operation, after the slots' rows
    remark: str = ""  # for the docs

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for group in self.groups for name in group.names)
