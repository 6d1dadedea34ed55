"""A unit's own store: people, their fingers, the audit log and a few remembered values."""

import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from fvdevice.config import Config
from fvdevice.people.limits import binds, limited
from fvdevice.people.records import Entry, Person, Record
from fvdevice.store import audit
from fvdevice.store.audit import AuditLog, Event, new_event
from fvdevice.store.database import PATIENCE_S, Database
from fvdevice.store.faults import StoreFault, damaged
from fvdevice.store.memory import AUDIT_COLLECTED, Memory
from fvdevice.store.migration import up_to_date
from fvdevice.store.revocations import Revocations
from fvdevice.store.rows import Codes, Rows
from fvdevice.store.schema import check_and_upgrade, create_file, load_sealer
from fvdevice.store.sealing import Sealer, create_key
from fvdevice.store.usage import Usage

_PAGE = 200
_REVOCATIONS = "revocations.db"
_SCRUB_PATIENCE_S = 2.0
_CHANGED = "SELECT user_id, sealed FROM people WHERE revision > :since"
_EVERYONE = """
    SELECT user_id, sealed FROM people UNION ALL
    SELECT user_id, NULL FROM codes WHERE user_id NOT IN (SELECT user_id FROM people)
"""


class Transaction:
    """What one writer does to the store, whole or not at all."""

    def __init__(self, connection: sqlite3.Connection, sealer: Sealer) -> None:
        self.memory = Memory(connection, sealer)
        self.usage = Usage(connection, sealer)
        self.written: list[Entry] = []
        self.deleted = False
        self.notes: list[str] = []  # on what failed after the commit
        self._connection = connection
        self._rows = Rows(sealer)

    def entry(self, user: str) -> Entry:
        return self._rows.entry(self._connection, user)

    def put(self, record: Record) -> None:
        """Only for a record that a `Draft` has passed, here or at the site, or for less of one."""
        self.deleted |= self._rows.write(self._connection, record)
        self.deleted |= bool(self.usage.forget_all_but(record.entry))
        self.written.append(record.entry)

    def put_within(self, limit: Entry, record: Record) -> None:
        """Writes the record less what the limit has taken, if the limit binds it."""
        if binds(limit, record.entry):
            self.put(record.under(limited(record.entry, limit)))
            if record.entry.person:
                kind, why = "remove" if limit.removed else "update", "an earlier version came back"
                self.audit([new_event(kind, "scanner", limit.user, why, {})])

    def audit(self, events: Iterable[Event]) -> None:
        audit.insert(self._connection, events)


