"""What is kept about a person, and how one version of it follows from another."""

import secrets
from collections.abc import Mapping
from datetime import date
from hashlib import sha256

from msgspec import UNSET, Struct, UnsetType, structs

MARK_BYTES = 16
# A restriction's mark names its limit by the start of the limit's own mark, and then says this.
_NAME_BYTES, _RESTRICTION = 6, b"less"
LOST = b"lost"  # stands for a code or a picture that could not be read

Samples = list[tuple[bytes, bytes]]  # of one finger: (code, picture)


class Finger(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    duress: bool
    samples: int
    enrolled_at: float  # Unix time
    first_enrolled_at: float | None = None  # if the samples have been renewed since
    compared: bool = False  # with everyone else's, under the lock that wrote it

    @property
    def identity(self) -> float:
        """Stays the same through a renewal, and changes when another finger takes the name."""
        return self.first_enrolled_at or self.enrolled_at


class Person(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    user: str
    name: str | None = None
    enabled: bool = True
    last_day: date | None = None
    card: int | None = None
    fingers: Mapping[str, Finger] = {}
    removed_fingers: tuple[str, ...] = ()
    unknown_fields: bytes | UnsetType = UNSET  # a later release's, which are carried along unread

    def without(self, *fingers: str) -> "Person":
        kept = {name: finger for name, finger in self.fingers.items() if name not in fingers}
        removed = tuple(sorted({*self.removed_fingers, *fingers}))
        return structs.replace(self, fingers=kept, removed_fingers=removed)


class Entry(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """One version of a person, without biometric data. `person` is None after a removal.

    `history` is a random mark for each change so far, the latest last. It tells an older copy
    from a newer one, and both from a namesake, without trusting any clock.
    """

    user: str
    person: Person | None = None
    history: bytes = b""

    @property
    def version(self) -> bytes:
        """The latest mark. Empty for an id that has never been used."""
        return self.history[-MARK_BYTES:]

    @property
    def removed(self) -> bool:
        return self.person is None and bool(self.history)

    @property
    def fingers(self) -> Mapping[str, Finger]:
        return self.person.fingers if self.person else {}

    @property
    def compared(self) -> bool:
        """Whether each of its fingers has met everyone else's."""
        return all(finger.compared for finger in self.fingers.values())

    def has(self, name: str, finger: Finger) -> bool:
        """Whether that very finger is enrolled under the name, renewed or not."""
        return name in self.fingers and self.fingers[name].identity == finger.identity

    @property
    def marks(self) -> list[bytes]:
        starts = range(0, len(self.history), MARK_BYTES)
        return [self.history[start : start + MARK_BYTES] for start in starts]

    def includes(self, other: "Entry") -> bool:
        """Whether this is the same version as `other`, or a later one."""
        if other.version in self.history:
            return True
        # A restriction adds nothing of its own, so to know of its limit is to know of it.
        return _is_restriction(other.version) and all(
            (mark[:_NAME_BYTES] if _is_restriction(mark) else mark) in self.history
            for mark in other.marks
        )

    def knows_of(self, limit: "Entry") -> bool:
        """Whether it comes after that version, or after a restriction by it."""
        return limit.version[:_NAME_BYTES] in self.history

    def is_restriction_by(self, limit: "Entry") -> bool:
        return self.version.startswith(limit.version[:_NAME_BYTES] + _RESTRICTION)

    def supersedes(self, other: "Entry") -> bool:
        return self.includes(other) and self.version != other.version

    def related_to(self, other: "Entry") -> bool:
        """Whether both go back to one enrolment. If not, they only share an id."""
        return self.history[:MARK_BYTES] in other.history or (
            other.history[:MARK_BYTES] in self.history
        )

    def then(self, person: Person | None, *, also: "Entry | None" = None) -> "Entry":
        """The next version. It supersedes this one, and `also`."""
        marks = dict.fromkeys(self.marks + (also.marks if also else []))
        return Entry(self.user, person, b"".join(marks) + secrets.token_bytes(MARK_BYTES))

    def restricted(self, person: Person | None, limit: "Entry") -> "Entry":
        """The next version, if only a limit makes it. Every unit gives it the same mark."""
        mark = limit.version[:_NAME_BYTES] + _RESTRICTION + sha256(self.version).digest()
        return Entry(self.user, person, self.history + mark[:MARK_BYTES])


def _is_restriction(mark: bytes) -> bool:
    return mark.startswith(_RESTRICTION, _NAME_BYTES)


class DamagedEntry(Entry, frozen=True, gc=False):
    """Stands for an entry that could not be read. It has no person, and any other supersedes it."""


class Record(Struct, frozen=True):
    """An entry with its fingers' samples."""

    entry: Entry
    samples: Mapping[str, Samples] = {}
    code_version: int = 0

    @property
    def whole(self) -> bool:
        return not any(LOST in sample for samples in self.samples.values() for sample in samples)

    def under(self, entry: Entry) -> "Record":
        """These samples, for a version of the person that has the same fingers or fewer."""
        samples = {name: self.samples[name] for name in entry.fingers}
        return Record(entry, samples, self.code_version)

    def then(self, person: Person) -> "Record":
        return self.under(self.entry.then(person))

    def __repr__(self) -> str:  # no samples in a log or a traceback
        return f"Record({self.entry.user!r})"
