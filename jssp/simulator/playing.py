"""Whole episodes: by a chooser of actions, by a rule that sees the state, or along a schedule."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.budget import Budget
from jssp.errors import InputError
from jssp.parts import checked_call, returned_error
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule
from jssp.simulator.batch import Simulator
from jssp.simulator.features import FEATURE_SETS
from jssp.simulator.formulation import Formulation
from jssp.simulator.interface import Batch
from jssp.simulator.rewards import OwnReward
from jssp.simulator.state import SLOTS
from jssp.simulator.stepping import STAY
from jssp.simulator.view import View

_TRIAL_STEPS = 500
_STEPS_A_LOOK = 500  # at the clock


def started(
    formulation: Formulation, shops: Sequence[Instance], threads: int | None = None
) -> Simulator:
    simulator = Simulator(len(shops), formulation, threads=threads)
    for row, shop in enumerate(shops):
        simulator.load(row, shop)
    return simulator


def fitted(formulation: Formulation, source: Any, kind: type[Batch] = Simulator) -> Formulation:
    """Fill in what depends on the shops and the user's code: the padding and the extra columns."""
    if formulation.shows_whole_shop and formulation.max_operations is None:
        if source.function is not None:
            raise InputError("Give max_operations: the most that your function's shops can have.")
        formulation = replace(formulation, max_operations=source.largest[2])
    if formulation.extra_features is not None:
        trial = kind(1, formulation)
        trial.load(0, source.draw(np.random.default_rng(0)))
        formulation = replace(formulation, n_extra=trial.extra_features("k").shape[2])
    return formulation


def play(
    simulator: Batch, choose: Callable[[NDArray], NDArray], budget: Budget
) -> NDArray[np.int64]:
    """Play every row to its end or the budget's, and return the actions by (step, row)."""
    observations, taken = simulator.observe(), []
    while not (done := simulator.done).all() and budget.left:
        if budget.until is not None and simulator.state.totals["now"].min() > budget.until:
            break
        actions = choose(observations)
        observations, _ = simulator.step(actions)
        taken.append(np.where(done, STAY, actions))
    return np.array(taken, np.int64).reshape(-1, len(observations))


def episode_reward(
    formulation: Formulation, source: Any, reward: OwnReward, kind: type[Batch]
) -> float:
    """The size of a user's rewards, added up over an episode or its first steps."""
    simulator, total = kind(1, formulation.cheapest(), reward), 0.0
    simulator.load(0, source.draw(np.random.default_rng(0)))
    for _ in range(_TRIAL_STEPS):
        total += abs(simulator.step(simulator.view().mask.argmax(1))[1][0])
        if simulator.done[0]:
            break
    return float(total)


def by_lookahead(shop: Instance, budget: Budget, candidates: str = "default") -> Schedule:
    """The shipped policy's features with no network: take the candidate of the best rollout."""
    features = "wide-rollout" if shop.has_extras else "flexible" if shop.is_flexible else "rollout"
    simulator = started(Formulation(features=features, candidates=candidates), [shop])
    regret, mean = map(FEATURE_SETS[features].names.index, ("best_rule_regret", "bound_3"))

    def choose(rows: NDArray) -> NDArray:
        keys = rows[..., regret] + 1e-3 * rows[..., mean]  # ties go to the best mean of the rules
        return np.where(simulator.formulation.masks(rows), keys, np.inf).argmin(1)

    play(simulator, choose, budget)
    simulator.finish_by_priority(0)
    return simulator.schedule(0)


def by_fitted_rule(shop: Instance, budget: Budget) -> Schedule:
    """In a wide shop, the first slot holds the choice of the look-ahead's first rule."""
    simulator = started(Formulation(), [shop])
    while not simulator.done[0] and budget.left:
        simulator.take_unobserved(0, 0, _STEPS_A_LOOK)
    simulator.finish_by_priority(0)
    return simulator.schedule(0)


def by_view(shop: Instance, rule: Callable[[View], Any]) -> Schedule:
    """As for our own rules, all jobs that can start first compete, and ties go by job number.

    Each has a slot for each of its machines, and of those that tie it takes where it ends first.
    """
    slots = max(int(np.maximum.reduceat(shop.alternatives.counts, shop.offsets[:-1]).sum()), SLOTS)
    simulator = Simulator(1, Formulation(candidates="non-delay"), slots=slots)
    simulator.load(0, shop)
    while not simulator.done[0]:
        view = simulator.view()
        simulator.take_unobserved(0, favourite_slot(view, rule, view.job[0]))
    return simulator.schedule(0)


def favourite_slot(view: View, rule: Callable[[View], Any], ties: NDArray) -> int:
    """In a view of one shop. Of equals, the one with the least of `ties`."""
    priorities = checked_call("rule", rule, (view,), view.mask.shape, view.mask)[view.mask]
    if np.isnan(priorities).any():
        raise returned_error("rule", rule, "NaN")
    return np.lexsort((view.end[view.mask], ties[: len(priorities)], -priorities))[0]


class Demonstrations(NamedTuple):
    observations: NDArray[np.float32]  # (steps, *shape of one)
    actions: NDArray[np.int64]  # (steps,)


def replay(schedule: Schedule, formulation: Formulation) -> Demonstrations:
    """Decide so that every operation can still end when the schedule has it, or sooner."""
    shop = schedule.instance
    simulator, seen = started(formulation, [shop]), []
    ranks = schedule.order.argsort()
    starts = simulator.state.operations["start"][0, : shop.n_operations]
    turns = defaultdict(list)  # each machine's operations, the next one last
    for operation in schedule.order[::-1].tolist():
        turns[schedule.machines[operation]].append(operation)

    def choose(observations: NDArray) -> NDArray:
        seen.append(observations[0])
        view = simulator.view()
        operations = view.operation[0]
        if formulation.is_textbook:
            return np.where(view.mask, ranks[operations], len(ranks)).argmin(1)
        if shop.changeovers is not None:  # every pair is on offer
            is_planned = view.mask & (view.machine == schedule.machines[operations])
            return np.where(is_planned, ranks[operations], len(ranks) + ~view.mask).argmin(1)
        waiting = turns[view.machine[0, 0]]
        while waiting and starts[waiting[-1]] >= 0:
            waiting.pop()
        # If the machine's next is not on offer, the one that ends first fits in before it.
        keys = np.where(np.isin(operations, waiting[-1:]), -1, view.end[0])
        return keys[None, view.mask[0]].argmin(1)

    actions = play(simulator, choose, Budget())[:, 0]
    return Demonstrations(np.array(seen), actions)
