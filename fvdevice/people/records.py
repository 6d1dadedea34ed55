"""What is kept about a person, and how one version of it follows from another."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from datetime import date

from msgspec import Struct

MARK_BYTES = 16
BATCH_SAMPLES = 48  # about 1 MB: bulk work writes no more at a time, as a verdict may be waiting


class Finger(Struct, frozen=True, gc=False):
    duress: bool
    samples: int
    enrolled_at: float  # Unix time


class Person(Struct, frozen=True, gc=False):
    user: str
    name: str | None = None
    enabled: bool = True
    last_day: date | None = None
    card: int | None = None
    fingers: Mapping[str, Finger] = {}


class Entry(Struct, frozen=True, gc=False):
    """One version of a person, without biometric data. `person` is None after a removal.

    `history` is a random mark for each change so far, the latest last. It tells an older copy
    from a newer one, and both from a namesake, without trusting any clock.
    """

    user: str
    person: Person | None = None
    history: bytes = b""

    @property
    def mark(self) -> bytes:
        return self.history[-MARK_BYTES:]

    @property
    def fingers(self) -> Mapping[str, Finger]:
        return self.person.fingers if self.person else {}

    @property
    def weight(self) -> int:
        """What it counts for in a batch."""
        return 1 + sum(finger.samples for finger in self.fingers.values())

    def includes(self, other: "Entry") -> bool:
        """Whether this is the same version as `other`, or a later one."""
        return other.mark in self.history

    def supersedes(self, other: "Entry") -> bool:
        return self.includes(other) and self.mark != other.mark

    def related_to(self, other: "Entry") -> bool:
        """Whether both go back to one enrolment. If not, they only share an id."""
        return self.history[:MARK_BYTES] in other.history or (
            other.history[:MARK_BYTES] in self.history
        )

    def then(self, person: Person | None, *, also: "Entry | None" = None) -> "Entry":
        """The next version. It supersedes this one, and `also`."""
        history = self.history + (also.history if also else b"")
        marks = dict.fromkeys(
            history[start : start + MARK_BYTES] for start in range(0, len(history), MARK_BYTES)
        )
        return Entry(self.user, person, b"".join(marks) + secrets.token_bytes(MARK_BYTES))


class Record(Struct, frozen=True):
    """An entry with its fingers' samples, each a (code, picture)."""

    entry: Entry
    samples: Mapping[str, list[tuple[bytes, bytes]]] = {}
    code_version: int = 0

    def under(self, entry: Entry) -> "Record":
        """These samples, for a version of the person that has the same fingers or fewer."""
        return Record(
            entry, {name: self.samples[name] for name in entry.fingers}, self.code_version
        )

    def __repr__(self) -> str:  # no samples in a log or a traceback
        return f"Record({self.entry.user!r})"


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, weight = [], 0
    for record in records:
        batch.append(record)
        weight += record.entry.weight
        if weight >= BATCH_SAMPLES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
