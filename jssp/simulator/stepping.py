"""The kernels that move a batch of shops on by one decision each, or one shop to its end."""

from collections.abc import Callable
from functools import cache

from numpy.typing import NDArray

from jssp.kernels import inline, kernel, variant
from jssp.problem.rules import Rule
from jssp.simulator.columns import FILLED
from jssp.simulator.dispatching import dispatch
from jssp.simulator.features import FEATURE_SETS, describer
from jssp.simulator.features.textbook import describe_shop
from jssp.simulator.offers import find_candidates, first_in_line, offer_the_rest
from jssp.simulator.rewards import Reward, cost_so_far, reward_since
from jssp.simulator.routing import best_alternative
from jssp.simulator.state import State, is_wide, row_of
from jssp.simulator.urgency import most_urgent

STAY = -1  # the action that only observes


@cache
def slot_stepper(features: str) -> Callable[..., None]:
    """The kernel for a feature set, which holds the code of its blocks and of no others."""
    blocks = FEATURE_SETS[features].blocks
    describe = describer(blocks)

    @kernel
    @variant("_".join(block.name for block in blocks))
    def step_slots(
        batch: State,
        rows: NDArray,
        actions: NDArray,
        reward: Reward,
        rewards: NDArray,
        observations: NDArray,
    ) -> None:
        """Take each row's action, then observe."""
        for row in rows:
            state, observation = row_of(batch, row), observations[row]
            if actions[row] != STAY and state.totals.operations_left:
                rewards[row] = _take_slot(state, actions[row], reward)
            if state.totals.operations_left:
                describe(state, observation)
            else:
                observation[0, 0] = FILLED  # trainers need a legal action even at the end

    return step_slots


@inline
def _take_slot(state: State, slot: int, reward: Reward) -> float:
    """Dispatch a candidate and the forced moves after it, and return the reward."""
    totals = state.totals
    slot %= totals.n_candidates
    if totals.unread:
        offer_the_rest(state, slot)
        return 0.0
    before = cost_so_far(totals, reward)
    idle = dispatch(state, state.candidates[slot].job, state.candidates[slot].alternative)
    while totals.operations_left and find_candidates(state) == 1:
        idle += dispatch(state, state.candidates[0].job, state.candidates[0].alternative)
    return reward_since(before, idle, totals, reward)


@kernel
def step_jobs(
    batch: State,
    rows: NDArray,
    actions: NDArray,
    reward: Reward,
    rewards: NDArray,
    observations: NDArray,
    padding: tuple[int, int],
) -> None:
    """Dispatch each row's chosen job, which must have operations left, then observe."""
    for row in rows:
        state = row_of(batch, row)
        if actions[row] != STAY and state.totals.operations_left:
            before = cost_so_far(state.totals, reward)
            idle = dispatch(state, actions[row], 0)
            rewards[row] = reward_since(before, idle, state.totals, reward)
        describe_shop(state, padding[0], padding[1], observations[row])


@kernel
def take_unobserved(batch: State, row: int, slot: int, times: int, reward: Reward) -> None:
    state = row_of(batch, row)
    while times and state.totals.operations_left:
        _take_slot(state, slot, reward)
        times -= 1


@kernel
def finish_by_priority(batch: State, row: int, rule: int) -> None:
    """Schedule all that is left, never keeping a machine idle while a job waits for it."""
    state = row_of(batch, row)
    while state.totals.operations_left:
        job_index = first_in_line(state) if rule < Rule.atc else most_urgent(state, rule)
        alternative = best_alternative(state, job_index, True) if is_wide(state) else 0
        dispatch(state, job_index, alternative)
