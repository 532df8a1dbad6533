"""Write files so that an interruption or a full disk leaves the earlier one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jssp.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Fail now, not after the work, if `save` could not write to `path`."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
    probe = _temporary_name(target)
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def save(path: PathLike, content: bytes) -> None:
    check_writable(path)
    target = Path(os.path.realpath(path))  # through a link, not over it
    temporary = _temporary_name(target)
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def claim(path: PathLike) -> Iterator[None]:
    """Refuse `path` to other threads and processes until the block ends, or this process does."""
    from filelock import FileLock, Timeout  # slow to import, and solving has no use for it

    check_writable(path)
    target = Path(os.path.realpath(path))
    marker = target.with_name(f".{target.name}.jssp-lock")
    lock = FileLock(marker, blocking=False, is_singleton=True)  # a thread may claim it again
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is going to write {path}; name another file.") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # on Windows, releasing removes it
                marker.unlink()
        lock.release()


def _temporary_name(target: Path) -> Path:
    return target.with_name(f".jssp-{secrets.token_hex(6)}.tmp")
