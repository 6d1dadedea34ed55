"""Which of two versions of a person stands, when a backup or a site brings another."""

from collections.abc import Collection
from typing import Literal

from msgspec import structs

from fvdevice.people.conflicts import Conflict
from fvdevice.people.limits import binds, limited, narrowed
from fvdevice.people.records import Entry, Record

Fate = Literal[
    "unchanged",
    "restored",
    "restricted",  # restored, but with what had been taken from them since
    "removed",  # the backup knew of their removal
    "removed_since",  # and so left out
    "changed_since",  # and so left as they are
    "clashes",  # likewise, but neither version is the later
]


def restoring(
    record: Record, held: Entry, limit: Entry | None, *, revive: bool
) -> tuple[Fate, Record | None]:
    """What becomes of a backup's record, and what to write for it."""
    saved = record.entry
    if saved.version == held.version:
        return "unchanged", None
    bound = False
    if limit and limit.related_to(saved) and not saved.knows_of(limit):
        less, bound = limited(saved, limit), binds(limit, saved)
        if less.supersedes(held) and (bound or not saved.includes(held)):
            record = record.under(less)
    if record.entry.supersedes(held):
        if bound:
            return "restricted" if record.entry.person else "removed_since", record
        return "restored" if saved.person else "removed" if held.person else "unchanged", record
    if saved.person is None:  # a removal wins over a change that did not know of it
        if held.person and held.related_to(saved) and not held.includes(saved):
            return "removed", Record(held.then(None, also=saved))
        return "unchanged", None
    if held.person:
        return "changed_since" if held.includes(saved) else "clashes", None
    if revive:
        return "restored", record.under(held.then(saved.person, also=saved))
    return "removed_since", None


def merged(record: Record, other: Entry) -> Record:
    """A version after both, which admits only where both do."""
    return record.under(record.entry.then(narrowed(record.entry, other), also=other))


def suspended(record: Record, conflicts: Collection[Conflict] = ()) -> Record:
    """Disabled until someone has looked, and without what the conflicts say that others hold."""
    if (person := record.entry.person) is None:
        return record
    person = person.without(*(c.other_finger for c in conflicts if c.other_finger))
    card = None if any(conflict.reason == "card_taken" for conflict in conflicts) else person.card
    return record.then(structs.replace(person, enabled=False, card=card))
