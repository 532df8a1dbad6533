"""Proximal policy optimisation (Schulman et al., 2017), from scratch. Read it top to bottom.

One iteration has three parts:

1. `Sampler.collect` plays the current policy in many shops at once, and records a rollout.
2. `make_batch` works out how much better than expected each action turned out.
3. `update` makes the better actions likelier, a little at a time, and improves the expectations.

The network maps a batch of observations to a logit for each action and one value: the reward that
it still expects in the episode. Illegal actions have logit -1e9, hence probability 0 and no
gradient, so nothing below has to think about masks.

In shapes, T is the number of steps in a rollout, N of shops played at once and B of a minibatch.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from jssp.policy.networks import Network, sample_actions
from jssp.training.advantages import estimate_advantages, values_beyond
from jssp.training.episodes import Tally
from jssp.training.run import Run
from jssp_envs import JobShopVectorEnv

# 1. Play


class Rollout(NamedTuple):
    """What happened in T steps of N shops. Each field starts with the axes (T, N)."""

    observations: Tensor
    actions: Tensor
    log_probs: Tensor  # of those actions, under the policy that chose them
    values: Tensor  # what the critic expected before each action
    rewards: Tensor
    dones: Tensor  # whether the action ended its episode
    beyond: Tensor | float = 0.0  # what the critic expects after one that was only cut off


class Sampler:
    """Plays the network in a batch of shops. Episodes carry on from one rollout to the next."""

    def __init__(self, run: Run) -> None:
        settings = run.settings
        # "SameStep" replaces a finished shop at once, so that every step holds a real decision.
        self.envs = JobShopVectorEnv(settings.n_envs, "SameStep", **settings.env_options())
        self.network, self.device, self.tally = run.network, settings.device, Tally(settings.n_envs)
        self.observations = self._tensor(self.envs.reset(seed=run.seed)[0])
        # Observations are large, and filling old memory is quicker than getting new.
        self._memory = self.observations.new_empty(settings.n_steps, *self.observations.shape)

    def restart(self) -> None:
        self.tally.restart()
        self.observations = self._tensor(self.envs.reset()[0])

    def collect(self) -> Rollout:
        """Take T steps. The rollout's observations are valid until the next call."""
        steps = []
        for memory in self._memory:
            logits, values = self._ask_network()
            actions = sample_actions(logits)
            log_probs = _pick(logits.log_softmax(1), actions)
            memory.copy_(self.observations)

            observations, rewards, ended, cut_off, info = self.envs.step(actions.cpu().numpy())
            self.observations, dones = self._tensor(observations), ended | cut_off
            self.tally.note(rewards, dones)
            beyond = self._tensor(values_beyond(self.network, cut_off, info)).float()
            outcome = self._tensor(rewards).float(), self._tensor(dones), beyond
            steps.append((actions, log_probs, values, *outcome))
        return Rollout(self._memory, *map(torch.stack, zip(*steps, strict=True)))

    def final_values(self) -> Tensor:
        """What the critic expects from the episodes that the last rollout left unfinished."""
        return self._ask_network()[1]

    def _ask_network(self) -> tuple[Tensor, Tensor]:
        with self.network.playing():  # no gradients, and no dropout
            return self.network(self.observations)

    def _tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _pick(log_probs: Tensor, actions: Tensor) -> Tensor:
    """From (B, actions), take each row's entry for its action."""
    return log_probs.gather(1, actions[:, None]).squeeze(1)


# 2. Judge each action


class Batch(NamedTuple):
    """Steps to learn from, in any order. Each field starts with the axis (B,)."""

    observations: Tensor
    actions: Tensor
    old_log_probs: Tensor
    advantages: Tensor
    returns: Tensor  # what the critic should have expected

    def take(self, rows: Tensor) -> "Batch":
        return Batch(*(column.index_select(0, rows) for column in self))


