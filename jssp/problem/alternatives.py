"""The machines that could do each operation, and how long each would take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Alternatives(NamedTuple):
    """Operation o has those from `offsets[o]` to `offsets[o + 1]`, the quickest first."""

    offsets: NDArray[np.int64]
    operations: NDArray[np.int64]
    machines: NDArray[np.int64]
    durations: NDArray[np.int64]

    @classmethod
    def of(cls, counts: NDArray, machines: NDArray, durations: NDArray) -> "Alternatives":
        """From each operation's number of alternatives, and those in any order."""
        operations = np.repeat(np.arange(len(counts)), counts)
        order = within_operations(operations, durations)
        return cls(np.append(0, counts.cumsum()), operations, machines[order], durations[order])

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def as_fields(self) -> dict[str, Any]:
        """Those of an `Instance` that has these."""
        quickest, has_choice = self.offsets[:-1], len(self.machines) >= len(self.offsets)
        columns = {"machines": self.machines[quickest], "durations": self.durations[quickest]}
        return {**columns, "_alternatives": self if has_choice else None}

    def least(self, values: NDArray) -> NDArray:
        """For each operation, the least of its alternatives' values."""
        return np.minimum.reduceat(values, self.offsets[:-1])

    def on(self, machines: NDArray) -> NDArray[np.int64]:
        """Each operation's alternative on the machine given for it, or -1 if it has none there."""
        found = np.flatnonzero(self.machines == machines[self.operations])
        chosen = np.full(len(machines), -1)
        chosen[self.operations[found]] = found
        return chosen

    def of_operations(self, operations: NDArray) -> "Alternatives":
        counts = self.offsets[operations + 1] - self.offsets[operations]
        offsets, owners = np.append(0, counts.cumsum()), np.repeat(np.arange(len(counts)), counts)
        kept = spans(self.offsets[operations], counts)
        return Alternatives(offsets, owners, self.machines[kept], self.durations[kept])


def spans(firsts: NDArray, lengths: NDArray) -> NDArray[np.int64]:
    """The numbers of these ranges, one after another."""
    return np.arange(lengths.sum()) + np.repeat(firsts - (lengths.cumsum() - lengths), lengths)


def within_operations(operations: NDArray, keys: NDArray) -> NDArray[np.int64]:
    """The order that sorts each operation's alternatives by whole, non-negative `keys`."""
    if keys.max() >= 2**40:
        keys = np.unique(keys, return_inverse=True)[1]
    return (operations << 40 | keys).argsort(kind="stable")  # many times quicker than `lexsort`
