"""REINFORCE (Williams, 1992): weigh each action by the return that followed it.

There is no critic, so it must wait for episodes to end, and nothing takes the noise out of the
returns. It is here to show what a critic is for.
"""

import torch

from jssp.policy.networks import Network
from jssp.training.run import Run
from reference_jssp.ppo import Batch, Loss, Rollout, Sampler, descend, make_batch, review


def play_episodes(sampler: Sampler) -> Rollout:
    """Start afresh, and play until every shop has finished an episode."""
    sampler.restart()
    parts: list[Rollout] = []
    while not parts or not torch.cat([part.dones for part in parts]).any(0).all():
        part = sampler.collect()
        parts.append(part._replace(observations=part.observations.clone()))
    return Rollout(*map(torch.cat, zip(*parts, strict=True)))


def whole_episodes(rollout: Rollout, gamma: float) -> Batch:
    """Keep the steps whose episode has ended. With no critic, GAE at lambda = 1 is the return."""
    nothing = torch.zeros_like(rollout.values)
    batch = make_batch(
        rollout._replace(values=nothing, beyond=nothing), nothing[0], gamma, gae_lambda=1
    )
    endings_to_come = rollout.dones.flip(0).cumsum(0).flip(0)
    return batch.take(endings_to_come.flatten().nonzero().squeeze(1))


def loss(network: Network, batch: Batch) -> Loss:
    log_probs, _, _ = review(network, batch)
    return Loss(-(log_probs * batch.returns).mean(), torch.zeros(()), torch.zeros(()))


def iterate(run: Run, sampler: Sampler) -> tuple[int, Loss]:
    rollout = play_episodes(sampler)
    terms = loss(run.network, whole_episodes(rollout, run.settings.gamma))
    descend(run, terms)
    return rollout.actions.numel(), terms
