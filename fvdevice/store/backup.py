"""Making a backup. The service may be running, and the store need not be writable."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fvdevice.config import Config
from fvdevice.errors import BadInput
from fvdevice.people.records import DamagedEntry
from fvdevice.store.backup_file import Events, Heading, Part, People, write_parts
from fvdevice.store.batches import batches
from fvdevice.store.clock import read_clock
from fvdevice.store.encoding import pack_record
from fvdevice.store.faults import StoreFault
from fvdevice.store.membership import load_membership
from fvdevice.store.store import Store

MIN_PASSPHRASE = 8


@dataclass
class Saved:
    people: int = 0
    fingers: int = 0
    audit_records: int = 0
    damaged: list[str] = field(default_factory=list)  # users of whom some or all is missing
    audited: bool = False


def back_up(store: Store, config: Config, path: Path, passphrase: str, actor: str) -> Saved:
    """Saves all that can be read. Each person is read as a whole."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise BadInput("weak_passphrase", f"Use a passphrase of {MIN_PASSPHRASE} letters or more.")
    if os.path.lexists(path):
        raise BadInput("file_exists", f"{path} exists. Give the backup another name.")
    with suppress(StoreFault):
        store.honour_revocations()
    write_parts(path, passphrase, _parts(store, config, saved := Saved()))
    try:
        store.record("backup", actor, file=str(path.absolute()), people=saved.people)
    except StoreFault:  # a failing disk is the very time for a backup
        return saved
    saved.audited = not store.is_copy
    return saved


def _parts(store: Store, config: Config, saved: Saved) -> Iterator[Part]:
    site = membership.address if (membership := load_membership(store)) else None
    latest_s = read_clock(store).timeline.latest_s
    yield Heading(time.time(), config.device, str(site) if site else None, latest_s)
    for batch in batches(store.entries()):
        records = [store.read(entry.user) for entry in batch]
        for record in records:
            saved.people += bool(record.entry.person)
            saved.fingers += len(record.samples)
            if isinstance(record.entry, DamagedEntry) or not record.whole:
                saved.damaged.append(record.entry.user)
        yield People([pack_record(record) for record in records if record.entry.history])
    for events in store.audit.pages():
        saved.audit_records += len(events)
        yield Events(events)
