"""The research community's text layouts: pairs, two matrices, Taillard's, OR-Library's and fjs."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jssp.errors import InputError
from jssp.problem.inputs import MAX_MACHINES, MAX_OPERATIONS
from jssp.problem.instance import Instance

KNOWN = (
    "The known layouts are: `jobs machines`, then a row of `machine duration` pairs for each job, "
    "or a matrix of durations and one of machines; Taillard's; OR-Library's; fjs; JSON; npy; and "
    "tables with a row for each operation, whose headings --columns can name."
)
_NUMBERS = re.compile(r"[0-9][-+.0-9\s]*")
_NAMED = re.compile(r"instance\s+(\S+)", re.IGNORECASE)
_TAILLARD = re.compile(r"(nb|number) of jobs", re.IGNORECASE)
_MOST_NUMBERS = 3 * MAX_OPERATIONS + 100_000
_FLOW_SHOP = (
    "This is a flow-shop file, with a row for each machine and no routes. It is not supported."
)


class Row(NamedTuple):
    line: int
    values: list[Any]
    above: str  # the words since the previous row of numbers, comments included


@dataclass
class _Section:
    name: str = ""
    rows: list[Row] = field(default_factory=list)


def looks_numeric(text: str) -> bool:
    """Whether the top of a file has rows of numbers that only spaces and tabs separate."""
    lines = (line.partition("#")[0] for line in text[:100_000].splitlines())
    return any(len(line.split()) > 1 and _NUMBERS.fullmatch(line.strip()) for line in lines)


def read_layouts(text: str) -> list[Instance]:
    """Return the shops in the text. Those that it does not name have the name ""."""
    sections = [section for section in _sections(text) if section.rows]
    if any(section.name for section in sections):  # OR-Library's preface has numbers too
        sections = [section for section in sections if section.name]
    ends_abruptly = not text[-1].isspace()
    return [
        _read_section(section, ends_abruptly and section is sections[-1]) for section in sections
    ]


def _sections(text: str) -> Iterator[_Section]:
    section, count = _Section(), 0
    above: list[str] = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        content = line.partition("#")[0].strip()
        words = content.split(maxsplit=_MOST_NUMBERS)
        count += max(len(words), 1)
        if count > _MOST_NUMBERS:
            raise InputError(
                f"line {number}: the file passes the limit of {MAX_OPERATIONS:,} operations."
            )
        if words and not content.strip("-+.0123456789 \t\xa0") and content.strip("-+. \t"):
            section.rows.append(Row(number, _values(words, number), " ".join(above).lower()))
            above = []
            continue
        above.append(line[:200])
        named = _NAMED.fullmatch(content)
        if named or _TAILLARD.match(content):
            yield section
            section = _Section(named[1] if named else "")
        elif section.rows and re.match(r"-?\d", content):
            raise InputError(f"line {number}: {content!r:.60} should be only numbers. {KNOWN}")
    yield section


def _values(words: Sequence[str], line: int) -> list[Any]:
    try:
        return [float(word) if "." in word else int(word) for word in words]
    except ValueError:
        raise InputError(f"line {line}: {' '.join(words)!r:.60} should be only numbers.") from None


def _read_section(section: _Section, ends_abruptly: bool) -> Instance:
    (line, header, _), *rows = section.rows
    if len(header) not in (2, 3, 5, 6) or any(size < 1 or size % 1 for size in header[:2]):
        raise InputError(f"line {line}: expected the numbers of jobs and machines. {KNOWN}")
    n_jobs, n_machines = map(int, header[:2])
    if n_jobs > MAX_OPERATIONS or n_machines > MAX_MACHINES:
        raise InputError(
            f"line {line}: this size passes the limit of {MAX_OPERATIONS:,} operations."
        )
    widths = {len(row.values) for row in rows}
    by_machine = len(rows) == n_machines and widths == {n_jobs}
    if by_machine and len(header) == 5:
        raise InputError(f"line {line}: {_FLOW_SHOP}")
    if len(header) > 3 or (len(rows) == 2 * n_jobs and widths == {n_machines}):
        return _from_matrices(section, n_jobs, n_machines)
    if len(rows) < n_jobs and not by_machine:
        raise _cut_short(section, f"{n_jobs} jobs")

    alternatives = [_alternatives(row.values) for row in rows]
    as_fjs = len(rows) == n_jobs and all(alternatives)
    try:
        pairs = _from_pairs(section, n_jobs, n_machines, ends_abruptly)
    except InputError as error:
        if as_fjs:
            return _from_fjs(section, alternatives, n_machines)
        if by_machine and n_jobs != n_machines:
            raise InputError(f"line {line}: {_FLOW_SHOP}") from None
        if len(header) == 3:
            bad = next(
                (row for row, steps in zip(rows, alternatives, strict=True) if not steps), rows[-1]
            )
            raise InputError(
                f"line {bad.line}: this is not a whole job in the fjs layout. {KNOWN}"
            ) from None
        raise error from None
    if as_fjs:
        try:
            _from_fjs(section, alternatives, n_machines)
        except InputError:
            return pairs
        raise InputError(
            f"line {line}: the rows fit both the pairs and the fjs layout. "
            "End each row of pairs with -1 -1, or add fjs's third number to this line."
        )
    return pairs


def _cut_short(section: _Section, expected: str) -> InputError:
    return InputError(
        f"line {section.rows[-1].line}: the file ends here, but line {section.rows[0].line} "
        f"promises {expected}. Is it cut short?"
    )


def _from_pairs(section: _Section, n_jobs: int, n_machines: int, ends_abruptly: bool) -> Instance:
    header, *rows = section.rows
    rows, rest = rows[:n_jobs], rows[n_jobs:]
    if len(header.values) != 2 or len(rows) < n_jobs:
        raise _cut_short(section, f"{n_jobs} jobs")
    jobs = []
    for row in rows:
        values = row.values[:-2] if row.values[-2:] == [-1, -1] else row.values
        if len(values) % 2:
            raise InputError(
                f"line {row.line}: {len(values)} numbers do not make `machine duration` pairs. "
                "Is a duration missing, or the file cut short?"
            )
        jobs.append((values[::2], values[1::2]))
    shop = _build(section, jobs, rows, rows, n_machines)
    solution = (
        len(rest) in (1, n_machines + 1) and len(rest[0].values) == 1
    )  # a makespan, and orders
    if rest and not solution:
        raise InputError(
            f"line {rest[0].line}: more rows follow than the {n_jobs} jobs that line "
            f"{header.line} promises."
        )
    others, last = rows[:-1], rows[-1].values
    closed = others and all(row.values[-1] == -1 for row in others)
    complete = (len(others) > 2 or (others and ends_abruptly)) and all(
        len(machines) == len(set(machines)) == n_machines for machines, _ in jobs[:-1]
    )
    if last[-1] != -1 and (closed or (complete and len(last) < 2 * n_machines)):
        raise InputError(
            f"line {rows[-1].line}: unlike the others, the last job seems cut short. "
            "If it is whole, end it with -1 -1."
        )
    return shop


def _from_matrices(section: _Section, n_jobs: int, n_machines: int) -> Instance:
    rows = section.rows[1:]
    if len(rows) < 2 * n_jobs:
        raise _cut_short(section, f"two matrices of {n_jobs} rows")
    for index, row in enumerate(rows):
        if len(row.values) != n_machines or index >= 2 * n_jobs:
            raise InputError(
                f"line {row.line}: expected two matrices, each {n_jobs} x {n_machines}. "
                "Is the file cut short?"
            )
    times, routes = rows[:n_jobs], rows[n_jobs:]

    def evidence(matrix: list[Row]) -> tuple[bool, ...]:
        """How much a matrix looks like routes."""
        routes = [_unpadded(row.values) for row in matrix]
        in_range = all(machine in range(n_machines + 1) for route in routes for machine in route)
        titled = (
            bool(re.search("machine|affect|rout", matrix[0].above))
            and "time" not in matrix[0].above
        )
        return titled, in_range, all(len(set(route)) == len(route) for route in routes)

    first, second = evidence(times), evidence(routes)
    if (
        first == second
        and first[1]
        and [row.values for row in times] != [row.values for row in routes]
    ):
        raise InputError(
            f"line {routes[0].line}: either matrix could be the machines. "
            "Put a line `Machines` above the one that is."
        )
    if first > second and first[1]:
        times, routes = routes, times
    jobs = [
        (_unpadded(route.values), _unpadded(time.values))
        for route, time in zip(routes, times, strict=True)
    ]
    return _build(section, jobs, routes, times, n_machines)


def _unpadded(values: list[Any]) -> list[Any]:
    length = len(values)
    while length and values[length - 1] == -1:
        length -= 1
    return values[:length]


def _alternatives(values: list[Any]) -> list[list[Any]]:
    """Split an fjs row into each step's `machine duration` pairs. Empty if it is not such a row."""
    steps, at = [], 1
    while at < len(values) and isinstance(values[at], int) and values[at] > 0:
        steps.append(values[at + 1 : at + 1 + 2 * values[at]])
        at += 1 + 2 * values[at]
    return steps if at == len(values) and len(steps) == values[0] else []


