"""A unit's copy of the site's people: following the database's changes, and making them."""

import logging
from collections.abc import Iterable, Mapping

from fvdevice.errors import Unavailable
from fvdevice.people.records import Entry, Record
from fvdevice.site.repair import lacking, repair
from fvdevice.site.tables import Head, Tables, View, digest
from fvdevice.store.batches import batches
from fvdevice.store.store import Store

log = logging.getLogger(__name__)


def untrusted(what: str) -> Unavailable:
    return Unavailable(
        "site_untrusted",
        f"The site's database was altered: {what}. Any scanner that holds the true version puts "
        "it back, so start them all and try again. If that does not help, restore a dump of "
        "the database.",
    )


class Replica:
    def __init__(self, store: Store, tables: Tables) -> None:
        self._store = store
        self._tables = tables
        self._head: Head | None = None
        self._alarms: int | None = None  # None calls for a full comparison
        self._store_opening = self._store_revision = 0
        self._entries: dict[str, Entry] = {}  # the site's, verified against the head
        # Users whose latest version is not in the store yet. The door admits the first kind
        # under an old version, so they cannot wait.
        self._urgent: set[str] = set()
        self._newcomers: set[str] = set()
        self._unreadable: set[str] = set()

    @property
    def backlog(self) -> int:
        return len(self._urgent) + len(self._newcomers)

    def entry(self, user: str) -> Entry:
        return self._entries.get(user) or Entry(user)

    def refresh(self) -> None:
        """Learns the site's latest entries, and verifies that they are all of them."""
        self._store.honour_revocations()  # or the site's word would pass for a later one
        opening, revision = self._store.opening(), self._store.revision()
        if opening != self._store_opening or not self._follow_changes():
            self._compare_everyone()
        self._store_opening, self._store_revision = opening, revision

    def _follow_changes(self) -> bool:
        """The usual way, at a cost that depends only on what changed. False if anything is odd."""
        if self._head is None or self._alarms is None:
            return False
        written = self._store.entries(since=self._store_revision)
        view = self._tables.view(after=self._head.revision)
        new, old = view.entries.values(), [self.entry(user) for user in view.entries]
        if not (
            view.alarms == self._alarms
            and all(map(Entry.includes, new, old))
            and digest([*new, *old], self._head.digest) == view.head.digest
        ):
            return False
        self._adopt(view, map(self._store.entry, view.entries))
        # The database may have gone back to just before this unit's own last change.
        return all(self.entry(ours.user).includes(ours) for ours in written)

    def _compare_everyone(self) -> None:
        held = self._store.entries()
        view = self._tables.view()
        if not view.whole or lacking(view, held):
            if count := repair(self._store, self._tables, self._head):
                log.warning("Gave the site's database %d people that it lacked", count)
                self._store.record("site_repair", "site", people=count)
            view = self._tables.view()
        if not view.whole:
            self._tables.raise_alarm()
            raise untrusted("a change is missing from it")
        self._entries = {}
        self._urgent, self._newcomers, self._unreadable = set(), set(), set()
        ours = {entry.user: entry for entry in held}
        self._adopt(view, (ours.get(user) or Entry(user) for user in view.entries))

    def _adopt(self, view: View, held: Iterable[Entry]) -> None:
        behind = [ours for ours in held if not ours.includes(view.entries[ours.user])]
        self._unreadable -= view.entries.keys()
        self._newcomers -= view.entries.keys()
        self._urgent |= {ours.user for ours in behind if ours.person}
        self._newcomers |= {ours.user for ours in behind if not ours.person}
        self._entries.update(view.entries)
        self._head, self._alarms = view.head, view.alarms

    def take_urgent(self) -> None:
        """Once this returns, the store admits nobody whom the site did not at the last refresh."""
        while self._urgent:
            self._take(self._urgent)
        for user in self._unreadable:
            if self._store.person(user):
                raise untrusted(f"the fingers of {user!r} do not open")

    def take_newcomers(self) -> None:
        """One batch, so that a removal never waits behind thousands of enrolments."""
        self._take(self._newcomers)

    def _take(self, queue: set[str]) -> None:
        taken = next(batches(map(self.entry, queue)), [])
        batch: list[Entry] = []
        records: list[Record] = []
        for entry in taken:
            held = self._store.read(entry.user)
            if held.entry.includes(entry):
                continue  # another process was quicker
            if not entry.includes(held.entry):
                self._alarms = None  # only a full comparison settles this
            elif entry.fingers.items() <= held.entry.fingers.items() and held.whole:
                records.append(held.under(entry))
            else:
                batch.append(entry)
        records += self._tables.fetch(batch)
        if records:
            self._store.copy(records)
        queue.difference_update(entry.user for entry in taken)
        fetched = {record.entry.user for record in records}
        if missed := [entry for entry in batch if entry.user not in fetched]:
            self._report(missed)

    def _report(self, missed: list[Entry]) -> None:
        """Samples that did not open: changed a moment ago, or else altered."""
        try:
            self.refresh()
            if users := [e.user for e in missed if self.entry(e.user).version == e.version]:
                log.warning("The site's fingers of %r are forged or damaged", users)
                self._tables.report_unreadable(users)
        except Unavailable:
            self._alarms = None  # they have left their queue, and must be found again
            raise
        self._urgent.difference_update(users)
        self._newcomers.difference_update(users)
        self._unreadable.update(users)

    def behind(self) -> list[Entry]:
        """The site's entries that the store may lack."""
        return [self.entry(user) for user in self._urgent | self._newcomers | self._unreadable]

    def publish(self, records: Mapping[str, Record]) -> None:
        """Call it while the tables are locked, after a refresh."""
        assert self._head
        new, old = [record.entry for record in records.values()], map(self.entry, records)
        head = Head(self._head.revision + 1, digest([*new, *old], self._head.digest))
        self._tables.publish(new, records.__getitem__, head)
