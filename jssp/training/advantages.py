"""Generalised advantage estimation (Schulman et al., 2016)."""

from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from jssp.policy.networks import Network

Array = TypeVar("Array", Tensor, NDArray)


def values_beyond(network: Network, truncated: NDArray, info: dict[str, Any]) -> NDArray:
    """What the critic expects after the episodes that a step has cut off; 0 for the others.

    Their shops would have gone on, so this belongs to the step's reward, once discounted.
    """
    values = np.zeros(len(truncated))
    if truncated.any():
        finals = torch.from_numpy(np.stack(info["final_obs"][truncated]))
        with network.playing():
            values[truncated] = (
                network(finals.to(next(network.parameters()).device))[1].cpu().numpy()
            )
    return values


def estimate_advantages(
    rewards: Array,
    values: Array,
    dones: Array,
    final_values: Array,
    gamma: float,
    gae_lambda: float,
) -> Array:
    """How much better than expected each action turned out, for (steps, shops) arrays.

    A step's surprise is its reward, plus what the critic expects after it, minus what the critic
    expected before. Its advantage adds the later surprises of its episode, each fading by
    gamma x lambda a step. At lambda = 0 that trusts the critic entirely: little noise, but all of
    its errors. At lambda = 1 the sum telescopes to G - V, the real return minus the expected one.

    Advantages plus values are the lambda-returns, which the critic learns to expect.
    """
    advantages = 0 * values
    next_values, next_advantages = final_values, 0 * final_values
    for step in reversed(range(len(rewards))):
        discount = gamma * ~dones[step]  # nothing flows back from the next episode
        surprise = rewards[step] + discount * next_values - values[step]
        advantages[step] = surprise + discount * gae_lambda * next_advantages
        next_values, next_advantages = values[step], advantages[step]
    return advantages
