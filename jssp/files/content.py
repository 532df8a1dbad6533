"""A file's bytes and text, within the size limit."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from jssp.errors import InputError
from jssp.files.saving import PathLike

MAX_BYTES = 128 * 2**20
STDIN = "-"
_SPREADSHEET_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def read_bytes(path: PathLike) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"It is larger than the limit of {MAX_BYTES // 2**20} MB.")
    return content


def decode(content: bytes, encoding: str | None) -> str:
    import chardet

    if encoding is None:
        # Without `max_bytes`, it would miss an accent late in the file.
        guess = chardet.detect(
            content, include_encodings=_SPREADSHEET_ENCODINGS, max_bytes=len(content) or 1
        )
        encoding = guess["encoding"]
    if encoding is None:
        raise InputError(
            "It is not text in UTF-8, UTF-16 or Windows-1252, nor an xlsx or npy file. "
            "Save it as one of those, or name its --encoding."
        )
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read it as {encoding}: {error}. Name its --encoding.") from None
    if "\0" in text:  # unseen, it would make two names of one
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} has a NUL character. Remove it, or name the --encoding.")
    return text


def notify(message: str) -> None:
    """Tell the user how their file was read. Unless they configure logging, it goes to stderr."""
    logging.getLogger("jssp").warning(message)


def notify_unused(what: str, names: Iterable[str]) -> None:
    if listed := ", ".join(map(repr, names)):
        notify(f"{what} left unused: {listed}.")


@contextmanager
def errors_in(place: object) -> Iterator[None]:
    """Say where an error was found."""
    try:
        yield
    except InputError as error:
        where = "standard input" if place == STDIN else place
        joint = ", " if str(error)[:1].islower() else ": "  # "a.csv, line 3: ..."
        raise InputError(f"{where}{joint}{error}") from None
