"""Train the shipped live policy on synthetic scenarios: first by imitation, and then by PPO.

A decision's effect is tiny beside the noise of what follows it. So PPO would need hours to find
what the teachers' evolution strategies find in minutes.
"""

import gymnasium
import numpy as np
import torch
from numpy.random import Generator

import jssp
from jssp.policy.decoding import one_torch_thread
from jssp.policy.networks import MASKED
from jssp.simulator.floor.features import N_PAIR
from recipes import live_shops
from recipes.live_teachers import context, teacher
from recipes.shipping import RUNS, train_and_ship

OBJECTIVES = {"tardiness": 0.75, "flow-time": 0.22, "makespan": 0.03}
N_ENVS, STEPS = 256, 36_000
TEMPERATURE = 0.3  # of a teacher's choices, which leaves PPO something to explore


def draw(rng: Generator) -> jssp.Scenario:
    return live_shops.draw(rng, str(rng.choice([*OBJECTIVES], p=[*OBJECTIVES.values()])))


def imitate() -> jssp.Policy:
    """On the states that the pupil itself reaches. The teacher reads them unsquashed."""
    policy, teachers = jssp.Policy.untrained(env="live"), {it: teacher(it) for it in OBJECTIVES}
    drawn = []

    def draw_with_weights(rng: Generator) -> jssp.Scenario:
        drawn.append(context(scenario := draw(rng)) @ teachers[scenario.shop.objective.name])
        return scenario

    envs = gymnasium.make_vec(
        "jssp_envs:JobShopLive-v0", N_ENVS, autoreset_mode="SameStep", instances=draw_with_weights
    )
    optimizer = torch.optim.Adam(policy.network.parameters(), fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, 8e-3, STEPS)
    observations, ended = envs.reset(seed=0)[0], np.ones(N_ENVS, bool)
    weights = torch.zeros(N_ENVS, N_PAIR, 1)
    for _ in range(STEPS):
        if drawn:
            weights[ended] = torch.tensor(np.array(drawn), dtype=torch.float32)[..., None]
            drawn.clear()
        seen = torch.from_numpy(observations)
        keys = (seen[..., :N_PAIR] / (1 - seen[..., :N_PAIR].abs()) @ weights).squeeze(2)
        wanted = (keys / TEMPERATURE).where(seen[..., 0] > 0, MASKED).softmax(1)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits := policy.network.logits(seen), wanted).backward()
        optimizer.step()
        rates.step()
        observations, _, terminated, truncated, _ = envs.step(logits.argmax(1).numpy())
        ended = terminated | truncated
    return policy


def main() -> None:
    pupil = RUNS / "live-pupil"
    if not pupil.exists():
        torch.manual_seed(0)
        with one_torch_thread():
            imitate().save(pupil)
    rng = np.random.default_rng((2**40, 2))
    settings = {
        "init": pupil,
        "instances": draw,
        "validation": [draw(rng) for _ in range(400)],
        "total_timesteps": 50_000_000,
        "n_validations": 5,
        "n_envs": 128,
        "n_steps": 512,
        "batch_size": 8192,
        "n_epochs": 1,
        "learning_rate": 3e-4,
        "ent_coef": 0,
        "vf_coef": 0.1,
        "gamma": 0.997,
        "gae_lambda": 1,
    }
    train_and_ship("default-live", settings)


if __name__ == "__main__":
    main()