def _from_fjs(section: _Section, alternatives: list[list[list[Any]]], n_machines: int) -> Instance:
    rows = section.rows[1:]
    for job, (row, steps) in enumerate(zip(rows, alternatives, strict=True)):
        for step, pairs in enumerate(steps):
            if len(pairs) > 2:
                raise InputError(
                    f"line {row.line}: job {job}, step {step} has {len(pairs) // 2} "
                    "alternative machines. "
                    "That is a flexible job shop, which is not supported; keep one "
                    "machine for each step."
                )
    jobs = [([pair[0] for pair in steps], [pair[1] for pair in steps]) for steps in alternatives]
    return _build(section, jobs, rows, rows, n_machines)


def _build(
    section: _Section,
    jobs: list[tuple[list[Any], list[Any]]],
    routes: list[Row],
    times: list[Row],
    n_machines: int,
) -> Instance:
    """Machines count from 1 if none is 0 and one is the last of those."""
    used = {machine for machines, _ in jobs for machine in machines}
    base = int(0 not in used and n_machines in used)
    names = range(base, base + n_machines)
    for (machines, durations), route, time in zip(jobs, routes, times, strict=True):
        for machine in machines:
            if machine % 1 or int(machine) not in names:
                raise InputError(
                    f"line {route.line}: there is no machine {machine} among the {n_machines} "
                    f"that line {section.rows[0].line} promises. {KNOWN}"
                )
        if len(machines) != len(durations) or min(durations, default=-1) < 0:
            raise InputError(
                f"line {time.line}: a job needs operations, each with a duration of 0 or more."
            )
    return Instance.from_arrays(
        [len(machines) for machines, _ in jobs],
        [int(machine) - base for machines, _ in jobs for machine in machines],
        [duration for _, durations in jobs for duration in durations],
        name=section.name,
        machine_names=names,
    )
