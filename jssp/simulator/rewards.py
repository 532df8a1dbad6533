"""The three rewards, in mean durations of the shop."""

from typing import Any, NamedTuple

from jssp.errors import check_choice, check_number
from jssp.kernels import inline

REWARDS = ("bound", "shaped", "sparse")
_BOUND, _SHAPED, _SPARSE = range(3)


class Reward(NamedTuple):
    kind: int
    idle_weight: float


def make_reward(name: str = "bound", shaping_lambda: float = 0.0) -> Reward:
    check_choice("reward", name, REWARDS)
    check_number("shaping_lambda", shaping_lambda)
    return Reward(REWARDS.index(name), 0.0 if name == "sparse" else float(shaping_lambda))


@inline
def cost_so_far(totals: Any, reward: Reward) -> int:
    """The ticks whose rise a step pays for. Every kind ends at the makespan."""
    if reward.kind == _BOUND:
        return max(totals.job_bound, totals.machine_bound)
    if reward.kind == _SHAPED or totals.operations_left == 0:
        return totals.makespan
    return 0


@inline
def reward_since(cost_before: int, idle: int, totals: Any, reward: Reward) -> float:
    return (cost_before - cost_so_far(totals, reward) - reward.idle_weight * idle) * totals.unit
