"""The store's tables, and making, recognising and upgrading its file. See docs/store.md."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import msgpack

from fvdevice.durable import open_private, sync
from fvdevice.errors import BadInput
from fvdevice.people.clock import Moment, Timeline
from fvdevice.store.database import Database
from fvdevice.store.faults import StoreFault, damaged, fault_of
from fvdevice.store.memory import KEY_CHECK, TIMELINE, Memory
from fvdevice.store.moments import now
from fvdevice.store.sealing import BrokenSeal, Sealer, read_key

APPLICATION_ID = int.from_bytes(b"fvdb")

# No seal covers a revision. A row with a damaged one would be hidden from the gallery.
_MISNUMBERED = "revision IS NULL OR revision < 1 OR revision > 1 << 48"

# When SQLite rebalances a table it leaves stray copies of rows, which secure_delete never finds.
# A page of padding pushes each sealed value onto overflow pages, and those are never copied.
_SEALED = "padding BLOB DEFAULT (zeroblob(4096)), sealed BLOB NOT NULL"

# Format 1. A new store is made so and then upgraded, so that every store has come the same way.
_TABLES = f"""
    PRAGMA page_size = 4096;
    PRAGMA auto_vacuum = NONE;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = 1;
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE people (user_id TEXT PRIMARY KEY, revision INTEGER UNIQUE, {_SEALED}) STRICT;
    CREATE TABLE codes (user_id TEXT PRIMARY KEY, {_SEALED}) STRICT;
    CREATE TABLE pictures (
        user_id TEXT, finger TEXT, {_SEALED}, PRIMARY KEY (user_id, finger)
    ) STRICT;
    CREATE TABLE memory (name TEXT PRIMARY KEY, {_SEALED}) STRICT;
    CREATE TABLE audit (
        position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL,
        kind TEXT NOT NULL, actor TEXT NOT NULL, user_id TEXT, why TEXT NOT NULL,
        detail TEXT NOT NULL
    ) STRICT;
    CREATE INDEX audit_time ON audit (time);
"""


def _to_format_2(connection: sqlite3.Connection, memory: Memory, path: Path) -> None:
    """The latest day seen becomes a timeline, and people learn which fingers they have lost."""
    day = memory.recall("latest_day")
    latest_s = datetime.fromisoformat(day.decode()).timestamp() if day else 0.0
    # The clock may be wrong just now, so start from when the store was last in use.
    memory.remember(TIMELINE, msgpack.encode(Timeline(_last_use(path), latest_s)))
    memory.forget("latest_day")
    removals = """SELECT user_id, sealed, json_group_array(DISTINCT detail ->> 'finger')
        FROM audit JOIN people USING (user_id)
        WHERE kind = 'remove' AND iif(json_valid(detail), detail ->> 'finger', NULL) NOT NULL
        GROUP BY user_id"""
    for user, sealed, fingers in connection.execute(removals).fetchall():
        with suppress(BrokenSeal):
            entry = memory.sealer.open(sealed, dict[str, Any], "entry", user)
            if person := entry["person"]:
                person["removed_fingers"] = sorted({*json.loads(fingers)} - {*person["fingers"]})
                values = memory.sealer.seal(entry, "entry", user), user
                connection.execute("UPDATE people SET sealed = ? WHERE user_id = ?", values)


def _to_format_3(connection: sqlite3.Connection, memory: Memory, path: Path) -> None:
    """A table for what the scanner notes about each finger at its door."""
    connection.execute(f"""CREATE TABLE usage (
        user_id TEXT, finger TEXT, kind TEXT, enrolled_at REAL NOT NULL, {_SEALED},
        PRIMARY KEY (user_id, finger, kind)
    ) STRICT""")


def _last_use(path: Path) -> Moment:
    logged = [file for file in [Path(f"{path}-wal")] if file.exists() and file.stat().st_size]
    return Moment("", 0, max(file.stat().st_mtime for file in [path, *logged]))


# Each step takes a store from one format to the next. Released steps are never changed.
_UPGRADES: list[Callable[[sqlite3.Connection, Memory, Path], None]] = [_to_format_2, _to_format_3]
FORMAT = 1 + len(_UPGRADES)


def load_sealer(key_path: Path) -> Sealer:
    try:
        return Sealer(read_key(key_path))
    except (OSError, ValueError) as error:
        raise StoreFault(
            "store_key",
            f"The store's key, {key_path}, cannot be used: {error}. Use sudo, or put the key "
            "that `fvdevice init` made back in its place.",
        ) from error


def create_file(path: Path, sealer: Sealer) -> None:
    """The file appears whole or not at all, and belongs to whoever owns its folder."""
    if path.exists():
        raise BadInput("store_exists", f"{path} is in the way. Move it aside first.")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite would play the log of a store that was deleted into the new one.
    if (log := Path(f"{path}-wal")).exists():
        log.replace(path.with_suffix(".orphaned-wal"))
    Path(f"{path}-shm").unlink(missing_ok=True)
    draft = path.with_suffix(f".new-{os.getpid()}")
    os.close(open_private(draft))
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(_TABLES)
            memory = Memory(connection, sealer)
            memory.remember(KEY_CHECK, b"")
            _upgrade(connection, memory, draft)
            memory.remember(TIMELINE, msgpack.encode(Timeline.begin(now())))
            connection.commit()
        os.link(draft, path)  # unlike a rename, it cannot replace a store made a moment ago
    except sqlite3.Error as error:
        raise fault_of(error, path) from error
    finally:
        draft.unlink()
    sync(path.parent)


def check_and_upgrade(database: Database, sealer: Sealer) -> None:
    """Raises unless this release and key can read the store. Upgrades it whole or not at all."""
    with database.connection() as connection:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise damaged("the file is empty, or belongs to another program")
        if (version := _format(connection)) > FORMAT:
            message = f"The store has format {version}, and this release reads {FORMAT}."
            raise StoreFault("store_newer", f"{message} Upgrade fvdevice.")
        try:
            if version < 1 or Memory(connection, sealer).recall(KEY_CHECK) is None:
                raise damaged("its first rows are gone")
        except BrokenSeal:
            raise StoreFault(
                "store_key",
                "store.key is not this store's key. Put the right one back, or move the store "
                "aside and run `fvdevice restore BACKUP`.",
            ) from None
        misnumbered = connection.execute(f"SELECT 1 FROM people WHERE {_MISNUMBERED}").fetchone()
    if version < FORMAT or misnumbered:
        with database.transaction() as connection:
            _upgrade(connection, Memory(connection, sealer), database.path)
            sound = f"SELECT coalesce(max(revision), 0) FROM people WHERE NOT ({_MISNUMBERED})"
            (last,) = connection.execute(sound).fetchone()
            connection.execute(
                f"UPDATE people SET revision = ? + rowid WHERE {_MISNUMBERED}", [last]
            )


def _upgrade(connection: sqlite3.Connection, memory: Memory, path: Path) -> None:
    for step in _UPGRADES[_format(connection) - 1 :]:
        step(connection, memory, path)
        connection.execute(f"PRAGMA user_version = {_format(connection) + 1}")


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
