"""A dispatching rule, a feature and a reward of your own are each a function of the view."""

import numpy as np
from numpy.typing import NDArray

import jssp
import sb3_jssp
from comparing import beside_the_rule, gap_of


def own_rule(view: jssp.View) -> NDArray:
    """Prefer a short operation with much work behind it, unless a long queue awaits its job."""
    return view.work_left - 3 * view.duration - view.next_queue / 2


def rule_as_a_feature(view: jssp.View) -> NDArray:
    """Let the network see what the rule thinks, in a unit that suits any shop."""
    return np.tanh(own_rule(view) / view.mean_duration[:, None] / 8)[..., None]


def softened_reward(before: jssp.View, after: jssp.View) -> NDArray:
    """Pay the square root of each rise in the bound, so that rare large ones weigh less."""
    return -np.sqrt((after.bound - before.bound) / before.mean_duration)


def main(steps: int = 300_000) -> dict[str, float]:
    model = sb3_jssp.train(
        total_timesteps=steps,
        sizes=[(10, 10)],
        extra_features=rule_as_a_feature,
        reward=softened_reward,
    )
    return beside_the_rule(
        own_reward=gap_of(model), own_rule=gap_of(lambda shop: jssp.dispatch(shop, own_rule))
    )


if __name__ == "__main__":
    main()
