"""The few named values that a unit remembers, each sealed."""

import sqlite3
from dataclasses import dataclass

from fvdevice.store.sealing import BrokenSeal, Sealer

AUDIT_COLLECTED = "audit_collected"  # the id of the last audit record that the site has
COMPARED = "compared"  # the revision up to which no finger is under two ids
FAILURES = "failures"  # the lockout's count
FAILURES_LATELY = "failures_lately"  # its count for the last day or so
KEY_CHECK = "key"
RETENTION = "retention"  # the days for which audit records are kept
SITE = "site"  # the membership
SITE_AGE = "site_age"
TAILS = "tails"  # how high strangers score in the gallery
TIMELINE = "timeline"


@dataclass(frozen=True)
class Memory:
    connection: sqlite3.Connection
    sealer: Sealer

    def recall(self, name: str) -> bytes | None:
        query = "SELECT sealed FROM memory WHERE name = ?"
        row = self.connection.execute(query, [name]).fetchone()
        try:
            return self.sealer.open(row[0], bytes, "value", name) if row else None
        except BrokenSeal:
            if name in (KEY_CHECK, SITE):
                raise
            return None  # without any of the others, the unit errs safely and learns it anew

    def remember(self, name: str, value: bytes) -> None:
        sealed = self.sealer.seal(value, "value", name)
        self.connection.execute("REPLACE INTO memory (name, sealed) VALUES (?, ?)", [name, sealed])

    def forget(self, *names: str) -> None:
        self.connection.executemany("DELETE FROM memory WHERE name = ?", zip(names))
