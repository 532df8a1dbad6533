"""Advantage actor-critic: PPO's rollouts, but one gradient step on each, so no ratio or clip."""

from jssp.policy.networks import Network
from jssp.training.run import Run
from reference_jssp.ppo import Batch, Loss, Sampler, descend, review, sample_batch


def loss(network: Network, batch: Batch) -> Loss:
    log_probs, value_loss, entropy = review(network, batch)
    return Loss(-(log_probs * batch.advantages).mean(), value_loss, entropy)


def iterate(run: Run, sampler: Sampler) -> tuple[int, Loss]:
    batch = sample_batch(run, sampler)
    terms = loss(run.network, batch)
    descend(run, terms)
    return len(batch.actions), terms
