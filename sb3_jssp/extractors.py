"""Features extractors for Stable-Baselines3's stock policies, passed through `policy_kwargs`."""

import torch
from gymnasium import Space
from gymnasium.spaces import Discrete
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from jssp.policy.networks import Architecture, OwnClass
from jssp.simulator.features.textbook import GLOBALS, PER_JOB, PER_MACHINE, Job
from jssp.simulator.state import SLOTS
from jssp_envs import formulation_of


class JobShopExtractor(BaseFeaturesExtractor):
    """For `JobShop-v0`: a shared network's score for each slot, then its summary of the shop.

    With `features="disjunctive"`, that network passes messages over the whole graph.
    """

    def __init__(
        self,
        observation_space: Space,
        network: str | OwnClass | None = None,
        width: int | None = None,
    ) -> None:
        formulation = formulation_of(observation_space, Discrete(SLOTS))
        architecture = Architecture.of(formulation, network, width)
        super().__init__(observation_space, SLOTS + architecture.width)
        self.network = architecture.build()
        del self.network.critic  # the stock policy brings its own

    def forward(self, observations: Tensor) -> Tensor:
        logits, summary = self.network.read(observations)
        return torch.cat([logits * self.network.formulation.masks(observations), summary], dim=1)


class TextbookExtractor(BaseFeaturesExtractor):
    """For `JobShopTextbook-v0`: one small layer shared by all jobs, and one by all machines.

    Jobs keep their places, because actions name them; machines are averaged.
    """

    def __init__(self, observation_space: Space, max_jobs: int = 20, width: int = 16) -> None:
        super().__init__(observation_space, (max_jobs + 2) * width)
        self._formulation = formulation = formulation_of(observation_space, Discrete(max_jobs))
        self._blocks = [PER_JOB * max_jobs, PER_MACHINE * formulation.max_machines, GLOBALS]
        self.job, self.machine, self.shop = (
            nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
            for inputs in (PER_JOB + formulation.n_extra, PER_MACHINE, GLOBALS)
        )

    def forward(self, observations: Tensor) -> Tensor:
        jobs, machines, shop = observations[:, : sum(self._blocks)].split(self._blocks, dim=1)
        jobs, machines = jobs.unflatten(1, (-1, PER_JOB)), machines.unflatten(1, (-1, PER_MACHINE))
        jobs = torch.cat([jobs, self._formulation.extras(observations)], dim=2)
        real = machines.any(dim=2, keepdim=True)  # padding is all zeros
        mean_machine = (self.machine(machines) * real).sum(1) / real.sum(1).clamp(min=1)
        each_job = self.job(jobs) * jobs[:, :, Job.active, None]
        return torch.cat([each_job.flatten(1), mean_machine, self.shop(shop)], dim=1)
