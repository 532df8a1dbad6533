"""One tabu search from one start. A large shop is first searched a slice of time at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jssp.problem.instance import Instance
from jssp.solvers.search import tabu, window
from jssp.solvers.search.elite import Solution
from jssp.solvers.search.graph import build_graph, follow_order, nodes_of

_SLICE = 1_000_000  # steps of inner loops between looks at the clock: about 2 ms
_PATIENCE = 40  # iterations without progress, for each operation, that end a descent


class Descender:
    """A thread's graph and memory for one shop. Orders list operations, each after its leaders."""

    def __init__(
        self,
        shop: Instance,
        bound: int,
        tenure: int,
        rng: np.random.Generator,
        going: Callable[[], bool],
        machine_tails: NDArray | None = None,
    ) -> None:
        self._shop, self._bound, self._tenure = shop, bound, tenure
        self._rng, self._going = rng, going
        self._graph, self._nodes = build_graph(shop, machine_tails), nodes_of(shop)
        self._operations = np.zeros_like(self._graph.ends)  # by node
        self._operations[self._nodes] = np.arange(shop.n_operations)
        self._memory = tabu.new_memory(shop, self._graph, tenure, rng)

    def descend(self, order: NDArray, iterations: int) -> tuple[Solution, int]:
        """Return the best solution found from `order`, and the iterations that it took."""
        order, in_windows = self._search_windows(order, iterations)
        order, in_whole = self.search(order, iterations - in_windows)
        return self._time(order), in_windows + in_whole

    def search(self, order: NDArray, iterations: int) -> tuple[NDArray, int]:
        """Search the whole shop at once. Return the best order, and the iterations used."""
        graph, memory, status = self._graph, self._memory, self._memory.status[0]
        tabu.restart(graph, memory, self._time(order).cost)
        limits = self._bound, _PATIENCE * len(order), iterations, _SLICE
        while self._going() and tabu.search(graph, memory, *limits):
            pass
        return self._operations[memory.best_order], max(int(status["iteration"]), 1)

    def _time(self, order: NDArray) -> Solution:
        self._graph.order[:] = self._nodes[order]
        cost = follow_order(self._graph)
        return Solution(cost, self._graph.ends[self._nodes] - self._shop.durations)

    def _search_windows(self, order: NDArray, iterations: int) -> tuple[NDArray, int]:
        sizes, now, used = window.Sizes(len(order)), self._time(order), 0
        while sizes.promising and now.cost > self._bound:
            if used >= iterations or not self._going():
                break
            size, allowed = sizes.best(), min(sizes.iterations, iterations - used)
            order, spent = self._search_a_window(order, now.starts, size, allowed)
            before, now, used = now, self._time(order), used + spent
            sizes.record(size, gain=1 - now.cost / before.cost)
        return order, used

    def _search_a_window(
        self, order: NDArray, starts: NDArray, size: int, iterations: int
    ) -> tuple[NDArray, int]:
        tails = self._graph.tails[self._nodes]
        order = order[(starts - tails)[order].argsort(kind="stable")]  # by the middle of its slack
        first = np.clip(self._rng.integers(len(order)) - size // 2, 0, len(order) - size)
        before, inside, after = np.split(order, [first, first + size])
        part = window.cut(self._shop, starts + self._shop.durations, tails, before, inside, after)
        inner = Descender(
            part.shop, self._bound, self._tenure, self._rng, self._going, part.machine_tails
        )
        best, used = inner.search(part.order, iterations)
        found = part.originals[best]
        return np.concatenate([before, found[found >= 0], after]), used
