"""The errors that name a user's mistake, and the checks that raise them."""

import difflib
import math
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from numbers import Integral, Real


class InputError(ValueError):
    """A shop, file, action or setting that cannot be used. The message says why."""


class PartError(InputError):
    """A user's own function or network returned something that cannot be used."""


class NoScheduleError(RuntimeError):
    """A method ran out of time before it had any schedule."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_extra(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{module} is not installed. In the jssp-rl folder, run: pip install '.[{extra}]'"
        )


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of: {', '.join(choices)}.")


def check_names(what: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of the given keywords that is not known, and suggest what was meant."""
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name), known, 1)
            listed = ", ".join(known) or "none"
            hint = f"Did you mean {close[0]}?" if close else f"There are: {listed}."
            raise InputError(f"There is no {what} {name!r}. {hint}")


def check_whole(name: str, value: object, low: int = 1, high: int = 2**63 - 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} is {value!r}; give a whole number of {low} or more.")
    if int(value) > high:
        raise InputError(f"{name} is {value!r}; the limit is {high:,}.")


def check_number(
    name: str, value: object, *, positive: bool = False, high: float = math.inf
) -> None:
    """Require a finite number from zero (or above it, if `positive`) up to `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and 0 <= number <= high) or (positive and number == 0):
        low = "above 0" if positive else "of 0 or more"
        limit = f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} is {value!r}; give a number {low}{limit}.")
