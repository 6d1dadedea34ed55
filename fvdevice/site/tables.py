"""The site's people in PostgreSQL: a sealed row each, and a sealed head that vouches for them all.

A seal shows that a row is real, but not that it is the latest, or that none is missing. The head
shows that: it holds the XOR of every row's mark. Marks are random and never leave a seal, so
whoever deletes a row or puts an old one back cannot make the sum come out.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import xor

from msgspec import DecodeError, Raw, Struct

from fvdevice.errors import BadInput, Refused, Unavailable
from fvdevice.people.records import Entry, Record
from fvdevice.site.link import BULK_PATIENCE_S, PATIENCE_S, Link, no_site
from fvdevice.store.batches import batches
from fvdevice.store.encoding import (
    PackedRecord,
    pack_entry,
    pack_record,
    unpack_entry,
    unpack_record,
)
from fvdevice.store.membership import Membership
from fvdevice.store.sealing import BrokenSeal, Sealer

# Layout 1. A new site is made so and then upgraded, so that every site has come the same way.
_TABLES = """
    CREATE SCHEMA IF NOT EXISTS fvdevice;
    CREATE TABLE fvdevice.site (
        format integer PRIMARY KEY, head bytea NOT NULL, alarms bigint NOT NULL DEFAULT 0
    );
    CREATE TABLE fvdevice.people (
        user_id text PRIMARY KEY, revision bigint NOT NULL, entry bytea NOT NULL, samples bytea,
        doubted boolean NOT NULL DEFAULT false
    );
    ALTER TABLE fvdevice.people ALTER samples SET STORAGE EXTERNAL;
    CREATE INDEX ON fvdevice.people (revision);
    CREATE TABLE fvdevice.units (
        id text PRIMARY KEY, name text NOT NULL, seen timestamptz NOT NULL, last_event text
    );
    CREATE TABLE fvdevice.audit (
        id text PRIMARY KEY, time double precision NOT NULL, kind text NOT NULL,
        actor text NOT NULL, user_id text, why text NOT NULL, detail json NOT NULL,
        device text NOT NULL, expires timestamptz NOT NULL
    );
    CREATE INDEX ON fvdevice.audit (time, id);
    CREATE INDEX ON fvdevice.audit (expires);
