"""The order of each job's rows in a table."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.files.tables import headings
from jssp.files.tables.labels import clean, natural_key
from jssp.files.tables.numbers import is_number
from jssp.files.tables.table import Table
from jssp.problem.inputs import Label, number_labels

NUMBERED = re.compile(r"([^\W\d]\D*|)(\d{1,9})")
_LIKE_A_VERSION = re.compile(r"\.\d+0$")  # is 1.10 before 1.9, or after it?
_FLEXIBLE = "Alternative machines make a flexible job shop, which is not supported. "
_BY_ROWS = "go by row order with --columns step="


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
    """Sort the rows by job, then by any step column."""

    def order_by(steps: Any) -> NDArray:
        return np.lexsort((np.array(steps, float), jobs))

    column = table.find(
        "step",
        suits=lambda column: step_numbers(table, column) is not None,
        meaning=lambda column: order_by(step_numbers(table, column) or range(len(jobs))).tolist(),
    )
    if column is not None:
        steps: Sequence[Any] = step_numbers(table, column) or table.numbers(column)
        order = order_by(steps)
        has_two_orders = any(map(_LIKE_A_VERSION.search, set(table.texts(column))))
    else:
        order, column = order_by(range(len(jobs))), _column_of_names(table)
        if column is None:
            return order
        steps = table.texts(column)
        has_two_orders = all(re.search(r"\d", text) for text in set(steps))  # "Op 20 mill"

    if has_two_orders:
        texts = table.texts(column)
        other = order_by(number_labels(texts, sorted(set(texts), key=natural_key))[0])
        for row in order[order != other]:
            raise InputError(
                f"{table.place(row)}: it is unclear where {texts[row]!r} comes in job "
                f"{job_labels[row]!r}. Use whole numbers in {table.header[column]!r}, or {_BY_ROWS}"
            )
    # An operation's number or name on two rows is how alternative machines are listed.
    in_order = np.array(steps, object)[order]
    again = (in_order[1:] == in_order[:-1]) & (in_order[1:] != "") & (np.diff(jobs[order]) == 0)
    for first, second in zip(order[:-1][again], order[1:][again], strict=True):
        flexible = machines[first] != machines[second]
        raise InputError(
            f"{table.place(second)}: job {job_labels[first]!r} has step {clean(steps[first])} "
            f"again, on machine {machines[second]!r}; {table.place(first)} has it on "
            f"{machines[first]!r}. {_FLEXIBLE if flexible else ''}"
            f"Keep one row for each step, give each job its own name, or {_BY_ROWS}"
        )
    return order


def _column_of_names(table: Table) -> int | None:
    groups = [] if table.is_chosen("step") else headings.matches(table.header, "step", {})
    columns = (column for group in groups for column in group)
    return next((c for c in columns if not headings.matches([table.header[c]], "job", {})), None)
