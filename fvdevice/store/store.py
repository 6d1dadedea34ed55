"""A unit's own store: people, their fingers, the audit log and a few remembered values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from fvdevice.config import Config
from fvdevice.people.records import Entry, Person, Record
from fvdevice.store import audit
from fvdevice.store.audit import AuditLog, Event, new_event
from fvdevice.store.changes import Change, changed, erases_person, event_for
from fvdevice.store.database import Database
from fvdevice.store.faults import StoreFault, damaged
from fvdevice.store.migration import code_version, up_to_date
from fvdevice.store.rows import Codes, Rows
from fvdevice.store.schema import check_file, create_file, load_sealer
from fvdevice.store.sealing import Sealer, create_key

# Names of remembered values: the site that this unit has joined, and the last record it collected.
SITE = "site"
AUDIT_COLLECTED = "audit_collected"

_PAGE = 200
_SCRUB_PATIENCE_S = 2.0


class Store:
    """Safe to share among threads and processes. Failures of disk or file raise StoreFault."""

    def __init__(self, database: Database, sealer: Sealer) -> None:
        self.audit = AuditLog(database)
        self._database = database
        self._sealer = sealer
        self._rows = Rows(sealer)
        self._scrub_owed = True  # the last process may have died between a removal and its scrub

    @classmethod
    def create(cls, path: Path, key_path: Path) -> Self:
        """Makes an empty store, and its key too unless that exists."""
        if not key_path.exists():
            create_key(key_path)
        create_file(path, load_sealer(key_path))
        return cls.open(path, key_path)

    @classmethod
    def of(cls, config: Config) -> Self:
        """Opens the store of a configured unit."""
        return cls.open(config.store_path, config.secret("store.key"))

    @classmethod
    def open(cls, path: Path, key_path: Path) -> Self:
        database = Database(path)
        try:
            store = cls(database, load_sealer(key_path))
            with database.connection() as connection:
                check_file(connection, store._sealer)
        except StoreFault:
            database.close()
            raise
        return store

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check(self) -> None:
        """Reads and authenticates everything, which takes seconds in a large store."""
        with self._database.connection() as connection:
            check_file(connection, self._sealer)
            (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            orphan = connection.execute(
                "SELECT user_id FROM codes EXCEPT SELECT user_id FROM people"
            ).fetchone()
            names = connection.execute("SELECT name FROM memory").fetchall()
        if finding != "ok" or orphan:
            raise damaged(f"the entry of {orphan[0]} is gone" if orphan else finding)
        for entry in self.entries():
            self.read(entry.user)
        for (name,) in names:
            self.recall(name)

    def people(self) -> list[Person]:
        """Everyone, in order of id."""
        return [entry.person for entry in self.entries() if entry.person]

    def person(self, user: str) -> Person | None:
        return self.entry(user).person

    def revision(self) -> int:
        """Grows with every change to a person."""
        with self._database.connection() as connection:
            return connection.execute("SELECT max(revision) FROM people").fetchone()[0] or 0

    def entries(self, since: int = 0) -> list[Entry]:
        """Everyone, and everyone who was removed; or those changed after a revision."""
        query = "SELECT user_id, sealed FROM people WHERE revision > ?"
        with self._database.connection() as connection:
            rows = connection.execute(query, [since]).fetchall()
            rows.sort(key=itemgetter(0))
            return [self._rows.open_entry(user, sealed) for user, sealed in rows]

    def entry(self, user: str) -> Entry:
        with self._database.connection() as connection:
            return self._rows.entry(connection, user)

    def read(self, user: str) -> Record:
        with self._database.snapshot() as connection:
            return self._rows.record(connection, user)

    def pictures(self, user: str, finger: str) -> list[bytes]:
        with self._database.snapshot() as connection:
            return self._rows.pictures(connection, self._rows.entry(connection, user), finger)

    def changes(self, since: int) -> tuple[int, Iterable[tuple[str, Codes]]]:
        """The latest revision, and the codes of each user who has changed after `since`.

        No codes means that the user has no fingers now. The users are read as they are asked
        for, and codes that another recogniser made are rebuilt from their pictures and saved.
        """
        revision = self.revision()
        return revision, self._codes(since, revision) if revision > since else ()

    def _codes(self, since: int, until: int) -> Iterator[tuple[str, Codes]]:
        query = "SELECT revision, user_id, sealed FROM people WHERE revision > ? ORDER BY 1 LIMIT ?"
        today = code_version()
        while since < until:
            with self._database.snapshot() as connection:
                rows = connection.execute(query, [since, _PAGE]).fetchall()
                page = [
                    (user, *self._rows.codes(connection, self._rows.open_entry(user, sealed)))
                    for _, user, sealed in rows
                ]
            for user, version, codes in page:
                if codes and version != today:
                    codes = self._migrate(user)
                yield user, {f: [c for c in cs if c] for f, cs in codes.items() if any(cs)}
            since = rows[-1][0] if rows else until

    def _migrate(self, user: str) -> Codes:
        record = up_to_date(self.read(user))
        self.merge([record], accept=lambda new, held: new.mark == held.mark)
        return {finger: [code for code, _ in pairs] for finger, pairs in record.samples.items()}

    def apply(self, change: Change, actor: str, why: str) -> None:
        """Makes a change on this unit alone, and audits it in the same transaction."""
        while True:
            user = change.user
            old = Record(self.entry(user)) if erases_person(change) else self.read(user)
            if self.replace(old.entry, changed(old, change), event_for(change, actor, why)):
                return

    def replace(self, old: Entry, new: Record, event: Event) -> bool:
        """Writes a record and its audit record, unless someone else has changed `old` first."""
        with self._database.transaction() as connection:
            if self._rows.entry(connection, old.user).mark != old.mark:
                return False
            deleted = self._rows.write(connection, new)
            audit.insert(connection, [event])
        self._after_writing(deleted)
        return True

    def merge(
        self,
        records: Sequence[Record],
        events: Sequence[Event] = (),
        *,
        accept: Callable[[Entry, Entry], bool] = Entry.supersedes,
    ) -> None:
        """Writes those of a small batch of records that `accept(new, held)`, and the events."""
        records = [up_to_date(record) for record in records]
        deleted = False
        with self._database.transaction() as connection:
            for record in records:
                if accept(record.entry, self._rows.entry(connection, record.entry.user)):
                    deleted |= self._rows.write(connection, record)
            audit.insert(connection, events)
        self._after_writing(deleted)

    def _after_writing(self, deleted: bool) -> None:
        try:
            if deleted:
                self._scrub_owed = True
                self.scrub(_SCRUB_PATIENCE_S)
            else:
                self._database.checkpoint()
        except StoreFault:
            # The change is durable, and must not be reported as failed. The next write will
            # meet the same fault.
            return

    def scrub(self, patience_s: float = 0) -> None:
        """Clears deleted bytes from the files, if a reader or a crash has left that undone."""
        if self._scrub_owed:
            self._scrub_owed = False
            done = False
            try:
                done = self._database.scrub(patience_s)
            finally:
                self._scrub_owed |= not done

    def record(
        self, kind: str, actor: str, user: str | None = None, why: str = "", **detail: Any
    ) -> None:
        """Adds to the audit log, durably."""
        self.audit.add([new_event(kind, actor, user, why, detail)])

    def prune(self, keep_days: int) -> int:
        """Deletes older audit records, but none that a site has yet to collect.

        It works in short transactions and may take seconds in all. Returns how many went.
        """
        spare_from = self.last_collected() if self.recall(SITE) else None
        deleted = self.audit.prune(keep_days * audit.DAY_S, spare_from=spare_from)
        self._after_writing(deleted > 0)
        return deleted

    def last_collected(self) -> str:
        """The id of the last audit record that the site has; empty if it has none."""
        return (self.recall(AUDIT_COLLECTED) or b"").decode()

    def recall(self, name: str) -> bytes | None:
        with self._database.connection() as connection:
            row = connection.execute("SELECT sealed FROM memory WHERE name = ?", [name]).fetchone()
            return self._sealer.open(row[0], bytes, "value", name) if row else None

    def remember(self, name: str, value: bytes) -> None:
        with self._database.transaction() as connection:
            sealed = self._sealer.seal(value, "value", name)
            connection.execute("REPLACE INTO memory (name, sealed) VALUES (?, ?)", [name, sealed])

    def forget(self, *names: str) -> None:
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM memory WHERE name = ?", [[name] for name in names])
        self._after_writing(deleted=True)
