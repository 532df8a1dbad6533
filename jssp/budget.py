"""When long work has to stop."""

import math
import signal
import threading
from collections.abc import Iterator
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
    """Yield an event that the first Ctrl-C sets. The second interrupts as usual."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def handle(_number: int, _frame: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)
