"""S2V-DQN (Dai, Khalil, Zhang, Dilkina and Song, 2017): learn a greedy heuristic for graphs.

A graph network estimates Q for adding each node; n-step Q-learning from a replay memory trains it.
Usage: python examples/s2v_dqn.py cover|cut|tour [ROUNDS]
"""

import copy
import sys
from collections.abc import Callable, Sequence
from time import process_time

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

import graph_baselines as baselines
from graph_problems import PROBLEMS, Problem, View
from jssp.policy.decoding import one_torch_thread
from jssp.policy.networks import MASKED

WIDTH, HOPS = 32, 3
N_STEPS, EPISODES, BATCH, MEMORY, UPDATES = 4, 16, 64, 20_000, 30


class Structure2Vec(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Linear(3, WIDTH)
        self.hops = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in range(HOPS))
        self.whole = nn.Linear(WIDTH, WIDTH)
        self.q = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.shared = nn.Linear(WIDTH, 1)

    def forward(self, view: View) -> Tensor:
        """Q for each node, from its embedding and the pooled graph's."""
        degrees = view.edges.sum(2, keepdim=True)
        own = self.own(torch.cat([view.nodes, degrees.log1p()], dim=2))
        embeddings = own.relu()
        for layer in self.hops:
            heard = view.edges @ embeddings / (1 + degrees).sqrt() / 2
            embeddings = (own + layer(torch.cat([embeddings, heard], dim=2))).relu()
        pooled = embeddings.mean(1, keepdim=True)
        context = self.whole(pooled).relu().expand_as(embeddings)
        # Most of Q is the same for all nodes, and grows with the graph.
        common = self.shared(pooled) * view.legal.shape[1] / 4
        q = self.q(torch.cat([embeddings, context], dim=2)) + common
        return q.squeeze(2).masked_fill(~view.legal, MASKED)


Step = tuple[View, Tensor, Tensor]  # what was seen, the nodes added, and the score before


@torch.no_grad()
def play(network: Structure2Vec, problem: Problem, epsilon: float = 0) -> list[Step]:
    """Add the best node, or with chance `epsilon` a random one, until every solution is done."""
    steps = []
    while True:
        view = problem.view()
        explore = torch.rand(len(view.legal), 1) < epsilon
        noise = torch.rand(view.legal.shape).masked_fill(~view.legal, MASKED)
        nodes = torch.where(explore, noise, network(view)).argmax(1)
        steps.append((view, nodes, problem.score()))
        rows = view.legal.any(1).nonzero().squeeze(1)
        if len(rows) == 0:
            return steps
        problem.add(rows, nodes[rows])


class Replay:
    """The latest transitions: a view, a node, the reward of n steps, and the view after them."""

    def __init__(self) -> None:
        self.columns: list[Tensor] = []
        self.added = 0

    def remember(self, steps: Sequence[Step]) -> None:
        for index, (view, nodes, score) in enumerate(steps[:-1]):
            later, _, later_score = steps[min(index + N_STEPS, len(steps) - 1)]
            parts = [
                part[view.legal.any(1)] for part in (*view, nodes, later_score - score, *later)
            ]
            self.columns = self.columns or [
                part.new_zeros(MEMORY, *part.shape[1:]) for part in parts
            ]
            places = (self.added + torch.arange(len(parts[0]))) % MEMORY
            for column, part in zip(self.columns, parts, strict=True):
                column[places] = part
            self.added += len(places)

    def sample(self) -> tuple[View, Tensor, Tensor, View]:
        rows = torch.randint(min(self.added, MEMORY), (BATCH,))
        parts = [column[rows] for column in self.columns]
        return View(*parts[:3]), parts[3], parts[4], View(*parts[5:])


def stacked(graphs: Sequence[np.ndarray]) -> Tensor:
    return torch.tensor(np.array(graphs), dtype=torch.float32)


def train(kind: type[Problem], rounds: int) -> Structure2Vec:
    torch.manual_seed(0)
    rng, network, replay = np.random.default_rng(0), Structure2Vec(), Replay()
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    graphs = stacked([kind.draw(rng, kind.training_size) for _ in range(64 + 2 * rounds)])
    validation, graphs = graphs[:64], graphs[64:]
    best, best_score = network, -np.inf
    for done in trange(1, rounds + 1, leave=False, disable=None):
        progress = (done - 1) / rounds
        episodes = kind(graphs[torch.randint(len(graphs), (EPISODES,))])
        replay.remember(play(network, episodes, epsilon=max(0.5 - 2 * progress, 0.03)))
        target = copy.deepcopy(network)  # held still, so that Q does not chase itself
        optimizer.param_groups[0]["lr"] = 2e-3 * (1 - progress)
        for _ in range(UPDATES):
            view, nodes, rewards, later = replay.sample()
            with torch.no_grad():
                wanted = rewards + target(later).amax(1).where(later.legal.any(1), 0)
            q = network(view).gather(1, nodes[:, None]).squeeze(1)
            optimizer.zero_grad()
            nn.functional.smooth_l1_loss(q, wanted).backward()
            optimizer.step()
        if (
            done % 5 == 0
            and (score := play(network, kind(validation))[-1][2].mean().item()) > best_score
        ):
            best, best_score = copy.deepcopy(network), score
    return best


def main(name: str = "cover", rounds: int = 200, instances: int = 30) -> dict[str, float]:
    """Train, then print mean results on unseen graphs."""
    kind, rng = PROBLEMS[name], np.random.default_rng(1)
    with one_torch_thread():
        began, network = process_time(), train(kind, rounds)
    print(f"Trained for {process_time() - began:.0f} s of one core.")

    def learned(graph: np.ndarray, epsilon: float = 0) -> float:
        with one_torch_thread():
            return abs(play(network, kind(stacked([graph])), epsilon)[-1][2].item())

    def nearest_neighbour(graph: np.ndarray) -> float:
        return baselines.tour_length(graph, baselines.nearest_neighbour(graph))

    rivals: dict[
        str, tuple[range, Callable[[np.ndarray], float], Callable[[np.ndarray], float]]
    ] = {
        "cover": (range(50, 101), baselines.two_approximate_cover, baselines.best_cover),
        "cut": (range(20, 31), baselines.greedy_cut, baselines.best_cut),
        "tour": (range(20, 21), nearest_neighbour, baselines.best_tour_length),
    }
    sizes, classical, exact = rivals[name]
    graphs = [kind.draw(rng, size) for size in rng.choice(sizes, instances)]
    optima = np.array([exact(graph) for graph in graphs])
    methods = {
        "learned": learned,
        "classical": classical,
        "random nodes": lambda graph: learned(graph, 1),
    }
    results = {}
    for label, method in methods.items():
        results[label] = 100 * float(
            np.abs([method(graph) for graph in graphs] / optima - 1).mean()
        )
        print(f"{name}, {sizes[0]}-{sizes[-1]} nodes, {label}: {results[label]:.1f}% from optimal")
    if name == "cover":
        large = [kind.draw(rng, 500) for _ in range(max(instances // 6, 1))]
        for label in ("learned", "classical"):
            results[f"{label} at 500"] = float(np.mean([methods[label](graph) for graph in large]))
            print(f"cover, 500 nodes, {label}: {results[f'{label} at 500']:.0f} nodes")
    return results


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:3]))  # type: ignore[arg-type]
