"""Run tasks in processes, any of which may be killed without harm to the others."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor
from tqdm import tqdm

from jssp.training.display import Expendable

Outcome = TypeVar("Outcome")


def repeat(
    task: Callable[[], Outcome], count: int, workers: int, threads: int
) -> Generator[Outcome | ChildProcessError, None, None]:
    """Run `task` `count` times, and yield what each returns, or an error if its process dies."""
    if workers == 1:
        for _ in range(count):
            yield task()
        return
    # A pool for each worker, because a death breaks a whole pool.
    running: dict[Future, ProcessPoolExecutor] = {}
    idle: list[ProcessPoolExecutor] = []
    try:
        while count or running:
            while count and len(running) < workers:
                pool = idle.pop() if idle else _start_worker(threads)
                running[pool.submit(task)] = pool
                count -= 1
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if isinstance(future.exception(), BrokenProcessPool):
                    del running[future]
                    yield ChildProcessError("a trial's process died, perhaps for lack of memory")
                else:
                    outcome = future.result()
                    idle.append(running.pop(future))
                    yield outcome
    finally:
        for pool in (*idle, *running.values()):
            pool.shutdown(kill_workers=pool not in idle)


def _start_worker(threads: int) -> ProcessPoolExecutor:
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
    return ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),), env=limits)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C and SIGTERM to the parent, and do not outlive it."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdout, sys.stderr = Expendable(sys.stdout), Expendable(sys.stderr)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak

    def watch() -> None:
        while psutil.Process().ppid() == parent:
            threading.Event().wait(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
