"""What a tabu search remembers, and the best move that an iteration has found so far."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import inline
from jssp.problem.instance import Instance
from jssp.solvers.search.graph import ONE, Graph, Side, nodes_of

NO_MOVE = 2**62
SAME_MACHINE = -1
_LEAST_TENURE, _TENURE_SPREAD = 4, 6  # iterations for which a pair stays tabu
_MOST_PAIRS = 2**20  # beyond this, pairs share their tabu entries
_EXCESSES = -np.log((np.arange(1024) + 0.5) / 1024)

_STATUS = np.dtype(
    [
        (name, "i8")
        for name in (
            "iteration makespan best improved_at work tenure stride "
            # The best move: `moved` goes next to `passed`, on the machine of `alternative`.
            "estimate moved passed alternative ties"
        ).split()
    ]
    + [("random", "u8")]
)


class Memory(NamedTuple):
    status: Any
    best_order: NDArray
    best_rings: NDArray
    forbidden_until: NDArray  # by pair: the iteration until which its first may not go first
    rests_until: NDArray  # by node: the same, for its move to another machine
    seats: NDArray  # a fixed number for each node, which no other on its machine has
    path: NDArray


def least_tenure(shop: Instance) -> int:
    """Long blocks, and a path over many machines, offer more moves that lead nowhere."""
    machines = max(len(shop.busy_machines), 1)
    return _LEAST_TENURE + min(shop.n_jobs // machines, 10) + min(max(machines - 20, 0) // 3, 14)


def new_memory(shop: Instance, graph: Graph, tenure: int, rng: np.random.Generator) -> Memory:
    groups = shop.machines * (not shop.is_flexible)  # of operations that can meet on a machine
    counts, seats = np.bincount(groups), np.zeros_like(graph.places)
    first_seats = np.repeat(counts.cumsum() - counts, counts)
    seats[nodes_of(shop)[groups.argsort(kind="stable")]] = np.arange(len(groups)) - first_seats
    status = np.zeros(1, _STATUS)
    status["random"], status["stride"] = rng.integers(1, 2**63), counts.max() | 1
    status["tenure"] = tenure
    pairs = min(1 << int(len(seats) * status["stride"][0]).bit_length(), _MOST_PAIRS)
    tabus = np.zeros(pairs, np.int32), np.zeros(len(seats), np.int32)
    return Memory(status, graph.order.copy(), graph.rings.copy(), *tabus, seats, graph.order.copy())


def restart(graph: Graph, memory: Memory, makespan: int) -> None:
    """Forget all but the graph's present order and machines."""
    status = memory.status[0]
    status["makespan"] = status["best"] = makespan
    status["iteration"] = status["improved_at"] = 0
    memory.forbidden_until[:] = memory.rests_until[:] = 0
    memory.best_order[:], memory.best_rings[:] = graph.order, graph.rings


@inline
def random_below(status: Any, limit: int) -> int:
    status.random = status.random * np.uint64(6364136223846793005) + ONE
    return np.int64(((status.random >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@inline
def tabu_ends(status: Any) -> int:
    return status.iteration + status.tenure + random_below(status, _TENURE_SPREAD)


@inline
def pair(memory: Memory, side: Side, first: Any, second: Any) -> Any:
    if side.onward != ONE:
        first, second = second, first
    index = np.uint64(first) * np.uint64(memory.status[0].stride) + memory.seats[second]
    return index & np.uint64(len(memory.forbidden_until) - 1)


@inline
def limit_for(status: Any, is_tabu: bool) -> int:
    """The worst estimate that is still of interest. A tabu move has to promise a new best."""
    return min(status.estimate, status.best - 1) if is_tabu else status.estimate


@inline
def propose(status: Any, estimate: int, moved: Any, passed: Any, alternative: int) -> None:
    """Take a move that is better than the best so far, or one of equals at random."""
    status.ties = status.ties + 1 if estimate == status.estimate else 1
    if random_below(status, status.ties) == 0:
        status.estimate, status.moved, status.passed = estimate, moved, passed
        status.alternative = alternative


@inline
def happens(status: Any, percent: int) -> bool:
    return random_below(status, 100) < percent


@inline
def random_excess(status: Any) -> float:
    """Exponential, with a mean of 1."""
    return _EXCESSES[random_below(status, len(_EXCESSES))]
