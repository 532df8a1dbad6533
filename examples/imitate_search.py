"""Learn from search's schedules by imitation, and then go on with PPO."""

import numpy as np
import torch

import jssp
import sb3_jssp
from comparing import beside_the_rule, gap_of
from jssp.policy.decoding import one_torch_thread


def imitate(policy: jssp.Policy, shops: list[jssp.Instance], epochs: int = 8) -> None:
    """Make search's choices the likeliest, by cross-entropy."""
    results = (jssp.solve(shop, iterations=5000) for shop in shops)
    lessons = (jssp.demonstrations(result, **policy.env_options) for result in results)
    observations, actions = (
        torch.from_numpy(np.concatenate(x)) for x in zip(*lessons, strict=True)
    )
    optimizer = torch.optim.Adam(policy.network.parameters(), 2e-3)
    for _ in range(epochs):
        for rows in torch.randperm(len(actions)).split(256):
            logits, _values = policy.network(observations[rows])
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimizer.step()


def main(steps: int = 300_000) -> dict[str, float]:
    torch.manual_seed(0)
    policy = jssp.Policy.untrained(candidates="active")  # which can make any schedule of search's
    rng = np.random.default_rng(1000)
    with one_torch_thread():  # as quick, for a network this small
        imitate(policy, [jssp.generate(10, 10, seed=rng) for _ in range(steps // 300)])
    model = sb3_jssp.train(init=policy, total_timesteps=steps, sizes=[(10, 10)], kinds=["uniform"])
    return beside_the_rule(imitation=gap_of(policy), then_ppo=gap_of(model))


if __name__ == "__main__":
    main()
