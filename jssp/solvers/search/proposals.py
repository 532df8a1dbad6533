"""Random moves for annealing, around the critical path of a job that costs something."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline
from jssp.solvers.search.graph import BACK, ONE, Choices, Graph, middle_of
from jssp.solvers.search.memory import happens, random_below
from jssp.solvers.search.retiming import Ledger, changeover_between, relocate

_FURTHEST_KIN = 12  # how many neighbours away an operation looks for one of its family
# Chances, in percent.
_ANYWHERE = 4  # of an operation off the path, which keeps every schedule within reach
_OTHER_MACHINE, _BY_FAMILY = 25, 30
_ONE_FURTHER, _JOB_FURTHER, _WHOLE_JOB = 28, 60, 50


class Path(NamedTuple):
    """The lengths are in the annealer's status."""

    nodes: NDArray
    held_up: NDArray  # those of them that wait for their machine
    late_jobs: NDArray


@helper
def list_late_jobs(graph: Graph, ledger: Ledger, status: Any, path: Path) -> None:
    """Or, if only the makespan is left to lower, those that end last."""
    count = 0
    for job, term in enumerate(ledger.terms):
        end = graph.ends[term.last]
        path.late_jobs[count] = job
        count += (end > term.target) & (term.weight > 0) & (status.span_weight < 1) | (
            (end == status.makespan) & ((status.span_weight >= 1) | (status.total == 0))
        )
    status.n_late = count


@helper
def trace_path(graph: Graph, ledger: Ledger, status: Any, path: Path) -> None:
    """Of a late job. Heavier ones are likelier."""
    one = ledger.terms[path.late_jobs[random_below(status, status.n_late)]]
    other = ledger.terms[path.late_jobs[random_below(status, status.n_late)]]
    node, n_nodes, n_held_up = (
        np.uint64(one.last if one.weight >= other.weight else other.last),
        0,
        0,
    )
    while graph.rings[node]:
        previous = np.uint64(graph.before[node])
        free = graph.ends[previous] + changeover_between(ledger, previous, node, graph.rings[node])
        is_held_up = free + random_below(status, 2) > graph.ends[node - ONE]
        path.nodes[np.uint64(n_nodes)] = path.held_up[np.uint64(n_held_up)] = node
        n_nodes += 1
        n_held_up += is_held_up & (graph.rings[previous] != 0)
        node = previous if is_held_up else node - ONE
    status.n_nodes, status.n_held_up = n_nodes, n_held_up


@inline
def propose(graph: Graph, choices: Choices, ledger: Ledger, status: Any, path: Path) -> None:
    """Change the graph, or leave it if the move that was drawn turns out to be impossible."""
    draw = random_below(status, 100)
    node = np.uint64(path.nodes[random_below(status, status.n_nodes)])
    if happens(status, _ANYWHERE):
        node = np.uint64(graph.order[random_below(status, len(graph.order))])
    elif status.n_held_up and (draw >= _OTHER_MACHINE or not _has_choice(choices, node)):
        node = np.uint64(path.held_up[random_below(status, status.n_held_up)])
    if draw < _OTHER_MACHINE and _has_choice(choices, node):
        _change_machine(graph, choices, ledger, status, node)
        return
    forwards, draw = random_below(status, 2) == 0, random_below(status, 100)
    if forwards and graph.rings[graph.before[node]]:  # what held it up gives way
        node = np.uint64(graph.before[node])
    if draw < status.job_moves:
        _move_job(graph, ledger, status, node, forwards)
    elif draw >= 100 - _BY_FAMILY and ledger.nodes[node].family:
        _join_family(graph, ledger, status, node, forwards)
    else:
        other, links = node, graph.after if forwards else graph.before
        while graph.rings[links[other]] and (other == node or happens(status, _ONE_FURTHER)):
            other = np.uint64(links[other])
        _place_beside(graph, ledger, node, other, forwards)


@inline
def _has_choice(choices: Choices, node: Any) -> bool:
    return choices.offsets[node + ONE] > choices.offsets[node] + 1


@inline
def _place_beside(graph: Graph, ledger: Ledger, node: Any, other: Any, after: bool) -> bool:
    previous = other if after else np.uint64(graph.before[other])
    return relocate(
        graph, ledger, node, previous, np.uint64(graph.rings[node]), graph.durations[node]
    )


