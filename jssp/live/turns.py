"""One round of choices on a floor that has no world, as a real one has not."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import kernel
from jssp.live.world import GOING, OVER
from jssp.live.worlds import Floors
from jssp.simulator.floor import events
from jssp.simulator.floor.choosing import ASKS, Way, answer, choose
from jssp.simulator.floor.features import describe
from jssp.simulator.floor.records import NONE, Floor, floor_of
from jssp.simulator.stepping import STAY


class Turns(Floors):
    """Each free machine has its turn, on a copy: nothing has started until the floor is told."""

    def __init__(self, floor: Floor, time: float, *arguments: Any, **options: Any) -> None:
        super().__init__(1, *arguments, threads=1, **options)
        self.state = Floor(*(copy.copy(each.view(np.uint8)).view(each.dtype) for each in floor))
        tell(self.state, time, TIME_PASSES, NONE)
        self.state.totals["machine"] = 0
        self._statuses = np.full(1, GOING)
        self.go_on()

    @property
    def statuses(self) -> NDArray:
        return self._statuses

    def _step_rows(
        self, rows: NDArray, actions: NDArray, rewards: NDArray, observations: NDArray
    ) -> None:
        _take_turns(self.state, self._statuses, actions[0], self.way, observations)


@kernel
def _take_turns(
    batch: Floor, statuses: NDArray, slot: int, way: Way, observations: NDArray
) -> None:
    floor = floor_of(batch, 0)
    while statuses[0] != OVER and (statuses[0] != ASKS or slot != STAY):
        number = answer(floor, slot) if statuses[0] == ASKS else choose(floor, way)
        has_asked, statuses[0], slot = statuses[0] == ASKS, GOING, STAY
        if number >= 0:
            events.start(floor, number)
        elif number != NONE:
            statuses[0] = number
            if number != ASKS:
                return
            slot = 0 if floor.totals.n_candidates == 1 else STAY
        elif not has_asked:
            statuses[0] = OVER
    if observations.size and statuses[0] == ASKS:
        describe(floor, observations[0])


ARRIVES, STARTS, FINISHES, BREAKS, IS_MENDED, TIME_PASSES = range(6)


@kernel
def tell(batch: Floor, time: float, event: int, number: int) -> None:
    """`number` is that of an option, a job or a machine."""
    floor = floor_of(batch, 0)
    if time != floor.totals.now or event not in (STARTS, TIME_PASSES):
        events.move_clock(floor, time)
    if event == ARRIVES:
        events.arrive(floor)
    elif event == STARTS:
        events.start(floor, number)
    elif event == FINISHES:
        events.finish(floor, number)
    elif event == BREAKS:
        events.break_down(floor, number)
    elif event == IS_MENDED:
        events.mend(floor, number)
