"""The audit log: who did what, to whom, when and why."""

import hashlib
import json
import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct, structs

from fvdevice.people.clock import DAY_S
from fvdevice.store.database import PATIENCE_S, Database

PAGE = 500
COLUMNS = "id, time, kind, actor, user_id, why, detail"
DAMAGED = "damaged"  # the kind of a record that cannot be read as it was written

_ID = re.compile(r"[ -~]{1,64}")
_DETAILS = msgspec.json.Decoder(dict[str, Any])
_UNSET_S = 1e9  # a clock that has lost its time starts from 1970 or 2000, before this
_LAST_S = 2e11  # near the end of the calendar
_DELETED_AT_ONCE = 200


class Event(Struct, frozen=True, gc=False):
    id: str  # random, so that a copy is known for one wherever it arrives
    time: float  # Unix time
    kind: str
    actor: str
    user: str | None
    why: str
    detail: str  # a JSON object


def new_event(
    kind: str,
    actor: str,
    user: str | None,
    why: str,
    detail: Mapping[str, Any],
    time_s: float | None = None,
) -> Event:
    return Event(
        os.urandom(16).hex(),
        time.time() if time_s is None else time_s,
        kind,
        _storable(actor),
        user and _storable(user),
        _storable(why),
        _storable(json.dumps(detail, default=str, ensure_ascii=False)),
    )


def readable(*row: Any) -> Event:
    """A row as an event. One that is damaged becomes a record that says so, with what is left."""
    event = Event(*row)
    try:
        texts = event.kind + event.actor + (event.user or "") + event.why
        if _ID.fullmatch(event.id) and 0 <= event.time < _LAST_S and "\0" not in texts:
            _DETAILS.decode(event.detail)
            return event
    except (TypeError, ValueError):
        pass
    time_s = event.time if isinstance(event.time, float) and 0 <= event.time < _LAST_S else 0.0
    stand_in = new_event(DAMAGED, "store", None, "", {"row": [ascii(v) for v in row]}, time_s)
    return structs.replace(stand_in, id=hashlib.sha256(ascii(row).encode()).hexdigest()[:32])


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

    def where(self, placeholder: str, detail: str = "detail") -> tuple[str, list[object]]:
        """An SQL condition that both SQLite and PostgreSQL understand, and its parameters."""
        tests = {
            "time >=": self.since,
            "time <": self.before,
            "kind =": self.kind,
            "actor =": self.actor,
            "user_id =": self.user,
            f"{detail} ->> 'outcome' =": self.outcome,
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

    def add(self, events: Iterable[Event], patience_s: float = PATIENCE_S) -> int:
        with self._database.transaction(patience_s) as connection:
            return insert(connection, events)

    def search(self, wanted: Filter, last: int | None = None) -> Iterator[Event]:
        """The records that match, oldest first; or only the `last` few of them."""
        condition, values = wanted.where("?", "iif(json_valid(detail), detail, NULL)")
        select = f"SELECT time, position, {COLUMNS} FROM audit WHERE {condition}"
        after = (float("-inf"), 0)
        if last is not None:
            newest_first = f"{select} ORDER BY time DESC, position DESC LIMIT 1 OFFSET ?"
            for row in self._rows(newest_first, *values, last):
                after = row[:2]
        page = f"{select} AND (time, position) > (?, ?) ORDER BY time, position LIMIT {PAGE}"
        while rows := self._rows(page, *values, *after):
            yield from (readable(*row[2:]) for row in rows)
            after = rows[-1][:2]

    def pages(self, after_id: str | None = None) -> Iterator[list[Event]]:
        """The records after that one, in order of writing; all of them, if it is not here."""
        page = f"SELECT position, {COLUMNS} FROM audit WHERE position > ? ORDER BY 1 LIMIT {PAGE}"
        position = self._position(after_id)
        while rows := self._rows(page, position):
            yield [readable(*row[1:]) for row in rows]
            position = rows[-1][0]

    def holds(self, event_id: str) -> bool:
        return self._position(event_id) > 0

    def count_after(self, event_id: str | None) -> int:
        query = "SELECT count(*) FROM audit WHERE position > ?"
        return int(self._rows(query, self._position(event_id))[0][0])

    def last_expired(self, before_s: float, now_s: float, spare_from: str | None) -> int | None:
        """The position up to which all may go; with `spare_from`, it is before that record's.

        A date may come from a wrong clock, and the order of writing cannot. So a record stays
        while an earlier one does, and one with no real date goes only with a later one.
        """
        kept = "SELECT position FROM audit WHERE +time BETWEEN ? AND ? ORDER BY position LIMIT 1"
        [(end,)] = self._rows(kept, before_s, now_s + DAY_S) or [(float("inf"),)]
        if spare_from is not None:
            end = min(end, self._position(spare_from))
        query = "SELECT max(position) FROM audit WHERE +position < ? AND time >= ? AND time < ?"
        last: int | None = self._rows(query, end, _UNSET_S, before_s)[0][0]
        return last

    def delete_some(self, up_to: int) -> int:
        """Deletes the first few records up to a position, and returns how many."""
        some = "SELECT position FROM audit WHERE position <= ? ORDER BY 1 LIMIT ?"
        with self._database.transaction() as connection:
            query = f"DELETE FROM audit WHERE position IN ({some})"
            deleted = connection.execute(query, [up_to, _DELETED_AT_ONCE]).rowcount
        self._database.checkpoint()
        return deleted

    def _position(self, event_id: str | None) -> int:
        rows = self._rows("SELECT position FROM audit WHERE id = ?", event_id)
        return int(rows[0][0]) if rows else 0

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._database.connection() as connection:
            return connection.execute(query, values).fetchall()
