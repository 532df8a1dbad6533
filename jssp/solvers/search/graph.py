"""A schedule as a graph: each operation follows one in its job and one on its machine.

Nodes are the operations, job by job, with a border node around each job, so that a node's job
neighbours are `node - 1` and `node + 1`. Each machine is a ring through a border node of its own.
Borders end when their job or machine becomes available, so loops need no cases.

Indices are unsigned, which spares Numba's test for negative ones in the innermost loops.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline, kernel, pasted
from jssp.problem.instance import Instance
from jssp.solvers.search.elite import Outline

ONE = np.uint64(1)
BACK = np.uint64(2**64 - 1)  # adding it subtracts one


class Graph(NamedTuple):
    durations: NDArray
    ends: NDArray  # the earliest end of each node
    tails: NDArray  # the longest path from each node's start to the makespan
    before: NDArray  # the previous node on the machine
    after: NDArray
    order: NDArray  # the operations' nodes, each after all that it waits for
    places: NDArray  # each node's index in `order`
    rings: NDArray  # the border node of each node's machine; 0 for a border
    machine_borders: NDArray
    carried: NDArray  # scratch: the nodes that a move takes along
    is_carried: NDArray


class Choices(NamedTuple):
    """The alternatives: node n has those from `offsets[n]` to `offsets[n + 1]`."""

    offsets: NDArray
    rings: NDArray
    durations: NDArray
    cursors: NDArray  # scratch, by a machine's border: a node near where the last look at it ended


class Side(NamedTuple):
    """The graph read forwards or, with everything mirrored, backwards in time."""

    ends: NDArray
    tails: NDArray
    before: NDArray
    after: NDArray
    onward: Any  # from a node to its job's next
    back: Any


def nodes_of(shop: Instance) -> NDArray[np.uint32]:
    return (np.arange(shop.n_operations) + shop.job_of + 1).astype(np.uint32)


def borders_of(shop: Instance) -> NDArray[np.uint32]:
    return np.arange(shop.n_machines, dtype=np.uint32) + shop.n_operations + shop.n_jobs + 1


def build_graph(shop: Instance, machine_tails: NDArray | None = None) -> Graph:
    """With each operation on its quickest machine."""
    nodes, borders = nodes_of(shop), borders_of(shop)
    size = int(borders[-1]) + 1
    durations, ends, tails = np.zeros((3, size), np.int64)
    before, after, places, rings, carried = np.zeros((5, size), np.uint32)
    durations[nodes], rings[nodes] = shop.durations, borders[shop.machines]
    ends[nodes[shop.offsets[:-1]] - 1] = shop.job_release
    ends[borders] = shop.machine_release
    tails[borders] = 0 if machine_tails is None else machine_tails
    flags = np.zeros(size, np.bool_)
    return Graph(
        durations, ends, tails, before, after, nodes, places, rings, borders, carried, flags
    )


def build_choices(shop: Instance, graph: Graph) -> Choices:
    counts = np.zeros(len(graph.ends) + 1, np.int64)
    counts[nodes_of(shop) + 1] = shop.alternatives.counts
    _, _, machines, durations = shop.alternatives
    rings, cursors = graph.machine_borders[machines], np.zeros_like(graph.places)
    return Choices(counts.cumsum(), rings, durations.copy(), cursors)


def load(graph: Graph, choices: Choices | None, shop: Instance, outline: Outline) -> int:
    """Make the graph that of an outline. Return its makespan, but for changeovers and downtime."""
    nodes = nodes_of(shop)
    if choices is not None:
        graph.durations[nodes] = choices.durations[shop.alternatives.on(outline.machines)]
        graph.rings[nodes] = graph.machine_borders[outline.machines]
    graph.order[:] = nodes[outline.order]
    return follow_order(graph)


def outline_of(shop: Instance, order: NDArray, rings: NDArray) -> Outline:
    """From copies of a graph's `order` and `rings`."""
    nodes, operations = nodes_of(shop), np.zeros(len(rings), np.int64)
    operations[nodes] = np.arange(shop.n_operations)
    return Outline(operations[order], rings[nodes].astype(np.int64) - borders_of(shop)[0])


