"""Where a study lives, and how the trials of dead workers get settled."""

import contextlib
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import optuna
import psutil
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from jssp.errors import InputError, require_extra
from jssp.files.saving import check_writable

_HEARTBEAT_SECONDS, _GRACE_SECONDS = 10, 60
_LOCK_SECONDS = 10  # after these, its holder is taken for dead
_JOURNAL_START = b'{"op_code"'
_POSTGRES = re.compile(r"^postgres(ql)?(\+psycopg2?)?://")


def open_storage(location: str) -> BaseStorage:
    """Open a journal file, or a database by its URL."""
    if "://" not in location:
        if re.search(r":.*@|password\s*=", location):  # as a file's name, it would show a password
            raise InputError("Write the storage URL as postgresql://USER:PASSWORD@HOST/DATABASE.")
        return _open_journal(Path(location))
    options: dict[str, Any] = {"pool_pre_ping": True}
    if _POSTGRES.match(location):
        require_extra("psycopg", "postgres")
        location = _POSTGRES.sub("postgresql+psycopg://", location)
        options["connect_args"] = {"connect_timeout": 10}
    try:
        return RDBStorage(
            location, options, heartbeat_interval=_HEARTBEAT_SECONDS, grace_period=_GRACE_SECONDS
        )
    except (ValueError, ImportError) as error:
        raise SQLAlchemyError(f"the URL is malformed or needs a driver ({error})") from None


class _MendingLock(JournalFileOpenLock):
    """Before each write, drops the half line that a full disk or a crash may have left.

    Optuna reads past one at the end, but would append to it and then refuse the whole journal.
    Its default lock is a symbolic link, which takes a privilege on Windows.
    """

    def __init__(self, path: Path) -> None:
        self._journal = path.resolve()
        super().__init__(str(self._journal), grace_period=_LOCK_SECONDS)
        # Optuna would wait for ever for a link that a dead process left before the folder moved.
        link = Path(f"{self._journal}.lock")
        if link.is_symlink() and not link.exists():
            link.unlink(missing_ok=True)

    def acquire(self) -> bool:
        with self._journal.open("r+b") as file:  # before the lock, so that a failure leaves none
            acquired = super().acquire()
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.truncate(self._journal.read_bytes().rfind(b"\n") + 1)
        return acquired


def _open_journal(path: Path) -> JournalStorage:
    check_writable(path)
    try:
        if path.exists():
            with path.open("rb") as file:
                if not _JOURNAL_START.startswith(file.read(len(_JOURNAL_START))):
                    raise ValueError  # or Optuna would append to it
        return JournalStorage(JournalFileBackend(str(path), _MendingLock(path)))
    except (ValueError, KeyError):
        raise InputError(
            f"{path} is not an Optuna journal, or is damaged; name another file."
        ) from None


@contextlib.contextmanager
def storage_errors(location: str) -> Iterator[None]:
    """Turn a storage's error into one line, without the password in its URL."""
    try:
        yield
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        message = str(error).partition("\n")[0]
        secrets = re.findall(r"://[^:]*:(.*)@", location)
        secrets += re.findall(r"password=([^&]*)", location)
        # An unescaped "@" or "/" makes the driver take part of a password for the host.
        parts = [part for secret in secrets for part in re.split("[@/:?#]", secret) if part]
        forms = {*secrets, *map(unquote, secrets), *parts} - {""}
        for secret in sorted(forms, key=len, reverse=True):
            message = message.replace(secret, "***")
        raise InputError(f"Cannot use the study's database: {message}") from None
    except OSError as error:
        if error.errno and "://" not in location:  # a failed write to the journal names no file
            error.filename = error.filename or location
        raise


def this_worker() -> dict[str, Any]:
    return {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "since": psutil.Process().create_time(),
    }


def settle_dead_trials(study: optuna.Study) -> None:
    """Fail the running trials whose process is gone. A database also knows other machines'."""
    optuna.storages.fail_stale_trials(study)
    for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
        worker = trial.user_attrs.get("worker", {})
        if worker.get("host") == socket.gethostname() and not _is_alive(worker):
            with contextlib.suppress(optuna.exceptions.UpdateFinishedTrialError):
                study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)


def _is_alive(worker: dict[str, Any]) -> bool:
    try:
        process = psutil.Process(worker["pid"])
        same = abs(process.create_time() - worker["since"]) < 5  # the clock may have been set
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
