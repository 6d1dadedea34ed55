"""What must hold among people: one finger, one card and one look of an id for one person."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fvdevice.people.census import Holders
from fvdevice.people.ids import appearance
from fvdevice.people.records import Entry, Record, Samples
from fvdevice.reasons import Breach


@dataclass(frozen=True)
class Conflict:
    """`user` would share something with `other`, who has it already."""

    reason: Breach
    user: str
    other: str
    finger: str | None = None
    other_finger: str | None = None
    card: int | None = None

    def __str__(self) -> str:
        match self.reason:
            case "already_enrolled":
                return (
                    f"The {self.finger} of {self.user} is already enrolled, as the "
                    f"{self.other_finger} of {self.other}."
                )
            case "card_taken":
                return f"The card {self.card} of {self.user} is already held by {self.other}."
            case "lookalike_id":
                return (
                    f"The id {self.user!a} differs from {self.other!a} only by characters that "
                    "cannot be seen."
                )

    def persists_in(self, new: Entry, old: Entry) -> bool:
        """Whether `other` still has it, after changing from `old` to `new`."""
        if self.other_finger:
            finger = old.fingers.get(self.other_finger)
            return finger is not None and new.has(self.other_finger, finger)
        return new.person is not None and self.card in (None, new.person.card)


@dataclass(frozen=True)
class Claims:
    """What a version of a person takes for itself that the version before did not have."""

    user: str
    new_id: bool
    card: int | None
    fingers: dict[str, Samples]

    @classmethod
    def of(cls, record: Record, before: Entry) -> "Claims":
        person, old = record.entry.person, before.person
        card = person.card if person and not (old and old.card == person.card) else None
        fingers = {
            name: record.samples[name]
            for name, finger in record.entry.fingers.items()
            if name not in before.fingers or before.fingers[name].enrolled_at != finger.enrolled_at
        }
        return cls(record.entry.user, bool(person and not old), card, fingers)

    def against(self, holders: Holders) -> Iterator[Conflict]:
        user = self.user
        for other in holders.similar_ids(user) if self.new_id else ():
            if other != user and appearance(other) == appearance(user):
                yield Conflict("lookalike_id", user, other)
        for other in () if self.card is None else holders.card_holders(self.card):
            if other != user:
                yield Conflict("card_taken", user, other, card=self.card)
        for finger, samples in self.fingers.items():
            for other, other_finger in holders.finger_holders(samples):
                if (other, other_finger) != (user, finger):
                    yield Conflict("already_enrolled", user, other, finger, other_finger)


REMEDIES: dict[Breach, str] = {
    "already_enrolled": "Take the finger from one id, with `fvdevice users remove USER --finger`.",
    "card_taken": "Take the card from one person, with `fvdevice users set USER --clear card`.",
    "lookalike_id": "If they are two people, enrol one of them under another id.",
}


def explain(conflicts: Collection[Conflict]) -> str:
    """Each conflict, and then the remedy for each kind."""
    remedies = dict.fromkeys(REMEDIES[conflict.reason] for conflict in conflicts)
    return " ".join([*map(str, conflicts), *remedies])