@helper
def _change_machine(graph: Graph, choices: Choices, ledger: Ledger, status: Any, node: Any) -> None:
    """To about when it runs now or could, or beside one of its family there."""
    first, count = choices.offsets[node], choices.offsets[node + ONE] - choices.offsets[node]
    chosen = first + random_below(status, count - 1)
    chosen = first + count - 1 if choices.rings[chosen] == graph.rings[node] else chosen
    ring, ready = np.uint64(choices.rings[chosen]), graph.ends[node - ONE]
    time = (
        ready
        + (graph.ends[node] - ready) // 16 * random_below(status, 24)
        + random_below(status, 2)
    )
    previous = ring
    for place in range(np.int64(graph.places[node]) - 1, -1, -1):
        if graph.rings[graph.order[place]] == ring:
            previous = np.uint64(graph.order[place])
            break
    while previous != ring and middle_of(graph, previous) >= time:
        previous = np.uint64(graph.before[previous])
    while graph.after[previous] != ring and middle_of(graph, graph.after[previous]) < time:
        previous = np.uint64(graph.after[previous])
    if ledger.nodes[node].family and happens(status, _BY_FAMILY):
        previous = _nearest_kin(graph, ledger, node, previous, random_below(status, 2) == 0)
    relocate(graph, ledger, node, previous, ring, choices.durations[chosen])


@inline
def _nearest_kin(graph: Graph, ledger: Ledger, node: Any, start: Any, forwards: bool) -> Any:
    """One of the node's family from `start` on, or else `start`."""
    other, links = start, graph.after if forwards else graph.before
    for _ in range(_FURTHEST_KIN):
        if not graph.rings[other]:
            break
        if ledger.nodes[other].family == ledger.nodes[node].family:
            return other
        other = np.uint64(links[other])
    return start


@helper
def _join_family(graph: Graph, ledger: Ledger, status: Any, node: Any, forwards: bool) -> None:
    """Move up to the next of its family, alone or with those of its family that follow it."""
    onward, back = (graph.after, graph.before) if forwards else (graph.before, graph.after)
    family, neighbour = ledger.nodes[node].family, np.uint64(onward[node])
    if not graph.rings[neighbour]:
        return
    kin = _nearest_kin(graph, ledger, node, neighbour, forwards)
    is_found = kin != neighbour and random_below(status, 4) > 0
    other = np.uint64(back[kin]) if is_found else neighbour
    while not is_found and graph.rings[onward[other]]:  # past the neighbour's batch
        if ledger.nodes[onward[other]].family != ledger.nodes[neighbour].family:
            break
        other = np.uint64(onward[other])
    takes_batch = random_below(status, 2) == 0
    while True:
        follower = np.uint64(back[node])
        has_moved = _place_beside(graph, ledger, node, other, forwards)
        if not (has_moved and takes_batch and ledger.nodes[follower].family == family):
            return
        node = follower


@helper
def _move_job(graph: Graph, ledger: Ledger, status: Any, node: Any, later: bool) -> None:
    """Move this operation and its job's later ones back in time, or it and its earlier ones up."""
    links, onward = (graph.after, ONE) if later else (graph.before, BACK)
    other = np.uint64(links[node])
    while graph.rings[other] and graph.rings[links[other]] and happens(status, _JOB_FURTHER):
        other = np.uint64(links[other])
    if not graph.rings[other]:
        return
    shift = abs(graph.ends[other] - graph.ends[node])
    first = node
    if happens(status, _WHOLE_JOB):  # the whole job
        while graph.rings[first - onward]:
            first -= onward
    while graph.rings[node + onward]:
        node += onward
    while True:  # from the job's far end, so that each makes room for the next
        time, other = middle_of(graph, node) + (shift if later else -shift), node
        if not later:
            time = max(time, _soonest(graph, node))
        while graph.rings[links[other]] and (middle_of(graph, links[other]) <= time) == later:
            other = np.uint64(links[other])
        _place_beside(graph, ledger, node, other, later)
        if node == first:
            return
        node -= onward


@inline
def _soonest(graph: Graph, node: Any) -> int:
    """When it could be half done, if its job never waited."""
    time = graph.durations[node] // 2
    while graph.rings[node - ONE]:
        node -= ONE
        time += graph.durations[node]
    return time + graph.ends[node - ONE]
