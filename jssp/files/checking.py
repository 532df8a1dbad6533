"""Check a plan against a shop: match its rows to operations, then apply the feasibility check."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from jssp.errors import InputError
from jssp.files.content import errors_in
from jssp.files.labels import clean
from jssp.files.plans import Plan, read_plan
from jssp.files.reading import as_instance
from jssp.files.saving import PathLike
from jssp.files.writing import defused
from jssp.problem.feasibility import find_violations
from jssp.problem.inputs import Label
from jssp.problem.instance import Instance
from jssp.problem.ticks import MAX_TICKS

_NO_ROW = -1
_DIGITS = 13  # of a time that a spreadsheet's arithmetic leaves intact


@dataclass(frozen=True)
class Verdict:
    violations: list[str]
    makespan: float  # of the operations that the plan has

    @property
    def feasible(self) -> bool:
        return not self.violations

    def to_dict(self) -> dict[str, Any]:
        return {"feasible": self.feasible, "makespan": self.makespan, "violations": self.violations}


def check(
    shop: Instance | PathLike,
    plan: PathLike,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Verdict:
    """Name each way in which the schedule in the file `plan` breaks the rules of `shop`.

    The plan needs the columns job and start, and step or machine. It may have an end.
    """
    shop = as_instance(shop)
    with errors_in(plan):
        columns = read_plan(plan, decimal, encoding)
        shop = _with_finer_ticks(shop, max(map(abs, columns.starts)))
    row_starts = _in_ticks(columns.starts, shop.tick)
    rows, violations = _match_rows(shop, columns)
    violations += _mismatches(shop, columns, row_starts, rows)
    starts, present = np.array(row_starts)[rows], np.array(rows) != _NO_ROW
    violations += (f"{shop.describe(absent)} is missing" for absent in np.flatnonzero(~present))
    violations += find_violations(shop, starts, present)
    return Verdict(violations, shop.to_time((starts + shop.durations)[present].max(initial=0)))


def _with_finer_ticks(shop: Instance, latest: float) -> Instance:
    """Let starts fall between the shop's ticks, while the noise of floats still rounds away."""
    own = shop.durations.sum() + shop.job_release.max() + shop.machine_release.max()
    horizon = int(Fraction(latest) / shop.tick) + int(own)
    if horizon > 4 * MAX_TICKS:
        raise InputError(f"A start of {latest} is out of all proportion to the shop's durations.")
    parts = 10 ** max(_DIGITS - len(str(horizon)), 0)
    return replace(
        shop,
        tick=shop.tick / parts,
        durations=shop.durations * parts,
        job_release=shop.job_release * parts,
        machine_release=shop.machine_release * parts,
    )


def _in_ticks(times: Sequence[Any], tick: Fraction) -> list[int]:
    """Round to the nearest tick in whole numbers, as floats would lose digits of large times."""
    length, parts = tick.as_integer_ratio()
    ratios = (time.as_integer_ratio() for time in times)
    return [(2 * top * parts + bottom * length) // (2 * bottom * length) for top, bottom in ratios]


def _numbered(texts: Sequence[str], names: Sequence[Label]) -> list[int | None]:
    """Each text's number among the names, as they are or as our CSV files write them."""
    numbers = {clean(name): number for number, name in enumerate(names)}
    numbers |= {clean(defused(name)): number for number, name in enumerate(names)}
    return list(map(numbers.get, texts))


def _match_rows(shop: Instance, plan: Plan) -> tuple[list[int], list[str]]:
    """Return each operation's row in the plan, and a description of each row that fits none."""
    jobs, offsets = _numbered(plan.jobs, shop.job_names), shop.offsets.tolist()
    steps = _positions(shop, jobs, plan.steps) if plan.steps else _visits(shop, jobs, plan)
    rows, problems = [_NO_ROW] * shop.n_operations, {}
    for row, (job, step) in enumerate(zip(jobs, steps, strict=True)):
        if job is None:
            problems[row] = f"the shop has no job {plan.jobs[row]!r}"
        elif step is None:
            name, machine = shop.job_names[job], plan.machines[row]
            problems[row] = f"job {name!r} has no further step on machine {machine!r}"
        elif step % 1 or not 0 <= step < offsets[job + 1] - offsets[job]:
            problems[row] = f"job {shop.job_names[job]!r} has no step {clean(plan.steps[row])}"
        elif rows[operation := offsets[job] + int(step)] != _NO_ROW:
            problems[row] = f"{shop.describe(operation)} appears twice"
        else:
            rows[operation] = row
    return rows, [f"{plan.place(row)}: {problem}" for row, problem in problems.items()]


def _positions(shop: Instance, jobs: list[int | None], steps: Sequence[float]) -> list[Any]:
    """Turn steps that count from 1, or go 10, 20, into positions. One stray step stays wrong."""
    numbers: dict[int, set[float]] = defaultdict(set)
    for job, step in zip(jobs, steps, strict=True):
        if job is not None:
            numbers[job].add(step)
    base = int(min(map(min, numbers.values()), default=0) == 1)
    lengths = np.diff(shop.offsets).tolist()
    strays = sum(step - base >= lengths[job] for job in numbers for step in numbers[job])
    ranks: dict[Any, dict[float, int]] = {
        job: {step: rank for rank, step in enumerate(sorted(own))}
        for job, own in numbers.items()
        if strays > 1 and len(own) == lengths[job]
    }
    rows = zip(jobs, steps, strict=True)
    return [ranks[job][step] if job in ranks else step - base for job, step in rows]


def _visits(shop: Instance, jobs: list[int | None], plan: Plan) -> list[Any]:
    """Without steps, a job's rows on a machine are its visits to it, in order of time."""
    waiting: dict[Any, list[int]] = defaultdict(list)
    operations = np.stack([shop.job_of, shop.machines, shop.step_of], axis=1)
    for job, machine, step in operations[::-1].tolist():
        waiting[job, machine].append(step)
    machines = _numbered(plan.machines, shop.machine_names)
    times = list(zip(plan.starts, plan.ends or plan.starts, strict=True))
    steps: list[int | None] = [None] * len(jobs)
    for row in sorted(range(len(jobs)), key=times.__getitem__):
        if left := waiting[jobs[row], machines[row]]:
            steps[row] = left.pop()
    return steps


def _mismatches(shop: Instance, plan: Plan, starts: list[int], rows: list[int]) -> Iterator[str]:
    """Describe the rows whose machine or length is not their operation's."""
    machines = _numbered(plan.machines, shop.machine_names)
    spans = list(map(operator.sub, _in_ticks(plan.ends, shop.tick), starts))
    lengths = list(filter(None, (spans, _in_ticks(plan.durations, shop.tick))))
    operations = zip(rows, shop.machines.tolist(), shop.durations.tolist(), strict=True)
    for operation, (row, machine, duration) in enumerate(operations):
        if row == _NO_ROW:
            continue
        faults = [
            f"lasts {shop.show(length)}, but its duration is {shop.show(duration)}"
            for length in {column[row] for column in lengths} - {duration}
        ]
        if machines and machines[row] != machine:
            needed = shop.machine_names[machine]
            faults.append(f"needs machine {needed!r}, not {plan.machines[row]!r}")
        for fault in faults:
            yield f"{plan.place(row)}: {shop.describe(operation)} {fault}"
