"""Whether a person whose finger has matched may pass. Every admission is decided here."""

from dataclasses import dataclass
from datetime import date

from fvdevice.people.records import DamagedEntry, Entry
from fvdevice.reasons import Denial


@dataclass(frozen=True)
class Today:
    """If the clock is not credible, `day` is the earliest that it can be."""

    day: date
    credible: bool


@dataclass(frozen=True)
class Admitted:
    user: str
    finger: str
    name: str
    card: int | None = None
    duress: bool = False


@dataclass(frozen=True)
class Denied:
    reason: Denial
    user: str | None = None  # for the audit log only


def admit(entry: Entry, finger: str, matched_version: bytes, today: Today) -> Admitted | Denied:
    """`entry` is read after the search, so that a change holds even for the scan under way."""
    person = entry.person
    if isinstance(entry, DamagedEntry):
        return Denied("bad_record", entry.user)
    if person is None or entry.version != matched_version:
        return Denied("unknown_finger")
    if not person.enabled:
        return Denied("disabled", person.user)
    if person.last_day and today.day > person.last_day:
        return Denied("past_last_day", person.user)
    if person.last_day and not today.credible:
        return Denied("clock_wrong", person.user)
    if person.unknown_fields:  # any of them may be a reason to refuse
        return Denied("bad_record", person.user)
    duress = person.fingers[finger].duress
    return Admitted(person.user, finger, person.name or person.user, person.card, duress)
