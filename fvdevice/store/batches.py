"""Bulk work writes about 1 MB at a time, since a verdict may be waiting."""

from collections.abc import Iterable, Iterator

from fvdevice.people.records import Entry

_SAMPLES = 48


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch, weight = [], 0
    for entry in entries:
        batch.append(entry)
        weight += 1 + sum(finger.samples for finger in entry.fingers.values())
        if weight >= _SAMPLES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
