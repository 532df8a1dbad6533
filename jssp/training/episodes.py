"""The returns and lengths of the episodes that a batch of envs plays."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Ended(NamedTuple):
    """Sums over some finished episodes."""

    episodes: int = 0
    returns: float = 0.0
    lengths: int = 0

    @classmethod
    def joined(cls, parts: Iterable["Ended"]) -> "Ended":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def mean_return(self) -> float:
        return self.returns / self.episodes

    @property
    def mean_length(self) -> float:
        return self.lengths / self.episodes


class Tally:
    def __init__(self, n_envs: int) -> None:
        self._returns, self._lengths = np.zeros(n_envs), np.zeros(n_envs, int)
        self._ended = Ended()

    def restart(self) -> None:
        self._returns[:] = self._lengths[:] = 0

    def note(self, rewards: NDArray, dones: NDArray) -> tuple[list[float], list[int]]:
        """Count a step, and return the returns and lengths of the episodes that it ended."""
        self._returns += rewards
        self._lengths += 1
        returns, lengths = self._returns[dones].tolist(), self._lengths[dones].tolist()
        self._returns[dones] = self._lengths[dones] = 0
        self._ended = Ended.joined([self._ended, Ended(len(returns), sum(returns), sum(lengths))])
        return returns, lengths

    def take(self) -> Ended:
        """The episodes that have ended since the last call."""
        ended, self._ended = self._ended, Ended()
        return ended
