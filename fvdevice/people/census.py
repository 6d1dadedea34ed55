"""What the rules need to know of everyone, wherever they are kept."""

from collections.abc import Callable, Collection
from enum import Enum, auto
from typing import Protocol

from fvdevice.people.ids import folded
from fvdevice.people.records import Entry, Person, Record, Samples


class Likeness(Enum):
    SAME = auto()
    PERHAPS = auto()  # the codes match, but the pictures leave open whether the window is why
    DIFFERENT = auto()
    UNKNOWN = auto()  # one side has no usable code


class Holders(Protocol):
    def card_holders(self, card: int) -> Collection[str]: ...

    def similar_ids(self, user: str) -> Collection[str]:
        """Those in use that are equal to this one once `folded`."""

    def finger_holders(self, samples: Samples) -> Collection[tuple[str, str]]:
        """Each user and finger that is the same, or perhaps the same."""


class Census(Holders, Protocol):
    """Everyone, as they stand under the lock that is about to write."""

    def entry(self, user: str) -> Entry: ...

    def record(self, user: str) -> Record:
        """With today's codes."""

    def likeness(self, first: Samples, second: Samples, /) -> Likeness: ...


class Group:
    """The holders among a few records, found by looking at each in turn."""

    def __init__(self, likeness: Callable[[Samples, Samples], Likeness]) -> None:
        self.records: dict[str, Record] = {}
        self.likeness = likeness

    def card_holders(self, card: int) -> list[str]:
        return [person.user for person in self._people() if person.card == card]

    def similar_ids(self, user: str) -> list[str]:
        return [person.user for person in self._people() if folded(person.user) == folded(user)]

    def finger_holders(self, samples: Samples) -> list[tuple[str, str]]:
        return [
            (user, finger)
            for user, record in self.records.items()
            for finger, theirs in record.samples.items()
            if self.likeness(samples, theirs) in (Likeness.SAME, Likeness.PERHAPS)
        ]

    def _people(self) -> list[Person]:
        return [record.entry.person for record in self.records.values() if record.entry.person]


class Overlay(Group):
    """A census, with a few records in place of those that it holds."""

    def __init__(self, census: Census) -> None:
        super().__init__(census.likeness)
        self._census = census

    def entry(self, user: str) -> Entry:
        return self.records[user].entry if user in self.records else self._census.entry(user)

    def record(self, user: str) -> Record:
        return self.records[user] if user in self.records else self._census.record(user)

    def card_holders(self, card: int) -> list[str]:
        others = [user for user in self._census.card_holders(card) if user not in self.records]
        return super().card_holders(card) + others

    def similar_ids(self, user: str) -> list[str]:
        others = [other for other in self._census.similar_ids(user) if other not in self.records]
        return super().similar_ids(user) + others

    def finger_holders(self, samples: Samples) -> list[tuple[str, str]]:
        others = [at for at in self._census.finger_holders(samples) if at[0] not in self.records]
        return super().finger_holders(samples) + others
