"""Keep a forked child from inheriting a lock that one of its parent's other threads holds."""

# Before a fork these take locks that setting up needs. Imported first, they do so after our wait.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_LONGEST_WAIT = 60  # seconds, in case another library's hook holds what that thread needs

setting_up = threading.RLock()  # held while a solver imports and compiles what it needs
_guarded: list[Any] = [setting_up]
_taken: list[Any] = []


def take_before_forks(lock: Any) -> None:
    """Make a fork wait for `lock`. Locks are taken in the order of these calls."""
    _guarded.append(lock)


def _take_all() -> None:
    for lock in _guarded:
        if lock.acquire(timeout=_LONGEST_WAIT):
            _taken.append(lock)


def _release_all() -> None:
    for _ in range(len(_taken)):
        _taken.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)


class remembered(Generic[Value]):
    """`functools.cached_property`, without the lock that it has before Python 3.12."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: Any, _kind: type | None = None) -> Value:
        if owner is None:
            return self  # type: ignore[return-value]
        return vars(owner).setdefault(self._compute.__name__, self._compute(owner))
