"""Merging a backup into a unit's store, or into its site. The service may be running."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import DecodeError, structs

from fvdevice.access.stored import flaws_of
from fvdevice.config import Config
from fvdevice.errors import Problem, Refused
from fvdevice.people.conflicts import Conflict
from fvdevice.people.draft import Action, Draft
from fvdevice.people.merging import Fate, restoring, suspended
from fvdevice.people.records import Entry, Record
from fvdevice.site.directory import Directory
from fvdevice.store.audit import readable, with_device
from fvdevice.store.backup_file import BackupReader, Events, Heading, People, newer
from fvdevice.store.census import StoreCensus
from fvdevice.store.clock import local_time, read_clock, save_timeline
from fvdevice.store.database import BREATH_S
from fvdevice.store.encoding import unpack_record
from fvdevice.store.membership import has_lost_membership, load_membership, membership_mark
from fvdevice.store.migration import up_to_date
from fvdevice.store.store import Store

_EVENTS_AT_ONCE = 100
_KINDS = {"restored": "restore", "restricted": "restore", "removed": "remove"}  # in the audit log


@dataclass
class Restored:
    """What became of each user in the backup."""

    heading: Heading
    users: defaultdict[Fate, list[str]] = field(default_factory=lambda: defaultdict(list))
    mended: list[str] = field(default_factory=list)  # their damaged samples were put back
    conflicts: list[Conflict] = field(default_factory=list)  # and so left out
    unconfirmed: list[str] = field(default_factory=list)  # restored, and not known here before
    notes: list[str] = field(default_factory=list)
    stopped_by: Problem | None = None


def restore(
    config: Config,
    path: Path,
    passphrase: str,
    actor: str,
    *,
    revive: Collection[str] = (),
    without_site: bool = False,
    cancel: threading.Event | None = None,
) -> Restored:
    """Reads the whole file before it changes anything. If it is stopped, it can be run again."""
    with path.open("rb") as file:
        reader = BackupReader(file, passphrase)
        heading = next(reader.parts())
        assert isinstance(heading, Heading)
        saved = {record.entry.user: record.entry for batch in _people(reader) for record in batch}
        opener = Store.open if config.store_path.exists() else Store.create
        with opener(config.store_path, config.secret("store.key")) as store:
            report = Restored(heading)
            if store.revocations.read() is None:
                report.notes.append(f"{store.revocations.path} is damaged, and was no help.")
            store.honour_revocations()
            _settle_site(store, heading, without_site)
            if not all(store.entry(user).includes(entry) for user, entry in saved.items()):
                save_timeline(store, lambda timeline: timeline.after(heading.latest_s))
            why = f"from the backup of {heading.device}, {local_time(heading.made_at)}"
            store.record("restore", actor, why=why, file=str(path.absolute()))
            census = StoreCensus(store, saved.values())
            with closing(Directory(store, config, census)) as directory:
                merger = _Merger(store, directory, saved, revive, actor, why, report)
                try:
                    for _ in merger.steps(reader):
                        if cancel and cancel.is_set():
                            raise Refused("cancelled", "The restore was interrupted.")
                        time.sleep(BREATH_S)
                except Problem as problem:
                    report.stopped_by = problem
            report.notes += filter(None, [read_clock(store).complaint])
            return report


def _settle_site(store: Store, heading: Heading, without_site: bool) -> None:
    if load_membership(store):
        return
    if without_site:
        membership_mark(store).unlink(missing_ok=True)
    elif heading.site or has_lost_membership(store):
        whose = "This backup comes from" if heading.site else "This unit was"
        raise Refused(
            "site_backup",
            f"{whose} a member of {heading.site or 'a site'}, which may have removed people "
            "since. Run `fvdevice site join` first, or if that site is gone for good, add "
            "--without-site.",
        )


def _people(reader: BackupReader) -> Iterator[list[Record]]:
    for part in reader.parts():
        if isinstance(part, People):
            try:
                yield [unpack_record(packed) for packed in part.records]
            except DecodeError:
                raise newer() from None


def _writes(reader: BackupReader) -> Iterator[list[Record]]:
    """A person at a time where each finger takes a search, since a verdict may be waiting."""
    for batch in _people(reader):
        if all(record.entry.compared for record in batch):
            yield batch
        else:
            yield from ([record] for record in batch)


@dataclass
class _Merger:
    store: Store
    directory: Directory
    saved: dict[str, Entry]
    revive: Collection[str]
    actor: str
    why: str
    report: Restored

    def steps(self, reader: BackupReader) -> Iterator[None]:
        """Yields before each transaction."""
        revoked, waiting = self.store.revocations.read() or {}, []
        for batch in _writes(reader):
            yield
            records = {record.entry.user: up_to_date(record) for record in batch}
            for conflict in self._merge(list(records.values()), revoked):
                if self._may_yield(conflict):
                    waiting.append(records[conflict.user])
                else:
                    self.report.conflicts.append(conflict)
            self._mend(records.values())
        self.report.conflicts += self._merge(waiting, revoked)
        for part in reader.parts():
            events = part.events if isinstance(part, Events) else []
            for start in range(0, len(events), _EVENTS_AT_ONCE):
                yield
                some = (readable(*structs.astuple(e)) for e in events[start:][:_EVENTS_AT_ONCE])
                self.store.audit.add(with_device(e, self.report.heading.device) for e in some)

    def _may_yield(self, conflict: Conflict) -> bool:
        """Whether the backup has yet to change the other person, which may end the conflict."""
        other = self.saved.get(conflict.other)
        return other is not None and not self.store.entry(conflict.other).includes(other)

    def _merge(self, records: list[Record], revoked: dict[str, Entry]) -> list[Conflict]:
        fates: dict[str, Fate] = {}
        strangers: list[str] = []
        conflicts: list[Conflict] = []

        def edit(draft: Draft) -> None:
            chosen = []
            for record in records:
                user, held = record.entry.user, draft.entry(record.entry.user)
                fates[user], new = restoring(
                    record, held, revoked.get(user), revive=user in self.revive
                )
                chosen += [new] if new else []
                strangers.extend([user] * (not held.history and user not in self.revive))
            conflicts.extend(draft.add(*chosen))
            for conflict in conflicts:
                del fates[conflict.user]
            for conflict in conflicts:
                self._bar_twin(conflict, draft)
            draft.actions += (Action(_KINDS[f], user) for user, f in fates.items() if f in _KINDS)

        self.report.notes += self.directory.write(edit, self.actor, self.why).notes
        for user, fate in fates.items():
            self.report.users[fate].append(user)
        self.report.unconfirmed += [user for user in strangers if fates.get(user) == "restored"]
        return conflicts

    def _bar_twin(self, conflict: Conflict, draft: Draft) -> None:
        """Leaving out the id that is barred must not let its finger open under the other."""
        left_out, twin = self.saved[conflict.user].person, draft.entry(conflict.other)
        barred = left_out and (left_out.last_day or not left_out.enabled)
        if barred and conflict.finger and twin == self.saved.get(conflict.other):
            draft.add(suspended(draft.record(twin.user)))
            draft.actions.append(Action("update", twin.user, {"enabled": False}))
            draft.notes.append(f"{twin.user} is disabled, as {conflict.user} may be barred.")

    def _mend(self, records: Collection[Record]) -> None:
        """Puts back the samples of a finger that is the same here, but has a flaw."""
        for saved in records:
            held = self.store.read(saved.entry.user)
            sound = {
                name: samples
                for name, samples in saved.samples.items()
                if held.entry.fingers.get(name) == saved.entry.fingers[name]
                and held.samples[name] != samples
                and flaws_of(held.samples[name])
                and not flaws_of(samples)
            }
            if sound:
                held = up_to_date(held)
                self.store.resample([structs.replace(held, samples={**held.samples, **sound})])
                self.report.mended.append(held.entry.user)
