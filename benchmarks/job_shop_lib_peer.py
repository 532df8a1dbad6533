"""job-shop-lib's env of the disjunctive graph, as MaskablePPO needs it."""

from typing import Any

import gymnasium
import numpy as np
from job_shop_lib import JobShopInstance
from job_shop_lib.dispatching import DispatcherObserverConfig
from job_shop_lib.dispatching.feature_observers import FeatureObserverType, FeatureType
from job_shop_lib.graphs import build_disjunctive_graph
from job_shop_lib.reinforcement_learning import SingleJobShopGraphEnv

import jssp

_FEATURES = FeatureObserverType.IS_READY, FeatureObserverType.DURATION


class Maskable(gymnasium.Env):
    """Actions are jobs, with a mask. The observation is only the operations' features.

    A stock policy could make no use of the edges, so the peer is spared reading them.
    """

    def __init__(self, shop: jssp.Instance) -> None:
        matrices = (
            each.reshape(shop.n_jobs, -1).tolist() for each in (shop.durations, shop.machines)
        )
        only_operations = {"feature_types": [FeatureType.OPERATIONS]}
        self.env = SingleJobShopGraphEnv(
            build_disjunctive_graph(JobShopInstance.from_matrices(*matrices)),
            [DispatcherObserverConfig(kind, kwargs=only_operations) for kind in _FEATURES],
        )
        self.observation_space = self.env.observation_space["operations"]
        self.action_space = gymnasium.spaces.Discrete(shop.n_jobs)

    def reset(self, **_options: Any) -> tuple[Any, dict[str, Any]]:
        return self.env.reset()[0]["operations"], {}

    def step(self, action: Any) -> Any:
        observation, *outcome, _ = self.env.step((int(action), -1))
        return observation["operations"], *outcome, {}

    def action_masks(self) -> Any:
        jobs = [operation.job_id for operation in self.env.dispatcher.available_operations()]
        return np.isin(np.arange(self.action_space.n), jobs)
