"""The order of each job's rows in a table."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.files.shops.links import Links
from jssp.files.shops.positions import BY_ROWS, check_no_other_positions, order_by
from jssp.files.shops.unsupported import FLEXIBLE
from jssp.files.tables import headings
from jssp.files.tables.labels import clean, natural_key
from jssp.files.tables.numbers import is_number
from jssp.files.tables.table import Table
from jssp.problem.inputs import Label, number_labels

NUMBERED = re.compile(r"([^\W\d]\D*|)(\d{1,9})")
_LIKE_A_VERSION = re.compile(r"\.\d+0$")  # is 1.10 before 1.9, or after it?


def step_numbers(table: Table, column: int) -> list[float] | None:
    """Read 10, 20 or Op1, Op2. A column that is mostly other text holds names, not positions."""
    texts = table.texts(column)
    parts = {text: part for text in set(texts) if (part := NUMBERED.fullmatch(text))}
    if len(parts) == len(set(texts)) and len({part[1].casefold() for part in parts.values()}) == 1:
        numbers = {text: int(part[2]) for text, part in parts.items()}
        return [numbers[text] for text in texts]
    numeric = set(filter(is_number, set(texts)))
    mostly_numbers = 2 * sum(text in numeric for text in texts) >= len(texts)
    return table.numbers(column) if mostly_numbers else None


def route_order(
    table: Table, jobs: NDArray, job_labels: list[Label], machines: list[Label]
) -> NDArray:
    """Sort the rows by job, then by any predecessors, step column, or else as they come."""
    column = table.find(
        "step",
        suits=lambda column: _holds_steps(table, column, jobs),
        meaning=lambda column: order_by(jobs, step_numbers(table, column)).tolist(),
    )
    numbers = None if column is None else step_numbers(table, column) or table.numbers(column)
    order = order_by(jobs, numbers)
    # Under a heading such as "Task", numbers may be mere ids.
    is_firm = column is not None and (
        "step" in table.chosen or headings.is_explicit(table.header[column], "step")
    )
    column = _column_of_names(table) if column is None else column
    if column is not None:
        _check_no_repeats(table, numbers or table.texts(column), order, job_labels, machines)

    if links := Links(table, job_labels):
        chained = np.array(links.chained(order.tolist(), has_steps=numbers is not None))
        for row in chained[chained != order] if is_firm else ():
            raise links.error(row, f"the steps and links of job {job_labels[row]!r} disagree.")
        return chained
    if column is not None:
        _check_one_order(table, column, numbers is not None, jobs, order)
    if not is_firm and "step" not in table.chosen:
        check_no_other_positions(table, jobs, order, has_steps=numbers is not None)
    return order


def _holds_steps(table: Table, column: int, jobs: NDArray) -> bool:
    """Beside a column of jobs, "Order" is their steps or else the customer's order for each."""
    if headings.matches([table.header[column]], "job", {}):
        pairs = set(zip(jobs.tolist(), table.texts(column), strict=True))
        if len(pairs) == jobs.max() + 1:
            return False
    return step_numbers(table, column) is not None


def _column_of_names(table: Table) -> int | None:
    columns = [] if "step" in table.chosen else headings.all_matches(table.header, "step", {})
    return next((c for c in columns if not headings.matches([table.header[c]], "job", {})), None)


def _check_no_repeats(
    table: Table, steps: Sequence[Any], order: NDArray, jobs: list[Label], machines: list[Label]
) -> None:
    """An operation's number or name on two rows is how alternative machines are listed."""
    in_order = np.array(steps, object)[order]
    again = (in_order[1:] == in_order[:-1]) & (in_order[1:] != "")
    pairs = zip(order[:-1][again].tolist(), order[1:][again].tolist(), strict=True)
    repeats = [(first, second) for first, second in pairs if jobs[first] == jobs[second]]
    # Going by row order would run alternatives in turn, so it is advised only if there are none.
    alternatives = [pair for pair in repeats if machines[pair[0]] != machines[pair[1]]]
    for first, second in alternatives or repeats:
        remedy = (
            f"{FLEXIBLE}; keep one row for each step. If both rows must run, "
            "give each its own step number, or each job its own name."
            if alternatives
            else f"Keep one row for each step, give each job its own name, or {BY_ROWS}"
        )
        raise InputError(
            f"{table.place(second)}: job {jobs[first]!r} has step {clean(steps[first])} again, on "
            f"machine {machines[second]!r}; {table.place(first)} has it on {machines[first]!r}. "
            + remedy
        )


def _check_one_order(
    table: Table, column: int, are_numbers: bool, jobs: NDArray, order: NDArray
) -> None:
    texts = table.texts(column)
    if are_numbers:
        has_two_orders = any(map(_LIKE_A_VERSION.search, set(texts)))
    else:
        has_two_orders = all(re.search(r"\d|^.$", text) for text in set(texts))  # "Op 20 mill", "b"
    if has_two_orders:
        other = order_by(jobs, number_labels(texts, sorted(set(texts), key=natural_key))[0])
        for row in order[order != other]:
            raise InputError(
                f"{table.place(row)}: it is unclear where {texts[row]!r} comes in its job. "
                f"Use whole numbers in {table.header[column]!r}, or {BY_ROWS}"
            )
