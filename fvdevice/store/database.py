"""One SQLite file, shared by threads and processes, with every failure given a name."""

import os
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fvdevice.store.faults import StoreFault, damaged
from fvdevice.store.sealing import BrokenSeal

PATIENCE_S = 5.0

_SETTINGS = """
    PRAGMA synchronous = FULL;  -- less can undo a removal in a power cut
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA trusted_schema = OFF;
    PRAGMA cache_size = 0;  -- the kernel caches too, and this cache would hide damage to the file
    PRAGMA cache_spill = OFF;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: deque[sqlite3.Connection] = deque()
        self._inode = self._stat().st_ino

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lends a connection, on which each statement stands alone."""
        if self._stat().st_ino != self._inode:
            raise StoreFault("store_missing", f"{self.path} was replaced. Restart the service.")
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
                self._idle.append(connection)
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            raise self._name(error) from error
        except BrokenSeal as error:
            raise damaged("a row was altered ({} of {!r})".format(*error.args)) from None

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        with self.connection() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def transaction(self, patience_s: float = PATIENCE_S) -> Iterator[sqlite3.Connection]:
        """Durable once the block has ended. A verdict waits for it, so keep it short."""
        with self.connection() as connection:
            with _impatient(connection):
                _begin(connection, patience_s)
            yield connection
            connection.commit()

    def checkpoint(self) -> None:
        """Copies the write-ahead log into the file, holding nobody up.

        Bulk work calls this, or the next verdict's commit would have to do it.
        """
        with self.connection() as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self, patience_s: float) -> bool:
        """Empties the write-ahead log, where deleted bytes linger. False if a reader stays."""
        deadline = time.monotonic() + patience_s
        with self.connection() as connection, _impatient(connection):
            while True:
                # TRUNCATE keeps writers out, so it is left nothing to copy and never waits.
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
                if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return True
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.005)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode=rw",
            uri=True,
            timeout=PATIENCE_S,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.executescript(_SETTINGS)
        return connection

    def _stat(self) -> os.stat_result:
        try:
            return self.path.stat()
        except PermissionError as error:
            raise self._forbidden() from error
        except OSError as error:
            raise StoreFault(
                "store_missing",
                f"There is no store at {self.path}. Check state_dir in the configuration, or "
                "bring the store back with `fvdevice restore BACKUP`.",
            ) from error

    def _forbidden(self) -> StoreFault:
        return StoreFault(
            "store_forbidden",
            f"{self.path} cannot be written. Use sudo, and check its owner and that its disk is "
            "not mounted read-only.",
        )

    def _name(self, error: sqlite3.Error) -> StoreFault:
        code = getattr(error, "sqlite_errorcode", 0)
        if code & 0xFF == sqlite3.SQLITE_BUSY:
            return StoreFault(
                "store_busy", f"Another program keeps {self.path} locked. End it, or resume it."
            )
        if code & 0xFF == sqlite3.SQLITE_FULL or (
            code & 0xFF in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
            and shutil.disk_usage(self.path.parent).free < 1 << 20
        ):
            return StoreFault("store_full", f"The disk that holds {self.path} is full. Make room.")
        if code in (sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE):
            return StoreFault(
                "store_full", f"The disk refuses to write {self.path}. Check it, and any quota."
            )
        if code & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            return self._forbidden()
        return damaged(str(error))


@contextmanager
def _impatient(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_S * 1000:.0f}")


def _begin(connection: sqlite3.Connection, patience_s: float) -> None:
    # SQLite's own waiting backs off to 100 ms, and so would sleep through the gaps that bulk
    # work leaves between its transactions.
    deadline = time.monotonic() + patience_s
    while True:
        try:
            connection.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.0005)
