"""The from-scratch trainers against worked values, and against MaskablePPO's own code."""

import math

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

import sb3_jssp
from jssp.simulator.formulation import Formulation
from jssp.training.run import Run
from reference_jssp import a2c, ppo, reinforce
from sb3_jssp.training import build_model

STEPS, ENVS = 24, 8
SETTINGS = {
    "sizes": [(4, 3)],
    "n_steps": STEPS,
    "n_envs": ENVS,
    "gamma": 0.98,
    "gae_lambda": 0.9,
    "learning_rate": 5e-3,
    "clip_range": 0.02,  # tight, so that the clip bites within one update
    "anneal": False,
    "total_timesteps": 1000,
}


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-5, check_dtype=False)


def libraries_turn(settings):
    """Let MaskablePPO, with its stock buffer, collect a rollout and learn from it."""
    run = Run("sb3", settings)
    model = build_model(run)
    model.rollout_buffer_class = None
    model._setup_model()
    model.policy.network, model.policy.optimizer = run.network, run.optimizer
    _, callback = model._setup_learn(STEPS * ENVS)
    model.collect_rollouts(model.env, callback, model.rollout_buffer, STEPS)

    buffer = model.rollout_buffer
    dones = np.vstack([buffer.episode_starts[1:], model._last_episode_starts]) > 0
    columns = buffer.observations, buffer.actions[..., 0], buffer.log_probs, buffer.values
    rollout = ppo.Rollout(*map(torch.tensor, (*columns, buffer.rewards, dones)))
    advantages = torch.tensor(buffer.advantages).flatten()
    np.random.seed(0)  # noqa: NPY002
    model.train()
    return model, rollout._replace(actions=rollout.actions.long()), advantages


def compare_with_maskable_ppo(monkeypatch, env, batch_size, n_epochs, sabotage=lambda: None):
    settings = SETTINGS | {"env": env, "batch_size": batch_size, "n_epochs": n_epochs}
    model, rollout, their_advantages = libraries_turn(settings)
    assert rollout.dones.any()
    run = Run("reference", settings)  # the same seed, so the same weights
    sabotage()

    final_values = run.network(torch.tensor(model._last_obs))[1].detach()
    batch = ppo.make_batch(rollout, final_values, settings["gamma"], settings["gae_lambda"])
    close(batch.advantages, their_advantages)

    # The library's minibatches. It numbers steps shop by shop, and we step by step.
    shuffler, ours_of_theirs = (
        np.random.RandomState(0),
        torch.arange(STEPS * ENVS).view(STEPS, ENVS).T.flatten(),
    )
    monkeypatch.setattr(
        torch, "randperm", lambda n, device: ours_of_theirs[shuffler.permutation(n)]
    )
    losses, descend = [], ppo.descend
    monkeypatch.setattr(
        ppo, "descend", lambda run, terms: (losses.append(terms), descend(run, terms))
    )
    ppo.update(run, batch)

    logged = model.logger.name_to_value
    names = ("policy_gradient_loss", "value_loss", "entropy_loss")
    means = torch.stack([torch.stack(terms) for terms in losses]).mean(0)
    close(
        means * torch.tensor([1, 1, -1]), torch.tensor([logged[f"train/{name}"] for name in names])
    )
    close(losses[-1].total(run.settings.vf_coef, run.ent_coef).item(), logged["train/loss"])
    for ours, theirs in zip(run.network.parameters(), model.policy.parameters(), strict=True):
        close(ours.grad, theirs.grad)
        close(ours, theirs)
    return logged["train/clip_fraction"]


@pytest.mark.parametrize("env", ["default", "textbook"])
def test_one_gradient_step_matches_maskable_ppo(monkeypatch, env):
    assert compare_with_maskable_ppo(monkeypatch, env, STEPS * ENVS, 1) == 0


@pytest.mark.parametrize("env", ["default", "textbook"])
def test_a_whole_update_matches_maskable_ppo(monkeypatch, env):
    assert compare_with_maskable_ppo(monkeypatch, env, 64, 3) > 0.05


def no_mask(formulation, observations):
    return torch.ones(len(observations), formulation.n_actions, dtype=torch.bool)


def across_episodes(rewards, values, dones, *rest, original=ppo.estimate_advantages):
    return original(rewards, values, torch.zeros_like(dones), *rest)


@pytest.mark.parametrize(
    "breakage",
    [
        (ppo, "clipped_objective", lambda ratios, advantages, _: ratios * advantages),
        (ppo, "clipped_objective", lambda r, advantages, e: r.clamp(1 - e, 1 + e) * advantages),
        (Formulation, "masks", no_mask),
        (ppo, "estimate_advantages", across_episodes),
    ],
    ids=["no clip", "two-sided clip", "no mask", "advantages cross episodes"],
)
def test_the_comparison_catches_a_broken_trainer(monkeypatch, breakage):
    with pytest.raises(AssertionError, match="not close"):
        compare_with_maskable_ppo(
            monkeypatch, "textbook", 64, 3, lambda: monkeypatch.setattr(*breakage)
        )


def test_our_sb3_policy_matches_the_librarys_masked_distribution():
    envs = sb3_jssp.make_vec_env(8, seed=0, sizes=[(12, 3)])
    policy = MaskablePPO(sb3_jssp.JobShopPolicy, envs, seed=0).policy
    torch.nn.init.normal_(policy.network.actor.weight)
    observations = torch.tensor(envs.reset())
    actions, _, sampled_log_probs = policy(observations)
    _, log_probs, entropy = policy.evaluate_actions(observations, actions)
    theirs = policy.get_distribution(observations)
    theirs.apply_masking(envs.action_masks())
    close(
        (log_probs, sampled_log_probs, entropy), (*[theirs.log_prob(actions)] * 2, theirs.entropy())
    )


def test_a_probability_from_two_to_three_tenths_is_clipped_only_if_that_helps():
    ratios = torch.tensor([0.3 / 0.2] * 2)
    assert ppo.clipped_objective(ratios, torch.tensor([1.0, -1.0]), 0.2).tolist() == pytest.approx(
        [1.2, -1.5]
    )


def test_at_lambda_one_the_advantage_is_the_return_minus_the_value():
    rewards, values = torch.tensor([[-1.0], [-2], [-4]]), torch.tensor([[0.5], [1], [2]])
    dones, final = torch.tensor([[False], [True], [False]]), torch.tensor([10.0])
    advantages = ppo.estimate_advantages(rewards, values, dones, final, 1, 1)
    assert advantages.flatten().tolist() == [-3 - 0.5, -2 - 1, 6 - 2]


def test_a2c_and_reinforce_losses_have_their_textbook_values():
    def network(_observations):
        return torch.tensor([[0.2, 0.8]]).log(), torch.tensor([-3.0])

    batch = ppo.Batch(None, torch.tensor([0]), None, torch.tensor([-2.0]), torch.tensor([-5.0]))
    entropy = -0.2 * math.log(0.2) - 0.8 * math.log(0.8)
    expected = 2 * math.log(0.2) + 0.5 * 4 - 0.01 * entropy
    assert a2c.loss(network, batch).total(0.5, 0.01).item() == pytest.approx(expected)
    assert reinforce.loss(network, batch).total(0.5, 0.01).item() == pytest.approx(
        5 * math.log(0.2)
    )


def test_reinforce_learns_from_whole_episodes_only():
    column = torch.tensor([[-1.0], [-2], [-4]])
    rollout = ppo.Rollout(*[column] * 5, dones=torch.tensor([[False], [True], [False]]))
    assert reinforce.whole_episodes(rollout, gamma=1).returns.tolist() == [-3, -2]
