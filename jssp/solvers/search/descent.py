"""One tabu search from one start. A large shop is first searched a slice of time at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jssp.problem.instance import Instance
from jssp.solvers.search import tabu, window
from jssp.solvers.search.elite import Outline, Solution
from jssp.solvers.search.graph import build_choices, build_graph, load, nodes_of, outline_of
from jssp.solvers.search.memory import new_memory, restart

_SLICE = 1_000_000  # steps of inner loops between looks at the clock: about 2 ms
_PATIENCE = 40  # iterations without progress, for each operation, that end a descent


class Descender:
    """A thread's graph and memory for one shop."""

    def __init__(
        self,
        shop: Instance,
        bound: int,
        tenure: int,
        rng: np.random.Generator,
        going: Callable[[], bool],
        machine_tails: NDArray | None = None,
        transfers: bool = False,
    ) -> None:
        self._shop, self._bound, self._tenure = shop, bound, tenure
        self._rng, self._going = rng, going
        self._graph, self._nodes = build_graph(shop, machine_tails), nodes_of(shop)
        # With `None`, the kernel is built without transfers. A window takes its whole shop's build.
        self._choices = build_choices(shop, self._graph) if shop.is_flexible or transfers else None
        self._memory = new_memory(shop, self._graph, tenure, rng)

    def descend(self, outline: Outline, iterations: int) -> tuple[Solution, int]:
        """Return the best solution found from `outline`, and the iterations that it took."""
        outline, in_windows = self._search_windows(outline, iterations)
        outline, in_whole = self.search(outline, iterations - in_windows)
        return self.time(outline), in_windows + in_whole

    def search(self, outline: Outline, iterations: int) -> tuple[Outline, int]:
        """Search the whole shop at once. Return the best outline, and the iterations used."""
        graph, memory, status = self._graph, self._memory, self._memory.status[0]
        restart(graph, memory, self.time(outline).cost)
        limits = self._bound, _PATIENCE * len(self._nodes), iterations, _SLICE
        while self._going() and tabu.search(graph, self._choices, memory, *limits):
            pass
        best = outline_of(self._shop, memory.best_order, memory.best_rings)
        return best, max(int(status["iteration"]), 1)

    def time(self, outline: Outline) -> Solution:
        graph, nodes = self._graph, self._nodes
        cost, ends = load(graph, self._choices, self._shop, outline), graph.ends[nodes]
        return Solution(cost, ends - graph.durations[nodes], ends, outline.machines)

    def _search_windows(self, outline: Outline, iterations: int) -> tuple[Outline, int]:
        sizes, now, used = window.Sizes(len(self._nodes)), self.time(outline), 0
        while sizes.promising and now.cost > self._bound:
            if used >= iterations or not self._going():
                break
            size, allowed = sizes.best(), min(sizes.iterations, iterations - used)
            outline, spent = self._search_a_window(outline.order, now, size, allowed)
            before, now, used = now, self.time(outline), used + spent
            sizes.record(size, gain=1 - now.cost / before.cost)
        return outline, used

    def _search_a_window(
        self, order: NDArray, now: Solution, size: int, iterations: int
    ) -> tuple[Outline, int]:
        tails = self._graph.tails[self._nodes]
        order = order[(now.starts - tails)[order].argsort(kind="stable")]  # by its slack's middle
        first = np.clip(self._rng.integers(len(order)) - size // 2, 0, len(order) - size)
        before, inside, after = np.split(order, [first, first + size])
        part = window.cut(self._shop, now, tails, before, inside, after)
        inner = Descender(
            part.shop,
            self._bound,
            self._tenure,
            self._rng,
            self._going,
            part.machine_tails,
            self._choices is not None,
        )
        best, used = inner.search(part.outline, iterations)
        found, real = part.originals[best.order], part.originals >= 0
        machines = now.machines.copy()
        machines[part.originals[real]] = part.original_machines[best.machines[real]]
        return Outline(np.concatenate([before, found[found >= 0], after]), machines), used
