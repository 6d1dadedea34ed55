"""Whether the people whom a unit brings to the site break a rule with those who are there."""

from collections.abc import Collection, Iterable

from fvdevice.people.conflicts import Claims, Conflict
from fvdevice.people.records import Entry
from fvdevice.site.tables import Tables, View
from fvdevice.store.batches import batches
from fvdevice.store.census import StoreCensus
from fvdevice.store.migration import up_to_date
from fvdevice.store.store import Store


class Comparison:
    """What both sides hold is at peace with each, so only what each lacks has to meet.

    It remembers what it has compared: a first call with no lock leaves a second little to do.
    """

    def __init__(self, store: Store, tables: Tables) -> None:
        self._store, self._tables = store, tables
        self._census: StoreCensus | None = None
        self._brought: set[bytes] = set()
        self._found: dict[bytes, list[Conflict]] = {}  # by the version of the site's entry

    def conflicts(
        self, view: View, held: Iterable[Entry], brought: Collection[Entry]
    ) -> list[Conflict]:
        """In each, `user` is the site's person and `other` the one who is brought."""
        users, ours = {entry.user for entry in brought}, {entry.user: entry for entry in held}
        if not (versions := {entry.version for entry in brought if entry.person}):
            return []
        if self._census is None or versions != self._brought:
            self._census = StoreCensus(self._store, view.entries.values())
            self._brought, self._found = versions, {}
        theirs = [
            entry
            for user, entry in view.entries.items()
            if entry.person and user not in users and ours.get(user) != entry
        ]
        for batch in batches(entry for entry in theirs if entry.version not in self._found):
            for record in self._tables.fetch(batch):
                claims = Claims.of(up_to_date(record), Entry(record.entry.user))
                self._found[record.entry.version] = list(claims.against(self._census))
        found = (self._found.get(entry.version, []) for entry in theirs)
        return [conflict for some in found for conflict in some if conflict.other in users]
