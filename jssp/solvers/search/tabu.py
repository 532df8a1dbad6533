"""Tabu search in the N7 neighbourhood (Zhang et al., 2007).

Only a change at the edge of a block, a run of critical operations on one machine, can shorten the
critical path. Each iteration estimates such moves and makes the best that is not tabu: one that
would restore a pair of operations which a recent move swapped.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline, kernel
from jssp.problem.instance import Instance
from jssp.solvers.search.graph import (
    ONE,
    Graph,
    Side,
    backwards,
    forwards,
    move_past,
    nodes_of,
    retime,
)

_NO_MOVE = 2**62
_LEAST_TENURE, _TENURE_SPREAD = 4, 6  # iterations for which a pair stays tabu
_MOVES_A_BLOCK = 48  # each costs the block's length, so a long block offers a random subset
_MOST_PAIRS = 2**20  # beyond this, pairs share their tabu entries

_STATUS = np.dtype(
    [
        (name, "i8")
        for name in (
            "iteration makespan best improved_at work tenure stride "
            "estimate moved passed ties"  # the best move of this iteration so far
        ).split()
    ]
    + [("random", "u8")]
)


class Memory(NamedTuple):
    status: Any
    best_order: NDArray
    forbidden_until: NDArray  # by pair: the iteration until which its first may not go first
    seats: NDArray  # each node's fixed number among its machine's operations
    path: NDArray


def least_tenure(shop: Instance) -> int:
    """Long blocks, and a path over many machines, offer more moves that lead nowhere."""
    machines = len(np.unique(shop.machines))
    return _LEAST_TENURE + min(shop.n_jobs // machines, 10) + min(max(machines - 20, 0) // 3, 14)


def new_memory(shop: Instance, graph: Graph, tenure: int, rng: np.random.Generator) -> Memory:
    counts, by_machine = np.bincount(shop.machines), shop.machines.argsort(kind="stable")
    seats = np.zeros_like(graph.places)
    first_seats = np.repeat(counts.cumsum() - counts, counts)
    seats[nodes_of(shop)[by_machine]] = np.arange(shop.n_operations) - first_seats
    status = np.zeros(1, _STATUS)
    status["random"], status["stride"] = rng.integers(1, 2**63), counts.max() | 1
    status["tenure"] = tenure
    pairs = min(1 << int(len(seats) * status["stride"][0]).bit_length(), _MOST_PAIRS)
    return Memory(status, graph.order.copy(), np.zeros(pairs, np.int32), seats, graph.order.copy())


def restart(graph: Graph, memory: Memory, makespan: int) -> None:
    """Forget all but the graph's present order."""
    status = memory.status[0]
    status["makespan"] = status["best"] = makespan
    status["iteration"] = status["improved_at"] = memory.forbidden_until[:] = 0
    memory.best_order[:] = graph.order


@kernel
def search(
    graph: Graph, memory: Memory, bound: int, patience: int, last_iteration: int, work: int
) -> bool:
    """Iterate for about `work` steps of inner loops, and tell whether there is reason to go on."""
    status = memory.status[0]
    status.work = 0
    while status.work < work:
        idle = status.iteration - status.improved_at
        if status.best <= bound or idle >= patience or status.iteration >= last_iteration:
            return False
        status.iteration += 1
        path = memory.path[: _trace_critical_path(graph, memory)]
        _choose_move(graph, memory, path)
        if status.estimate == _NO_MOVE and not _choose_any_swap(graph, memory, path):
            return False
        _make_move(graph, memory)
        status.work += len(graph.order)
        if status.makespan < status.best:
            status.best, status.improved_at = status.makespan, status.iteration
            for place, node in enumerate(graph.order):
                memory.best_order[place] = node
    return True


