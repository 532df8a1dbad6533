"""Shops from JSON documents."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jssp.errors import InputError
from jssp.files.content import errors_in, notify_unused
from jssp.files.shops import unsupported
from jssp.files.shops.routings import REQUIRED, from_operation_rows
from jssp.files.tables.labels import clean
from jssp.files.tables.roles import BEYOND_ROUTES
from jssp.files.tables.sheets import from_records
from jssp.files.tables.table import find_header
from jssp.problem.instance import Instance

_DETAILS = ("job_names", "machine_names", "job_available", "machine_available")
_CONTENT_KEYS = ("duration_matrix", "data", "operations", "rows", "jobs")
_JOB_KEYS = ("job", "job_id", "name", "id")
_DESCRIPTIONS = ("name", "instance", "metadata", "jobs", "machines")
_KNOWN = (
    'The known layouts are: jobs as lists of [machine, duration] pairs, alone or under "jobs"; '
    "objects with a job, a machine and a duration, whose keys --columns can name; and "
    "job-shop-lib's duration_matrix and machines_matrix. A step may have only one machine."
)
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


def from_json(
    document: Any, chosen: Mapping[str, str], decimal: str | None
) -> list[tuple[str, Instance]]:
    """Return each shop with the name that the document gives it, or ""."""
    document = _unwrapped(document)
    if not document or not all(_is_shop(_unwrapped(entry)) for _, entry in _keyed(document)):
        return [(_name_in(document), _one_shop(document, chosen, decimal))]
    shops = []
    for key, item in _keyed(document):
        with errors_in(f"shop {key!r}"):
            entry = _unwrapped(item)
            name = key if isinstance(key, str) else _name_in(entry)
            shops.append((name, _one_shop(entry, chosen, decimal)))
    return shops


def _unwrapped(item: Any) -> Any:
    """job-shop-lib saves a schedule as its shop under "instance", with the solution beside it."""
    if isinstance(item, dict) and _is_shop(item.get("instance")):
        return item | {"instance": None} | item["instance"]
    return item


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


def _one_shop(document: Any, chosen: Mapping[str, str], decimal: str | None) -> Instance:
    fields = dict(document) if isinstance(document, dict) else {}
    key = next((key for key in _CONTENT_KEYS if isinstance(fields.get(key), list | dict)), None)
    if key is None:  # the document is the jobs, or the rows
        return _from_jobs(document, {}, chosen, decimal)
    content = fields.pop(key)
    details = {name: fields.pop(name) for name in _DETAILS if name in fields}
    if key == "duration_matrix":
        content = _pair_up(fields.pop("machines_matrix", None), content)
    _check_supported(fields, chosen)
    shop = _from_jobs(content, details, chosen, decimal)
    notify_unused("Keys", (name for name in fields if name not in _DESCRIPTIONS))
    return shop


def _check_supported(fields: dict[str, Any], chosen: Mapping[str, str]) -> None:
    """Look at keys of any depth, as a list of machines may hold their downtime."""
    texts: dict[str, set[str]] = defaultdict(set)
    pending: list[tuple[frozenset[str], Any]] = [(frozenset(), fields)]
    while pending:
        keys, item = pending.pop()
        if isinstance(item, dict):
            pending += ((keys | {key}, value) for key, value in item.items())
        elif isinstance(item, list):
            pending += ((keys, value) for value in item)
        else:
            for key in keys:
                texts[key].add(clean(item))
    names = sorted(texts)
    found = unsupported.that_matter(BEYOND_ROUTES, names, lambda i: texts[names[i]], chosen)
    has_releases = any(role == "job_available" for role, _ in found)
    unsupported.refuse(found, 'Give each job\'s release as "job_available". ' * has_releases)


def _from_jobs(
    jobs: Any, details: dict[str, Any], chosen: Mapping[str, str], decimal: str | None
) -> Instance:
    are_rows = isinstance(jobs, list) and _all_of(dict, jobs) and not any(map(_is_job, jobs))
    if jobs and not are_rows and not _are_jobs(jobs):
        raise _unknown_layout(jobs)
    if not any(isinstance(job, dict) or _all_of(dict, job) for _, job in _keyed(jobs)):
        return _from_pairs(jobs, details, chosen)
    if details:
        names = " and ".join(details)
        raise InputError(f"Beside {names}, jobs must be lists of [machine, duration] pairs.")
    sheet = from_records(jobs if are_rows else _as_records(_keyed(jobs)))
    if find_header(sheet._replace(rows=sheet.rows[:1]), REQUIRED, chosen).roles < 2:
        raise _unknown_layout(dict.fromkeys(sheet.rows[0]))
    return from_operation_rows(sheet, chosen, decimal)


def _is_job(item: Any) -> bool:
    if isinstance(item, dict):
        return "operations" in item
    return isinstance(item, list) and any(
        isinstance(step, dict) or (isinstance(step, list) and len(step) == 2) for step in item
    )


def _are_jobs(items: Any) -> bool:
    """Whether they are meant as jobs. A matrix with two columns would pass for one."""
    keys = " ".join(items).lower() if isinstance(items, dict) else ""
    are_sections = re.search(r"machines|machine_|routes", keys) and re.search("time|dur|task", keys)
    values = [value for _, value in _keyed(items)]
    others = (value for value in values if not isinstance(value, list))
    return not are_sections and any(map(_is_job, values)) and all(map(_is_job, others))


def _unknown_layout(content: Any) -> InputError:
    keys = ", ".join(map(repr, list(content)[:20])) if isinstance(content, dict) else ""
    return InputError(
        f"Its JSON layout{keys and f', with the keys {keys},'} is not known. {_KNOWN}"
    )


def _from_pairs(jobs: Any, details: dict[str, Any], chosen: Mapping[str, str]) -> Instance:
    try:
        shop = Instance.from_jobs(jobs, **details)
    except InputError:
        for problem in _unsupported_steps(jobs):
            raise InputError(problem) from None
        raise
    if "machine_names" not in details:
        unsupported.check_single_machines(shop.machine_names, lambda _: "among its pairs", chosen)
    return shop


def _unsupported_steps(jobs: Any) -> Iterator[str]:
    for job, steps in _keyed(jobs):
        for number, step in enumerate(steps):
            match step:
                case [None, _]:
                    yield f"Job {job!r}, step {number} has no machine; a wait is not supported."
                case [[_, _, *_], *_] | dict() if "machine" not in step:
                    yield f"Job {job!r}, step {number}: {unsupported.FLEXIBLE}; keep one."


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


def _pair_up(machines: Any, durations: Any) -> list[list[list[Any]]]:
    """job-shop-lib's layout, in which a machine may be a list of alternatives."""
    are_matrices = all(isinstance(m, list) and _all_of(list, m) for m in (machines, durations))
    if not are_matrices or list(map(len, durations)) != list(map(len, machines)):
        raise InputError("duration_matrix and machines_matrix must have rows of the same lengths.")
    routes = ([m[0] if isinstance(m, list) and len(m) == 1 else m for m in row] for row in machines)
    return [list(map(list, zip(*job, strict=True))) for job in zip(routes, durations, strict=True)]
