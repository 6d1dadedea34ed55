"""The one road by which people change. The store and the site write a draft, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from fvdevice.people.census import Census, Group, Overlay
from fvdevice.people.conflicts import Claims, Conflict
from fvdevice.people.records import Entry, Record


@dataclass(frozen=True)
class Action:
    """For the audit log. It outlives a removal, so it holds no name and no card number."""

    kind: str
    user: str
    detail: dict[str, Any] = field(default_factory=dict)


class Draft(Overlay):
    """Everyone as they will be. A record gets in through `add`, and only if it breaks no rule."""

    def __init__(self, census: Census) -> None:
        super().__init__(census)
        self.actions: list[Action] = []
        self.notes: list[str] = []  # what else the administrator should know
        self.also_removed: list[tuple[str, str]] = []  # user and finger

    def add(self, *records: Record) -> list[Conflict]:
        """Takes the records as one change, so that a card can pass from one to another.

        Returns a conflict for each record that is left out. Of two new claims, the first stands.
        """
        batch = {record.entry.user: record for record in records}
        claims = {user: Claims.of(record, self.entry(user)) for user, record in batch.items()}
        found = {user: list(claims[user].against(self)) for user in batch}
        refused = []
        while conflict := self._first_conflict(batch, claims, found):
            refused.append(conflict)
            del batch[conflict.user]
        removed = [user for user, record in batch.items() if record.entry.person is None]
        twins = [twin for user in removed for twin in self._twins(user)]
        self.records |= batch
        for user, other, name, before in twins:
            self._remove_twin(user, other, name, before)
        return refused

    def _first_conflict(
        self, batch: dict[str, Record], claims: dict[str, Claims], found: dict[str, list[Conflict]]
    ) -> Conflict | None:
        earlier = Group(self.likeness)
        for user, record in batch.items():
            for conflict in found[user]:
                other = batch.get(conflict.other)
                if not other or conflict.persists_in(other.entry, self.entry(conflict.other)):
                    return conflict
            # They come from one directory, where a finger that was compared met all the others.
            fingers = record.entry.fingers
            unchecked = {f: s for f, s in claims[user].fingers.items() if not fingers[f].compared}
            for conflict in replace(claims[user], fingers=unchecked).against(earlier):
                return conflict
            earlier.records[user] = record
        return None

    def _twins(self, user: str) -> list[tuple[str, str, str, Entry]]:
        """Wherever else the user's fingers are enrolled."""
        return [
            (user, other, finger, self.entry(other))
            for samples in self.record(user).samples.values()
            for other, finger in self.finger_holders(samples)
            if other != user
        ]

    def _remove_twin(self, user: str, other: str, name: str, before: Entry) -> None:
        entry, finger = self.entry(other), before.fingers.get(name)
        if entry.person and finger and entry.has(name, finger):
            self.records[other] = self.record(other).then(entry.person.without(name))
            self.actions.append(Action("remove", other, {"finger": name, "same_as": user}))
            self.also_removed.append((other, name))
            self.notes.append(f"The {name} of {other} was a finger of {user}, and is removed too.")


Edit = Callable[[Draft], object]
