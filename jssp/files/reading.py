"""Read shops from files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jssp.errors import InputError
from jssp.files.saving import PathLike
from jssp.problem.instance import Instance
from jssp.problem.public import TAILLARD_NAMES, taillard

Sources = Instance | PathLike | Iterable[Instance | PathLike]


def read(path: PathLike) -> Instance:
    """Read `jobs machines`, then a row of `machine duration` pairs for each job."""
    lines = enumerate(Path(path).read_text("utf-8-sig", "replace").splitlines(), 1)
    rows = []
    for number, line in lines:
        try:
            if numbers := [int(word) for word in line.partition("#")[0].split()]:
                rows.append(numbers[:-2] if numbers[-2:] == [-1, -1] else numbers)
        except ValueError:
            raise InputError(f"{path}, line {number}: expected whole numbers.") from None
    if not rows or len(rows[0]) != 2 or len(rows) <= rows[0][0] or any(len(r) % 2 for r in rows):
        raise InputError(f"{path}: expected `jobs machines`, then a row of pairs for each job.")
    jobs = [zip(row[::2], row[1::2], strict=True) for row in rows[1 : rows[0][0] + 1]]
    return Instance.from_jobs(jobs, name=Path(path).stem, machine_names=range(rows[0][1]))


def as_instance(source: Instance | PathLike, **options: Any) -> Instance:
    """Take a shop as it is, from its file, or by its name among Taillard's."""
    if isinstance(source, Instance):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected an Instance or a path; found {source!r:.60}.")
    if source in TAILLARD_NAMES and not Path(source).is_file():
        return taillard(str(source))
    return read(source, **options)


def as_instances(sources: Sources) -> list[Instance]:
    """Gather shops from instances, files, folders, Taillard's names and "taillard" for all 80."""
    shops: list[Instance] = []
    for source in [sources] if isinstance(sources, Instance | str | os.PathLike) else sources:
        if source == "taillard":
            shops += map(taillard, TAILLARD_NAMES)
        elif not isinstance(source, Instance) and Path(source).is_dir():
            shops += map(read, sorted(Path(source).iterdir()))
        else:
            shops.append(as_instance(source))
    if not shops:
        raise InputError(f"There are no shops in {sources}.")
    return shops
