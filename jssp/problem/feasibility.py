"""The one feasibility check. It shares no code with the simulator or any solver."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jssp.problem.instance import Instance


def find_violations(shop: Instance, starts: NDArray[np.int64]) -> Iterator[str]:
    """Describe each rule of the shop that operations starting at these ticks would break."""
    ends = starts + shop.durations
    jobs, machines = shop.job_of, shop.machines

    def describe(operation: int) -> str:
        span = f"{shop.to_time(starts[operation])} to {shop.to_time(ends[operation])}"
        return f"job {shop.job_names[jobs[operation]]!r} step {shop.step_of[operation]} ({span})"

    for kind, names, owners, release in (
        ("job", shop.job_names, jobs, shop.job_release),
        ("machine", shop.machine_names, machines, shop.machine_release),
    ):
        for early in np.flatnonzero(starts < release[owners]).tolist():
            owner = owners[early]
            yield (
                f"{describe(early)} starts before {kind} {names[owner]!r} "
                f"is available at {shop.to_time(release[owner])}"
            )

    for earlier in np.flatnonzero((jobs[1:] == jobs[:-1]) & (starts[1:] < ends[:-1])).tolist():
        yield f"{describe(earlier + 1)} starts before {describe(earlier)} ends"

    # Ties in start go by end: a zero-length operation may touch another, but not sit inside it.
    order = np.lexsort((ends, starts, machines))
    first, second = order[:-1], order[1:]
    clashes = (machines[first] == machines[second]) & (starts[second] < ends[first])
    order = order[np.isin(machines[order], machines[first[clashes]])]
    running: dict[int, int] = {}
    for operation, machine in zip(order.tolist(), machines[order].tolist(), strict=True):
        other = running.get(machine)
        if other is not None and starts[operation] < ends[other]:
            name = shop.machine_names[machine]
            yield f"{describe(operation)} overlaps {describe(other)} on machine {name!r}"
        if other is None or ends[operation] > ends[other]:
            running[machine] = operation
