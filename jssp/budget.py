"""When long work has to stop."""

import math
import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter


@dataclass
class Budget:
    """A time limit, Ctrl-C, and the lower bound that no schedule can beat."""

    seconds: float = math.inf
    bound: int = 0
    ctrl_c: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=perf_counter)
    until: int | None = None  # a tick in the shop, after which a policy leaves the rest to a rule

    @property
    def timed(self) -> bool:
        return self.seconds < math.inf

    @property
    def elapsed(self) -> float:
        return perf_counter() - self.began

    @property
    def left(self) -> float:
        return 0.0 if self.ctrl_c.is_set() else max(self.seconds - self.elapsed, 0.0)


@contextmanager
def stop_on_ctrl_c() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. A further Ctrl-C interrupts as usual.

    A further SIGTERM does not: `timeout` and cluster schedulers may send one request twice.
    """
    pressed = threading.Event()

    def handle(number: int, _frame: object) -> None:
        if not pressed.is_set():
            pressed.set()
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    with _handling(signal.SIGINT, handle), _handling(signal.SIGTERM, handle):
        yield pressed


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Raise KeyboardInterrupt at the first SIGTERM, so that the block cleans up after itself."""
    received = False

    def handle(_number: int, _frame: object) -> None:
        nonlocal received
        if not received:
            received = True
            raise KeyboardInterrupt

    with _handling(signal.SIGTERM, handle):
        yield


@contextmanager
def _handling(number: int, handler: Callable[[int, object], None]) -> Iterator[None]:
    # A `multiprocessing.Pool` ends its workers with SIGTERM, and then waits for them.
    ends_a_worker = number == signal.SIGTERM and multiprocessing.current_process().daemon
    if ends_a_worker or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if previous is None else previous)
