"""Import a user's own code, which only the command line may name: never a file that we read."""

import functools
import re
import runpy
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jssp.errors import InputError

_REFERENCE = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[\w.]+)")


def names_code(word: str) -> bool:
    return bool(_REFERENCE.fullmatch(word)) and not Path(word).exists()


def imported(word: str) -> Callable[..., Any] | str:
    """What "module:name" or "file.py:name" stands for. Any other word stands for itself."""
    if not (found := _REFERENCE.fullmatch(word)):
        return word
    try:
        loaded = _module(found["module"])
    except (ImportError, SyntaxError, FileNotFoundError) as error:
        raise InputError(f"Cannot import {word}: {error}.") from None
    try:
        part: Any = functools.reduce(getattr, found["name"].split("."), loaded)
    except AttributeError:
        raise InputError(
            f"Cannot import {word}: {found['module']} has no {found['name']}."
        ) from None
    if not callable(part):
        raise InputError(f"{word} is not a function or a class.")
    return part


def _module(name: str) -> object:
    file = Path(name).absolute() if name.endswith(".py") else None
    folder = str(file.parent if file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no file there replaces a library
    if file is None:
        return import_module(name)
    return _run_file(file)


@functools.cache
def _run_file(file: Path) -> object:
    """It is not imported by its name, which another file or a library may have."""
    return SimpleNamespace(**runpy.run_path(str(file), run_name=file.stem))


def pop_policy_parts(given: dict[str, Any]) -> dict[str, Any]:
    names = (name for name in ("network", "extra_features") if name in given)
    return {name: imported(given.pop(name)) for name in list(names)}
