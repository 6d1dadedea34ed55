"""What an administrator can do to a person."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from msgspec import UNSET, Struct, UnsetType, structs, to_builtins

from fvdevice.errors import BadInput
from fvdevice.people.records import Entry, Finger, Person, Record
from fvdevice.store.audit import Event, new_event
from fvdevice.store.migration import code_version, up_to_date

MAX_PICTURE_BYTES = 16_000


@dataclass(frozen=True)
class Enrol:
    """Adds or replaces a finger, and adds the person if they are new."""

    user: str
    finger: str
    samples: Sequence[tuple[bytes, bytes]]  # (code, picture)
    duress: bool = False

    def __repr__(self) -> str:  # no samples in a log or a traceback
        return f"Enrol({self.user!r}, {self.finger!r})"


@dataclass(frozen=True)
class Remove:
    """Removes one finger, or else the whole person."""

    user: str
    finger: str | None = None


class Update(Struct, frozen=True):
    """Sets the fields that are given. None clears one."""

    user: str
    name: str | UnsetType | None = UNSET
    enabled: bool | UnsetType = UNSET
    last_day: date | UnsetType | None = UNSET
    card: int | UnsetType | None = UNSET

    def fields(self) -> dict[str, Any]:
        given = structs.asdict(self).items()
        return {name: value for name, value in given if name != "user" and value is not UNSET}


Change = Enrol | Remove | Update

# Given a way to look up a user's latest entry: the records to write, and their audit records.
Proposal = Callable[[Callable[[str], Entry]], tuple[list[Record], list[Event]]]


def erases_person(change: Change) -> bool:
    """Such a change needs nothing of the old samples, so it works even if they are damaged."""
    return isinstance(change, Remove) and change.finger is None


def changed(record: Record, change: Change) -> Record:
    """The next version of a record."""
    entry, person = record.entry, record.entry.person
    if isinstance(change, Enrol):
        return _enrolled(up_to_date(record), change)
    if person is None:
        raise BadInput("unknown_user", f"Nobody has the id {change.user!r}. See `users list`.")
    if isinstance(change, Update):
        return record.under(entry.then(structs.replace(person, **change.fields())))
    if change.finger is None:
        return Record(entry.then(None))
    if change.finger not in person.fingers:
        raise BadInput(
            "unknown_finger", f"{change.user!r} has no {change.finger} enrolled. See `users list`."
        )
    kept = {name: finger for name, finger in person.fingers.items() if name != change.finger}
    return record.under(entry.then(structs.replace(person, fingers=kept)))


def _enrolled(record: Record, change: Enrol) -> Record:
    if not change.samples or any(len(picture) > MAX_PICTURE_BYTES for _, picture in change.samples):
        raise BadInput(
            "bad_samples",
            f"A finger needs samples, with pictures of at most {MAX_PICTURE_BYTES} bytes.",
        )
    person = record.entry.person or Person(change.user)
    finger = Finger(change.duress, len(change.samples), time.time())
    person = structs.replace(person, fingers={**person.fingers, change.finger: finger})
    samples = {**record.samples, change.finger: list(change.samples)}
    return Record(record.entry.then(person), samples, code_version())


def event_for(change: Change, actor: str, why: str) -> Event:
    """The audit record. It outlives a removal, so it holds no name and no card number."""
    if isinstance(change, Enrol):
        detail: dict[str, Any] = {"finger": change.finger, "duress": change.duress}
    elif isinstance(change, Remove):
        detail = {"finger": change.finger} if change.finger else {}
    else:
        detail = {
            field: "changed" if field in ("name", "card") else to_builtins(value)
            for field, value in change.fields().items()
        }
    return new_event(type(change).__name__.lower(), actor, change.user, why, detail)
