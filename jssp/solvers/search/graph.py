"""A schedule as a graph: each operation follows one in its job and one on its machine.

Nodes are the operations, job by job, with a border node around each job, so that a node's job
neighbours are `node - 1` and `node + 1`. Each machine is a ring through a border node of its own.
Borders end when their job or machine becomes available, so loops need no cases.

Indices are unsigned, which spares Numba's test for negative ones in the innermost loops.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline, kernel, view
from jssp.problem.instance import Instance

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


def build_graph(shop: Instance, machine_tails: NDArray | None = None) -> Graph:
    nodes = nodes_of(shop)
    used, machines = np.unique(shop.machines, return_inverse=True)
    borders = np.arange(len(used), dtype=np.uint32) + nodes[-1] + 2
    size = int(borders[-1]) + 1
    durations, ends, tails = np.zeros((3, size), np.int64)
    before, after, places, rings, carried = np.zeros((5, size), np.uint32)
    durations[nodes], rings[nodes] = shop.durations, borders[machines]
    ends[nodes[shop.offsets[:-1]] - 1] = shop.job_release
    ends[borders] = shop.machine_release[used]
    tails[borders] = 0 if machine_tails is None else machine_tails[used]
    flags = np.zeros(size, np.bool_)
    return Graph(
        durations, ends, tails, before, after, nodes, places, rings, borders, carried, flags
    )


@view
def forwards(graph: Graph) -> Side:
    return Side(graph.ends, graph.tails, graph.before, graph.after, ONE, BACK)


@view
def backwards(graph: Graph) -> Side:
    return Side(graph.tails, graph.ends, graph.after, graph.before, BACK, ONE)


@kernel
def follow_order(graph: Graph) -> int:
    """Put each machine's operations in the sequence of `order`, and return the makespan."""
    for border in graph.machine_borders:
        graph.before[border] = graph.after[border] = border
    for place, node in enumerate(graph.order):
        graph.places[node] = place
        _link(forwards(graph), node, graph.before[graph.rings[node]])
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
        makespan = max(makespan, ends[graph.before[border]] + tails[border])
    return makespan


@inline
def move_past(graph: Graph, side: Side, moved: Any, passed: Any) -> None:
    """Put `moved` just after `passed`, and carry along in `order` whatever waits for it."""
    side.after[side.before[moved]] = side.after[moved]
    side.before[side.after[moved]] = side.before[moved]
    _link(side, moved, passed)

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
def _link(side: Side, node: Any, previous: Any) -> None:
    following = side.after[previous]
    side.before[node], side.after[node] = previous, following
    side.after[previous] = side.before[following] = node
