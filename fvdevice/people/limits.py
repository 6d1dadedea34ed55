"""What was last taken from a person, kept apart so that a lost store gives nothing back.

A limit is a version of the person, less their name and card. A record that it restricts becomes a
new version, whose mark begins as the limit's does. So a history shows whether it knows of a limit,
either at first hand or through such a version.
"""

from msgspec import structs

from fvdevice.people.records import MARK_BYTES, Entry, Person, Record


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
    unaware = limit.related_to(entry) and _tag(limit) not in entry.history
    return unaware and narrowed(entry, limit) != entry.person


def limited(record: Record, limit: Entry, also: Entry | None = None) -> Record:
    """The record less what the limit has taken. It supersedes the record, and `also`."""
    entry = record.entry
    if limit.removed and limit.includes(entry) and limit.includes(also or entry):
        return Record(limit)
    later = (also or entry).then(narrowed(entry, limit), also=entry, tag=_tag(limit))
    return record.under(later)


def before_limit(entry: Entry, limit: Entry | None) -> Entry:
    """The version that the limit restricted to make this entry, or else the entry itself."""
    if limit and entry.person and not limit.includes(entry) and stands_for(limit, entry):
        return structs.replace(entry, history=entry.history[:-MARK_BYTES])
    return entry


def stands_for(limit: Entry, entry: Entry) -> bool:
    """Whether the entry is no news beside the limit: not later, or only restricted by it."""
    return limit.includes(entry) or entry.version.startswith(_tag(limit))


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


def _tag(limit: Entry) -> bytes:
    return limit.version[: MARK_BYTES // 2]
