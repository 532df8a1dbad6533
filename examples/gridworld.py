"""The basics of RL on a 4 x 4 grid: evaluate a policy, improve it, and learn without a model.

Every move costs 1 until a terminal cell is reached, so a cell's value is minus the number of
moves that it takes to get out.
"""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pictures import save

MOVES = {"←": (0, -1), "→": (0, 1), "↓": (1, 0), "↑": (-1, 0)}


@dataclass
class World:
    """Cells are numbered row by row. In the map, G is terminal and # is a wall."""

    map: list[str]

    def __post_init__(self) -> None:
        grid = np.array([list(row) for row in self.map])
        self.shape, self.terminal, self.wall = grid.shape, grid.ravel() == "G", grid.ravel() == "#"
        self.starts = np.flatnonzero(~self.terminal & ~self.wall)
        self.next = np.repeat(np.arange(grid.size), len(MOVES)).reshape(
            grid.size, -1
        )  # (cell, move)
        for cell in self.starts:
            for move, offset in enumerate(MOVES.values()):
                row, column = np.add(divmod(cell, self.shape[1]), offset)
                if (
                    0 <= row < self.shape[0]
                    and 0 <= column < self.shape[1]
                    and grid[row, column] != "#"
                ):
                    self.next[cell, move] = row * self.shape[1] + column
        self.reward = np.where(self.terminal | self.wall, 0.0, -1.0)  # of any move from a cell


GRID = World(["G...", "....", "....", "...G"])


def action_values(world: World, values: NDArray) -> NDArray:
    """Q: the reward of a move, plus the value of where it leads."""
    return world.reward[:, None] + values[world.next]


def evaluate_uniform_policy(world: World, sweeps: int) -> NDArray:
    """Each sweep replaces every value by the mean over the four moves, all at once."""
    values = np.zeros(len(world.next))
    for _ in range(sweeps):
        values = action_values(world, values).mean(axis=1)
    return values


def value_iteration(world: World) -> NDArray:
    """The same sweeps with the best move instead of the mean, until nothing changes."""
    values = np.zeros(len(world.next))
    while not np.array_equal(values, better := action_values(world, values).max(axis=1)):
        values = better
    return values


def q_learning(
    world: World, episodes: int = 2000, epsilon: float = 0.2, rate: float = 0.5
) -> NDArray:
    """Learn Q from moves that are tried, without ever looking ahead in the world's tables."""
    rng, q = np.random.default_rng(0), np.zeros(world.next.shape)
    for cell in rng.choice(world.starts, episodes):
        while not world.terminal[cell]:
            move = rng.integers(len(MOVES)) if rng.random() < epsilon else q[cell].argmax()
            reward, following = world.reward[cell], world.next[cell, move]
            q[cell, move] += rate * (reward + q[following].max() - q[cell, move])
            cell = following
    return q


def greedy_path(world: World, q: NDArray, cell: int) -> list[int]:
    path = [cell]
    while not world.terminal[path[-1]] and len(path) <= len(q):
        path.append(int(world.next[path[-1], q[path[-1]].argmax()]))
    return path


def draw(ax: Axes, world: World, values: NDArray, q: NDArray, title: str) -> None:
    ax.imshow(np.where(world.wall, np.nan, values).reshape(world.shape), cmap="YlGn", alpha=0.6)
    for cell in world.starts:
        row, column = divmod(cell, world.shape[1])
        ax.text(
            column,
            row,
            f"{values[cell]:.0f}\n{list(MOVES)[q[cell].argmax()]}",
            ha="center",
            va="center",
        )
    ax.set(title=title, xticks=[], yticks=[], facecolor="0.2")


def main() -> None:
    for sweeps in (1, 2, 3, 10, 1000):
        uniform = evaluate_uniform_policy(GRID, sweeps)
        print(f"The uniform policy after {sweeps} sweeps:\n{uniform.reshape(GRID.shape).round(2)}")
    optimal, learned = value_iteration(GRID), q_learning(GRID)
    panels = {
        "Uniform policy, and greedy on it": (uniform, action_values(GRID, uniform)),
        "Value iteration": (optimal, action_values(GRID, optimal)),
        "Q-learning": (learned.max(axis=1), learned),
    }
    figure = Figure((11, 3.5))
    for ax, (title, (values, q)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        moves = len(greedy_path(GRID, q, 12)) - 1
        print(
            f"{title}: {moves} moves from the bottom left; the shortest path has {-optimal[12]:.0f}"
        )
        draw(ax, GRID, values, q, title)
    save(figure, "gridworld.png")


if __name__ == "__main__":
    main()
