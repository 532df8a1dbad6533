"""Three things that an agent can learn about a maze: a policy, values and a model.

A policy says what to do, values say how well things stand, and a model says what would happen.
With a model the agent can plan: it searches a tree of imagined moves before it makes a real one.
"""

import heapq

import numpy as np
from matplotlib.figure import Figure

from gridworld import MOVES, World, draw, greedy_path, q_learning, value_iteration
from pictures import save

MAZE = World(
    [
        "...#....",
        ".#.#.##.",
        ".#...#..",
        ".####..#",
        "...#..#.",
        "##...#..",
        "...#...G",
    ]
)
START = 0

Model = dict[tuple[int, int], tuple[float, int, bool]]  # (cell, move): reward, next cell, terminal


def learn_model(world: World, steps: int) -> Model:
    """Wander at random, and remember what each move did."""
    rng, model, cell = np.random.default_rng(0), {}, START
    for move in rng.integers(len(MOVES), size=steps).tolist():
        following = int(world.next[cell, move])
        model[cell, move] = float(world.reward[cell]), following, bool(world.terminal[following])
        cell = START if world.terminal[following] else following
    return model


def plan(model: Model, start: int) -> list[int] | None:
    """Grow a tree of imagined paths, always from the cheapest, until one gets out."""
    frontier, expanded = [(0.0, [start], False)], set()
    while frontier:
        cost, path, terminal = heapq.heappop(frontier)
        if terminal:
            return path
        if path[-1] not in expanded:
            expanded.add(path[-1])
            for move in range(len(MOVES)):
                if (path[-1], move) in model:
                    reward, following, ends = model[path[-1], move]
                    heapq.heappush(frontier, (cost - reward, [*path, following], ends))
    return None


def main() -> dict[str, int]:
    q = q_learning(MAZE)
    moves = {"shortest path": int(-value_iteration(MAZE)[START])}
    moves["Q-learning's policy"] = len(greedy_path(MAZE, q, START)) - 1
    path = None
    for steps in (100, 5000):
        model = learn_model(MAZE, steps)
        path = plan(model, START)
        print(
            f"After {steps} random steps the model knows {len(model)} moves and "
            f"{'a' if path else 'no'} way out."
        )
    moves["plan in the learned model"] = len(path or []) - 1
    for method, count in moves.items():
        print(f"{method}: {count} moves")

    figure = Figure((6, 5.5))
    ax = figure.subplots()
    draw(ax, MAZE, q.max(axis=1), q, "Learned values and policy, and the planned path")
    rows, columns = np.divmod(path or [], MAZE.shape[1])
    ax.plot(columns, rows, "C1", linewidth=8, alpha=0.4)
    save(figure, "maze.png")
    return moves


if __name__ == "__main__":
    main()
