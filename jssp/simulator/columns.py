"""How an observation's columns are declared: once, each with its name and its meaning."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from numpy.typing import NDArray

from jssp.simulator.state import State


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
    squashed: bool = True  # afterwards, by x / (1 + |x|)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for group in self.groups for name in group.names)
