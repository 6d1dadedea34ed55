"""Answers what the rules about people ask, from a store, at a cost that follows what changed."""

import threading
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from fvdevice.people.census import Likeness
from fvdevice.people.ids import folded
from fvdevice.people.records import Entry, Record, Samples
from fvdevice.store.migration import up_to_date
from fvdevice.store.store import Store

if TYPE_CHECKING:
    from fvdevice.store.fingers import Fingers


class StoreCensus:
    """Each answer is of the store as it is, and so holds for as long as a transaction does."""

    def __init__(self, store: Store, incoming: Collection[Entry] = ()) -> None:
        self._store, self._incoming = store, incoming
        self._lock = threading.Lock()
        self._opening = self._revision = 0
        self._keys: dict[str, tuple[str | int, ...]] = {}  # a user's folded id and card
        self._users: defaultdict[str | int, set[str]] = defaultdict(set)

    @cached_property
    def fingers(self) -> "Fingers":
        from fvdevice.store.fingers import Fingers  # `site status` must not wait for Numba

        return Fingers(self._store, self._incoming)

    def catch_up(self) -> None:
        """Call it before taking a lock, so that little is left to load while others wait."""
        self._refresh()
        self.fingers.refresh()

    def entry(self, user: str) -> Entry:
        return self._store.entry(user)

    def record(self, user: str) -> Record:
        return up_to_date(self._store.read(user))

    def card_holders(self, card: int) -> list[str]:
        return self._holders(card)

    def similar_ids(self, user: str) -> list[str]:
        return self._holders(folded(user))

    def finger_holders(self, samples: Samples) -> list[tuple[str, str]]:
        return self.fingers.holders(samples)

    def likeness(self, first: Samples, second: Samples) -> Likeness:
        return self.fingers.likeness(first, second)

    def _holders(self, key: str | int) -> list[str]:
        self._refresh()
        with self._lock:
            return sorted(self._users.get(key, ()))

    def _refresh(self) -> None:
        with self._lock:
            if (opening := self._store.opening()) != self._opening:
                self._opening, self._revision = opening, 0
                self._keys.clear()
                self._users.clear()
            if (revision := self._store.revision()) == self._revision:
                return
            for entry in self._store.entries(self._revision):
                for key in self._keys.pop(entry.user, ()):
                    self._users[key].remove(entry.user)
                if person := entry.person:
                    card = () if person.card is None else (person.card,)
                    self._keys[entry.user] = (folded(entry.user), *card)
                    for key in self._keys[entry.user]:
                        self._users[key].add(entry.user)
            self._revision = revision
