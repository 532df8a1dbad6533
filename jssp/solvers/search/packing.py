"""A coarse move for annealing: shift a job in time, and pack all operations again around it.

Each operation takes the first gap that it fits, so the holes that a job leaves are closed at once.
Moving one operation at a time, the same change would have to cross many worse schedules.
It pays only where machines are fixed and have no changeovers or downtime, so it knows of none.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline
from jssp.solvers.search.graph import ONE, Graph, forwards, link, middle_of
from jssp.solvers.search.memory import happens, random_below, random_excess
from jssp.solvers.search.retiming import Ledger, add_up

_FURTHEST_GAP = 12  # how many operations back on its machine one looks for a gap
_WHOLE_JOB, _TAKES_THE_REST = 30, 50  # chances, in percent


class Packing(NamedTuple):
    """The schedule that was last kept, by node, and the list that is on trial."""

    ends: NDArray
    middles: NDArray  # `graph.order` is sorted by them
    wishes: NDArray  # where the shifted job's middles should be
    order: NDArray


def new_packing(graph: Graph) -> Packing:
    ends, middles, wishes = np.zeros((3, len(graph.ends)), np.int64)
    return Packing(ends, middles, wishes, graph.order.copy())


@helper
def keep_packing(graph: Graph, packing: Packing) -> None:
    for place, node in enumerate(packing.order):
        packing.ends[node], packing.middles[node] = graph.ends[node], middle_of(graph, node)
        to = np.uint64(place)
        while to and packing.middles[graph.order[to - ONE]] > packing.middles[node]:
            graph.order[to], to = graph.order[to - ONE], to - ONE
        graph.order[to] = node


@inline
def try_packing(graph: Graph, ledger: Ledger, packing: Packing, status: Any) -> None:
    """Link and time a changed list. It needs no undoing, as `graph.order` stays as it is."""
    first = last = node = np.uint64(graph.order[random_below(status, len(graph.order))])
    while graph.rings[first - ONE]:
        first -= ONE
    while graph.rings[last + ONE]:
        last += ONE
    _wish(graph, packing, status, first, node, last)
    unchanged = _merge(graph, packing, first, last)
    for border in graph.machine_borders:
        graph.before[border] = graph.after[border] = border
    for node in packing.order[:unchanged]:
        graph.ends[node] = packing.ends[node]
        link(forwards(graph), node, graph.before[graph.rings[node]])
    for node in packing.order[unchanged:]:
        _pack(graph, np.uint64(node))
    add_up(graph, ledger)
    ledger.trial[0].work += 6 * len(graph.order)


@inline
def _wish(graph: Graph, packing: Packing, status: Any, first: Any, node: Any, last: Any) -> None:
    """Shift one operation. It pushes its job's others before it, and may take the rest along."""
    shift, is_later = 1 + int(status.stride * random_excess(status)), happens(status, 50)
    if happens(status, _WHOLE_JOB):
        node = first if is_later else last
    for other in range(first, last + ONE):
        packing.wishes[other] = packing.middles[other]
    packing.wishes[node] += shift if is_later else -shift
    pull = shift * (not is_later and happens(status, _TAKES_THE_REST))
    for other in range(node + ONE, last + ONE):
        soonest = packing.wishes[other - ONE] + _apart(graph, other)
        packing.wishes[other] = max(packing.wishes[other] - pull, soonest)
    while node != first:
        latest = packing.wishes[node] - _apart(graph, node)
        node -= ONE
        packing.wishes[node] = min(packing.wishes[node], latest)


@inline
def _apart(graph: Graph, node: Any) -> int:
    return (graph.durations[node] + graph.durations[node - ONE]) // 2


@inline
def _merge(graph: Graph, packing: Packing, first: Any, last: Any) -> int:
    """Fill the list, and return how many places at its start are as they were."""
    place, node = np.uint64(0), first
    for other in graph.order:
        while node <= last and packing.wishes[node] < packing.middles[other]:
            packing.order[place], place, node = node, place + ONE, node + ONE
        if not first <= other <= last:
            packing.order[place], place = other, place + ONE
    while node <= last:
        packing.order[place], place, node = node, place + ONE, node + ONE
    unchanged = 0
    while unchanged < len(graph.order) and packing.order[unchanged] == graph.order[unchanged]:
        unchanged += 1
    return unchanged


@inline
def _pack(graph: Graph, node: Any) -> None:
    """Link and time a node, in the earliest gap where it delays nothing."""
    ring, duration = np.uint64(graph.rings[node]), graph.durations[node]
    chosen = following = np.uint64(graph.before[ring])
    soonest = graph.ends[node - ONE] + duration
    for _ in range(_FURTHEST_GAP):
        start = graph.ends[following] - graph.durations[following]
        if following == ring or start < soonest:
            break
        following = np.uint64(graph.before[following])
        chosen = following if start - graph.ends[following] >= duration else chosen
    link(forwards(graph), node, chosen)
    graph.ends[node] = max(soonest, graph.ends[chosen] + duration)
