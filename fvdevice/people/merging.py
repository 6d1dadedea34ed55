"""Which of two versions of a person stands, when a backup or a site brings another."""

from collections.abc import Collection
from typing import Literal

from msgspec import structs

from fvdevice.people.conflicts import Conflict
from fvdevice.people.records import MARK_BYTES, Entry, Person, Record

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
    record: Record, held: Entry, revoked: Entry | None, *, revive: bool
) -> tuple[Fate, Record | None]:
    """What becomes of a backup's record, and what to write for it.

    `revoked` is the unit's note of what was last taken from the person, which outlives its store.
    """
    saved = record.entry
    if revoked and revoked.supersedes(held) and not saved.supersedes(revoked):
        if revoked.removed and saved.version != revoked.version:
            fate, written = restoring(record, revoked, None, revive=revive)
            return fate, written or Record(revoked)
        if saved.supersedes(held) and saved.related_to(revoked) and takes_away(revoked, saved):
            return "restricted", limited(record, revoked)
    if saved.version == held.version:
        return "unchanged", None
    if saved.supersedes(held):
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


def limited(record: Record, revoked: Entry) -> Record:
    """The same version, less what was taken since. A later backup can still bring the rest."""
    entry = record.entry
    if revoked.removed:
        return Record(revoked)
    return record.under(Entry(entry.user, _limited(entry, revoked), entry.history))


def merged(record: Record, other: Entry) -> Record:
    """A version after both, which admits only where both do."""
    return record.under(record.entry.then(_limited(record.entry, other), also=other))


def suspended(record: Record, conflicts: Collection[Conflict] = ()) -> Record:
    """Disabled until someone has looked, and without what the conflicts say that others hold."""
    if (person := record.entry.person) is None:
        return record
    person = person.without(*(c.other_finger for c in conflicts if c.other_finger))
    card = None if any(conflict.reason == "card_taken" for conflict in conflicts) else person.card
    return record.then(structs.replace(person, enabled=False, card=card))


def revocation(entry: Entry) -> Entry | None:
    """What must be remembered of a version if the store is lost, so that no backup undoes it."""
    if len(entry.history) <= MARK_BYTES and not entry.removed:
        return None  # there is no earlier one
    person = structs.replace(entry.person, name=None, card=None) if entry.person else None
    return Entry(entry.user, person, entry.history)


def takes_away(later: Entry, earlier: Entry) -> bool:
    """Whether the earlier version admits where the later one does not."""
    return _limited(earlier, later) != earlier.person


def _limited(ours: Entry, other: Entry) -> Person | None:
    if not (ours.person and other.person):
        return None
    gone = [name for name, finger in ours.fingers.items() if not other.has(name, finger)]
    return structs.replace(
        ours.person.without(*gone),
        enabled=ours.person.enabled and other.person.enabled,
        last_day=min(filter(None, [ours.person.last_day, other.person.last_day]), default=None),
        unknown_fields=ours.person.unknown_fields or other.person.unknown_fields,
    )
