"""A graph network of your own over the whole disjunctive graph. Change `Round` to make it yours.

jssp train --features disjunctive --sizes 10x10 --network examples/graph_network.py:GraphNetwork
"""

import torch
from torch import Tensor, nn

import jssp
import sb3_jssp
from comparing import beside_the_rule, gap_of


class Round(nn.Module):
    """Each operation hears from its neighbours in its job, and from all those on its machine."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.update = nn.Sequential(nn.Linear(4 * width, width), nn.ReLU())

    def forward(self, graph: jssp.Graph, states: Tensor) -> Tensor:
        senders = graph.from_job_predecessor, graph.from_job_successor, graph.from_machine
        return states + self.update(torch.cat([states, *(send(states) for send in senders)], dim=1))


class GraphNetwork(nn.Module):
    def __init__(self, shape: tuple[int, int], n_actions: int, width: int = 16) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(shape[1] - 2, width), nn.ReLU())  # two are links
        self.rounds = nn.ModuleList(Round(width) for _ in range(2))
        self.actor, self.critic = nn.Linear(width, 1), nn.Linear(width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        graph = jssp.Graph.of(observations)  # without the padding
        states = self.embed(graph.nodes)
        for one_round in self.rounds:
            states = one_round(graph, states)
        logits = graph.by_slot(self.actor(states).squeeze(1))
        return logits, self.critic(graph.shop_means(states)).squeeze(1)


def main(steps: int = 300_000) -> dict[str, float]:
    model = sb3_jssp.train(
        total_timesteps=steps,
        sizes=[(10, 10)],
        kinds=["uniform"],
        features="disjunctive",
        network=GraphNetwork,
        learning_rate=0.005,
        vf_coef=0.02,  # so that the few shared weights serve the actor first
    )
    return beside_the_rule(graph_network=gap_of(model))


if __name__ == "__main__":
    main()
