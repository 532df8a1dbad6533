"""A user's own functions and classes: what to call them, and checks of what they return."""

import functools
import logging
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError, PartError

_PLAIN = (str, int, float, type(None))


def name_of(part: Any) -> str:
    """As in "module:name". It is for people and for comparing: nothing imports by it."""
    if isinstance(part, functools.partial):
        plain = [repr(value) if isinstance(value, _PLAIN) else "..." for value in part.args]
        plain += (f"{k}={v!r}" for k, v in part.keywords.items() if isinstance(v, _PLAIN))
        return f"{name_of(part.func)}({', '.join(plain)})"
    named = part if hasattr(part, "__qualname__") else type(part)
    name = f"{named.__module__}:{named.__qualname__}"
    if name.endswith("<lambda>"):  # which only what it mentions tells from another
        constants = [value for value in part.__code__.co_consts if isinstance(value, int | float)]
        name += f" {zlib.crc32(repr((part.__code__.co_names, constants)).encode()):08x}"
    return name


def as_text(values: dict[str, Any]) -> dict[str, Any]:
    """Put each part's name in its place, so that the values can be stored."""
    return {key: name_of(value) if callable(value) else value for key, value in values.items()}


def given_again(file: object, needs: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the parts that a file names. Only the user can bring them: a file never imports."""
    if missing := [key for key in needs if not callable(given.get(key))]:
        names = " and ".join(f"{key} ({needs[key]!s:.80})" for key in missing)
        keywords = " and ".join(f"{key}=" for key in missing)
        options = " ".join(f"--{key.replace('_', '-')} MODULE:NAME" for key in missing)
        raise InputError(
            f"{file} needs your own {names}. Pass {keywords} to Policy.load, train or tune, "
            f"or {options} to the command."
        )
    for key, name in needs.items():  # it may only have been renamed, so this is no error
        if str(name).partition(":")[2] != (found := name_of(given[key])).partition(":")[2]:
            logging.getLogger("jssp").warning(f"{file} had {key} {name!r:.80}; now it is {found}.")
    return {key: given[key] for key in needs}


def checked_call(
    role: str, part: Callable[..., Any], views: tuple[Any, ...], shape: tuple[Any, ...], used: Any
) -> NDArray[np.float64]:
    """Return the part's numbers where `used`, and 0 elsewhere. In `shape`, "k" is any length."""
    with np.errstate(divide="ignore", invalid="ignore"):  # as empty slots hold zeros
        returned = part(*views)
    if hasattr(returned, "detach"):  # a torch tensor
        returned = returned.detach().cpu()
    try:
        values = np.asarray(returned)
    except ValueError:  # ragged
        values = np.asarray(None)
    pairs = zip(values.shape, shape, strict=False)
    fits = values.ndim == len(shape) and all(wanted in (found, "k") for found, wanted in pairs)
    if values.dtype.kind not in "biuf" or not fits or not values.size:
        found = f"shape {values.shape}" if values.dtype.kind in "biuf" else f"{returned!r:.40}"
        expected = str(shape).replace("'", "")
        raise returned_error(role, part, f"{found}; expected numbers of shape {expected}")
    return np.where(used, values, 0.0)


def check_finite(role: str, part: Any, values: NDArray) -> None:
    if not np.abs(values).max() <= np.finfo(np.float32).max:
        raise returned_error(role, part, "NaN or infinity")


def returned_error(role: str, part: Any, problem: str) -> PartError:
    return PartError(f"Your {role}, {name_of(part)}, returned {problem}.")
