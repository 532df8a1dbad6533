"""Shops from JSON documents and NumPy arrays."""

import io
import json
import logging
from collections import Counter
from collections.abc import Callable
from tokenize import TokenError
from typing import Any

import numpy as np

from jssp.errors import InputError
from jssp.files.content import errors_in
from jssp.files.sheets import Sheet, from_records
from jssp.problem.instance import Instance, check_size

_DETAILS = ("job_names", "machine_names", "job_available", "machine_available")
_ROW_KEYS = ("data", "operations", "rows")


def parse_json(text: str) -> Any:
    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"The key {key!r} appears twice in one object; rename one.")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=refuse_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}: it is not whole, valid JSON ({error.msg})."
        ) from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError(
            "Its JSON is nested too deeply, or has a number that is too long."
        ) from None


def from_json(document: Any, read_table: Callable[[Sheet], Instance]) -> list[tuple[str, Instance]]:
    """Return each shop with the name that the document gives it, or ""."""
    if (
        _all_of(dict, document)
        and isinstance(document, dict)
        and not any(map(_is_job, document.values()))
    ):
        shops = []
        for name, each in document.items():
            with errors_in(f"shop {name!r}"):
                shops.append((name, _one_shop(each, read_table)))
        return shops
    name = document.get("name", document.get("instance")) if isinstance(document, dict) else None
    return [(name if isinstance(name, str) else "", _one_shop(document, read_table))]


def _all_of(kind: type, items: Any) -> bool:
    values = items.values() if isinstance(items, dict) else items
    return (
        isinstance(items, dict | list) and bool(items) and all(isinstance(v, kind) for v in values)
    )


def _is_job(item: Any) -> bool:
    return isinstance(item, list) or (
        isinstance(item, dict)
        and isinstance(item.get("operations"), list)
        and "instance" not in item
    )


def _one_shop(document: Any, read_table: Callable[[Sheet], Instance]) -> Instance:
    fields = document if isinstance(document, dict) else {}
    if "duration_matrix" in fields:
        return _from_matrices(fields["duration_matrix"], fields.get("machines_matrix"))
    rows = next((fields[key] for key in _ROW_KEYS if _all_of(dict, fields.get(key))), document)
    if isinstance(rows, list) and _all_of(dict, rows) and not any(map(_is_job, rows)):
        return read_table(from_records(rows))
    jobs = fields.get("jobs", document)
    details = {key: fields[key] for key in _DETAILS if key in fields and "jobs" in fields}
    if not isinstance(jobs, list | dict) or not all(
        isinstance(value, list | dict) for value in details.values()
    ):
        raise InputError("Expected a list of jobs, each a list of [machine, duration] pairs.")
    if "jobs" in fields and (unused := fields.keys() - {"jobs", "name", *_DETAILS}):
        logging.getLogger("jssp").warning(
            "Keys left unused: %s.", ", ".join(map(repr, sorted(unused)))
        )
    listed = list(jobs.items() if isinstance(jobs, dict) else enumerate(jobs))
    if not any(isinstance(job, dict) or _all_of(dict, job) for _, job in listed):
        return Instance.from_jobs(jobs, **details)
    if details:
        raise InputError(
            f"{next(iter(details))!r} needs jobs that are lists of [machine, duration] pairs."
        )
    return read_table(from_records(_as_records(listed)))


def _as_records(jobs: list[tuple[Any, Any]]) -> list[dict[str, Any]]:
    """Flatten jobs whose operations are objects into the rows of a table."""
    records, names = [], set()
    for label, job in jobs:
        own = dict(job) if isinstance(job, dict) else {"operations": job}
        operations = own.pop("operations", None)
        name = str(
            next((own.pop(key) for key in ("job", "job_id", "name", "id") if key in own), label)
        )
        if name in names or not isinstance(operations, list) or not operations:
            raise InputError(f"Job {name!r} needs a name of its own and a list of operations.")
        names.add(name)
        for operation in operations:
            if isinstance(operation, list) and len(operation) == 2:
                operation = dict(zip(("machine", "duration"), operation, strict=True))
            if not isinstance(operation, dict):
                raise InputError(f"Job {name!r} has {operation!r:.40} for an operation.")
            records.append({"job": name, **own, **operation})
    return records


def _from_matrices(durations: Any, machines: Any) -> Instance:
    """job-shop-lib's layout, in which a machine may be a list of alternatives."""
    if not (_all_of(list, durations) and _all_of(list, machines)) or list(
        map(len, durations)
    ) != list(map(len, machines)):
        raise InputError("duration_matrix and machines_matrix must have rows of the same lengths.")
    for job, route in enumerate(machines):
        for step, machine in enumerate(route):
            if isinstance(machine, list) and len(machine) != 1:
                raise InputError(
                    f"Job {job}, step {step} has alternative machines; a flexible job "
                    "shop is not supported."
                )
            route[step] = machine[0] if isinstance(machine, list) else machine
    return Instance.from_jobs(
        zip(*job, strict=True) for job in zip(machines, durations, strict=True)
    )


def from_npy(content: bytes) -> list[Instance]:
    """Read an array of shape (instance, durations or machines, job, step)."""
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except (
        ValueError,
        TypeError,
        MemoryError,
        OverflowError,
        SyntaxError,
        TokenError,
        EOFError,
    ) as error:
        raise InputError(f"It is not a whole npy array of numbers ({error}).") from None
    array = array[None] if array.ndim == 3 else array
    if array.ndim != 4 or array.shape[1] != 2 or array.dtype.kind not in "iuf":
        raise InputError(
            f"Expected numbers in the shape (instances, 2, jobs, steps); found {array.shape}."
        )
    check_size(array[:1, 0].size)
    shops, (n_jobs, n_steps) = [], array.shape[2:]
    for durations, machines in array:
        base = int(machines.min() >= 1)
        names = range(base, base + n_steps)
        shops.append(
            Instance.from_arrays(
                [n_steps] * n_jobs, machines - base, durations, machine_names=names
            )
        )
    return shops
