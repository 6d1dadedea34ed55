"""What a scanner has noted at its own door about a finger: how well it matched, and added samples.

None of it is part of the person's record, so it reaches no backup and no site. It belongs to one
enrolment of the finger, and is deleted with that.
"""

import sqlite3
from dataclasses import dataclass
from typing import Literal, TypeVar

from fvdevice.people.records import Entry, Samples
from fvdevice.store.sealing import BrokenSeal, Sealer

Kind = Literal["margins", "samples"]
T = TypeVar("T")


@dataclass(frozen=True)
class Usage:
    """A row that is altered is as good as none."""

    connection: sqlite3.Connection
    sealer: Sealer

    def margins(self, entry: Entry, finger: str) -> list[float]:
        return self._read("margins", entry, finger, list[float]) or []

    def samples(self, entry: Entry, finger: str) -> Samples:
        return self._read("samples", entry, finger, Samples) or []

    def users_with(self, kind: Kind) -> set[str]:
        rows = self.connection.execute("SELECT user_id FROM usage WHERE kind = ?", [kind])
        return {user for (user,) in rows}

    def write(self, kind: Kind, entry: Entry, finger: str, values: list[T]) -> None:
        place = _place(kind, entry, finger)
        query = "REPLACE INTO usage (kind, user_id, finger, enrolled_at, sealed) VALUES (?,?,?,?,?)"
        self.connection.execute(query, [*place, self.sealer.seal(values, "usage", *place)])

    def forget_samples(self) -> None:
        self.connection.execute("DELETE FROM usage WHERE kind = 'samples'")

    def forget_all_but(self, entry: Entry) -> int:
        """Deletes what belongs to fingers that the person no longer has, or has enrolled again."""
        query = "SELECT rowid, finger, enrolled_at FROM usage WHERE user_id = ?"
        kept = {(name, finger.enrolled_at) for name, finger in entry.fingers.items()}
        rows = self.connection.execute(query, [entry.user]).fetchall()
        gone = [row[:1] for row in rows if row[1:] not in kept]
        self.connection.executemany("DELETE FROM usage WHERE rowid = ?", gone)
        return len(gone)

    def _read(self, kind: Kind, entry: Entry, finger: str, form: type[T]) -> T | None:
        if finger not in entry.fingers:
            return None
        place = _place(kind, entry, finger)
        query = "SELECT sealed FROM usage WHERE (kind, user_id, finger, enrolled_at) = (?,?,?,?)"
        row = self.connection.execute(query, place).fetchone()
        try:
            return self.sealer.open(row[0], form, "usage", *place) if row else None
        except BrokenSeal:
            return None


def _place(kind: Kind, entry: Entry, finger: str) -> tuple[str, str, str, float]:
    return kind, entry.user, finger, float(entry.fingers[finger].enrolled_at)
