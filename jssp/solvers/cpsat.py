"""The standard constraint model, solved by OR-Tools' CP-SAT."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from jssp.budget import Budget
from jssp.errors import InputError, NoScheduleError
from jssp.problem.instance import Instance
from jssp.problem.schedule import Schedule

_POLL_SECONDS = 0.01


def solve_exactly(
    shop: Instance, budget: Budget, seed: int, threads: int, hint: Schedule | None = None
) -> Schedule:
    """Return the better of CP-SAT's schedule and `hint`, and tighten `budget.bound`."""
    model, starts = _build_model(shop, budget, hint)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = threads
    solver.parameters.random_seed = seed % 2**31
    solver.parameters.max_time_in_seconds = budget.left
    solver.parameters.catch_sigint_signal = False
    status = _solve_until_stopped(solver, model, budget) if budget.left else cp_model.UNKNOWN
    if status == cp_model.MODEL_INVALID:
        raise InputError(
            "The times are too large or too fine for CP-SAT; round them, or use search."
        )
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        budget.bound = max(budget.bound, solver.response_proto.inner_objective_lower_bound)
        found = Schedule(shop, np.array([solver.value(start) for start in starts]))
        return found if hint is None or found.cost <= hint.cost else hint
    if hint is None:
        raise NoScheduleError(
            f"CP-SAT found no schedule for {shop.name} in {budget.elapsed:.2g} s. "
            "Give it a longer time limit or a warm start, or use search."
        )
    return hint


def _build_model(shop: Instance, budget: Budget, hint: Schedule | None) -> tuple[Any, list[Any]]:
    model = cp_model.CpModel()
    releases = np.maximum(shop.job_release[shop.job_of], shop.machine_release[shop.machines])
    horizon = int(releases.max() + shop.durations.sum() if hint is None else hint.ends.max())
    makespan = model.new_int_var(0, horizon, "makespan")
    intervals: dict[int, list[Any]] = defaultdict(list)
    starts: list[Any] = []
    ends: list[Any] = []
    columns = releases, shop.durations, shop.machines, shop.step_of
    for release, duration, machine, step in np.transpose(columns).tolist():
        if not budget.left:  # building a huge model takes seconds
            return model, starts
        start = model.new_int_var(release, horizon - duration, "")
        intervals[machine].append(model.new_fixed_size_interval_var(start, duration, ""))
        if step:
            model.add(start >= ends[-1])
        starts.append(start)
        ends.append(start + duration)
    for on_one_machine in intervals.values():
        model.add_no_overlap(on_one_machine)
    model.add_max_equality(makespan, [ends[last] for last in shop.offsets[1:] - 1])
    model.minimize(makespan)
    if hint is not None:
        model.add_hint(makespan, horizon)
        for start, value in zip(starts, hint.starts.tolist(), strict=True):
            model.add_hint(start, value)
    return model, starts


def _solve_until_stopped(solver: Any, model: Any, budget: Budget) -> Any:
    """Solve in another thread, so that this one can see Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solver.solve, model)
        try:
            while budget.left and not wait([solving], _POLL_SECONDS).done:
                pass
        finally:
            while not solving.done():
                solver.stop_search()
                wait([solving], _POLL_SECONDS)
        return solving.result()