def make_batch(rollout: Rollout, final_values: Tensor, gamma: float, gae_lambda: float) -> Batch:
    """Give each action its advantage: the rewards that followed it, less what the critic expected.

    Far rewards are mostly noise, so `estimate_advantages` trades them for the critic's later
    expectations: all of them at lambda = 0, and none at lambda = 1.
    """
    rewards = rollout.rewards + gamma * rollout.beyond
    advantages = estimate_advantages(
        rewards, rollout.values, rollout.dones, final_values, gamma, gae_lambda
    )
    returns = advantages + rollout.values
    columns = rollout.observations, rollout.actions, rollout.log_probs, advantages, returns
    return Batch(*(column.flatten(0, 1) for column in columns))


# 3. Learn


class Loss(NamedTuple):
    policy_loss: Tensor
    value_loss: Tensor
    entropy: Tensor

    def total(self, vf_coef: float, ent_coef: float) -> Tensor:
        """Entropy is rewarded, so that the policy goes on trying other actions."""
        return self.policy_loss + vf_coef * self.value_loss - ent_coef * self.entropy


def review(network: Network, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Under today's weights: each action's log-probability, the value loss and the entropy."""
    logits, values = network(batch.observations)
    log_probs = logits.log_softmax(1)
    entropy = -(logits.softmax(1) * log_probs).sum(1).mean()
    value_loss = (batch.returns - values).square().mean()
    return _pick(log_probs, batch.actions), value_loss, entropy


def clipped_objective(ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """PPO's idea: nothing more is gained by moving a probability beyond 1 +- clip_range times.

    The rollout says how good actions were under the policy that played it, and that stays true
    only nearby. The minimum makes the clip one-sided: a change for the worse is always felt.
    """
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return torch.minimum(ratios * advantages, clipped * advantages)


def loss(network: Network, batch: Batch, clip_range: float) -> Loss:
    log_probs, value_loss, entropy = review(network, batch)
    ratios = (log_probs - batch.old_log_probs).exp()
    # Standardising makes the size of a step independent of the scale of the rewards.
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    return Loss(-clipped_objective(ratios, advantages, clip_range).mean(), value_loss, entropy)


def descend(run: Run, terms: Loss) -> None:
    """Take one step of Adam, with the gradient's length capped."""
    run.optimizer.zero_grad()
    terms.total(run.settings.vf_coef, run.ent_coef).backward()
    torch.nn.utils.clip_grad_norm_(run.network.parameters(), run.settings.max_grad_norm)
    run.optimizer.step()


def update(run: Run, batch: Batch) -> Loss:
    """Go over the rollout several times in shuffled minibatches, which the clip makes safe."""
    settings = run.settings
    for _epoch in range(settings.n_epochs):
        order = torch.randperm(len(batch.actions), device=batch.actions.device)
        for rows in order.split(settings.batch_size):
            terms = loss(run.network, batch.take(rows), settings.clip_range)
            descend(run, terms)
    return terms


# Put together


def sample_batch(run: Run, sampler: Sampler) -> Batch:
    rollout = sampler.collect()
    return make_batch(rollout, sampler.final_values(), run.settings.gamma, run.settings.gae_lambda)


def iterate(run: Run, sampler: Sampler) -> tuple[int, Loss]:
    """Play, judge and learn once. Return the number of steps played and the last loss."""
    batch = sample_batch(run, sampler)
    return len(batch.actions), update(run, batch)


def train(run: Run, iteration: Callable[[Run, Sampler], tuple[int, Loss]] = iterate) -> None:
    """Iterate until the budget is spent.

    The `Run` does what is not the algorithm: it lowers the learning rate and the entropy
    coefficient over time, validates, keeps the best weights, saves and shows progress.
    """
    sampler = Sampler(run)
    with run:
        while run.going():
            sampler.envs.set_progress(run.progress)
            steps, terms = iteration(run, sampler)
            losses = {name: term.item() for name, term in terms._asdict().items()}
            run.record(steps, sampler.tally.take(), **losses)
