"""How the package compiles its Numba kernels and spreads them over cores."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")

# Kernels never allocate, so Numba's reference counting (`_nrt`) is pure cost: an atomic
# operation for each array of each call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Its machine code is cached on disk."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small helper into its callers."""
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def view(function: Function) -> Function:
    """Inline a helper that returns part of an array, which uncounted functions may not do."""
    return cast(Function, numba.njit(inline="always")(function))


class _AnnounceCompilation(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].__module__.startswith("jssp."):
            self.announced = True
            print("Compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _AnnounceCompilation())


def count_cores() -> int:
    """The cores that this process may use."""
    return int(numba.config.NUMBA_DEFAULT_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    # Not `parallel=True`: once OpenMP has run, a forked child aborts, and users do fork.
    # Threads start on demand. With no real limit, one caller never waits for another's work.
    return ThreadPoolExecutor(1024, thread_name_prefix="jssp")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_threads(work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `work` on all items at once: the first in this thread, each other in its own."""
    others = [_pool().submit(work, item) for item in items[1:]]
    try:
        work(items[0])
    finally:
        for other in others:
            other.result()
