"""For kernels: when an operation starts and ends, given its machine's shifts.

Times move on little from one call to the next, so each takes the shift that the last one found.
"""

from numpy import uint64
from numpy.typing import NDArray

from jssp.kernels import helper, inline


@helper
def time_operation(
    shifts: NDArray, near: int, ready: int, free: int, changeover: int, duration: int
) -> tuple[int, int, int]:
    """Return the earliest start and end, and a shift near them. The changeover needs no job."""
    if changeover:
        _, free, near = _work(shifts, near, free, changeover)
    start = max(ready, free)
    return _work(shifts, near, start, duration) if duration else (start, start, near)


@inline
def next_working_time(shifts: NDArray, near: int, time: int) -> int:
    return max(time, shifts[uint64(_shift_at(shifts, near, time))].opens)


@inline
def time_worked(shifts: NDArray, near: int, time: int) -> tuple[int, int]:
    """Return the working time up to `time`, and its shift."""
    found = _shift_at(shifts, near, time)
    return max(time, shifts[uint64(found)].opens) - shifts[uint64(found)].lost, found


@inline
def _work(shifts: NDArray, near: int, time: int, amount: int) -> tuple[int, int, int]:
    low = _shift_at(shifts, near, time)
    shift = shifts[uint64(low)]
    start = max(time, shift.opens)
    if start + amount <= shift.closes:
        return start, start + amount, low
    worked, low, high = start + amount - shift.lost, low + 1, len(shifts) - 1
    middle = low  # usually the next one
    while low < high:
        is_enough = shifts[uint64(middle)].closes - shifts[uint64(middle)].lost >= worked
        low, high = (low, middle) if is_enough else (middle + 1, high)
        middle = (low + high) >> 1
    return start, worked + shifts[uint64(low)].lost, low


@inline
def _shift_at(shifts: NDArray, near: int, time: int) -> int:
    """The first that closes after `time`."""
    if shifts[uint64(near)].closes > time:
        low, high, middle = 0, near, near - 1
    else:
        low, high, middle = near + 1, len(shifts) - 1, near + 1
    while low < high:
        low, high = (low, middle) if shifts[uint64(middle)].closes > time else (middle + 1, high)
        middle = (low + high) >> 1
    return low