@pasted
def forwards(graph: Graph) -> Side:
    return Side(graph.ends, graph.tails, graph.before, graph.after, ONE, BACK)


@pasted
def backwards(graph: Graph) -> Side:
    return Side(graph.tails, graph.ends, graph.after, graph.before, BACK, ONE)


@kernel
def follow_order(graph: Graph) -> int:
    """Put each machine's operations in the sequence of `order`, and return the makespan."""
    for border in graph.machine_borders:
        graph.before[border] = graph.after[border] = border
    for place, node in enumerate(graph.order):
        graph.places[node] = place
        link(forwards(graph), node, graph.before[graph.rings[node]])
    return retime(graph, 0, len(graph.order) - 1)


@helper
def retime(graph: Graph, first: int, last: int) -> int:
    """Update the times after a change within these places of `order`, and return the makespan."""
    ends, tails, durations = graph.ends, graph.tails, graph.durations
    for place in range(first, len(graph.order)):
        node = np.uint64(graph.order[np.uint64(place)])
        ends[node] = max(ends[node - ONE], ends[graph.before[node]]) + durations[node]
    for place in range(np.int64(last), -1, -1):
        node = np.uint64(graph.order[np.uint64(place)])
        tails[node] = max(tails[node + ONE], tails[graph.after[node]]) + durations[node]
    makespan = 0
    for border in graph.machine_borders:
        makespan = max(makespan, end_on(graph, border))
    return makespan


@inline
def end_on(graph: Graph, border: Any) -> int:
    """The longest path through a machine's last operation, or -1 if it has none."""
    last = graph.before[border]
    return graph.ends[last] + graph.tails[border] if last != border else -1


@inline
def middle_of(graph: Graph, node: Any) -> int:
    return graph.ends[node] - graph.durations[node] // 2


@inline
def move_past(graph: Graph, side: Side, moved: Any, passed: Any) -> None:
    """Put `moved` just after `passed`, and carry along in `order` whatever waits for it."""
    _unlink(side, moved)
    link(side, moved, passed)
    _carry_past(graph, side, moved, passed)


@helper
def transfer(graph: Graph, moved: Any, previous: Any) -> tuple[int, int]:
    """Put `moved` after a node of any machine. Return the places of `order` that changed."""
    _unlink(forwards(graph), moved)
    link(forwards(graph), moved, previous)
    following, place = np.uint64(graph.after[moved]), np.int64(graph.places[moved])
    first = np.int64(graph.places[following]) if graph.rings[following] else place
    last = np.int64(graph.places[previous]) if graph.rings[previous] else place
    if last > place:
        _carry_past(graph, forwards(graph), moved, previous)
    elif first < place:
        _carry_past(graph, backwards(graph), moved, following)
    return min(first, place), max(last, place)  # type: ignore[return-value]


@inline
def _carry_past(graph: Graph, side: Side, moved: Any, passed: Any) -> None:
    read = write = np.uint64(graph.places[moved])
    stop, count = np.uint64(graph.places[passed]) + side.onward, 0
    while read != stop:
        node = np.uint64(graph.order[read])
        carry = (
            (node == moved)
            | graph.is_carried[node + side.back]
            | graph.is_carried[side.before[node]]
        )
        # Written to both lists and kept in one: a branch here could not be predicted.
        graph.is_carried[node] = carry
        graph.carried[np.uint64(count)] = graph.order[write] = node
        graph.places[node] = write
        count += carry
        write += side.onward * np.uint64(not carry)
        read += side.onward
    for carried in graph.carried[:count]:
        graph.order[write], graph.places[carried], graph.is_carried[carried] = carried, write, False
        write += side.onward


@inline
def _unlink(side: Side, node: Any) -> None:
    side.after[side.before[node]] = side.after[node]
    side.before[side.after[node]] = side.before[node]


@inline
def link(side: Side, node: Any, previous: Any) -> None:
    following = side.after[previous]
    side.before[node], side.after[node] = previous, following
    side.after[previous] = side.before[following] = node