class Store:
    """Safe to share among threads and processes. Failures of disk or file raise StoreFault.

    Making one opens nothing yet, so a daemon can run on a store that is to be mended.
    """

    _sealer: Sealer
    _rows: Rows

    def __init__(self, path: Path, key_path: Path) -> None:
        self.is_copy = False  # so that writing to it is of no use
        self._key_path = key_path
        self._watching = threading.Lock()
        self._rollbacks = self._last_revision = self._honoured = 0
        self._database = Database(path, self._prepare)
        self.audit = AuditLog(self._database)
        self._scrub_owed = True  # the last process may have died between a removal and its scrub

    def _prepare(self) -> None:
        self._sealer = load_sealer(self._key_path)
        self._rows = Rows(self._sealer)
        check_and_upgrade(self._database, self._sealer)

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
        store = cls(path, key_path)
        store.opening()
        return store

    @classmethod
    @contextmanager
    def for_reading(cls, config: Config, scratch: Path | None = None) -> Iterator["Store"]:
        """SQLite writes even to read, so from a full or read-only disk this opens a copy."""
        with ExitStack() as stack:
            try:
                store = cls.of(config)
            except StoreFault as fault:
                if fault.reason not in ("store_full", "store_forbidden"):
                    raise
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=scratch))
                for name in "store.db", "store.db-wal", _REVOCATIONS:
                    with suppress(FileNotFoundError):
                        shutil.copy2(config.state_dir / name, folder)
                store = cls.open(Path(folder, config.store_path.name), config.secret("store.key"))
                store.is_copy = True
            yield stack.enter_context(store)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def opening(self) -> int:
        """Changes when the file is opened anew, or overwritten with an earlier copy of itself.

        Whatever was read from it before may then no longer hold.
        """
        with self._watching:
            revision = self.revision()
            self._rollbacks += revision < self._last_revision
            self._last_revision = revision
            return self._database.openings + self._rollbacks

    def honour_revocations(self) -> None:
        """Once for each opening, takes again what an earlier copy of the store has given back."""
        if (opening := self.opening()) == self._honoured:
            return
        limits = (self.revocations.read() or {}).values()
        if binding := [limit for limit in limits if binds(limit, self.entry(limit.user))]:
            with self.transaction() as transaction:
                for limit in binding:
                    transaction.put_within(limit, self.read(limit.user))
        self._honoured = opening
        with suppress(StoreFault):  # the service tries again, and says so
            self.note_revocations([])

    def note_revocations(self, changed: Sequence[Entry]) -> None:
        """Notes everyone instead, if the file is new, was lost or is damaged."""
        if self.revocations.is_complete():
            self.revocations.note(changed)
        else:
            self.revocations.complete(self.entries())

    def check(self) -> None:
        """Checks the file's structure and the remembered values, which may take seconds."""
        with self._database.connection() as connection:
            (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            names = connection.execute("SELECT name FROM memory").fetchall()
        if finding != "ok":
            raise damaged(finding)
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
        with self._database.connection() as connection:
            rows = connection.execute(_CHANGED if since else _EVERYONE, {"since": since}).fetchall()
        return sorted((self._rows.open_entry(*row) for row in rows), key=attrgetter("user"))

    def entry(self, user: str) -> Entry:
        with self._database.connection() as connection:
            return self._rows.entry(connection, user)

    def read(self, user: str) -> Record:
        with self._database.snapshot() as connection:
            return self._rows.record(connection, user)

    def pictures(self, user: str, finger: str) -> list[bytes]:
        with self._database.snapshot() as connection:
            return self._rows.pictures(connection, self._rows.entry(connection, user), finger)

    def codes(self, since: int) -> Iterator[tuple[int, Entry, int, Codes]]:
        """The revision, entry, code version and codes of each user changed after a revision."""
        query = "SELECT revision, user_id, sealed FROM people WHERE revision > ? ORDER BY 1 LIMIT ?"
        while True:
            with self._database.snapshot() as connection:
                rows = connection.execute(query, [since, _PAGE]).fetchall()
                entries = [(at, self._rows.open_entry(user, sealed)) for at, user, sealed in rows]
                page = [(at, e, *self._rows.codes(connection, e)) for at, e in entries]
            yield from page
            if len(rows) < _PAGE:
                return
            since = rows[-1][0]

    @contextmanager
    def usage(self) -> Iterator[Usage]:
        """For reading. A transaction has its own."""
        with self._database.connection() as connection:
            yield Usage(connection, self._sealer)

    @property
    def folder(self) -> Path:
        return self._database.path.parent

    @property
    def revocations(self) -> Revocations:
        return Revocations(self.folder / _REVOCATIONS, self._sealer)

    @contextmanager
    def transaction(self, patience_s: float = PATIENCE_S) -> Iterator[Transaction]:
        with self._database.transaction(patience_s) as connection:
            yield (transaction := Transaction(connection, self._sealer))
        # The change is durable now, and whatever fails from here on must not say otherwise.
        try:
            if transaction.written:
                self.note_revocations(transaction.written)
        except StoreFault as fault:
            transaction.notes.append(
                f"Until the service can note this change in revocations.db, a backup could undo it "
                f"if the store were lost. {fault}"
            )
        with suppress(StoreFault):  # the next write will meet the same fault
            if transaction.deleted:
                self.scrub(deleted=True)
            elif transaction.written:
                self._database.checkpoint()

    def copy(self, records: Sequence[Record], events: Sequence[Event] = ()) -> None:
        """Writes those of a small batch of the site's records that are later than those held."""
        records = [up_to_date(record) for record in records]
        limits = self.revocations.read({record.entry.user for record in records}) or {}
        with self.transaction() as transaction:
            for record in records:
                entry, limit = record.entry, limits.get(record.entry.user)
                if entry.supersedes(transaction.entry(entry.user)):
                    transaction.put(record)
                    # A change that was made at the site since the join is the latest word.
                    if limit and limit.supersedes(entry):
                        transaction.put_within(limit, record)
            transaction.audit(events)

    def resample(self, records: Iterable[Record], patience_s: float = PATIENCE_S) -> None:
        """Writes rebuilt or recovered samples, of those who have not changed since."""
        with self.transaction(patience_s) as transaction:
            for record in records:
                if transaction.entry(record.entry.user).version == record.entry.version:
                    transaction.put(record)

    def scrub(self, *, deleted: bool = False) -> None:
        """Clears deleted bytes from the files: now, or if a reader or a crash left that undone."""
        if deleted or self._scrub_owed:
            self._scrub_owed = done = False
            try:
                done = self._database.scrub(_SCRUB_PATIENCE_S * deleted)
            except StoreFault as fault:
                if fault.reason != "store_busy":
                    raise
            finally:
                self._scrub_owed |= not done

    def record(
        self, kind: str, actor: str, user: str | None = None, why: str = "", **detail: Any
    ) -> None:
        """Adds to the audit log, durably."""
        self.audit.add([new_event(kind, actor, user, why, detail)])

    def last_collected(self) -> str:
        """The id of the last audit record that the site has; empty if it has none."""
        return (self.recall(AUDIT_COLLECTED) or b"").decode()

    def recall(self, name: str) -> bytes | None:
        with self._database.connection() as connection:
            return Memory(connection, self._sealer).recall(name)

    def remember(self, name: str, value: bytes) -> None:
        with self.transaction() as transaction:
            transaction.memory.remember(name, value)
