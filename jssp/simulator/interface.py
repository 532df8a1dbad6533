"""What envs and policies need of a batch of shops, fixed or live. Actions are checked here."""

import copy
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jssp.errors import InputError, check_whole
from jssp.kernels import count_cores, in_threads
from jssp.parts import check_finite, checked_call
from jssp.problem.instance import Instance
from jssp.simulator.formulation import Formulation
from jssp.simulator.rewards import OwnReward, make_reward
from jssp.simulator.state import SLOTS
from jssp.simulator.stepping import STAY
from jssp.simulator.view import View

MAX_BATCH_OPERATIONS = 50_000_000  # about 3.6 GB
# Seconds of work, against waking one and moving its results between caches.
_WORTH_A_THREAD = 250e-6


class Batch:
    """Shops, each in its own row, that move on by one decision at a time."""

    state: Any  # a tuple of arrays, with `totals` among them

    def __init__(
        self,
        size: int,
        formulation: Formulation | None = None,
        reward: str | OwnReward = "bound",
        shaping_lambda: float = 0.0,
        threads: int | None = None,
        slots: int = SLOTS,
    ) -> None:
        check_whole("The number of environments", size, high=1_000_000)
        self.formulation = formulation or Formulation()
        self._reward = make_reward(reward, shaping_lambda)
        self._own_reward = reward if callable(reward) else None
        self.threads = count_cores() if threads is None else threads
        check_whole("threads", self.threads)
        self.instances: list[Instance] = [None] * size  # type: ignore[list-item]
        self._slots = slots  # more than `SLOTS` serve only a rule that sees the view
        self._view: View | None = None
        self._rows = np.arange(size)
        self._seconds_a_row = 0.0

    def load(self, row: int, shop: Any) -> None:
        raise NotImplementedError

    @property
    def done(self) -> NDArray[np.bool_]:
        raise NotImplementedError

    @property
    def truncated(self) -> NDArray[np.bool_]:
        """The rows that are `done` although their shops would go on."""
        return np.zeros(len(self._rows), np.bool_)

    def _take_view(self, slots: int) -> View:
        raise NotImplementedError

    def _step_rows(
        self, rows: NDArray, actions: NDArray, rewards: NDArray, observations: NDArray
    ) -> None:
        raise NotImplementedError

    def observe(self, rows: NDArray | None = None, into: NDArray | None = None) -> NDArray:
        """Return all observations, or write those of some `rows` into an earlier result."""
        if into is not None:
            into[rows] = 0
        return self._advance(np.full(len(self._rows), STAY), rows, into)[0]

    def view(self) -> View:
        if self._view is None:
            slots = self.formulation.n_actions
            if self._slots > SLOTS:
                slots = max(slots, self.state.totals["n_candidates"].max())
            self._view = self._take_view(slots)
        return self._view

    def step(self, actions: ArrayLike) -> tuple[NDArray, NDArray]:
        """Take an action in each unfinished row, and return new arrays of observations and rewards.

        An illegal action changes no row.
        """
        actions = self._check_actions(actions)
        before = None if self._own_reward is None else self.view()
        self._view = None
        observations, rewards = self._advance(actions)
        if before is not None and self._own_reward is not None:
            views = before, self.view()
            rewards += checked_call("reward", self._own_reward, views, rewards.shape, ~before.done)
            check_finite("reward", self._own_reward, rewards)
        return observations, rewards

    def extra_features(self, count: int | str) -> NDArray:
        """Call the user's function, which must give `count` columns for each slot."""
        function, view = self.formulation.extra_features, self.view()
        assert function is not None
        shape, used = (*view.mask.shape, count), view.job[..., None] >= 0
        values = checked_call("extra_features", function, (view,), shape, used)
        check_finite("extra_features", function, values)
        return values

    def clone(self) -> Self:
        """A copy that goes its own way, and shares the shops, which never change."""
        twin = copy.copy(self)
        twin.state = copy.deepcopy(self.state)
        twin.instances = list(self.instances)
        return twin

    def _check_actions(self, actions: ArrayLike) -> NDArray[np.int64]:
        actions, limit = np.asarray(actions), self.formulation.n_actions
        if actions.dtype.kind not in "iu" or actions.size != len(self._rows):
            raise InputError(
                f"Expected one whole-number action for each of {len(self._rows)} shops; "
                f"found {actions.tolist()!r:.80}."
            )
        actions = actions.astype(np.int64).ravel()
        if actions.view(np.uint64).max() >= limit:  # negative ones look huge
            found = actions[(actions < 0) | (actions >= limit)][0]
            raise InputError(f"Action {found} is out of range: actions go from 0 to {limit - 1}.")
        return actions

    def _advance(
        self, actions: NDArray, rows: NDArray | None = None, observations: NDArray | None = None
    ) -> tuple[NDArray, NDArray]:
        formulation = self.formulation
        rows = self._rows if rows is None else rows
        rewards = np.zeros(len(actions))
        if observations is None:
            observations = np.zeros((len(actions), *formulation.shape), np.float32)

        def work(part: NDArray) -> None:
            began = perf_counter()
            self._step_rows(part, actions, rewards, observations)
            self._seconds_a_row = (perf_counter() - began) / len(part)

        worthwhile = int(self._seconds_a_row * len(rows) / _WORTH_A_THREAD)
        threads = min(self.threads, len(rows), worthwhile)
        if threads > 1:
            in_threads(work, np.array_split(rows, threads))
        else:
            work(rows)
        if formulation.extra_features is not None:
            formulation.extras(observations)[:] = self.extra_features(formulation.n_extra)
        return observations, rewards

    def _check_room(self, row_size: int) -> None:
        if len(self._rows) * row_size > MAX_BATCH_OPERATIONS:
            raise InputError(
                f"{len(self._rows):,} copies of a shop this large pass the limit of "
                f"{MAX_BATCH_OPERATIONS:,} operations and alternatives at once; "
                "use fewer environments."
            )
