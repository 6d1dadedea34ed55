"""A record as sealed rows. Each row is bound to its user and to that version of the user."""

import sqlite3
from dataclasses import dataclass

from fvdevice.people.records import Entry, Record
from fvdevice.store.sealing import Sealer

Codes = dict[str, list[bytes]]


@dataclass(frozen=True)
class Rows:
    """A row that an entry calls for and that is missing reads as a broken seal."""

    sealer: Sealer

    def open_entry(self, user: str, sealed: bytes) -> Entry:
        return self.sealer.open(sealed, Entry, "entry", user)

    def entry(self, connection: sqlite3.Connection, user: str) -> Entry:
        """A stranger's entry is empty, and every other supersedes it."""
        row = connection.execute("SELECT sealed FROM people WHERE user_id = ?", [user]).fetchone()
        return self.open_entry(user, row[0]) if row else Entry(user)

    def codes(self, connection: sqlite3.Connection, entry: Entry) -> tuple[int, Codes]:
        """The code version, and the codes."""
        if not entry.fingers:
            return 0, {}
        query = "SELECT sealed FROM codes WHERE user_id = ?"
        (sealed,) = connection.execute(query, [entry.user]).fetchone() or [None]
        return self.sealer.open(sealed, tuple[int, Codes], "codes", entry.user, entry.mark)

    def pictures(self, connection: sqlite3.Connection, entry: Entry, finger: str) -> list[bytes]:
        if finger not in entry.fingers:
            return []
        query = "SELECT sealed FROM pictures WHERE user_id = ? AND finger = ?"
        (sealed,) = connection.execute(query, [entry.user, finger]).fetchone() or [None]
        return self.sealer.open(sealed, list[bytes], "pictures", entry.user, entry.mark, finger)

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
            [user, (revision or 0) + 1, seal(entry, "entry", user)],
        )
        codes = {finger: [code for code, _ in pairs] for finger, pairs in record.samples.items()}
        if codes:
            sealed = seal((record.code_version, codes), "codes", user, entry.mark)
            connection.execute("INSERT INTO codes (user_id, sealed) VALUES (?, ?)", [user, sealed])
        for finger, pairs in record.samples.items():
            pictures = [picture for _, picture in pairs]
            sealed = seal(pictures, "pictures", user, entry.mark, finger)
            connection.execute(
                "INSERT INTO pictures (user_id, finger, sealed) VALUES (?, ?, ?)",
                [user, finger, sealed],
            )
        return deleted > 0
