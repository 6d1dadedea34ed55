"""One SQLite file, shared by threads and processes, with every failure given a name."""

import fcntl
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fvdevice.durable import open_private
from fvdevice.store.faults import busy, damaged, fault_of
from fvdevice.store.sealing import BrokenSeal

PATIENCE_S = 5.0
BREATH_S = 0.002  # between the transactions of bulk work, so that a waiting verdict gets its turn
_RETRY_S = 0.0005

_SETTINGS = """
    PRAGMA synchronous = FULL;  -- less can undo a removal in a power cut
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA trusted_schema = OFF;
    PRAGMA cache_size = 0;  -- the kernel caches too, and this cache would hide damage to the file
    PRAGMA cache_spill = OFF;
"""


class Database:
    """Opens the file when it is first used, and again if another takes its place.

    `prepare` is called each time, before anyone else may use it, and raises if it is unfit.
    """

    def __init__(self, path: Path, prepare: Callable[[], None]) -> None:
        self.path = path
        self.openings = 0
        self._prepare = prepare
        self._opening = threading.RLock()
        self._idle: deque[sqlite3.Connection] = deque()
        self._inode: int | None = None

    def close(self) -> None:
        with self._opening:
            idle, self._idle, self._inode = self._idle, deque(), None
            while idle:
                idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lends a connection, on which each statement stands alone."""
        try:
            idle = self._pool()
            try:
                connection = idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
                idle.append(connection)
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.Error, OSError) as error:
            raise fault_of(error, self.path) from error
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
        with self.connection() as connection, self._sole_writer(patience_s):
            with _waiting(connection, patience_s):
                connection.execute("BEGIN IMMEDIATE")
            try:
                yield connection
                connection.commit()
            finally:
                connection.rollback()

    def checkpoint(self) -> None:
        """Copies the write-ahead log into the file. Bulk work calls it, so that no verdict must."""
        with self.connection() as connection, self._sole_writer(PATIENCE_S):
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self, patience_s: float) -> bool:
        """Empties the write-ahead log, where deleted bytes linger. False if a reader stays."""
        deadline = time.monotonic() + patience_s
        with self.connection() as connection, _waiting(connection, 0):
            while True:
                with self._sole_writer(patience_s):
                    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return True
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.005)

    @contextmanager
    def _sole_writer(self, patience_s: float) -> Iterator[None]:
        """Keeps writes and checkpoints apart, in all processes.

        Up to SQLite 3.51.2, a checkpoint that overlaps another connection's write can lose a
        committed transaction. The lock is a file of its own, because closing a descriptor of the
        database would drop SQLite's locks on it.
        """
        deadline, lock = time.monotonic() + patience_s, open_private(Path(f"{self.path}-lock"))
        try:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise busy(self.path) from None
                time.sleep(_RETRY_S)
            yield
        finally:
            os.close(lock)

    def _pool(self) -> deque[sqlite3.Connection]:
        with self._opening:
            if (inode := self.path.stat().st_ino) != self._inode:
                self.close()
                self._inode = inode
                try:
                    self._prepare()
                except BaseException:
                    self.close()
                    raise
                self.openings += 1
            return self._idle

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode=rw",
            uri=True,
            timeout=PATIENCE_S,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.text_factory = partial(str, errors="replace")  # one bad row must not end a query
        connection.executescript(_SETTINGS)
        return connection


@contextmanager
def _waiting(connection: sqlite3.Connection, patience_s: float) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {patience_s * 1000:.0f}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {PATIENCE_S * 1000:.0f}")
