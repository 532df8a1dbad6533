"""Run scenarios by a method, and check what happened against the truth."""

from collections.abc import Iterator, Mapping, Sequence
from time import perf_counter
from typing import Any

from tqdm import tqdm

from jssp.errors import InputError
from jssp.live.methods import Method
from jssp.live.outcomes import Outcomes
from jssp.live.scenario import Scenario
from jssp.live.worlds import Worlds
from jssp.problem.instance import Instance
from jssp.problem.result import Result
from jssp.simulator.state import SLOTS

_AT_ONCE = 1_000_000  # operations; a policy is many times quicker in a batch


def compare(scenarios: Sequence[Scenario], methods: Mapping[str, Any], progress: bool) -> Outcomes:
    if not scenarios or not methods:
        raise InputError("Give at least one scenario and one method.")
    runs = {}
    for name, given in methods.items():  # all are checked before any runs
        options = dict(given) if isinstance(given, Mapping) else {"method": given}
        runs[str(name)] = simulate(scenarios, options.pop("method", "policy"), options)
    outcomes = Outcomes(scenarios)
    for name, results in runs.items():
        outcomes.add(
            name, tqdm(results, name, len(scenarios), leave=False, disable=not progress or None)
        )
    return outcomes


def simulate(scenarios: Sequence[Scenario], method: Any, options: Any) -> Iterator[Result]:
    objectives = {scenario.shop.objective.name for scenario in scenarios}
    if len(objectives) > 1:
        raise InputError(
            f"The scenarios are for {' and '.join(sorted(objectives))}; give objective."
        )
    chosen = Method.of(method, objectives.pop(), options)
    chosen.player  # noqa: B018
    return _results(scenarios, chosen)


def _results(scenarios: Sequence[Scenario], chosen: Method) -> Iterator[Result]:
    """Scenarios that run side by side share their `seconds`."""
    _play([Scenario(Instance.from_jobs([[(0, 1)]]))], Method("fifo", "makespan"))  # compiles
    largest = max(len(scenario.actual) for scenario in scenarios)
    size = max(_AT_ONCE // largest, 1) if chosen.player else 1
    for first in range(0, len(scenarios), size):
        batch, began = scenarios[first : first + size], perf_counter()
        worlds = _play(batch, chosen)
        seconds = (perf_counter() - began) / len(batch)
        for row, scenario in enumerate(batch):
            yield Result(worlds.schedule(row), chosen.name, scenario.truth.cost_bound, seconds)


def _play(scenarios: Sequence[Scenario], method: Method) -> Worlds:
    slots = max(scenarios[0].shop.n_jobs, SLOTS) if callable(method.method) else SLOTS
    worlds = Worlds(
        len(scenarios), method.formulation, way=method.way, slots=slots, seed=method.seed
    )
    for row, scenario in enumerate(scenarios):
        worlds.load(row, scenario)
    method.play(worlds)
    return worlds
