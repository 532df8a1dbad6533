"""Shops from JSON documents."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from jssp.errors import InputError
from jssp.files.content import errors_in, notify_unused
from jssp.files.tables.sheets import Sheet, from_records
from jssp.problem.instance import Instance

_DETAILS = ("job_names", "machine_names", "job_available", "machine_available")
_CONTENT_KEYS = ("duration_matrix", "data", "operations", "rows", "jobs")
_JOB_KEYS = ("job", "job_id", "name", "id")
_DESCRIPTIONS = ("name", "instance", "metadata", "jobs", "machines")
_OPENING = re.compile(r"\s*(```json|//.*\s*[\[{]|\{|\[\s*[\[{\]])")


def looks_like_json(text: str) -> bool:
    """Also for JSON inside a fence or below a comment, so that its error speaks of JSON."""
    return bool(_OPENING.match(text))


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
    if not document or not all(_is_shop(entry) for _, entry in _keyed(document)):
        return [(_name_in(document), _one_shop(document, read_table))]
    shops = []
    for key, entry in _keyed(document):
        with errors_in(f"shop {key!r}"):
            name = key if isinstance(key, str) else _name_in(entry)
            shops.append((name, _one_shop(entry, read_table)))
    return shops


def _keyed(items: Any) -> Iterable[tuple[Any, Any]]:
    return items.items() if isinstance(items, dict) else enumerate(items)


def _name_in(document: Any) -> str:
    name = document.get("name", document.get("instance")) if isinstance(document, dict) else None
    return name if isinstance(name, str) else ""


def _is_shop(item: Any) -> bool:
    keys = ("jobs", "duration_matrix", "data")
    return isinstance(item, dict) and any(isinstance(item.get(key), list | dict) for key in keys)


def _all_of(kind: type, items: Any) -> bool:
    values = items.values() if isinstance(items, dict) else items
    return (
        isinstance(items, dict | list) and bool(items) and all(isinstance(v, kind) for v in values)
    )


def _one_shop(document: Any, read_table: Callable[[Sheet], Instance]) -> Instance:
    fields = dict(document) if isinstance(document, dict) else {}
    key = next((key for key in _CONTENT_KEYS if isinstance(fields.get(key), list | dict)), None)
    if key is None:  # the document is the jobs, or the rows
        return _from_jobs(document, {}, read_table)
    content = fields.pop(key)
    details = {name: fields.pop(name) for name in _DETAILS if name in fields}
    if key == "duration_matrix":
        if re.search("[1-9]", str(fields.pop("release_dates_matrix", ""))):
            raise InputError("release_dates_matrix is not supported; give job_available instead.")
        content = _pair_up(fields.pop("machines_matrix", None), content)
    shop = _from_jobs(content, details, read_table)
    notify_unused("Keys", (name for name in fields if name not in _DESCRIPTIONS))
    return shop


def _from_jobs(
    jobs: Any, details: dict[str, Any], read_table: Callable[[Sheet], Instance]
) -> Instance:
    if not any(isinstance(job, dict) or _all_of(dict, job) for _, job in _keyed(jobs)):
        return Instance.from_jobs(jobs, **details)
    if details:
        names = " and ".join(details)
        raise InputError(f"Beside {names}, jobs must be lists of [machine, duration] pairs.")
    are_rows = isinstance(jobs, list) and all(
        isinstance(row, dict) and "operations" not in row for row in jobs
    )
    return read_table(from_records(jobs if are_rows else _as_records(_keyed(jobs))))


def _as_records(jobs: Iterable[tuple[Any, Any]]) -> list[dict[str, Any]]:
    """Flatten jobs whose operations are objects into the rows of a table."""
    records, names = [], set()
    for label, job in jobs:
        own = dict(job) if isinstance(job, dict) else {"operations": job}
        operations = own.pop("operations", None)
        name = str(next((own.pop(key) for key in _JOB_KEYS if key in own), label))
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


def _pair_up(machines: Any, durations: Any) -> list[list[tuple[Any, Any]]]:
    """job-shop-lib's layout, in which a machine may be a list of alternatives."""
    are_matrices = all(isinstance(m, list) and _all_of(list, m) for m in (machines, durations))
    if not are_matrices or list(map(len, durations)) != list(map(len, machines)):
        raise InputError("duration_matrix and machines_matrix must have rows of the same lengths.")
    for job, route in enumerate(machines):
        for step, machine in enumerate(route):
            if isinstance(machine, list) and len(machine) != 1:
                raise InputError(
                    f"Job {job}, step {step} has alternative machines; "
                    "a flexible job shop is not supported."
                )
            route[step] = machine[0] if isinstance(machine, list) else machine
    return [list(zip(*job, strict=True)) for job in zip(machines, durations, strict=True)]
