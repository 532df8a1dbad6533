"""Simulated annealing from one start, for the shops whose moves cannot be estimated."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import inline, kernel
from jssp.problem.calendars import NEVER
from jssp.problem.instance import Instance
from jssp.solvers.search.elite import Outline, Solution
from jssp.solvers.search.graph import (
    Choices,
    Graph,
    build_choices,
    build_graph,
    load,
    nodes_of,
    outline_of,
)
from jssp.solvers.search.memory import random_excess
from jssp.solvers.search.packing import Packing, keep_packing, new_packing, try_packing
from jssp.solvers.search.proposals import Path, list_late_jobs, propose, trace_path
from jssp.solvers.search.retiming import (
    Ledger,
    begin_trial,
    new_ledger,
    retime_trial,
    time_all,
    undo_trial,
    weight_scale,
)

MOVES_AN_ITERATION = 16  # which take about as long as one of tabu search
_SLICE = 1_000_000  # steps of inner loops between looks at the clock: about 2 ms
_TEMPERATURES = 50  # the fewest on the way down
_TIE_BREAK = 0.001  # the weight of the makespan beside a sum that can still fall
_ADAPTATION = 0.01  # of the temperature, by one move
_HURRY = 0.3  # the power of the share of a descent's moves that time allows, by which it is colder
_USES_OF_A_PATH = 2
_JOB_MOVES = 20, 5  # percent, without and with changeovers or downtime, which make them dearer

_MOVES_A_PACKING = 10  # which take about as long
_STRIDE = 6.5  # the mean shift of a packed job, in mean durations


class Stage(NamedTuple):
    """One cooling. Costs have any scale, so a heat is the share of uphill moves to keep."""

    packs: bool
    length: float  # its moves, over the square of the number of operations
    hot: float
    hot_for_blends: float  # more would forget their parents
    cold: float


_PLAIN = (Stage(False, 6, 0.12, 0.03, 0.01),)
_PACKED = Stage(True, 9.5, 0.16, 0.08, 0.03), Stage(False, 2.5, 0.03, 0.03, 0.01)

_STATUS = np.dtype(
    [
        (name, "i8")
        for name in "moves makespan best_makespan n_late n_nodes n_held_up job_moves".split()
    ]
    # The energy is `total` + `span_weight` x `makespan`. `best_total` counts if `has_targets`.
    + [(name, "f8") for name in "total best_total span_weight stride".split()]
    + [(name, "f8") for name in "temperature least_rise uphill_share".split()]
    + [("random", "u8"), ("has_targets", "?")],
    align=True,
)


class Annealer:
    """A thread's graph for one shop, which must have no waits. It stands in for a `Descender`."""

    def __init__(
        self,
        shop: Instance,
        goal: tuple[int, float],
        rng: np.random.Generator,
        seconds_left: Callable[[], float],
    ) -> None:
        self._shop, self._goal, self._seconds_left = shop, goal, seconds_left
        self._graph, self._nodes = build_graph(shop), nodes_of(shop)
        self._choices = build_choices(shop, self._graph)
        self._ledger = new_ledger(shop, self._graph)
        self._path = Path(*np.zeros((3, shop.n_operations + 1), np.uint32))
        self._status = np.zeros(1, _STATUS)
        self._status["random"] = rng.integers(1, 2**63)
        self._status["has_targets"] = shop.objective.targets is not None
        self._status["job_moves"] = _JOB_MOVES[shop.has_delays]
        self._status["stride"] = _STRIDE * shop.durations.mean()
        is_plain = shop.is_flexible or shop.has_delays or shop.objective.targets is None
        self._stages, self._packing = _PLAIN if is_plain else _PACKED, new_packing(self._graph)
        self._status["least_rise"] = shop.durations.mean() / 20  # less is as good as level
        self._least_total = goal[0] / weight_scale(shop) * (1 + 1e-12)

    def descend(self, outline: Outline, iterations: int) -> tuple[Solution, int]:
        """Return the best solution found from `outline`, and the iterations that it took."""
        moves, lengths = 0, [stage.length for stage in self._stages]
        for index, stage in enumerate(self._stages):
            share = stage.length / sum(lengths[index:])  # of what is left
            most_moves = max(share * (iterations * MOVES_AN_ITERATION - moves), 1)
            outline = self._cool(outline, stage, most_moves, share * self._seconds_left())
            moves += int(self._status[0]["moves"])
        return self.time(outline), max(-(-moves // MOVES_AN_ITERATION), 1)

    def _cool(self, outline: Outline, stage: Stage, most_moves: float, seconds: float) -> Outline:
        """A run with less time than its shop needs starts colder, to keep what its start has."""
        graph, ledger, status = self._graph, self._ledger, self._status[0]
        self.time(outline)
        best, trial = (graph.order.copy(), graph.rings.copy()), ledger.trial[0]
        status["moves"], status["total"], status["makespan"] = 0, trial["total"], trial["makespan"]
        status["best_total"], status["best_makespan"] = trial["total"], trial["makespan"]
        status["temperature"] = max(self._shop.durations.mean(), 1) / 10
        usual = stage.length * max(self._shop.n_operations, 10) ** 2
        length, began, progress, afforded = int(min(usual, most_moves)), perf_counter(), 0.0, 0.0
        hottest = stage.hot_for_blends if outline.is_blend else stage.hot
        while progress < 1 and self._seconds_left() and not self._is_done():
            hot = hottest * min(afforded / usual, 1) ** _HURRY
            status["uphill_share"] = stage.cold * max(hot / stage.cold, 1) ** (1 - progress)
            status["span_weight"] = 1 if self._is_least() else _TIE_BREAK
            limits = min(status["moves"] + length // _TEMPERATURES + 1, length), _SLICE
            if stage.packs:
                _anneal_jobs(graph, ledger, self._packing, self._status, *best, *limits)
            else:
                _anneal(graph, self._choices, ledger, self._path, self._status, *best, *limits)
            progress = max(status["moves"] / length, (perf_counter() - began) / seconds)
            afforded = status["moves"] / progress
        return outline_of(self._shop, *best)

    def _is_least(self) -> bool:
        """Whether only the makespan is left to lower."""
        status = self._status[0]
        return not status["has_targets"] or status["best_total"] <= self._least_total

    def _is_done(self) -> bool:
        cost, makespan = self._goal
        most = makespan if self._status[0]["has_targets"] else cost
        return self._is_least() and self._status[0]["best_makespan"] <= most

    def time(self, outline: Outline) -> Solution:
        graph, nodes, shop = self._graph, self._nodes, self._shop
        load(graph, self._choices, shop, outline)
        time_all(graph, self._ledger, starts := np.empty_like(graph.ends))
        ends = graph.ends[nodes]
        cost = shop.objective.cost(shop, ends[shop.last_operations])
        return Solution(cost, starts[nodes], ends, outline.machines)


@kernel
def _anneal(
    graph: Graph,
    choices: Choices,
    ledger: Ledger,
    path: Path,
    statuses: Any,
    best_order: NDArray,
    best_rings: NDArray,
    last_move: int,
    work: int,
) -> None:
    status, trial = statuses[0], ledger.trial[0]
    trial.work, uses_left, has_changed = 0, 0, True
    while status.moves < last_move and trial.work < work:
        status.moves += 1
        if uses_left <= 0:  # a path that is a little out of date still leads to valid moves
            if has_changed:
                list_late_jobs(graph, ledger, status, path)
            trace_path(graph, ledger, status, path)
            uses_left, has_changed = _USES_OF_A_PATH, False
        uses_left -= 1
        begin_trial(graph, ledger)
        propose(graph, choices, ledger, status, path)
        trial.work += 30
        if not trial.n_changes:
            continue
        allowed = status.temperature * random_excess(status)
        most_rise, latest = allowed, NEVER
        if status.span_weight >= 1:
            most_rise, latest = np.inf, status.makespan + int(min(2 * allowed, NEVER / 2))
        is_timed = retime_trial(graph, ledger, most_rise, latest)
        if _is_kept(status, trial, is_timed, allowed):
            has_changed = True
            _remember(graph, status, best_order, best_rings)
        else:
            undo_trial(graph, ledger)


@kernel
def _anneal_jobs(
    graph: Graph,
    ledger: Ledger,
    packing: Packing,
    statuses: Any,
    best_order: NDArray,
    best_rings: NDArray,
    last_move: int,
    work: int,
) -> None:
    status, trial = statuses[0], ledger.trial[0]
    trial.work = 0
    if not status.moves:
        for place, node in enumerate(graph.order):
            packing.order[place] = node
        keep_packing(graph, packing)
    while status.moves < last_move and trial.work < work:
        status.moves += _MOVES_A_PACKING
        try_packing(graph, ledger, packing, status)
        if _is_kept(status, trial, True, status.temperature * random_excess(status)):
            keep_packing(graph, packing)
            _remember(graph, status, best_order, best_rings)


@inline
def _is_kept(status: Any, trial: Any, is_timed: bool, allowed: float) -> bool:
    """Judge a trial, and steer the temperature by it."""
    rise = trial.total - status.total + status.span_weight * (trial.makespan - status.makespan)
    rise = rise if is_timed else np.inf
    if rise > status.least_rise:
        status.temperature *= 1 + _ADAPTATION * (status.uphill_share - (rise <= allowed))
    if rise <= allowed:
        status.total, status.makespan = trial.total, trial.makespan
    return rise <= allowed


@inline
def _remember(graph: Graph, status: Any, best_order: NDArray, best_rings: NDArray) -> None:
    total = status.total if status.has_targets else status.best_total
    if (total, status.makespan) < (status.best_total, status.best_makespan):
        status.best_total, status.best_makespan = total, status.makespan
        for place, node in enumerate(graph.order):
            best_order[place], best_rings[node] = node, graph.rings[node]
