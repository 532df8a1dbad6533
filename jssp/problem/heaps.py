"""For kernels: a heap of entries, with the one of highest priority at the top.

A large heap's time goes to cache misses. So each entry holds its priority, and has four children.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline

_CHILDREN = 4


def entry_of(priority: type) -> np.dtype:
    return np.dtype([("priority", priority), ("number", np.int64)])


@inline
def outranks(priority: Any, number: int, other: Any) -> bool:
    """Of equal priorities, the lower number goes first."""
    return (priority > other.priority) | ((priority == other.priority) & (number < other.number))


@helper
def sift_up(heap: NDArray, hole: int, priority: Any, number: int) -> None:
    while hole and outranks(priority, number, heap[(hole - 1) // _CHILDREN]):
        heap[hole] = heap[(hole - 1) // _CHILDREN]
        hole = (hole - 1) // _CHILDREN
    heap[hole].priority, heap[hole].number = priority, number


@helper
def remove_top(heap: NDArray, size: int) -> None:
    """Leave `size` entries, and the old top just after them."""
    priority, number, hole = heap[0].priority, heap[0].number, 0
    while _CHILDREN * hole + 1 < size:  # sink the hole to a leaf, and fill it with the last entry
        best = first = _CHILDREN * hole + 1
        for child in range(first + 1, min(first + _CHILDREN, size)):
            rival = heap[np.uint64(child)]
            best = child if outranks(rival.priority, rival.number, heap[np.uint64(best)]) else best
        heap[hole] = heap[best]
        hole = best
    sift_up(heap, hole, heap[size].priority, heap[size].number)
    heap[size].priority, heap[size].number = priority, number
