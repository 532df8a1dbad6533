"""The kernels that move a batch of shops on by one decision each, or one shop to its end."""

from numpy.typing import NDArray

from jssp.kernels import kernel
from jssp.simulator.dispatching import dispatch, find_candidates, first_in_line
from jssp.simulator.features import N_CHEAP, N_SQUASHED, describe_candidates, squash
from jssp.simulator.graph import describe_nodes
from jssp.simulator.lookahead import Lookahead, look_ahead
from jssp.simulator.rewards import Reward, cost_so_far, reward_since
from jssp.simulator.state import Shop, shop_in
from jssp.simulator.textbook import describe_shop

STAY = -1  # the action that only observes


@kernel
def step_slots(
    batch: Shop,
    rows: NDArray,
    actions: NDArray,
    reward: Reward,
    rewards: NDArray,
    observations: NDArray,
    plan: Lookahead | None,
) -> None:
    """Dispatch each row's chosen candidate and the forced moves after it, then observe."""
    for row in rows:
        shop, observation = shop_in(batch, row), observations[row]
        totals = shop.totals
        if actions[row] != STAY and totals.operations_left:
            before = cost_so_far(totals, reward)
            idle = dispatch(shop, shop.candidates[actions[row] % totals.n_candidates])
            while totals.operations_left and find_candidates(shop) == 1:
                idle += dispatch(shop, shop.candidates[0])
            rewards[row] = reward_since(before, idle, totals, reward)
        if totals.operations_left == 0:
            observation[0, 0] = 0.5  # trainers need one legal action even in a final observation
            continue
        describe_candidates(shop, observation)
        if plan is not None:
            look_ahead(shop, plan, observation[:, N_CHEAP:])
        for slot in range(totals.n_candidates):
            squash(observation[slot, :N_SQUASHED])
        if observation.shape[1] > N_SQUASHED:
            describe_nodes(shop, observation[:, N_SQUASHED:])


@kernel
def step_jobs(
    batch: Shop,
    rows: NDArray,
    actions: NDArray,
    reward: Reward,
    rewards: NDArray,
    observations: NDArray,
    padding: tuple[int, int],
) -> None:
    """Dispatch each row's chosen job, which must have operations left, then observe."""
    for row in rows:
        shop = shop_in(batch, row)
        if actions[row] != STAY and shop.totals.operations_left:
            before = cost_so_far(shop.totals, reward)
            idle = dispatch(shop, actions[row])
            rewards[row] = reward_since(before, idle, shop.totals, reward)
        describe_shop(shop, padding[0], padding[1], observations[row])


@kernel
def finish_by_priority(batch: Shop, row: int) -> None:
    """Schedule all that is left, never keeping a machine idle while a job waits for it."""
    shop = shop_in(batch, row)
    while shop.totals.operations_left:
        dispatch(shop, first_in_line(shop))