@inline
def _random_below(status: Any, limit: int) -> int:
    status.random = status.random * np.uint64(6364136223846793005) + ONE
    return np.int64(((status.random >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@inline
def _pair(memory: Memory, side: Side, first: Any, second: Any) -> Any:
    if side.onward != ONE:
        first, second = second, first
    index = np.uint64(first) * np.uint64(memory.status[0].stride) + memory.seats[second]
    return index & np.uint64(len(memory.forbidden_until) - 1)


@helper
def _trace_critical_path(graph: Graph, memory: Memory) -> int:
    """Write a random longest path into `memory.path`, from its end back, and return its length."""
    status, node, ties = memory.status[0], np.uint64(0), 0
    for border in graph.machine_borders:
        if graph.ends[graph.before[border]] + graph.tails[border] == status.makespan:
            ties += 1
            if _random_below(status, ties) == 0:
                node = np.uint64(graph.before[border])
    length = 0
    while graph.rings[node]:
        memory.path[np.uint64(length)] = node
        length += 1
        in_job, on_machine = node - ONE, np.uint64(graph.before[node])
        margin = graph.ends[in_job] - graph.ends[on_machine] + _random_below(status, 2)
        node = in_job if margin > 0 else on_machine
    return length


@helper
def _choose_move(graph: Graph, memory: Memory, path: NDArray) -> None:
    memory.status[0].estimate = _NO_MOVE
    late = 0
    for early in range(len(path)):
        if early + 1 < len(path) and graph.before[path[early]] == path[early + 1]:
            continue
        if early > late:
            first, last = np.uint64(path[early]), np.uint64(path[late])
            # Nothing can start before time 0, or end sooner by a change that nothing follows.
            front_matters = graph.ends[first] > graph.durations[first]
            back_matters = graph.tails[last] > graph.durations[last]
            size = early - late + 1
            _scan_block(
                graph, memory, forwards(graph), first, last, size, front_matters, back_matters
            )
            _scan_block(
                graph, memory, backwards(graph), last, first, size, back_matters, front_matters
            )
        late = early + 1


@inline
def _scan_block(
    graph: Graph,
    memory: Memory,
    side: Side,
    first: Any,
    last: Any,
    size: int,
    front_matters: bool,
    back_matters: bool,
) -> None:
    """Consider moving the first operation anywhere in the block, and the others to its back."""
    if front_matters or back_matters:
        _slide(graph, memory, side, first, last, front_matters)
    moved = np.uint64(side.after[first])
    for left in range(size - 2 if back_matters else 0, 0, -1):
        if (
            size <= _MOVES_A_BLOCK
            or left <= 4
            or _random_below(memory.status[0], size) < _MOVES_A_BLOCK
        ):
            _slide(graph, memory, side, moved, last, False)
            memory.status[0].work += left
        moved = np.uint64(side.after[moved])


@inline
def _slide(
    graph: Graph, memory: Memory, side: Side, moved: Any, last: Any, stop_anywhere: bool
) -> None:
    """Slide an operation along its machine, estimating the longest path through what it passes."""
    status, ends, tails = memory.status[0], side.ends, side.tails
    follower = moved + side.onward
    end, longest, tabu, passed = ends[side.before[moved]], 0, False, moved
    while passed != last:
        passed = np.uint64(side.after[passed])
        leader = passed + side.back
        # If `passed` may be waiting for the moved operation's job, passing it could close a cycle.
        may_wait = (ends[follower] <= ends[leader]) & (tails[follower] >= tails[passed])
        end = max(end, ends[leader]) + graph.durations[passed]
        longest = max(longest, end + tails[passed + side.onward])
        tabu |= memory.forbidden_until[_pair(memory, side, passed, moved)] > status.iteration
        limit = min(status.estimate, status.best - 1) if tabu else status.estimate
        if may_wait | (passed == follower) | (longest > limit):
            return
        if stop_anywhere or passed == last:
            moved_end = max(end, ends[moved + side.back]) + graph.durations[moved]
            estimate = max(longest, moved_end + max(tails[follower], tails[side.after[passed]]))
            if estimate <= limit:
                status.ties = status.ties + 1 if estimate == status.estimate else 1
                if _random_below(status, status.ties) == 0:
                    status.estimate, status.moved, status.passed = estimate, moved, passed


@helper
def _choose_any_swap(graph: Graph, memory: Memory, path: NDArray) -> bool:
    """When every move is tabu, swap random neighbours on the path."""
    status, options = memory.status[0], 0
    for index in range(len(path) - 1):
        later, earlier = np.uint64(path[index]), np.uint64(path[index + 1])
        follower = earlier + ONE
        independent = not graph.rings[follower] or graph.ends[follower] > graph.ends[later - ONE]
        if graph.before[later] == earlier and later != follower and independent:
            options += 1
            if _random_below(status, options) == 0:
                status.moved, status.passed = earlier, later
    return options > 0


@helper
def _make_move(graph: Graph, memory: Memory) -> None:
    status = memory.status[0]
    moved, passed = np.uint64(status.moved), np.uint64(status.passed)
    source, target = graph.places[moved], graph.places[passed]
    side = forwards(graph) if source < target else backwards(graph)
    until = status.iteration + status.tenure + _random_below(status, _TENURE_SPREAD)
    node = moved
    while node != passed:
        node = np.uint64(side.after[node])
        memory.forbidden_until[_pair(memory, side, moved, node)] = until
    move_past(graph, side, moved, passed)
    status.makespan = retime(graph, min(source, target), max(source, target))
