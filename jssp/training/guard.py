"""What a run needs from its process, from before it is set up until its result is saved."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, ParamSpec, TypeVar

from jssp.budget import sigterm_as_ctrl_c
from jssp.files.saving import claim
from jssp.training.display import expendable_output

Keywords = ParamSpec("Keywords")
Model = TypeVar("Model")

_turn = threading.RLock()


def guarded(train: Callable[Keywords, Model]) -> Callable[Keywords, Model]:
    """Give a trainer's `train` its `out` and its turn, and let it outlive SIGTERM and stderr."""

    @functools.wraps(train)
    def train_guarded(*arguments: Keywords.args, **settings: Keywords.kwargs) -> Model:
        out: Any = settings.get("out")
        claimed = nullcontext() if out is None else claim(out)
        with sigterm_as_ctrl_c(), claimed, own_turn(), expendable_output():
            return train(*arguments, **settings)

    return train_guarded


@contextmanager
def own_turn() -> Iterator[None]:
    """Wait until no other thread of this process trains.

    SB3, weight initialisation and dropout draw from torch's and NumPy's global generators, and
    cannot be handed others. Torch's thread count and Ray's connection are global too.
    """
    with _turn:
        yield


def _forget_other_threads() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
