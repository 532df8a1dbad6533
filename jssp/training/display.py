"""Keep work going when nobody reads its progress any more, as after `2>&1 | head`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO


class Expendable:
    """A text stream that drops what it cannot write."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream  # None in a process that was started without it

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def isatty(self) -> bool:
        return bool(self._attempt("isatty"))

    def write(self, text: str) -> int:
        self._attempt("write", text)
        return len(text)

    def flush(self) -> None:
        self._attempt("flush")

    def _attempt(self, method: str, *arguments: str) -> Any:
        if self._stream is None:
            return None
        with suppress(OSError, ValueError):
            try:
                return getattr(self._stream, method)(*arguments)
            except BrokenPipeError:
                # No reader returns to a pipe, and Python would fail on it again as it exits.
                with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), self._stream.fileno())
        return None


@contextmanager
def expendable_output() -> Iterator[None]:
    """Let nothing that is printed in the block fail, whichever library prints it."""
    with redirect_stdout(Expendable(sys.stdout)), redirect_stderr(Expendable(sys.stderr)):
        yield
