"""A lower bound on the makespan: the best that any one machine could do if it could interrupt."""

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import kernel
from jssp.problem.heaps import entry_of, remove_top, sift_up
from jssp.problem.instance import Instance

_ENTRY = entry_of(np.int64)


def one_machine_bound(shop: Instance) -> int:
    """Return Jackson's preemptive one-machine bound, which covers job and machine totals too."""
    heads = _earliest_starts(shop)
    order = np.lexsort((heads, shop.machines))
    columns = shop.machines[order], heads[order], shop.durations[order], shop.work_after[order]
    return int(_preemptive_bound(*columns, np.empty(len(order), _ENTRY)))


def _earliest_starts(shop: Instance) -> NDArray[np.int64]:
    heads = np.maximum(shop.job_release[shop.job_of], shop.machine_release[shop.machines])
    _push_along_jobs(heads, shop.job_of, shop.durations.copy())
    return heads


@kernel
def _push_along_jobs(heads: NDArray, jobs: NDArray, durations: NDArray) -> None:
    for operation in range(1, len(heads)):
        if jobs[operation] == jobs[operation - 1]:
            heads[operation] = max(
                heads[operation], heads[operation - 1] + durations[operation - 1]
            )


@kernel
def _preemptive_bound(
    machines: NDArray, heads: NDArray, work_left: NDArray, tails: NDArray, heap: NDArray
) -> int:
    """Run each machine's operations, sorted by head, always taking the one of longest tail."""
    bound = now = waiting = 0
    for arrival in range(len(heads)):
        now = max(now, heads[arrival])
        sift_up(heap, waiting, tails[arrival], arrival)
        waiting += 1
        last = arrival + 1 == len(heads) or machines[arrival + 1] != machines[arrival]
        while waiting and (last or now < heads[arrival + 1]):
            running = heap[0].number
            run = work_left[running] if last else min(work_left[running], heads[arrival + 1] - now)
            now += run
            work_left[running] -= run
            if work_left[running] == 0:
                bound = max(bound, now + tails[running])
                waiting -= 1
                remove_top(heap, waiting)
        if last:
            now = 0
    return bound
