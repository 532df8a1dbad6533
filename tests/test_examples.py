"""Every example, on a tiny budget."""

import json
from importlib import import_module
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pytest

import attention_tsp
import exact_methods
import graph_baselines
import gridworld
import maze
import replanning
import s2v_dqn
from gridworld import GRID


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("sweeps", "top_rows"),
    [
        (1, [0, -1, -1, -1, -1, -1, -1, -1]),
        (2, [0, -1.75, -2, -2, -1.75, -2, -2, -2]),
        (3, [0, -2.4, -2.9, -3.0, -2.4, -2.9, -3.0, -2.9]),
        (10, [0, -6.1, -8.4, -9.0, -6.1, -7.7, -8.4, -8.4]),
        (1000, [0, -14, -20, -22, -14, -18, -20, -20]),
    ],
)
def test_policy_evaluation_gives_the_textbooks_tables(sweeps, top_rows):
    tolerance = 0.05 if sweeps in (3, 10) else 1e-9
    assert gridworld.evaluate_uniform_policy(GRID, sweeps)[:8] == pytest.approx(
        top_rows, abs=tolerance
    )


def test_gridworld_improves_to_shortest_paths(capsys):
    q = gridworld.action_values(GRID, gridworld.evaluate_uniform_policy(GRID, 2))
    assert q[1].tolist() == [-1, -3, -3, -2.75]
    assert gridworld.q_learning(GRID).max(axis=1) == pytest.approx(gridworld.value_iteration(GRID))
    gridworld.main()
    assert capsys.readouterr().out.count(": 3 moves") == 3
    assert Path("runs/gridworld.png").exists()


def test_the_maze_is_solved_by_policy_and_by_plan_but_not_from_too_little_experience():
    assert set(maze.main().values()) == {13}
    assert maze.plan(maze.learn_model(maze.MAZE, 10), maze.START) is None


def test_the_exact_methods_agree_and_the_policy_is_no_better():
    *exact, policy = exact_methods.main(largest=4, patience=60).values()
    assert all(makespans == exact[0] for makespans in exact)
    assert all(policy[size] >= exact[0][size] for size in (3, 4))


def test_the_exact_graph_answers_agree_with_brute_force():
    rng = np.random.default_rng(0)
    graph, sides = (
        graph_baselines.random_graph(rng, 9, True, 2),
        np.array(list(product([False, True], repeat=9))),
    )
    assert graph_baselines.best_cut(graph) == pytest.approx(
        max(graph[s][:, ~s].sum() for s in sides)
    )
    assert graph_baselines.best_cover(graph) == min(
        s.sum() for s in sides if not graph[~s][:, ~s].any()
    )
    distances = graph_baselines.distances_between(rng.random((7, 2)))
    shortest = min(
        graph_baselines.tour_length(distances, [0, *rest]) for rest in permutations(range(1, 7))
    )
    assert graph_baselines.best_tour_length(distances) == pytest.approx(shortest)


def test_the_baselines_keep_their_guarantees():
    gaps = graph_baselines.main(instances=2)
    assert all(-1e-6 <= gap <= 100 for gap in gaps.values())
    assert gaps["tour, then 2-opt"] < gaps["tour, nearest neighbour"]


@pytest.mark.parametrize(
    ("problem", "rival"), [("cover", "classical"), ("cut", "random nodes"), ("tour", "classical")]
)
def test_s2v_dqn_learns(problem, rival):
    gaps = s2v_dqn.main(problem, rounds=20, instances=4)
    assert gaps["learned"] < gaps[rival]


def test_the_attention_model_learns():
    gaps = attention_tsp.main(updates=100, n_cities=10, instances=30)
    assert gaps["attention model, greedy"] < gaps["nearest neighbour"]


@pytest.mark.parametrize(
    "name",
    [
        "train_in_one_line",
        "custom_extractor",
        "own_reward_and_rule",
        "graph_network",
        "imitate_search",
        pytest.param("ray_cluster", marks=pytest.mark.ray),
    ],
)
def test_a_training_example_beats_the_rule(name):
    gaps = import_module(name).main(steps=60_000)
    rule = gaps.pop("most_work_remaining")
    assert max(gaps.values()) < rule


def test_the_study_example_compares_its_best_trial_with_the_defaults(capsys):
    study = import_module("optuna_study").main(trials=2, trial_steps=1000, workers=1)
    defaults, other = study.trials
    assert defaults.params == {"clip_range": 0.2, "ent_coef": 0.02, "shaping_lambda": 0}
    assert other.params != defaults.params
    assert f"The defaults: {defaults.value:.2f}%" in capsys.readouterr().out
    assert json.loads(Path("runs/best.json").read_text()) == study.best_params
    assert Path("runs/study.html").exists()


def test_the_csv_example_writes_a_feasible_plan():
    assert import_module("csv_to_gantt").main(time_limit=0.1).feasible


def test_replanning_respects_the_breakdown_and_beats_waiting():
    result, waiting = replanning.main(now=1.25, repaired=5)
    assert all(
        row["start"] >= (5 if row["machine"] == "Mill" else 1.25)
        for row in result.schedule.operations
    )
    assert result.makespan < waiting
