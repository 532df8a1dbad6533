"""Turn a policy into schedules."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from jssp.budget import Budget
from jssp.policy.networks import MASKED, Player, sample_actions
from jssp.problem.generators import tiny_shop
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule
from jssp.simulator.batch import Simulator
from jssp.simulator.formulation import Formulation
from jssp.simulator.interface import Batch
from jssp.simulator.playing import play, started
from jssp.simulator.stepping import STAY

_ROUNDS = 16
# Sampling should stray from the greedy choice about equally often in a short schedule and a long.
_DECISIONS_AT_HEAT_ONE, _COLDEST, _HOTTEST = 300, 0.8, 3.0
_COMMITTED = 0.65  # of the decisions, by the last round: the final ones change little
_WIDEST = 256
_ROUND_OPERATIONS = 4_000_000  # bounds a round's memory


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Leave the other cores to the simulator.

    Networks this small gain nothing from more threads, whose spinning makes a busy machine crawl.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def play_greedily(
    network: Player, shops: Sequence[Instance], threads: int | None = None
) -> Simulator:
    """Schedule all the shops side by side, always taking the likeliest action."""
    simulator = started(_formulation_for(network, shops), shops, threads)
    play_with(network, simulator, Budget())
    return simulator


def warm_up(network: Player, builds: Iterable[bool]) -> None:
    """Load or compile the kernels that playing and decoding need, before any clock starts.

    `builds` says for each of the simulator's whether it is wide.
    """
    shops = [tiny_shop(wide and not network.formulation.is_textbook) for wide in builds]
    ours = replace(network.formulation, extra_features=None, n_extra=0)  # theirs is for their shops
    for shop, formulation in product(shops, (ours, ours.cheapest())):
        simulator = started(formulation, [shop])
        simulator.step([0])
        if network.formulation.extra_features is not None:
            simulator.view()


def _formulation_for(network: Player, shops: Sequence[Instance]) -> Formulation:
    if network.formulation.shows_whole_shop and network.takes_any_padding:
        return replace(network.formulation, max_operations=max(s.n_operations for s in shops))
    return network.formulation


def _widest(alone: Simulator) -> float:
    return min(_WIDEST, max(_ROUND_OPERATIONS / alone.row_size, 1))


def sample_independently(
    network: Player,
    shop: Instance,
    budget: Budget,
    samples: float,
    temperature: float,
    seed: int = 0,
    threads: int | None = None,
) -> Schedule:
    """Return the best of `samples` schedules that are each drawn afresh, as papers report it."""
    formulation, best, made = _formulation_for(network, [shop]), None, 0
    choose = partial(_sample, temperature, torch.Generator().manual_seed(seed))
    widest = _widest(started(formulation, [shop]))
    while best is None or (made < samples and budget.left and best.cost > budget.bound):
        # Under a time limit the rounds double, so that the one that is cut short loses little.
        width = int(min(samples - made, widest, made + 1 if budget.timed else widest))
        rollouts = started(formulation, [shop] * width, threads)
        play_with(network, rollouts, budget, choose)
        (rank, row), made = _best_row(rollouts), made + width
        if best is None or rank < best.rank:
            rollouts.finish_by_priority(row)
            best = rollouts.schedule(row)
    return best


def decode(
    network: Player,
    shop: Instance,
    budget: Budget,
    samples: float = 1,
    seed: int = 0,
    threads: int | None = None,
) -> Schedule:
    """Return the best of `samples` schedules, or of as many as the budget allows.

    The first is greedy; a rule completes it if time runs out. The rest are sampled in rounds.
    Each round keeps more of the best schedule's decisions and samples again from there.
    """
    formulation = _formulation_for(network, [shop])
    greedy = started(formulation, [shop])
    actions = play_with(network, greedy, budget)[:, 0]
    greedy.finish_by_priority(0)
    best, made = greedy.schedule(0), 1
    if samples == 1 or not budget.left:
        return best

    seconds_a_pass, generator = budget.elapsed, torch.Generator().manual_seed(seed)
    committed, kept = started(formulation.cheapest(), [shop]), 0
    while made < samples and budget.left and best.cost > budget.bound:
        share = max((made - 1) / samples, 1 - budget.left / budget.seconds if budget.timed else 0)
        for action in actions[kept : int(share * _COMMITTED * len(actions))]:
            committed.step(action)
            kept += 1
        affordable = min(samples, budget.seconds / seconds_a_pass)
        width = min(max(affordable / _ROUNDS, 2), _widest(greedy))
        rollouts = Simulator(int(min(width, samples - made)), formulation, threads=threads)
        rollouts.copy_from(committed)
        heat = np.clip(_DECISIONS_AT_HEAT_ONE / (len(actions) - kept), _COLDEST, _HOTTEST)
        taken = play_with(network, rollouts, budget, partial(_sample, heat, generator))
        made += len(rollouts.done)
        rank, row = _best_row(rollouts)
        if rank <= best.rank:
            own = taken[:, row]
            best, actions = rollouts.schedule(row), np.append(actions[:kept], own[own != STAY])
    return best


def _best_row(rollouts: Simulator) -> tuple[tuple[float, int], int]:
    return min((rank, row) for row, rank in enumerate(rollouts.ranks()))


def _sample(heat: float, generator: torch.Generator, logits: Tensor) -> Tensor:
    gaps = logits - logits.amax(1, keepdim=True)  # so that no heat overflows, or lifts a mask
    return sample_actions((gaps / heat).where(logits > MASKED, MASKED), generator)


def _likeliest(logits: Tensor) -> Tensor:
    return logits.argmax(1)


def play_with(
    network: Player,
    simulator: Batch,
    budget: Budget,
    choose: Callable[[Tensor], Tensor] = _likeliest,
) -> NDArray[np.int64]:
    device = next(network.parameters()).device

    def act(observations: NDArray) -> NDArray:
        return choose(network.logits(torch.from_numpy(observations).to(device)).cpu()).numpy()

    with network.playing(), one_torch_thread():
        return play(simulator, act, budget)
