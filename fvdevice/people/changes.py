"""What an administrator can do to a person, and when it is refused."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from msgspec import UNSET, Struct, UnsetType, structs, to_builtins

from fvdevice.errors import BadInput, Refused
from fvdevice.people.census import Likeness
from fvdevice.people.conflicts import Conflict
from fvdevice.people.draft import Action, Draft
from fvdevice.people.ids import appearance, describe
from fvdevice.people.records import DamagedEntry, Entry, Finger, Person, Record, Samples

MAX_PICTURE_BYTES = 16_000


@dataclass(frozen=True)
class Enrol:
    """Adds, renews or replaces a finger, and adds the person if they are new."""

    user: str
    finger: str
    samples: Samples = field(repr=False)
    code_version: int
    at: float  # Unix time
    duress: bool = False
    replace: bool = False  # another finger of that name
    revive: bool = True  # a person or a finger that was removed
    began_from: Entry | None = None  # the id's entry when the administrator asked

    def __call__(self, draft: Draft) -> None:
        self._check_alone()
        entry = _readable(draft.entry(self.user))
        self._check_history(entry)
        record, person = draft.record(self.user), entry.person or Person(self.user)
        finger = self._finger(draft, record)
        removed = tuple(name for name in person.removed_fingers if name != self.finger)
        fingers = {**person.fingers, self.finger: finger}
        person = structs.replace(person, fingers=fingers, removed_fingers=removed)
        samples = {**record.samples, self.finger: self.samples}
        _add(draft, Record(entry.then(person), samples, self.code_version))
        detail = {"finger": self.finger, "duress": finger.duress}
        draft.actions.append(Action("enrol", self.user, detail))
        draft.notes += self._notes(entry, draft)

    def _check_alone(self) -> None:
        if not self.samples or any(len(picture) > MAX_PICTURE_BYTES for _, picture in self.samples):
            message = f"A finger needs samples, with pictures of at most {MAX_PICTURE_BYTES} bytes."
            raise BadInput("bad_samples", message)
        if not appearance(self.user):
            raise BadInput("bad_name", f"The id {self.user!a} looks blank. Choose another.")

    def _check_history(self, entry: Entry) -> None:
        """An enrolment takes a while, and must not undo what was done in that time."""
        before = self.began_from
        if before and before.version != entry.version:
            kept = [entry.has(name, finger) for name, finger in before.fingers.items()]
            if not (kept and all(kept)):
                raise changed_meanwhile(self.user)
        was_removed = self.finger in entry.person.removed_fingers if entry.person else entry.removed
        if was_removed and not self.revive:
            what = f"The {self.finger} of {self.user}" if entry.person else self.user
            raise Refused(
                "removed",
                f"{what} was removed, and stays so. To undo that, name the person: "
                "`fvdevice enroll USER --finger NAME --images FILE...`.",
            )

    def _finger(self, draft: Draft, record: Record) -> Finger:
        new = Finger(self.duress, len(self.samples), self.at, compared=True)
        if (old := record.entry.fingers.get(self.finger)) is None:
            return new
        likeness = draft.likeness(self.samples, record.samples[self.finger])
        if likeness is not Likeness.SAME and not self.replace:
            raise Refused(
                "would_replace",
                f"{self.user} already has a finger enrolled as {self.finger}, and this one does "
                "not match it. If this is a namesake, choose another id; to overwrite that "
                "finger, add --replace.",
            )
        if likeness is Likeness.DIFFERENT:
            if old.duress and not new.duress:
                draft.notes.append("The finger that it replaces was a duress finger; this is not.")
            return new
        first = old.identity if likeness is Likeness.SAME else None
        return structs.replace(new, duress=old.duress or new.duress, first_enrolled_at=first)

    def _notes(self, before: Entry, draft: Draft) -> list[str]:
        if person := before.person:
            added = f"It is added to {describe(person.user, person.name, person.fingers)}."
            return [] if self.finger in person.fingers else [added]
        notes = [
            f"The id differs from {other} only by letter case, and names another person."
            for other in draft.similar_ids(self.user)
            if other != self.user
        ]
        again = f"An earlier {self.user} was removed. This is a new person, with no last day."
        return notes + [again] * before.removed


@dataclass(frozen=True)
class Remove:
    """Removes one finger, or else the whole person, whose fingers then open under no id."""

    user: str
    finger: str | None = None

    def __call__(self, draft: Draft) -> None:
        entry, finger = draft.entry(self.user), self.finger
        draft.actions.append(Action("remove", self.user, {"finger": finger} if finger else {}))
        if finger is None:
            if not isinstance(entry, DamagedEntry):
                _person(entry)
            _add(draft, Record(entry.then(None)))
            return
        person, record = _person(entry), draft.record(self.user)
        if finger not in person.fingers:
            message = f"{self.user!r} has no {finger} enrolled. See `users list`."
            raise BadInput("unknown_finger", message)
        _add(draft, record.then(person.without(finger)))
        draft.notes += [
            f"That finger still opens the door, as the {other_finger} of {other}."
            for other, other_finger in draft.finger_holders(record.samples[finger])
        ]


class Update(Struct, frozen=True):
    """Sets the fields that are given. None clears one."""

    user: str
    name: str | UnsetType | None = UNSET
    enabled: bool | UnsetType = UNSET
    last_day: date | UnsetType | None = UNSET
    card: int | UnsetType | None = UNSET

    def __call__(self, draft: Draft) -> None:
        given = structs.asdict(self).items()
        fields = {name: value for name, value in given if name != "user" and value is not UNSET}
        person = structs.replace(_person(draft.entry(self.user)), **fields)
        _add(draft, draft.record(self.user).then(person))
        detail: dict[str, Any] = {
            name: "changed" if name in ("name", "card") else to_builtins(value)
            for name, value in fields.items()
        }
        draft.actions.append(Action("update", self.user, detail))


def changed_meanwhile(user: str) -> Refused:
    return Refused(
        "changed_meanwhile",
        f"Nothing was enrolled: someone else enrolled or removed {user}, or one of their fingers, "
        "in the meantime. See `fvdevice users list`, and try again if you still mean to.",
    )


def _add(draft: Draft, record: Record) -> None:
    for conflict in draft.add(record):
        raise Refused(conflict.reason, _refusal(conflict))


def _refusal(conflict: Conflict) -> str:
    match conflict.reason:
        case "already_enrolled":
            return (
                f"This finger is already enrolled, as {conflict.other}'s {conflict.other_finger}. "
                "Remove that first, or enrol another finger."
            )
        case "card_taken":
            return (
                f"{conflict.other} has the card {conflict.card}. Clear it there, or give another."
            )
        case "lookalike_id":
            return f"{conflict} Use that id if this is the same person, and another if not."


def _readable(entry: Entry) -> Entry:
    if isinstance(entry, DamagedEntry):
        raise Refused(
            "bad_record",
            f"The record of {entry.user} is damaged. Restore a backup, or remove the person and "
            "enrol them again.",
        )
    return entry


def _person(entry: Entry) -> Person:
    if (person := _readable(entry).person) is None:
        raise BadInput("unknown_user", f"Nobody has the id {entry.user!r}. See `users list`.")
    return person
