"""Shops from a NumPy file of shape (shop, durations or machines, job, step)."""

import io
from tokenize import TokenError

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.problem.inputs import check_size
from jssp.problem.instance import Instance

MARK = b"\x93NUMPY"
_DAMAGE = ValueError, TypeError, MemoryError, OverflowError, SyntaxError, TokenError, EOFError


def from_npy(content: bytes) -> list[Instance]:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except _DAMAGE as error:
        raise InputError(f"It is not a whole npy array of numbers ({error}).") from None
    array = array[None] if array.ndim == 3 else array
    if array.ndim != 4 or array.shape[1] != 2 or array.dtype.kind not in "iuf":
        raise InputError(
            f"Expected numbers in the shape (instances, 2, jobs, steps); found {array.shape}."
        )
    check_size(array[:1, 0].size)
    return [_one_shop(durations, machines) for durations, machines in array]


def _one_shop(durations: NDArray, machines: NDArray) -> Instance:
    """An array states no number of machines, so they count from 1 unless one is 0."""
    (n_jobs, n_steps), base = machines.shape, int(machines.min() >= 1)
    if machines.max() > n_steps and _are_routes(durations) and not _are_routes(machines):
        raise InputError("Its machines seem to come before its durations; put the durations first.")
    shop = Instance.from_arrays([n_steps] * n_jobs, machines - base, durations)
    return shop.changed(machine_names=range(base, base + shop.n_machines))


def _are_routes(matrix: NDArray) -> bool:
    """Whether the numbers count up from 0 or 1 without a gap, and none is twice in a row."""
    used, ranked = np.unique(matrix), np.sort(matrix)
    counts_up = any(np.array_equal(used, np.arange(len(used)) + base) for base in (0, 1))
    return counts_up and bool((ranked[:, 1:] != ranked[:, :-1]).all())
