"""Turn a policy into schedules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from jssp.budget import Budget
from jssp.policy.networks import Network, sample_actions
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule
from jssp.simulator.batch import Simulator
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
    network: Network, shops: Sequence[Instance], threads: int | None = None
) -> Simulator:
    """Schedule all the shops side by side, always taking the likeliest action."""
    simulator = Simulator(len(shops), network.formulation, threads=threads)
    for row, shop in enumerate(shops):
        simulator.load(row, shop)
    _play(network, simulator, Budget())
    return simulator


def warm_up(network: Network) -> None:
    """Load or compile the kernels that playing and decoding need, before any clock starts."""
    shop = Instance.from_jobs([[(0, 1)]])
    play_greedily(network, [shop])
    _replayer(network, shop).step([0])


def _replayer(network: Network, shop: Instance) -> Simulator:
    """A simulator for repeating known actions, which needs no look-ahead."""
    simulator = Simulator(1, replace(network.formulation, features="cheap"))
    simulator.load(0, shop)
    return simulator


def decode(
    network: Network,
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
    greedy = Simulator(1, network.formulation)
    greedy.load(0, shop)
    actions = _play(network, greedy, budget)[:, 0]
    greedy.finish_by_priority(0)
    best, made = greedy.schedule(0), 1
    if samples == 1 or not budget.left:
        return best

    seconds_a_pass, generator = budget.elapsed, torch.Generator().manual_seed(seed)
    committed, kept = _replayer(network, shop), 0
    while made < samples and budget.left and best.cost > budget.bound:
        share = max((made - 1) / samples, 1 - budget.left / budget.seconds if budget.timed else 0)
        for action in actions[kept : int(share * _COMMITTED * len(actions))]:
            committed.step(action)
            kept += 1
        affordable = min(samples, budget.seconds / seconds_a_pass)
        width = min(max(affordable / _ROUNDS, 2), _WIDEST, _ROUND_OPERATIONS / shop.n_operations)
        rollouts = Simulator(int(min(width, samples - made)), network.formulation, threads=threads)
        rollouts.copy_from(committed)
        heat = np.clip(_DECISIONS_AT_HEAT_ONE / (len(actions) - kept), _COLDEST, _HOTTEST)
        taken = _play(network, rollouts, budget, partial(_sample, heat, generator))
        made += len(rollouts.done)
        costs = rollouts.costs()
        row = int(costs.argmin())
        if costs[row] <= best.cost:
            own = taken[:, row]
            best, actions = rollouts.schedule(row), np.append(actions[:kept], own[own != STAY])
    return best


def _sample(heat: float, generator: torch.Generator, logits: Tensor) -> Tensor:
    return sample_actions(logits / heat, generator)


def _likeliest(logits: Tensor) -> Tensor:
    return logits.argmax(1)


def _play(
    network: Network,
    simulator: Simulator,
    budget: Budget,
    choose: Callable[[Tensor], Tensor] = _likeliest,
) -> NDArray[np.int64]:
    """Play every row to its end, and return the actions by (step, row)."""
    observations, device = simulator.observe(), network.critic.weight.device
    taken = []
    with network.playing(), one_torch_thread():
        while not (done := simulator.done).all() and budget.left:
            logits, _ = network.read(torch.from_numpy(observations).to(device))
            actions = choose(logits).cpu().numpy()
            observations, _ = simulator.step(actions)
            taken.append(np.where(done, STAY, actions))
    return np.array(taken, np.int64).reshape(-1, len(observations))
