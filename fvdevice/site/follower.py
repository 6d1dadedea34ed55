"""A member's dealings with its site. For one thread at a time."""

from collections.abc import Callable
from typing import Self

from fvdevice.config import Config
from fvdevice.errors import Unavailable
from fvdevice.people.draft import Draft, Edit
from fvdevice.site.census import SiteCensus
from fvdevice.site.collection import Collection
from fvdevice.site.link import Link
from fvdevice.site.replica import Replica
from fvdevice.site.staleness import Age, unknown_age
from fvdevice.site.tables import Tables
from fvdevice.store.census import StoreCensus
from fvdevice.store.faults import StoreFault
from fvdevice.store.membership import Membership
from fvdevice.store.moments import now
from fvdevice.store.store import Store
from fvdevice.store.writing import events_of

_MOST_UNSAVED = 100  # people whom a change can take into account without the store
_COLLECT_EVERY_S = 1.0
_TIDY_EVERY_S = 30.0


class Follower:
    def __init__(
        self,
        store: Store,
        config: Config,
        membership: Membership,
        aged: Callable[[Age], None] = lambda age: None,
    ) -> None:
        """`aged` is told whenever the copy is found to be right, or known to be wrong."""
        self._store = store
        self._aged = aged
        self._link = Link(membership.address, membership.password)
        self.tables = Tables(self._link, membership)
        self.replica = Replica(store, self.tables)
        self.collection = Collection(self._link, membership.unit, config, store)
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
            if error.reason in ("site_untrusted", "site_newer") or isinstance(error, StoreFault):
                self._aged(unknown_age())
            raise
        self._aged(Age(started))
        self.replica.take_newcomers()
        if started.uptime_s >= self._tidy_at_s:
            self._tidy_at_s = started.uptime_s + _TIDY_EVERY_S
            self.tables.upgrade()
            self.collection.check_in()
            self.collection.declare_layout()
            self.collection.prune()
        if started.uptime_s >= self._collect_at_s:
            if self.collection.collect():
                return True
            self._collect_at_s = started.uptime_s + _COLLECT_EVERY_S
        return self.replica.backlog > 0

    def write(self, census: StoreCensus, edit: Edit, actor: str, why: str) -> Draft:
        """The edit and its checks run under the site's lock, on the site's latest entries."""
        self._catch_up()  # whatever is slow happens before the lock is taken
        census.catch_up()
        with self.tables.locked():
            self.replica.refresh()
            everyone = SiteCensus(census, self.replica, self.tables)
            edit(draft := Draft(everyone))
            everyone.require_samples(draft.records.values())
            events = events_of(draft, actor, why)
            if draft.records:
                self.replica.publish(draft.records)
            self.collection.add(events)
        try:
            self._store.copy(list(draft.records.values()), events)
        except StoreFault as fault:  # the change holds at the other doors, so it has been made
            self._aged(unknown_age())
            draft.notes.append(
                f"The site has the change, but this scanner could not save it yet. {fault}"
            )
        return draft

    def _catch_up(self) -> None:
        self.replica.refresh()
        while self.replica.backlog > _MOST_UNSAVED:
            self.replica.take_urgent()
            self.replica.take_newcomers()
