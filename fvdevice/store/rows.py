"""A record as sealed rows. Each row is bound to its user and to that version of the user."""

import sqlite3
from dataclasses import dataclass
from typing import TypeVar

from msgspec import DecodeError, Raw

from fvdevice.people.records import LOST, DamagedEntry, Entry, Record
from fvdevice.store.encoding import pack_entry, unpack_entry
from fvdevice.store.sealing import BrokenSeal, Sealer

Codes = dict[str, list[bytes]]
T = TypeVar("T")


@dataclass(frozen=True)
class Rows:
    """A row that is altered or missing is no error: it reads as a DamagedEntry, or as LOST."""

    sealer: Sealer

    def open_entry(self, user: str, sealed: bytes) -> Entry:
        try:
            return unpack_entry(self.sealer.open(sealed, Raw, "entry", user))
        except (BrokenSeal, DecodeError):
            return DamagedEntry(str(user))

    def entry(self, connection: sqlite3.Connection, user: str) -> Entry:
        """A stranger's entry is empty, and every other supersedes it."""
        row = connection.execute("SELECT sealed FROM people WHERE user_id = ?", [user]).fetchone()
        if row:
            return self.open_entry(user, row[0])
        has_codes = connection.execute("SELECT 1 FROM codes WHERE user_id = ?", [user]).fetchone()
        return DamagedEntry(user) if has_codes else Entry(user)

    def codes(self, connection: sqlite3.Connection, entry: Entry) -> tuple[int, Codes]:
        """The code version, which is 0 if the row is lost, and the codes."""
        if not entry.fingers:
            return 0, {}
        query = "SELECT sealed FROM codes WHERE user_id = ?"
        opened = self._open(connection, query, tuple[int, Codes], "codes", entry)
        version, codes = opened or (0, {})
        return version, {name: _or_lost(codes.get(name), entry, name) for name in entry.fingers}

    def pictures(self, connection: sqlite3.Connection, entry: Entry, finger: str) -> list[bytes]:
        if finger not in entry.fingers:
            return []
        query = "SELECT sealed FROM pictures WHERE user_id = ? AND finger = ?"
        pictures = self._open(connection, query, list[bytes], "pictures", entry, finger)
        return _or_lost(pictures, entry, finger)

    def record(self, connection: sqlite3.Connection, user: str) -> Record:
        entry = self.entry(connection, user)
        version, codes = self.codes(connection, entry)
        samples = {
            finger: list(zip(codes[finger], self.pictures(connection, entry, finger), strict=True))
            for finger in codes
        }
        return Record(entry, samples, version)

    def write(self, connection: sqlite3.Connection, record: Record) -> bool:
        """Replaces all that is kept about the user. Returns whether anything was deleted."""
        entry, user, seal = record.entry, record.entry.user, self.sealer.seal
        (revision,) = connection.execute("SELECT max(revision) FROM people").fetchone()
        deleted = sum(
            connection.execute(f"DELETE FROM {table} WHERE user_id = ?", [user]).rowcount
            for table in ("people", "codes", "pictures")
        )
        connection.execute(
            "INSERT INTO people (user_id, revision, sealed) VALUES (?, ?, ?)",
            [user, (revision or 0) + 1, seal(pack_entry(entry), "entry", user)],
        )
        codes = {finger: [code for code, _ in pairs] for finger, pairs in record.samples.items()}
        if codes:
            sealed = seal((record.code_version, codes), "codes", user, entry.version)
            connection.execute("INSERT INTO codes (user_id, sealed) VALUES (?, ?)", [user, sealed])
        for finger, pairs in record.samples.items():
            pictures = [picture for _, picture in pairs]
            sealed = seal(pictures, "pictures", user, entry.version, finger)
            connection.execute(
                "INSERT INTO pictures (user_id, finger, sealed) VALUES (?, ?, ?)",
                [user, finger, sealed],
            )
        return deleted > 0

    def _open(
        self,
        connection: sqlite3.Connection,
        query: str,
        kind: type[T],
        table: str,
        entry: Entry,
        *finger: str,
    ) -> T | None:
        try:
            (sealed,) = connection.execute(query, [entry.user, *finger]).fetchone() or [None]
            return self.sealer.open(sealed, kind, table, entry.user, entry.version, *finger)
        except BrokenSeal:
            return None
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
                raise
            return None  # a bad page of this one row


def _or_lost(values: list[bytes] | None, entry: Entry, finger: str) -> list[bytes]:
    count = entry.fingers[finger].samples
    return values if values and len(values) == count else [LOST] * count
