"""The limits that were last set on each person, in a file beside the store.

If the store is lost, this keeps an older backup from undoing a removal or a disabling.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Raw

from fvdevice.durable import open_private
from fvdevice.people.records import Entry
from fvdevice.store.encoding import pack_entry, unpack_entry
from fvdevice.store.faults import fault_of
from fvdevice.store.sealing import BrokenSeal, Sealer

_TABLE = """
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = EXTRA;
    CREATE TABLE IF NOT EXISTS revocations (user_id TEXT PRIMARY KEY, sealed BLOB NOT NULL);
"""


@dataclass(frozen=True)
class Revocations:
    path: Path
    sealer: Sealer

    def add(self, entries: Sequence[Entry]) -> None:
        rows = [(e.user, self.sealer.seal(pack_entry(e), "revocation", e.user)) for e in entries]
        with self._connection() as connection, connection:
            connection.executescript(_TABLE)
            connection.executemany("REPLACE INTO revocations VALUES (?, ?)", rows)

    def read(self) -> dict[str, Entry]:
        """Whatever can be read. It is a second line of defence, and must not hinder a recovery."""
        entries = {}
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._uri, uri=True)) as connection:
            for user, sealed in connection.execute("SELECT user_id, sealed FROM revocations"):
                with suppress(BrokenSeal):
                    entries[user] = unpack_entry(self.sealer.open(sealed, Raw, "revocation", user))
        return entries

    @property
    def _uri(self) -> str:
        return f"{self.path.absolute().as_uri()}?mode=rw"

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                os.close(open_private(self.path))
            with closing(sqlite3.connect(self._uri, uri=True)) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise fault_of(error, self.path) from error
