"""Classical heuristics for four graph problems, each beside the exact answer.

A graph is a symmetric matrix of edge weights, with 0 for no edge.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components


def random_graph(rng: Generator, nodes: int, weighted: bool = False, links: int = 4) -> NDArray:
    """Barabási-Albert: each new node links to earlier ones, the popular ones more likely."""
    graph = np.zeros((nodes, nodes))
    for node in range(links, nodes):
        popularity = np.maximum((graph[:node] > 0).sum(axis=1), 1)
        others = rng.choice(node, links, replace=False, p=popularity / popularity.sum())
        graph[node, others] = graph[others, node] = 1 - rng.random(links) * weighted
    return graph


def distances_between(cities: NDArray) -> NDArray:
    return np.linalg.norm(cities[:, None] - cities, axis=2)


def _minimise(costs: NDArray, *constraints: LinearConstraint) -> NDArray[np.bool_]:
    """Solve a programme whose variables are all 0 or 1."""
    result = milp(
        costs,
        constraints=constraints,
        integrality=1,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0},
    )
    return result.x > 0.5


# Weighted set cover. `sets` is a matrix (set, element).


def greedy_set_cover(sets: NDArray, costs: NDArray) -> float:
    """Take the set with the least cost per newly covered element, until all are covered."""
    uncovered, total = np.ones(sets.shape[1], bool), 0.0
    while uncovered.any():
        best = (sets[:, uncovered].sum(axis=1) / costs).argmax()
        uncovered &= ~sets[best]
        total += costs[best]
    return total


def best_set_cover(sets: NDArray, costs: NDArray) -> float:
    return float(costs @ _minimise(costs, LinearConstraint(sets.T, 1)))


# Vertex cover


def two_approximate_cover(graph: NDArray) -> int:
    """Take both ends of the uncovered edge of largest degree sum. Any cover has one of the two."""
    uncovered, size = graph > 0, 0
    while uncovered.any():
        degrees = uncovered.sum(axis=1)
        ends = list(
            np.unravel_index(((degrees[:, None] + degrees) * uncovered).argmax(), graph.shape)
        )
        uncovered[ends] = uncovered[:, ends] = False
        size += 2
    return size


def _edges_at_nodes(graph: NDArray) -> NDArray[np.bool_]:
    """A matrix (node, edge), with the edges in the order of `np.triu(graph).nonzero()`."""
    nodes, (first, second) = np.arange(len(graph))[:, None], np.triu(graph).nonzero()
    return (nodes == first) | (nodes == second)


def best_cover(graph: NDArray) -> float:
    """A set cover in which each node is the set of its edges."""
    return best_set_cover(_edges_at_nodes(graph), np.ones(len(graph)))


# Maximum cut


def greedy_cut(graph: NDArray) -> float:
    """Move across the node that gains most, until none gains."""
    sides = np.ones(len(graph))
    while (gains := sides * (graph @ sides)).max() > 1e-9:
        sides[gains.argmax()] *= -1
    return float(graph[sides > 0][:, sides < 0].sum())


def best_cut(graph: NDArray) -> float:
    """An edge counts only if one of its ends is chosen, and not both."""
    ends, weights = _edges_at_nodes(graph).T.astype(float), graph[np.triu(graph).nonzero()]
    counts, values = np.eye(len(weights)), np.concatenate([np.zeros(len(graph)), weights])
    some = LinearConstraint(np.hstack([ends, -counts]), lb=0)
    not_both = LinearConstraint(np.hstack([ends, counts]), ub=2)
    return float(values @ _minimise(-values, some, not_both))


# Tours


def tour_length(distances: NDArray, tour: list[int]) -> float:
    return float(distances[tour, np.roll(tour, -1)].sum())


def nearest_neighbour(distances: NDArray) -> list[int]:
    tour = [0]
    while left := [city for city in range(len(distances)) if city not in tour]:
        tour.append(left[distances[tour[-1], left].argmin()])
    return tour


def two_opt(distances: NDArray, tour: list[int]) -> list[int]:
    """Reverse the stretch that saves most, until none saves."""
    while True:
        here, ahead = np.array(tour), np.roll(tour, -1)
        legs = distances[here, ahead]
        savings = np.triu(
            legs[:, None] + legs - distances[here][:, here] - distances[ahead][:, ahead], 2
        )
        first, last = divmod(int(savings.argmax()), len(tour))
        if savings[first, last] < 1e-9:
            return tour
        tour = [*tour[: first + 1], *tour[last:first:-1], *tour[last + 1 :]]


def best_tour_length(distances: NDArray) -> float:
    """Ask for two edges at each city, and forbid each short loop that appears, until none does."""
    first, second = np.triu(distances).nonzero()
    constraints = [LinearConstraint(_edges_at_nodes(distances), 2, 2)]
    while True:
        used, tour = _minimise(distances[first, second], *constraints), np.zeros_like(distances)
        tour[first[used], second[used]] = 1
        n_loops, loops = connected_components(tour, directed=False)
        if n_loops == 1:
            return float((tour * distances).sum())
        for inside in loops == np.arange(n_loops)[:, None]:
            constraints.append(
                LinearConstraint(inside[first] & inside[second], ub=inside.sum() - 1)
            )


def main(instances: int = 20) -> dict[str, float]:
    rng, ratios = np.random.default_rng(0), []
    for _ in range(instances):
        graph, weighted = random_graph(rng, 50), random_graph(rng, 20, weighted=True)
        sets, costs = (rng.random((30, 30)) < 0.15) | np.eye(30, dtype=bool), rng.uniform(1, 5, 30)
        distances = distances_between(rng.random((20, 2)))
        tour, shortest = nearest_neighbour(distances), best_tour_length(distances)
        ratios.append(
            {
                "vertex cover, 2-approximation": two_approximate_cover(graph) / best_cover(graph),
                "set cover, greedy": greedy_set_cover(sets, costs) / best_set_cover(sets, costs),
                "maximum cut, greedy": best_cut(weighted) / greedy_cut(weighted),
                "tour, nearest neighbour": tour_length(distances, tour) / shortest,
                "tour, then 2-opt": tour_length(distances, two_opt(distances, tour)) / shortest,
            }
        )
    gaps = {name: 100 * (float(np.mean([each[name] for each in ratios])) - 1) for name in ratios[0]}
    for name, gap in gaps.items():
        print(f"{name:<32}{gap:5.1f}% from optimal")
    return gaps


if __name__ == "__main__":
    main()
