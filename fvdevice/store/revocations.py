"""The limits that were last set on each person, in a file beside the store.

If the store is lost, this keeps an older backup from undoing a removal or a disabling. While the
store is there, all of it can be written anew from that.
"""

import logging
import os
import sqlite3
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Raw

from fvdevice.durable import open_private
from fvdevice.people.limits import limit_of
from fvdevice.people.records import Entry
from fvdevice.store.encoding import pack_entry, unpack_entry
from fvdevice.store.faults import StoreFault, fault_of
from fvdevice.store.sealing import BrokenSeal, Sealer

log = logging.getLogger(__name__)

_TABLE = """
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = EXTRA;
    CREATE TABLE IF NOT EXISTS revocations (user_id TEXT PRIMARY KEY, sealed BLOB NOT NULL);
"""


@dataclass(frozen=True)
class Revocations:
    path: Path
    sealer: Sealer

    def note(self, entries: Iterable[Entry]) -> None:
        """Keeps those that are news."""
        if any(revoked := [limit_of(entry) for entry in entries]):
            with self._transaction() as connection:
                for entry in filter(None, revoked):
                    self._put(connection, entry)

    def forget(self, users: Collection[str]) -> None:
        """For limits that an administrator gives up."""
        if users:
            with self._transaction() as connection:
                connection.executemany("DELETE FROM revocations WHERE user_id = ?", zip(users))

    def complete(self, everyone: Iterable[Entry]) -> None:
        """Notes everyone, in a new file if this one is damaged."""
        if self.read() is None:
            log.warning(
                "%s is damaged, and is written anew. If the store was lost or has gone back too, "
                "check `fvdevice users list` for people who should be shut out.",
                self.path,
            )
            self.path.unlink(missing_ok=True)
        self.note(everyone)
        with self._transaction() as connection:
            connection.execute("PRAGMA user_version = 1")

    def is_complete(self) -> bool:
        """False once the file has been lost or spoilt, even if a writer has begun another."""
        with suppress(sqlite3.Error), closing(self._connect()) as connection:
            return bool(connection.execute("PRAGMA user_version").fetchone()[0])
        return False

    def read(self, users: Container[str] | None = None) -> dict[str, Entry] | None:
        """None if the file is damaged. It is a second line of defence, and hinders no recovery."""
        if not (self.path.exists() and self.path.stat().st_size):
            return {}
        try:
            with closing(self._connect()) as connection:
                rows = connection.execute("SELECT user_id, sealed FROM revocations").fetchall()
        except sqlite3.Error as error:
            if (fault := fault_of(error, self.path)).reason != "store_damaged":
                raise fault from error
            return None
        opened = (self._open(*row) for row in rows if users is None or row[0] in users)
        return {entry.user: entry for entry in opened if entry}

    def _put(self, connection: sqlite3.Connection, entry: Entry) -> None:
        query = "SELECT user_id, sealed FROM revocations WHERE user_id = ?"
        row = connection.execute(query, [entry.user]).fetchone()
        kept = row and self._open(*row)
        if not (kept and (kept.includes(entry) or entry.is_restriction_by(kept))):
            sealed = self.sealer.seal(pack_entry(entry), "revocation", entry.user)
            connection.execute("REPLACE INTO revocations VALUES (?, ?)", [entry.user, sealed])

    def _open(self, user: str, sealed: bytes) -> Entry | None:
        try:
            return unpack_entry(self.sealer.open(sealed, Raw, "revocation", user))
        except BrokenSeal:
            return None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                os.close(open_private(self.path))
            with closing(self._connect()) as connection, connection:
                connection.executescript(f"{_TABLE} BEGIN IMMEDIATE;")
                yield connection
        except (sqlite3.Error, OSError) as error:
            if (fault := fault_of(error, self.path)).reason == "store_damaged":
                fault = StoreFault(fault.reason, f"{self.path} is damaged. The service mends it.")
            raise fault from error

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?mode=rw"
        return sqlite3.connect(uri, uri=True, isolation_level=None)
