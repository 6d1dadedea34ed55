"""A member's dealings with its site. For one thread at a time."""

from collections.abc import Callable
from typing import Self

from fvdevice.config import Config
from fvdevice.errors import Unavailable
from fvdevice.people.records import Entry, Record
from fvdevice.site.collection import Collection
from fvdevice.site.link import Link
from fvdevice.site.membership import Membership
from fvdevice.site.replica import Replica
from fvdevice.site.staleness import Age, now, unknown_age
from fvdevice.site.tables import Tables
from fvdevice.store.audit import Event
from fvdevice.store.changes import Change, Proposal, changed, erases_person, event_for
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store

_COLLECT_EVERY_S = 1.0
_TIDY_EVERY_S = 30.0


class Follower:
    def __init__(
        self, store: Store, config: Config, membership: Membership, aged: Callable[[Age], None]
    ) -> None:
        """`aged` is told whenever the copy is found to be right, or known to be wrong."""
        self._store = store
        self._aged = aged
        self._link = Link(membership.address, membership.password)
        self.tables = Tables(self._link, membership)
        self.replica = Replica(store, self.tables)
        self.collection = Collection(self._link, membership.unit, config)
        self._collect_at_s = self._tidy_at_s = 0.0

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self) -> bool:
        """Does a little of whatever is due, the most pressing first. True if more is waiting."""
        started = now()
        try:
            self.replica.refresh()
            self.replica.take_urgent()
        except Unavailable as error:
            # There is a change that cannot be read, or cannot be kept, and it may be a removal.
            if error.reason == "site_untrusted" or isinstance(error, StoreFault):
                self._aged(unknown_age())
            raise
        self._aged(Age(started))
        self.replica.take_newcomers()
        if started.uptime_s >= self._tidy_at_s:
            self._tidy_at_s = started.uptime_s + _TIDY_EVERY_S
            self.collection.check_in()
            self.collection.prune()
        if started.uptime_s >= self._collect_at_s:
            if self.collection.collect(self._store):
                return True
            self._collect_at_s = started.uptime_s + _COLLECT_EVERY_S
        return self.replica.backlog > 0

    def apply(self, change: Change, actor: str, why: str) -> None:
        def propose(latest: Callable[[str], Entry]) -> tuple[list[Record], list[Event]]:
            user = change.user
            old = Record(latest(user)) if erases_person(change) else self.replica.read(user)
            return [changed(old, change)], [event_for(change, actor, why)]

        self.revise(propose)

    def revise(self, propose: Proposal) -> None:
        """Works from the site's latest entries, under its lock, so that no change is lost."""
        self.replica.refresh()  # whatever is slow happens before the lock is taken
        with self.tables.locked():
            self.replica.refresh()
            records, events = propose(self.replica.entry)
            if records:
                self.replica.publish(records)
            self.collection.add(events)
        self._store.merge(records, events)
