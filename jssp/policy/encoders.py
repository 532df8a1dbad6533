"""Ways to embed each candidate. None depends on their order, or on how many there are."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from jssp.policy.graphs import Graph
from jssp.simulator.columns import LINK_SCALE
from jssp.simulator.features import FEATURE_SETS
from jssp.simulator.features.nodes import DEPTH, NODES, Node

HEADS = 4
_ROUNDS = 3
_GRAPH_ROUNDS = 2
_NODES_END = len(FEATURE_SETS["graph"].names)
_NODES_START = _NODES_END - len(NODES.names)


def linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Slots(NamedTuple):
    """Which slots of a batch are filled. Most are not, so only these go through a network."""

    mask: Tensor  # (batch, slots)
    filled: Tensor  # (candidates,) positions in the flattened mask
    shop: Tensor  # (candidates,) rows of the batch

    def pick(self, observations: Tensor) -> Tensor:
        """The (candidates, features) rows of the filled slots."""
        rows = self.filled + self.shop * (observations.shape[1] - self.mask.shape[1])
        return observations.flatten(0, 1).index_select(0, rows)

    def mean(self, values: Tensor) -> Tensor:
        """Average (candidates, width) within each shop."""
        totals = values.new_zeros(len(self.mask), values.shape[1]).index_add_(0, self.shop, values)
        return totals / self.mask.sum(1, keepdim=True).clamp_(min=1)

    def spread(self, values: Tensor, fill: float) -> Tensor:
        """Put (candidates, ...) back in their slots: (batch, slots, ...)."""
        slots = values.new_full((self.mask.numel(), *values.shape[1:]), fill)
        return slots.index_copy_(0, self.filled, values).unflatten(0, self.mask.shape)


class Encoder(nn.Module):
    """Each candidate alone: a batch of observations to (candidates, width)."""

    needs: str | None = None  # the only feature set that it can read

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.own = linear(features, width)

    def forward(self, observations: Tensor, slots: Slots) -> Tensor:
        return self.own(slots.pick(observations)).relu_()


class AttentionEncoder(Encoder):
    """Each candidate attends, with several heads, to its rivals and to the shop as a whole."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__(features, width)
        self.query = linear(width, width, gain=1)
        self.key_and_value = linear(width, 2 * width, gain=1)
        self.shop = linear(width, 2 * width, gain=1)
        self.merge = linear(width, width, gain=0.5)

    def forward(self, observations: Tensor, slots: Slots) -> Tensor:
        own = super().forward(observations, slots)
        # Padding every shop to all its slots would multiply the work, so list the real pairs.
        tokens = torch.cat([self.key_and_value(own), self.shop(slots.mean(own))])
        numbers = torch.arange(len(tokens), device=own.device)
        seats = torch.cat([slots.spread(numbers[: len(own)], -1), numbers[len(own) :, None]], dim=1)
        rivals = seats.index_select(0, slots.shop)
        asker, seat = (rivals >= 0).nonzero(as_tuple=True)
        heard_tokens = tokens.index_select(0, rivals[asker, seat])
        keys, values = heard_tokens.unflatten(1, (2, HEADS, -1)).unbind(1)
        queries = self.query(own).index_select(0, asker).unflatten(1, (HEADS, -1))
        scores = (queries * keys).sum(2) / math.sqrt(keys.shape[2])
        padded = scores.new_full((*rivals.shape, HEADS), -math.inf).index_put((asker, seat), scores)
        weights = padded.softmax(1)[asker, seat]
        heard = torch.zeros_like(own).index_add(0, asker, (weights[..., None] * values).flatten(1))
        return (own + self.merge(heard)).relu_()


class Structure2VecEncoder(Encoder):
    """structure2vec (Dai et al., 2016) over the candidates' next operations.

    In each round a node hears from the nodes before and after it in its job, and from all the
    nodes on its machine.
    """

    needs = "graph"

    def __init__(self, features: int, width: int) -> None:
        super().__init__(features - len(NODES.names), width)
        node_width = width // HEADS
        self.node = linear(len(Node) - 1, node_width)
        self.messages = linear(3 * node_width, node_width, gain=0.7)
        self.readout = linear(2 * node_width, width, gain=0.5)

    def forward(self, observations: Tensor, slots: Slots) -> Tensor:
        ours, nodes, extra = slots.pick(observations).tensor_split([_NODES_START, _NODES_END], 1)
        own = torch.cat([ours, extra], dim=1)
        nodes = nodes.unflatten(1, (DEPTH, -1))  # (candidates, depth, node features)
        present, machines = nodes[:, :, :1], (nodes[:, :, -1] * LINK_SCALE).long()
        shop_and_machine = slots.shop[:, None] * LINK_SCALE + machines
        keys, group = shop_and_machine.flatten().unique(return_inverse=True)

        def machine_totals(values: Tensor) -> Tensor:
            zeros = values.new_zeros(len(keys), values.shape[2])
            totals = zeros.index_add(0, group, values.flatten(0, 1))
            return totals.index_select(0, group).view_as(values)

        inputs, sizes = self.node(nodes[:, :, :-1]), machine_totals(present).clamp(min=1)
        states = inputs.relu() * present
        for _ in range(_ROUNDS):
            chain = nn.functional.pad(states, (0, 0, 1, 1))
            heard = torch.cat([chain[:, :-2], chain[:, 2:], machine_totals(states) / sizes], dim=2)
            states = (inputs + self.messages(heard)).relu() * present
        summary = torch.cat([states[:, 0], states.mean(1)], dim=1)
        return (self.own(own) + self.readout(summary)).relu_()


class MessagePassingEncoder(Encoder):
    """Messages over the whole disjunctive graph, along each job both ways and within each machine.

    A candidate is then its own node's last state, beside the mean state of its shop.
    """

    needs = "disjunctive"

    def __init__(self, features: int, width: int) -> None:
        super().__init__(features - 2, width)  # two columns are links
        node_width = width // HEADS
        self.node = linear(features - 2, node_width)
        self.rounds = nn.ModuleList(
            linear(4 * node_width, node_width, gain=1) for _ in range(_GRAPH_ROUNDS)
        )
        self.readout = linear(2 * node_width, width, gain=0.5)

    def forward(self, observations: Tensor, slots: Slots) -> Tensor:
        graph = Graph.of(observations)
        senders = graph.from_job_predecessor, graph.from_job_successor, graph.from_machine
        states = self.node(graph.nodes).relu_()
        for layer in self.rounds:
            states = layer(torch.cat([states, *(send(states) for send in senders)], dim=1)).relu_()
        own, shop = states.index_select(0, graph.candidates), graph.shop_means(states)
        summary = torch.cat([own, shop.index_select(0, slots.shop)], dim=1)
        return (self.own(graph.nodes[graph.candidates]) + self.readout(summary)).relu_()


ENCODERS: dict[str, type[Encoder]] = {
    "pooling": Encoder,
    "attention": AttentionEncoder,
    "structure2vec": Structure2VecEncoder,
    "message-passing": MessagePassingEncoder,
}
