"""Entries and records as MessagePack, in the store, in backups and at the site.

A later release may add a field to an entry, a person or a finger. It is set aside on reading and
put back on writing, so that no copy and no change made here can drop it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct, msgpack, structs

from fvdevice.people.records import Entry, Finger, Person, Record

_ENTRIES = msgpack.Decoder(Entry)


class PackedRecord(Struct, frozen=True, forbid_unknown_fields=True):
    entry: Raw
    samples: Mapping[str, list[tuple[bytes, bytes]]] = {}
    code_version: int = 0


def pack_entry(entry: Entry) -> Raw:
    person = entry.person
    if not (person and person.unknown_fields):
        return Raw(msgpack.encode(entry))
    known = structs.replace(entry, person=structs.replace(person, unknown_fields=UNSET))
    tree, unknown = msgpack.decode(msgpack.encode(known)), msgpack.decode(person.unknown_fields)
    for place, fields, _ in _parts(tree):
        fields |= unknown.get(place, {})
    return Raw(msgpack.encode(tree))


def unpack_entry(packed: Raw) -> Entry:
    """Raises msgspec.DecodeError if it is no entry at all."""
    try:
        return _ENTRIES.decode(packed)
    except msgspec.ValidationError:
        tree = msgpack.decode(packed, type=dict[str, Any])
    try:
        unknown = {
            place: {name: fields.pop(name) for name in fields.keys() - kind.__struct_fields__}
            for place, fields, kind in _parts(tree)
        }
    except AttributeError as error:
        raise msgspec.ValidationError("A person or a finger is not a map") from error
    if tree.get("person"):
        tree["person"]["unknown_fields"] = msgpack.encode(unknown, order="sorted")
    return _ENTRIES.decode(msgpack.encode(tree))


def pack_record(record: Record) -> PackedRecord:
    return PackedRecord(pack_entry(record.entry), record.samples, record.code_version)


def unpack_record(packed: PackedRecord) -> Record:
    return Record(unpack_entry(packed.entry), packed.samples, packed.code_version)


def _parts(tree: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], type[Struct]]]:
    """Each map in an entry, with a name for its place and the type that it is read as."""
    yield "entry", tree, Entry
    if person := tree.get("person"):
        yield "person", person, Person
        for name, finger in person.get("fingers", {}).items():
            yield f"finger {name}", finger, Finger
