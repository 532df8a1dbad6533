"""The evaluator for any shop: change the graph, work out its times forwards, and maybe undo it.

Heads and tails can estimate a move only for the makespan of a shop with no extras.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline, kernel
from jssp.problem.calendars import NEVER, NO_DOWNTIME
from jssp.problem.instance import Instance
from jssp.problem.timing import time_operation
from jssp.solvers.search.graph import ONE, Graph, nodes_of, transfer

MOST_CHANGES = 64  # in one move
# In a smaller shop with no changeovers or downtime, it is quickest to retime all that comes later.
_WORTH_TRACKING = 600  # operations
_SMOOTHING = 0.02  # the weight of the jobs' mean end beside the makespan, which has plateaus

_CHANGE = np.dtype(
    [("duration", "i8")]
    + [(name, "u4") for name in "node ring before old_after new_after".split()],
    align=True,
)
_NODE = np.dtype(
    [(name, "i8") for name in ("stale_at", "work_after")]
    # `last_of`: a job, or -1. A machine's border has the last three.
    + [(name, "i4") for name in "last_of family shift table first_shift end_shift".split()],
    align=True,
)
_TERM = np.dtype([("target", "i8"), ("weight", "f8"), ("last", "u4")], align=True)
_TRIAL = np.dtype(
    [(name, "i8") for name in "number n_changes first end makespan n_families work tracks".split()]
    + [("total", "f8")]
)


class Ledger(NamedTuple):
    """What a schedule costs, and what the move on trial has changed."""

    trial: Any
    terms: NDArray  # by job
    changes: NDArray
    old_ends: NDArray  # by place in the order, from `trial.first` to `trial.end`
    nodes: NDArray
    changeovers: NDArray
    shifts: NDArray


def weight_scale(shop: Instance) -> float:
    """About the mean weight. As a power of two, it keeps equal costs equal in floats."""
    return 2.0 ** np.round(np.log2(shop.weights.mean() or 1))


def new_ledger(shop: Instance, graph: Graph) -> Ledger:
    numbers, nodes = nodes_of(shop), np.zeros(len(graph.ends), _NODE)
    terms, trial = np.zeros(shop.n_jobs, _TERM), np.zeros(1, _TRIAL)
    terms["last"], terms["weight"] = numbers[shop.last_operations], _SMOOTHING / shop.n_jobs
    if shop.objective.targets is not None:
        terms["target"] = shop.objective.targets(shop)
        terms["weight"] = shop.weights / weight_scale(shop)
    nodes["last_of"], nodes["work_after"][numbers] = -1, shop.work_after
    nodes["last_of"][terms["last"]] = np.arange(shop.n_jobs)
    shifts, offsets = (shop.downtime or NO_DOWNTIME).shifts(shop.n_machines)
    borders, tables = graph.machine_borders, np.zeros((1, 1, 1), np.int64)
    nodes["first_shift"][borders], nodes["end_shift"][borders] = offsets[:-1], offsets[1:]
    if shop.changeovers is not None and shop.job_family is not None:
        tables, nodes["family"][numbers] = shop.changeovers, shop.job_family[shop.job_of]
        nodes["table"][borders] = tables[0].size * shop.changeover_table
    if shop.machine_family is not None:
        nodes["family"][borders] = shop.machine_family
    trial["n_families"] = len(tables[0])
    trial["tracks"] = shop.has_delays or shop.n_operations > _WORTH_TRACKING
    scratch = np.zeros(MOST_CHANGES, _CHANGE), np.zeros_like(graph.ends)
    return Ledger(trial, terms, *scratch, nodes, tables.ravel().copy(), shifts)


@kernel
def time_all(graph: Graph, ledger: Ledger, starts: NDArray) -> None:
    """Also fill `starts`, by node."""
    for each in graph.order:
        node = np.uint64(each)
        starts[node], graph.ends[node] = _times(graph, ledger, node)
    add_up(graph, ledger)


@inline
def begin_trial(graph: Graph, ledger: Ledger) -> None:
    trial = ledger.trial[0]
    trial.number += 1
    trial.n_changes, trial.first, trial.end = 0, len(graph.order), 0


@helper
def relocate(
    graph: Graph, ledger: Ledger, node: Any, previous: Any, ring: Any, duration: int
) -> bool:
    """Put a node after another, on a machine, unless that changes nothing or closes a cycle."""
    trial = ledger.trial[0]
    if previous == node or previous == graph.before[node] or trial.n_changes == MOST_CHANGES:
        return False
    change = ledger.changes[trial.n_changes]
    change.node, change.before, change.old_after = node, graph.before[node], graph.after[node]
    change.ring, change.duration = graph.rings[node], graph.durations[node]
    graph.rings[node], graph.durations[node] = ring, duration
    first, last = transfer(graph, node, previous)
    trial.first, trial.work = min(trial.first, first), trial.work + 2 * (last - first)
    following = change.new_after = graph.after[node]
    place = graph.places[node]
    if (previous != ring and graph.places[previous] > place) or (
        following != ring and graph.places[following] < place
    ):  # the node took along what it was meant to pass
        _revert(graph, change)
        return False
    trial.n_changes += 1
    return True


@inline
def retime_trial(graph: Graph, ledger: Ledger, most_rise: float, latest: int) -> bool:
    """Give up once the total is sure to rise by more than `most_rise`, or to end after `latest`."""
    trial, ends = ledger.trial[0], graph.ends
    if not trial.tracks:
        for place in range(np.uint64(trial.first), np.uint64(len(graph.order))):
            node = np.uint64(graph.order[place])
            ledger.old_ends[place] = ends[node]
            ends[node] = max(ends[node - ONE], ends[graph.before[node]]) + graph.durations[node]
        trial.end = len(graph.order)
    elif not _pass_changes_on(graph, ledger, most_rise, latest):
        return False
    trial.work += trial.end - trial.first + len(ledger.terms)
    add_up(graph, ledger)
    return True


@inline
def undo_trial(graph: Graph, ledger: Ledger) -> None:
    """`total` and `makespan` stay those of the trial."""
    trial = ledger.trial[0]
    for place in range(np.uint64(trial.first), np.uint64(trial.end)):
        graph.ends[graph.order[place]] = ledger.old_ends[place]
    for index in range(trial.n_changes - 1, -1, -1):
        _revert(graph, ledger.changes[index])


@helper
def _revert(graph: Graph, change: Any) -> None:
    node = np.uint64(change.node)
    graph.rings[node], graph.durations[node] = change.ring, change.duration
    transfer(graph, node, np.uint64(change.before))


@helper
def _pass_changes_on(graph: Graph, ledger: Ledger, most_rise: float, latest: int) -> bool:
    """Retime only the nodes that follow one whose time has changed."""
    trial, nodes, places, last = ledger.trial[0], ledger.nodes, graph.places, 0
    number, place, rise, work = trial.number, trial.first, 0.0, 0
    for change in ledger.changes[: trial.n_changes]:
        for touched in (change.node, change.old_after, change.new_after):
            nodes[touched].stale_at, last = number, max(last, int(places[touched]))
    last_hope = last  # past this place, nothing can get earlier
    is_hopeless = False
    while place <= last and not is_hopeless:
        node = np.uint64(graph.order[np.uint64(place)])
        old = ledger.old_ends[np.uint64(place)] = graph.ends[node]
        if nodes[node].stale_at == number:
            end = graph.ends[node] = _times(graph, ledger, node)[1]
            work += 8
            if end != old:
                following = np.uint64(graph.after[node])
                nodes[node + ONE].stale_at = nodes[following].stale_at = number
                reach = int(max(places[node + ONE], places[following]))
                last, last_hope = (
                    max(last, reach),
                    max(last_hope, reach) if end < old else last_hope,
                )
                if nodes[node].last_of >= 0:
                    term = ledger.terms[nodes[node].last_of]
                    rise += term.weight * (max(end, term.target) - max(old, term.target))
            is_hopeless = end + nodes[node].work_after > latest
            is_hopeless |= (rise > most_rise) & (place >= last_hope)
        place += 1
    trial.end, trial.work = place, trial.work + work + place - trial.first
    return not is_hopeless


@inline
def _times(graph: Graph, ledger: Ledger, node: Any) -> tuple[int, int]:
    previous, duration = np.uint64(graph.before[node]), graph.durations[node]
    ready, free = graph.ends[node - ONE], graph.ends[previous]
    own, machine = ledger.nodes[node], ledger.nodes[graph.rings[node]]
    changeover = changeover_between(ledger, previous, node, graph.rings[node])
    if machine.end_shift > machine.first_shift + 1:
        shifts = ledger.shifts[np.uint32(machine.first_shift) : np.uint32(machine.end_shift)]
        near = min(own.shift, len(shifts) - 1)  # it may have been another machine's
        start, end, own.shift = time_operation(shifts, near, ready, free, changeover, duration)
        return start, end
    start = max(ready, free + changeover)
    return start, start + duration


@inline
def changeover_between(ledger: Ledger, earlier: Any, later: Any, ring: Any) -> int:
    cell = ledger.nodes[earlier].family * ledger.trial[0].n_families + ledger.nodes[later].family
    return ledger.changeovers[np.uint64(ledger.nodes[ring].table + cell)]


@inline
def add_up(graph: Graph, ledger: Ledger) -> None:
    total, makespan = 0.0, -NEVER
    for term in ledger.terms:
        end = graph.ends[term.last]
        total, makespan = total + term.weight * max(end - term.target, 0), max(makespan, end)
    ledger.trial[0].total, ledger.trial[0].makespan = total, makespan
