"""Making a backup, and merging one into a store. The service may be running for both."""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from fvdevice.config import Config
from fvdevice.errors import BadInput, Refused
from fvdevice.people.records import Entry, Record, batches
from fvdevice.site.directory import Directory
from fvdevice.site.membership import load_membership
from fvdevice.store.audit import Event, new_event, with_device
from fvdevice.store.backup_file import BackupReader, Events, Heading, Part, People, write_parts
from fvdevice.store.migration import up_to_date
from fvdevice.store.store import Store

MIN_PASSPHRASE = 8
_BREATH_S = 0.002  # between transactions, so that a waiting verdict gets its turn
_EVENTS_AT_ONCE = 100


def back_up(store: Store, config: Config, path: Path, passphrase: str, actor: str) -> Counter[str]:
    """Returns the number of people, fingers and audit_records. Each person is read as a whole."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise BadInput("weak_passphrase", f"Use a passphrase of {MIN_PASSPHRASE} letters or more.")
    if os.path.lexists(path):
        raise BadInput("file_exists", f"{path} exists. Give the backup another name.")
    counts = Counter(people=0, fingers=0, audit_records=0)
    write_parts(path, passphrase, _parts(store, config, counts))
    store.record("backup", actor, file=str(path.absolute()), people=counts["people"])
    return counts


def _parts(store: Store, config: Config, counts: Counter[str]) -> Iterator[Part]:
    membership = load_membership(store)
    yield Heading(time.time(), config.device, str(membership.address) if membership else None)
    for batch in batches(store.read(entry.user) for entry in store.entries()):
        for record in batch:
            counts.update(people=bool(record.entry.person), fingers=len(record.samples))
        yield People(batch)
    last = None
    while events := store.audit.after(last):
        counts.update(audit_records=len(events))
        yield Events(events)
        last = events[-1].id


@dataclass
class Restored:
    """What became of each user in the backup."""

    heading: Heading
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)  # the backup knew of their removal
    removed_since: list[str] = field(default_factory=list)  # and so left out
    changed_since: list[str] = field(default_factory=list)  # and so left as they are
    clashes: list[str] = field(default_factory=list)  # likewise, but neither version is the later


def restore(
    config: Config,
    path: Path,
    passphrase: str,
    actor: str,
    *,
    revive: Collection[str] = (),
    without_site: bool = False,
) -> Restored:
    """Reads the whole file before it changes anything. If interrupted, it can be run again."""
    with path.open("rb") as file:
        reader = BackupReader(file, passphrase)
        heading = next(parts := reader.parts())
        assert isinstance(heading, Heading)
        deque(parts, maxlen=0)
        opener = Store.open if config.store_path.exists() else Store.create
        with opener(config.store_path, config.secret("store.key")) as store:
            if heading.site and not (load_membership(store) or without_site):
                raise Refused(
                    "site_backup",
                    f"This backup comes from a member of {heading.site}, which may have removed "
                    "people since. Run `fvdevice site join` first, or if that site is gone for "
                    "good, add --without-site.",
                )
            made = datetime.fromtimestamp(heading.made_at).astimezone()
            why = f"from the backup of {heading.device}, {made.isoformat(timespec='seconds')}"
            store.record("restore", actor, why=why, file=str(path.absolute()))
            merger = _Merger(Restored(heading), revive, actor, why)
            with Directory(store, config) as directory:
                for part in reader.parts():
                    merger.take(part, store, directory)
            return merger.report


@dataclass(frozen=True)
class _Merger:
    report: Restored
    revive: Collection[str]
    actor: str
    why: str

    def take(self, part: Part, store: Store, directory: Directory) -> None:
        if isinstance(part, People):
            directory.revise(partial(self._propose, [up_to_date(r) for r in part.records]))
            time.sleep(_BREATH_S)
        elif isinstance(part, Events):
            events = [with_device(event, self.report.heading.device) for event in part.events]
            for start in range(0, len(events), _EVENTS_AT_ONCE):
                store.merge([], events[start : start + _EVENTS_AT_ONCE])
                time.sleep(_BREATH_S)

    def _propose(
        self, saved: list[Record], latest: Callable[[str], Entry]
    ) -> tuple[list[Record], list[Event]]:
        records = [new for old in saved if (new := self._choose(old, latest(old.entry.user)))]
        events = []
        for entry in (record.entry for record in records):
            if entry.person or latest(entry.user).person:
                (self.report.restored if entry.person else self.report.removed).append(entry.user)
                kind = "restore" if entry.person else "remove"
                events.append(new_event(kind, self.actor, entry.user, self.why, {}))
        return records, events

    def _choose(self, record: Record, held: Entry) -> Record | None:
        saved, report = record.entry, self.report
        if saved.mark == held.mark:
            return None
        if saved.supersedes(held):
            return record
        if saved.person is None:  # a removal wins over a change that did not know of it
            unaware = held.person and held.related_to(saved) and not held.includes(saved)
            return Record(held.then(None, also=saved)) if unaware else None
        if held.person:
            (report.changed_since if held.includes(saved) else report.clashes).append(saved.user)
        elif saved.user in self.revive:
            return record.under(held.then(saved.person, also=saved))
        else:
            report.removed_since.append(saved.user)
        return None
