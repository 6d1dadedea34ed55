"""The store's tables, and making and recognising a store's file. docs/store.md describes them."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from fvdevice.durable import sync
from fvdevice.errors import BadInput
from fvdevice.store.database import Database
from fvdevice.store.faults import StoreFault, damaged
from fvdevice.store.sealing import BrokenSeal, Sealer, read_key

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"fvdb")

# When SQLite rebalances a table it leaves stray copies of rows, which secure_delete never finds.
# A page of padding pushes each sealed value onto overflow pages, and those are never copied.
_SEALED = "padding BLOB DEFAULT (zeroblob(4096)), sealed BLOB NOT NULL"

_TABLES = f"""
    PRAGMA page_size = 4096;
    PRAGMA auto_vacuum = NONE;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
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
    for existing in (path, Path(f"{path}-wal")):
        if existing.exists():
            raise BadInput("store_exists", f"{existing} is in the way. Move it aside first.")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600, exist_ok=False)
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(draft, folder.st_uid, folder.st_gid, follow_symlinks=False)
    with closing(Database(draft)) as database, database.connection() as connection:
        connection.executescript(_TABLES)
        connection.execute(
            "INSERT INTO memory (name, sealed) VALUES ('key', ?)",
            [sealer.seal(b"", "value", "key")],
        )
        connection.commit()
    draft.rename(path)
    sync(path.parent)


def check_file(connection: sqlite3.Connection, sealer: Sealer) -> None:
    """Raises unless this is a store that this release and this key can read."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise damaged("the file is empty, or belongs to another program")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise StoreFault(
            "store_newer",
            f"The store has format {version}, and this release reads {FORMAT}. Upgrade fvdevice.",
        )
    (sealed,) = connection.execute("SELECT max(sealed) FROM memory WHERE name = 'key'").fetchone()
    try:
        sealer.open(sealed, bytes, "value", "key")
    except BrokenSeal:
        raise StoreFault(
            "store_key",
            "store.key is not this store's key. Put the right one back, or move the store aside "
            "and run `fvdevice restore BACKUP`.",
        ) from None
