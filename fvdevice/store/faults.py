"""How the store fails as a whole. What is wrong with one person's record is a flaw instead."""

import errno
import shutil
import sqlite3
from pathlib import Path

from fvdevice.errors import Unavailable
from fvdevice.reasons import StoreFailure


class StoreFault(Unavailable):
    reason: StoreFailure

    def __init__(self, reason: StoreFailure, message: str) -> None:
        super().__init__(reason, message)


def damaged(what: str) -> StoreFault:
    return StoreFault(
        "store_damaged",
        f"The store is damaged: {what}. Stop the service, move store.db and its -wal and -shm "
        "files aside, and run `fvdevice restore BACKUP`.",
    )


def busy(path: Path) -> StoreFault:
    return StoreFault("store_busy", f"Another program keeps {path} locked. End it, or resume it.")


def fault_of(error: sqlite3.Error | OSError, path: Path) -> StoreFault:
    """Names a failure of the store at that path."""
    full = StoreFault("store_full", f"The disk that holds {path} is full. Make room.")
    forbidden = StoreFault(
        "store_forbidden",
        f"{path} cannot be written. Use sudo, and check its owner and that its disk is not "
        "mounted read-only.",
    )
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return StoreFault(
            "store_missing",
            f"There is no store at {path}. Check state_dir in the configuration, or bring the "
            "store back with `fvdevice restore BACKUP`.",
        )
    if isinstance(error, OSError):
        return full if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else forbidden
    code = getattr(error, "sqlite_errorcode", 0)
    if code & 0xFF == sqlite3.SQLITE_BUSY:
        return busy(path)
    if code & 0xFF == sqlite3.SQLITE_FULL or (
        code & 0xFF in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
        and shutil.disk_usage(path.parent).free < 1 << 20
    ):
        return full
    if code in _REFUSED_WRITES:
        return StoreFault(
            "store_full", f"The disk refuses to write {path}. Check it, and any quota."
        )
    if code & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        return forbidden
    return damaged(str(error))


_REFUSED_WRITES = (
    sqlite3.SQLITE_IOERR_WRITE,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMSIZE,
)
