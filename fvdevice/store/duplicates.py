"""Finds what breaks the rules about people in a store that an earlier release wrote."""

from collections.abc import Callable
from contextlib import suppress

from fvdevice.people.conflicts import Claims, Conflict
from fvdevice.store.census import StoreCensus
from fvdevice.store.faults import StoreFault
from fvdevice.store.memory import COMPARED
from fvdevice.store.store import Store

_FEW = 300  # people, whom it is quick to compare even though their enrolment has done so


def find_duplicates(
    store: Store, census: StoreCensus, progress: Callable[[int], None] = lambda remaining: None
) -> list[Conflict]:
    """Each pair once. Fingers that are found to be distinct are not compared the next time."""
    revision = store.revision()
    conflicts: list[Conflict] = []
    for person in store.people():
        conflicts += Claims(person.user, True, person.card, {}).against(census)
    changed = [e for e in store.entries(int(store.recall(COMPARED) or 0)) if e.fingers]
    if len(changed) > _FEW:
        changed = [e for e in changed if not e.compared]
    for done, entry in enumerate(changed):
        progress(len(changed) - done)
        for finger, samples in census.record(entry.user).samples.items():
            conflicts += (
                Conflict("already_enrolled", entry.user, other, finger, other_finger)
                for other, other_finger in census.fingers.holders(samples, (entry.user, finger))
            )
    if changed and not conflicts:
        with suppress(StoreFault):
            store.remember(COMPARED, b"%d" % revision)
    pairs = {
        (c.reason, frozenset([(c.user, c.finger), (c.other, c.other_finger)])): c for c in conflicts
    }
    return list(pairs.values())
