"""Vertex cover, maximum cut and tours as one game: add nodes to a solution until it is done.

Each class plays a batch of graphs, given as (batch, node, node) weights.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import graph_baselines as baselines


class View(NamedTuple):
    """What the network sees."""

    nodes: Tensor  # (batch, node, feature)
    edges: Tensor  # (batch, node, node)
    legal: Tensor  # (batch, node); none when the solution is done


class Problem:
    training_size = 20

    def __init__(self, graphs: Tensor) -> None:
        self.graphs = graphs
        self.chosen = torch.zeros(graphs.shape[:2], dtype=torch.bool)

    @staticmethod
    def draw(rng: np.random.Generator, size: int) -> np.ndarray:
        raise NotImplementedError

    def view(self) -> View:
        raise NotImplementedError

    def score(self) -> Tensor:
        """The higher the better. A step's reward is the change in it."""
        raise NotImplementedError

    def add(self, rows: Tensor, nodes: Tensor) -> None:
        self.chosen[rows, nodes] = True


class VertexCover(Problem):
    training_size = 40

    @staticmethod
    def draw(rng: np.random.Generator, size: int) -> np.ndarray:
        return baselines.random_graph(rng, size)

    def view(self) -> View:
        uncovered = self.graphs * ~(self.chosen[:, :, None] | self.chosen[:, None])
        useful = uncovered.any(2)
        return View(torch.stack([useful, self.chosen], dim=2).float(), uncovered, useful)

    def score(self) -> Tensor:
        return -self.chosen.sum(1).float()


class MaximumCut(Problem):
    training_size = 25

    @staticmethod
    def draw(rng: np.random.Generator, size: int) -> np.ndarray:
        return baselines.random_graph(rng, size, weighted=True)

    def view(self) -> View:
        gains = (self.graphs * torch.where(self.chosen, -1, 1)[:, None]).sum(2) * ~self.chosen
        return View(torch.stack([gains / 2, self.chosen], dim=2), self.graphs, gains > 0)

    def score(self) -> Tensor:
        return (self.graphs * self.chosen[:, :, None] * ~self.chosen[:, None]).sum((1, 2))


class Tour(Problem):
    """The agent picks the next city, which goes into the tour wherever it adds least."""

    def __init__(self, graphs: Tensor) -> None:
        super().__init__(graphs)
        self.chosen[:, 0] = True
        self.following = torch.zeros(graphs.shape[:2], dtype=torch.long)

    @staticmethod
    def draw(rng: np.random.Generator, size: int) -> np.ndarray:
        return baselines.distances_between(rng.random((size, 2)))

    def _legs(self) -> Tensor:
        return self.graphs.gather(2, self.following[:, :, None]).squeeze(2) * self.chosen

    def _insertions(self) -> tuple[Tensor, Tensor]:
        """For each city, what it would add at best, and after which city."""
        onward = self.graphs.gather(1, self.following[:, :, None].expand_as(self.graphs))
        added = self.graphs + onward - self._legs()[:, :, None]
        return added.masked_fill(~self.chosen[:, :, None], torch.inf).min(1)

    def view(self) -> View:
        nodes = torch.stack([3 * self._insertions()[0] * ~self.chosen, self.chosen], dim=2)
        return View(nodes, (-5 * self.graphs).exp(), ~self.chosen)

    def score(self) -> Tensor:
        return -self._legs().sum(1)

    def add(self, rows: Tensor, nodes: Tensor) -> None:
        before = self._insertions()[1][rows, nodes]
        self.following[rows, nodes] = self.following[rows, before]
        self.following[rows, before] = nodes
        super().add(rows, nodes)


PROBLEMS: dict[str, type[Problem]] = {"cover": VertexCover, "cut": MaximumCut, "tour": Tour}
