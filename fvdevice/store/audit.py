"""The audit log: who did what, to whom, when and why."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, structs

from fvdevice.store.database import PATIENCE_S, Database

DAY_S = 86_400
PAGE = 500
COLUMNS = "id, time, kind, actor, user_id, why, detail"


class Event(Struct, frozen=True, gc=False):
    id: str  # random, so that a copy is known for one wherever it arrives
    time: float  # Unix time
    kind: str
    actor: str
    user: str | None
    why: str
    detail: str  # a JSON object


def new_event(
    kind: str, actor: str, user: str | None, why: str, detail: Mapping[str, Any]
) -> Event:
    return Event(
        os.urandom(16).hex(),
        time.time(),
        kind,
        _storable(actor),
        user and _storable(user),
        _storable(why),
        _storable(json.dumps(detail, default=str, ensure_ascii=False)),
    )


def with_device(event: Event, device: str) -> Event:
    """For a record that moves to another store, and must not pass for one made there."""
    detail = {"device": device, **json.loads(event.detail)}
    return structs.replace(event, detail=json.dumps(detail, ensure_ascii=False))


def _storable(text: str) -> str:
    """PostgreSQL refuses a NUL, and one such record would hold up all that follow it."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


@dataclass(frozen=True)
class Filter:
    since: float | None = None
    before: float | None = None
    kind: str | None = None
    actor: str | None = None
    user: str | None = None
    outcome: str | None = None

    def where(self, placeholder: str) -> tuple[str, list[object]]:
        """An SQL condition that both SQLite and PostgreSQL understand, and its parameters."""
        tests = {
            "time >=": self.since,
            "time <": self.before,
            "kind =": self.kind,
            "actor =": self.actor,
            "user_id =": self.user,
            "detail ->> 'outcome' =": self.outcome,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        condition = " AND ".join(f"{test} {placeholder}" for test in given)
        return condition or "true", list(given.values())


def insert(connection: sqlite3.Connection, events: Iterable[Event]) -> int:
    """Returns how many were new."""
    return connection.executemany(
        f"INSERT OR IGNORE INTO audit ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        map(structs.astuple, events),
    ).rowcount


class AuditLog:
    """Reads a page at a time: a reader that lingered would keep removed bytes in the files."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._booted_at: float | None = None

    def add(self, events: Iterable[Event], patience_s: float = PATIENCE_S) -> int:
        with self._database.transaction(patience_s) as connection:
            return insert(connection, events)

    def search(self, wanted: Filter, last: int | None = None) -> Iterator[Event]:
        """The records that match, oldest first; or only the `last` few of them."""
        condition, values = wanted.where("?")
        select = f"SELECT time, position, {COLUMNS} FROM audit WHERE {condition}"
        after = (float("-inf"), 0)
        if last is not None:
            newest_first = f"{select} ORDER BY time DESC, position DESC LIMIT 1 OFFSET ?"
            for row in self._rows(newest_first, *values, last):
                after = row[:2]
        page = f"{select} AND (time, position) > (?, ?) ORDER BY time, position LIMIT {PAGE}"
        while rows := self._rows(page, *values, *after):
            yield from (Event(*row[2:]) for row in rows)
            after = rows[-1][:2]

    def after(self, event_id: str | None) -> list[Event]:
        """The next page in order of writing; the first, if that record is not here."""
        page = f"SELECT {COLUMNS} FROM audit WHERE position > ? ORDER BY position LIMIT {PAGE}"
        return [Event(*row) for row in self._rows(page, self._position(event_id))]

    def count_after(self, event_id: str | None) -> int:
        query = "SELECT count(*) FROM audit WHERE position > ?"
        return int(self._rows(query, self._position(event_id))[0][0])

    def prune(self, keep_s: float, *, spare_from: str | None = None) -> int:
        """Deletes old records; with `spare_from`, only those written before that one.

        A record written after one that is still kept stays too: its date came from a wrong clock.
        """
        now = self._cautious_now()
        before = now - keep_s
        kept = "SELECT position FROM audit WHERE +time BETWEEN ? AND ? ORDER BY position LIMIT 1"
        [(end,)] = self._rows(kept, before, now + DAY_S) or [(float("inf"),)]
        if spare_from is not None:
            end = min(end, self._position(spare_from))
        query = f"SELECT position FROM audit WHERE time < ? AND +position < ? LIMIT {PAGE // 5}"
        deleted = 0
        while old := self._rows(query, before, end):
            with self._database.transaction() as connection:
                connection.executemany("DELETE FROM audit WHERE position = ?", old)
            self._database.checkpoint()
            deleted += len(old)
        return deleted

    def _cautious_now(self) -> float:
        """The wall clock, less any leap ahead since the first call, which would expire it all."""
        uptime_s = time.clock_gettime(time.CLOCK_BOOTTIME)
        if self._booted_at is None:
            [(newest,)] = self._rows("SELECT max(time) FROM audit")
            self._booted_at = max(time.time(), newest or 0) - uptime_s
        return min(time.time(), self._booted_at + uptime_s)

    def _position(self, event_id: str | None) -> int:
        rows = self._rows("SELECT position FROM audit WHERE id = ?", event_id)
        return int(rows[0][0]) if rows else 0

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._database.connection() as connection:
            return connection.execute(query, values).fetchall()
