"""Putting back into the database what a unit holds and the database has lost, or never had."""

import logging

from fvdevice.people.merging import merged, suspended
from fvdevice.people.records import Entry, Record
from fvdevice.site.comparison import Comparison
from fvdevice.site.tables import Head, Tables, View, digest
from fvdevice.store.audit import new_event
from fvdevice.store.store import Store

log = logging.getLogger(__name__)


def lacking(view: View, held: list[Entry]) -> list[Entry]:
    """Those of a unit's entries that the database needs."""
    return [
        entry
        for entry in held
        if not (theirs := view.entry(entry.user)).includes(entry)
        or (entry.user in view.unreadable and entry.version == theirs.version)
    ]


def repair(
    store: Store, tables: Tables, last_verified: Head | None, comparison: Comparison | None = None
) -> int:
    """Returns how many rows it wrote.

    It vouches for the result with a new head only if it can tell that nothing is missing. If it
    cannot, it adds what it has and leaves the head's sum to say when all the pieces are back.
    """
    with tables.locked():
        view, held = tables.view(), store.entries()
        brought = lacking(view, held)
        newer = {ours.user: ours for ours in brought if ours.includes(view.entry(ours.user))}
        settled = {}
        if view.whole:
            comparison = comparison or Comparison(store, tables)
            settled = _settle(store, tables, comparison, view, held, brought)
            newer |= {user: record.entry for user, record in settled.items()}
        revision = max(view.head.revision, last_verified.revision if last_verified else 0)
        result = digest({**view.entries, **newer}.values())
        vouch = view.whole or Head(revision, result) == last_verified
        if newer or (vouch and not view.whole):
            head = Head(revision + 1, result if vouch else view.head.digest)
            tables.publish(newer.values(), lambda u: settled.get(u) or store.read(u), head)
    for user, record in settled.items():
        outcome = "disabled" if record.entry.person else "removed"
        log.warning("%r was changed in two ways at once, and is now %s", user, outcome)
        why = "changed in two ways, or enrolled twice, while apart from the site"
        store.audit.add([new_event("site_conflict", "site", user, why, {"outcome": outcome})])
    return len(newer)


def _settle(
    store: Store,
    tables: Tables,
    comparison: Comparison,
    view: View,
    held: list[Entry],
    brought: list[Entry],
) -> dict[str, Record]:
    """Where neither side knew of the other, the result admits nobody until someone has looked."""
    settled = {}
    for ours in brought:
        if not ours.includes(theirs := view.entry(ours.user)):
            settled[ours.user] = suspended(merged(store.read(ours.user), theirs))
    for conflict in comparison.conflicts(view, held, brought):
        ours_too = settled.get(conflict.other) or store.read(conflict.other)
        settled[conflict.other] = suspended(ours_too, [conflict])
        for record in tables.fetch([view.entry(conflict.user)]):
            settled[conflict.user] = suspended(record)
    return settled
