"""Everyone at the site: the unit's own store, and the few changes that it has yet to take in."""

from collections.abc import Iterable

from fvdevice.people.census import Overlay
from fvdevice.people.records import LOST, Entry, Record
from fvdevice.site.replica import Replica, untrusted
from fvdevice.site.tables import Tables
from fvdevice.store.census import StoreCensus
from fvdevice.store.migration import code_version, up_to_date


class SiteCensus(Overlay):
    """Good while the tables stay locked, after the replica's refresh."""

    def __init__(self, census: StoreCensus, replica: Replica, tables: Tables) -> None:
        super().__init__(census)
        self._replica, self._tables = replica, tables
        self._unreadable: set[str] = set()
        behind = [e for e in replica.behind() if census.entry(e.user).version != e.version]
        self._fetch(behind)

    def entry(self, user: str) -> Entry:
        return self._replica.entry(user)

    def record(self, user: str) -> Record:
        record, entry = super().record(user), self.entry(user)
        if user not in self.records and not (record.whole and record.entry == entry):
            self._fetch([entry])  # what is damaged here must not spread to the other doors
        return self.records.get(user, record)

    def require_samples(self, records: Iterable[Record]) -> None:
        """Raises rather than write a person without fingers that another scanner may still hold."""
        for record in records:
            if record.entry.user in self._unreadable and not record.whole:
                raise untrusted(f"the fingers of {record.entry.user!r} do not open")

    def _fetch(self, entries: list[Entry]) -> None:
        fetched = {record.entry.user: up_to_date(record) for record in self._tables.fetch(entries)}
        for entry in entries:
            if entry.user not in fetched:
                self._unreadable.add(entry.user)
                lost = {name: [(LOST, LOST)] * f.samples for name, f in entry.fingers.items()}
                fetched[entry.user] = Record(entry, lost, code_version())
        self.records |= fetched
