"""The observation of `JobShop-v0`: named blocks of features, and the sets made of them.

Stored policies need their set unchanged. So add a block in a new set, and raise `FEATURE_VERSION`
only if a meaning has to change.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from jssp.forks import remembered
from jssp.kernels import inline, variant
from jssp.simulator.columns import Block
from jssp.simulator.features.candidates import CANDIDATE, NEXT_STEPS
from jssp.simulator.features.nodes import NODES
from jssp.simulator.features.outcomes import LONG_ROLLOUTS, SHORT_ROLLOUTS, SHORT_ROLLOUTS_IN_FULL
from jssp.simulator.state import State

FEATURE_VERSION = 1
FILLED = 0.5  # every set's first column in a filled slot, and 0 in the others


@dataclass(frozen=True)
class FeatureSet:
    blocks: tuple[Block, ...]

    @remembered
    def names(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block.names)


FEATURE_SETS = {
    "cheap": FeatureSet((CANDIDATE, NEXT_STEPS)),
    "lookahead": FeatureSet((CANDIDATE, NEXT_STEPS, SHORT_ROLLOUTS)),
    "graph": FeatureSet((CANDIDATE, NEXT_STEPS, SHORT_ROLLOUTS_IN_FULL, NODES)),
    "rollout": FeatureSet((CANDIDATE, NEXT_STEPS, LONG_ROLLOUTS)),
}


@cache
def describer(blocks: tuple[Block, ...]) -> Callable[[State, NDArray], None]:
    """One compiled function that fills these blocks of an observation, side by side."""
    if not blocks:
        return _describe_nothing
    describe_earlier, (_, describe_last, _, squashed) = describer(blocks[:-1]), blocks[-1]
    first, end = len(FeatureSet(blocks[:-1]).names), len(FeatureSet(blocks).names)

    @inline
    @variant("_".join(block.name for block in blocks))
    def describe(state: State, observation: NDArray) -> None:
        describe_earlier(state, observation)
        describe_last(state, observation[:, first:end])
        for slot in range(state.totals.n_candidates if squashed else 0):
            _squash(observation[slot, first:end])

    return describe


@inline
def _describe_nothing(state: State, observation: NDArray) -> None:
    pass


@inline
def _squash(row: NDArray) -> None:
    for column in range(len(row)):
        row[column] /= np.float32(1) + abs(row[column])
