"""The three rewards, in mean durations of the shop, and the place of a user's own.

An objective that is a weighted sum counts as the mean, to keep a large shop's rewards small.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from jssp.errors import check_choice, check_number
from jssp.kernels import inline

REWARDS = ("bound", "shaped", "sparse")
BOUND, SHAPED, SPARSE, _OWN = range(4)
OwnReward = Callable[[Any, Any], Any]  # of the views before and after a step


class Reward(NamedTuple):
    """What the kernels pay. Beside a user's own reward, that is only the idle time."""

    kind: int
    shaping_lambda: float


def make_reward(name: str | OwnReward = "bound", shaping_lambda: float = 0.0) -> Reward:
    check_number("shaping_lambda", shaping_lambda)
    if callable(name):
        return Reward(_OWN, float(shaping_lambda))
    check_choice("reward", name, REWARDS)
    return Reward(REWARDS.index(name), 0.0 if name == "sparse" else float(shaping_lambda))


@inline
def cost_so_far(totals: Any, reward: Reward) -> float:
    """The ticks whose rise a step pays for. Each of our kinds ends at the objective's value."""
    if reward.kind == BOUND:
        return totals.certain if totals.has_targets else max(totals.job_bound, totals.machine_bound)
    if reward.kind == SHAPED or (reward.kind == SPARSE and totals.operations_left == 0):
        return totals.incurred if totals.has_targets else totals.makespan
    return 0


@inline
def reward_since(cost_before: float, idle: int, totals: Any, reward: Reward) -> float:
    return (cost_before - cost_so_far(totals, reward) - reward.shaping_lambda * idle) * totals.unit
