"""Plain MaskablePPO, with a stock policy and a features extractor of your own."""

from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

import sb3_jssp
from comparing import beside_the_rule, gap_of
from jssp.policy.decoding import one_torch_thread


class SameLayerForEachSlot(BaseFeaturesExtractor):
    """What is learned about one candidate then holds for all."""

    def __init__(self, observation_space: Any, width: int = 8) -> None:
        slots, features = observation_space.shape
        super().__init__(observation_space, slots * width)
        self.layer = nn.Sequential(nn.Linear(features, width), nn.Tanh(), nn.Flatten())

    def forward(self, observations: Tensor) -> Tensor:
        return self.layer(observations)


def main(steps: int = 300_000) -> dict[str, float]:
    envs = sb3_jssp.make_vec_env(n_envs=64, sizes=[(10, 10)])
    options = {"features_extractor_class": SameLayerForEachSlot}
    model = MaskablePPO("MlpPolicy", envs, 2e-3, 64, 512, 2, gamma=1, policy_kwargs=options, seed=0)
    with one_torch_thread():  # as quick, for a network this small
        model.learn(steps)
    return beside_the_rule(learned=gap_of(model))


if __name__ == "__main__":
    main()