"""

# Each step takes a site from one layout to the next. Released steps are never changed. A scanner
# follows a later layout, but not a later `format`: a step raises that if the scanners of earlier
# releases would go wrong by it.
_UPGRADES = [
    """ALTER TABLE fvdevice.site ADD layout integer NOT NULL DEFAULT 1;
       ALTER TABLE fvdevice.units ADD layout integer NOT NULL DEFAULT 1""",
]
LAYOUT = 1 + len(_UPGRADES)
FORMAT = 1

log = logging.getLogger(__name__)


class Head(Struct, frozen=True):
    revision: int
    digest: bytes


def digest(entries: Iterable[Entry], start: bytes = b"") -> bytes:
    marks = (int.from_bytes(entry.version) for entry in entries)
    return reduce(xor, marks, int.from_bytes(start)).to_bytes(16)


@dataclass(frozen=True)
class View:
    """The database at one instant."""

    head: Head
    alarms: int
    entries: Mapping[str, Entry]  # those that are authentic
    unreadable: set[str]  # users whose samples some unit could not open

    def entry(self, user: str) -> Entry:
        return self.entries.get(user) or Entry(user)

    @property
    def whole(self) -> bool:
        return digest(self.entries.values()) == self.head.digest


class Tables:
    def __init__(self, link: Link, membership: Membership) -> None:
        self._link = link
        self._address = membership.address
        self._sealer = Sealer(membership.key)
        self._forged: set[str] = set()

    def create(self) -> None:
        with self._link.transaction():
            [(exists, encoding)] = self._link.run(
                "SELECT to_regclass('fvdevice.site'), current_setting('server_encoding')"
            )
            if exists:
                raise Refused(
                    "site_exists", f"{self._address} holds a site. Use `fvdevice site join`."
                )
            if encoding != "UTF8":
                raise BadInput(
                    "bad_encoding",
                    "Names need a database in UTF-8. Make it with `createdb -E UTF8 -T template0`.",
                )
            self._link.run(_TABLES)
            head = self._sealer.seal(Head(0, digest([])), "site head")
            self._link.run("INSERT INTO fvdevice.site VALUES (1, %s)", [head])
            self.upgrade()

    def upgrade(self) -> None:
        """Whole or not at all, by whichever scanner comes first."""
        if self._layout() < LAYOUT:
            with self._link.transaction():
                self._link.run("LOCK TABLE fvdevice.site")
                for step in _UPGRADES[self._layout() - 1 :]:
                    self._link.run(f"{step}; UPDATE fvdevice.site SET layout = layout + 1")

    def _layout(self) -> int:
        query = "SELECT (to_jsonb(site) ->> 'layout')::integer FROM fvdevice.site"
        return next((layout for (layout,) in self._link.run(query)), None) or 1

    def time_s(self) -> float:
        """By the server's clock."""
        return float(self._link.run("SELECT extract(epoch FROM now())::float8")[0][0])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Writers take turns, and so revisions are committed in the order of their numbers."""
        with self._link.transaction():
            self._link.run("SELECT FROM fvdevice.site FOR UPDATE")
            yield

    def view(self, after: int | None = None) -> View:
        """Everyone, or those who changed after that revision. One statement is one snapshot."""
        rows = self._link.run(
            "SELECT format, head, alarms, user_id, entry, doubted"
            " FROM fvdevice.site LEFT JOIN fvdevice.people ON %s OR revision > %s",
            [after is None, after or 0],
            BULK_PATIENCE_S if after is None else PATIENCE_S,
        )
        if not rows:
            raise no_site(self._address)
        version, head, alarms = rows[0][:3]
        if version > FORMAT:
            raise Unavailable("site_newer", "The site has a newer format. Upgrade fvdevice.")
        entries = {row[3]: entry for row in rows if (entry := self._open_entry(*row[3:5]))}
        return View(self._open_head(head), alarms, entries, {row[3] for row in rows if row[5]})

    def _open_head(self, sealed: bytes) -> Head:
        try:
            return self._sealer.open(sealed, Head, "site head")
        except BrokenSeal:
            raise Unavailable(
                "site_key",
                f"The site key does not fit {self._address}. Use the key that `site init` wrote; "
                "if this is that key, the database was altered: restore a dump of it.",
            ) from None

    def _open_entry(self, user: str | None, sealed: bytes) -> Entry | None:
        if user is None:
            return None
        try:
            return unpack_entry(self._sealer.open(sealed, Raw, "site entry", user))
        except (BrokenSeal, DecodeError):
            if user not in self._forged:
                log.warning("The site's row for %r is forged or damaged, and is ignored", user)
            self._forged.add(user)
            return None

    def fetch(self, entries: Iterable[Entry]) -> list[Record]:
        """Leaves out any that has changed since, or was altered."""
        wanted = {entry.user: entry for entry in entries}
        records = [Record(entry) for entry in wanted.values() if not entry.fingers]
        users = [user for user, entry in wanted.items() if entry.fingers]
        query = "SELECT user_id, samples FROM fvdevice.people WHERE user_id = ANY(%s)"
        for user, sealed in self._link.run(query, [users], BULK_PATIENCE_S) if users else ():
            try:
                packed = self._sealer.open(sealed, PackedRecord, "site", user, wanted[user].version)
                records.append(unpack_record(packed).under(wanted[user]))
            except (BrokenSeal, DecodeError):
                continue
        return records

    def publish(self, entries: Iterable[Entry], read: Callable[[str], Record], head: Head) -> None:
        """Call it inside `locked()`. `read` gives each user's record, a few at a time."""
        seal = self._sealer.seal
        for batch in batches(entries):
            users = [entry.user for entry in batch]
            sealed = [seal(pack_entry(entry), "site entry", entry.user) for entry in batch]
            samples = [
                seal(pack_record(read(e.user).under(e)), "site", e.user, e.version)
                if e.fingers
                else None
                for e in batch
            ]
            self._link.run(
                "INSERT INTO fvdevice.people (revision, user_id, entry, samples)"
                " SELECT %s, * FROM unnest(%s::text[], %b::bytea[], %b::bytea[])"
                " ON CONFLICT (user_id) DO UPDATE SET revision = excluded.revision,"
                " entry = excluded.entry, samples = excluded.samples, doubted = false",
                [head.revision, users, sealed, samples if any(samples) else None],
                BULK_PATIENCE_S,
            )
        self._link.run("UPDATE fvdevice.site SET head = %s", [seal(head, "site head")])

    def raise_alarm(self) -> None:
        """Asks every unit to compare the database with its own copy."""
        self._link.run("UPDATE fvdevice.site SET alarms = alarms + 1")

    def report_unreadable(self, users: list[str]) -> None:
        """Asks whoever holds these users' samples to write them again."""
        with self.locked():
            query = "UPDATE fvdevice.people SET doubted = true WHERE user_id = ANY(%s)"
            if self._link.run(f"{query} AND NOT doubted RETURNING 1", [users]):
                self.raise_alarm()
