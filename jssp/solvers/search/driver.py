"""Run descents on all cores: first from the starting schedules, then between the best."""

import math
import threading
from collections.abc import Callable

import numpy as np

from jssp.budget import Budget
from jssp.kernels import in_threads
from jssp.problem.inputs import WAIT
from jssp.problem.instance import Instance
from jssp.problem.objectives import MAKESPAN
from jssp.problem.schedule import Schedule
from jssp.solvers.search.annealing import Annealer
from jssp.solvers.search.descent import Descender
from jssp.solvers.search.elite import Elite, Outline, Solution
from jssp.solvers.search.memory import least_tenure

_ROOM = 0.8  # the pool's size, over the root of the number of descents that will fit
_MOST_ROOM = 30


def goal_of(shop: Instance, budget: Budget) -> tuple[int, float]:
    """The rank that no schedule can beat."""
    ties = shop.objective.breaks_ties
    return budget.bound, shop.minimising(MAKESPAN.name).cost_bound if ties else math.inf


class Search:
    """One search of one shop. With `iterations`, use one thread: threads race, so results vary."""

    def __init__(
        self,
        shop: Instance,
        start: Schedule | Outline,
        budget: Budget,
        iterations: float = math.inf,
    ) -> None:
        self._given, self._shop = shop, shop.without_idle_machines.with_machines_for_waits()
        self._goal = goal_of(shop, budget)
        self._budget, self._iterations = budget, iterations
        self._best = self._solution(start)
        self._start, self._is_proven = self._best.outline, self._best.rank <= self._goal
        self._elite, self._lock = Elite(self._shop), threading.Lock()
        self._iterations_done = self._descents = 0
        self._room = 2

    def run(
        self, seed: int, threads: int, better_start: Callable[[], Schedule] | None = None
    ) -> Schedule:
        """Search until the budget ends. One thread makes `better_start` and descends from it."""

        def work(index: int) -> None:
            try:
                start = None
                if index == 0 and better_start is not None and self._going():
                    start = self._adopt(better_start())
                self._work(np.random.default_rng([seed, index]), start)
            except BaseException:
                self._iterations = 0  # stops the other threads
                raise

        in_threads(work, range(threads))
        numbers = np.append(self._given.busy_machines, WAIT)
        machines = numbers[np.minimum(self._best.machines, len(numbers) - 1)]
        return Schedule(self._given, self._best.starts, machines)

    def _solution(self, start: Schedule | Outline) -> Solution:
        machines = self._given.busy_machines.searchsorted(start.machines)
        machines = np.where(start.machines == WAIT, self._shop.machines, machines)
        if isinstance(start, Outline):
            return self._descender(np.random.default_rng(0)).time(Outline(start.order, machines))
        return Solution(start.cost, start.starts, start.ends, machines)

    def _adopt(self, start: Schedule) -> Outline:
        with self._lock:
            self._offer(solution := self._solution(start))
            self._start = solution.outline
            return self._start

    def _offer(self, solution: Solution) -> None:
        self._best = min(self._best, solution, key=lambda each: each.rank)
        self._is_proven = self._best.rank <= self._goal

    def _going(self) -> bool:
        return self._seconds_left() > 0

    def _seconds_left(self) -> float:
        is_over = self._is_proven or self._iterations_done >= self._iterations
        return 0.0 if is_over else self._budget.left

    @property
    def _progress(self) -> float:
        return max(
            self._budget.elapsed / self._budget.seconds,
            self._iterations_done / max(self._iterations, 1),
        )

    def _work(self, rng: np.random.Generator, start: Outline | None) -> None:
        descender = self._descender(rng)
        while self._going():
            with self._lock:
                outline, start = self._next_outline(rng) if start is None else start, None
            allowed = int(min(self._iterations - self._iterations_done, 2**30))
            found, iterations = descender.descend(outline, allowed)
            with self._lock:
                self._iterations_done += iterations
                self._offer(found)
                if self._going():
                    self._keep(found)

    def _descender(self, rng: np.random.Generator) -> Descender | Annealer:
        if self._shop.has_extras:
            return Annealer(self._shop, self._goal, rng, self._seconds_left)
        tenure = least_tenure(self._given)
        return Descender(self._shop, self._budget.bound, tenure, rng, self._going)

    def _keep(self, found: Solution) -> None:
        self._descents += 1
        if len(self._elite.members) < self._room:  # the more descents fit, the larger the pool
            room = _ROOM * math.sqrt(self._descents / self._progress)
            self._room = int(np.clip(room, 2, _MOST_ROOM))
        self._elite.add(found, self._room, self._progress)

    def _next_outline(self, rng: np.random.Generator) -> Outline:
        if len(self._elite.members) >= self._room:
            return self._elite.relink(rng)
        return self._start
