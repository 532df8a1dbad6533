"""Plain MaskablePPO, with a stock policy and a features extractor of your own."""

from typing import Any

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

import jssp
import sb3_jssp
from comparing import UNSEEN, beside_the_rule
from jssp.policy.decoding import one_torch_thread


class SameLayerForEachSlot(BaseFeaturesExtractor):
    """What is learned about one candidate then holds for all."""

    def __init__(self, observation_space: Any, width: int = 8) -> None:
        slots, features = observation_space.shape
        super().__init__(observation_space, slots * width)
        self.layer = nn.Sequential(nn.Linear(features, width), nn.Tanh(), nn.Flatten())

    def forward(self, observations: Tensor) -> Tensor:
        return self.layer(observations)


def gap(model: MaskablePPO, shop: jssp.Instance) -> float:
    env: Any = gymnasium.make("jssp_envs:JobShop-v0", instances=[shop])
    observation, _ = env.reset()
    while not env.is_done():
        action, _ = model.predict(observation, action_masks=env.action_masks(), deterministic=True)
        observation, *_ = env.step(action)
    return 100 * (env.compute_makespan() / jssp.solve(shop, "mwkr").lower_bound - 1)


def main(steps: int = 300_000) -> dict[str, float]:
    envs = sb3_jssp.make_vec_env(n_envs=64, sizes=[(10, 10)])
    options = {"features_extractor_class": SameLayerForEachSlot}
    model = MaskablePPO("MlpPolicy", envs, 1e-3, 64, 512, 2, gamma=1, policy_kwargs=options, seed=0)
    with one_torch_thread():  # as quick, for a network this small
        model.learn(steps)
        return beside_the_rule(learned=float(np.mean([gap(model, shop) for shop in UNSEEN])))


if __name__ == "__main__":
    main()
