"""What was last taken from a person, kept apart so that a lost store gives nothing back.

A limit is a version of the person, less their name and card. A record that it narrows becomes a new
version, a restriction, so that one version never says two things.
"""

from msgspec import structs

from fvdevice.people.records import MARK_BYTES, Entry, Person


def limit_of(entry: Entry) -> Entry | None:
    """None for a first version, which takes nothing from an earlier one."""
    if len(entry.history) <= MARK_BYTES and not entry.removed:
        return None
    person = structs.replace(entry.person, name=None, card=None) if entry.person else None
    return Entry(entry.user, person, entry.history)


def binds(limit: Entry, entry: Entry) -> bool:
    """Whether the entry admits where the limit does not, without knowing of it."""
    if not entry.history:
        return limit.removed
    unaware = limit.related_to(entry) and not entry.knows_of(limit)
    return unaware and narrowed(entry, limit) != entry.person


def limited(entry: Entry, limit: Entry) -> Entry:
    """The entry, less what the limit has taken."""
    if limit.removed and limit.includes(entry):
        return limit
    return entry.restricted(narrowed(entry, limit), limit)


def narrowed(ours: Entry, other: Entry) -> Person | None:
    """Our person, admitted only where both versions admit."""
    if not (ours.person and other.person):
        return None
    gone = [name for name, finger in ours.fingers.items() if not other.has(name, finger)]
    return structs.replace(
        ours.person.without(*gone),
        enabled=ours.person.enabled and other.person.enabled,
        last_day=min(filter(None, [ours.person.last_day, other.person.last_day]), default=None),
        unknown_fields=ours.person.unknown_fields or other.person.unknown_fields,
    )
