"""Putting back into the database what a unit holds and the database has lost, or never had."""

import logging

from msgspec import structs

from fvdevice.people.records import Entry
from fvdevice.site.tables import Head, Tables, View, digest
from fvdevice.store.audit import new_event
from fvdevice.store.store import Store

log = logging.getLogger(__name__)


def lacking(view: View, held: list[Entry]) -> list[Entry]:
    """Those of a unit's entries that the database needs."""
    return [
        entry
        for entry in held
        if not (theirs := view.entries.get(entry.user, Entry(entry.user))).includes(entry)
        or (entry.user in view.doubted and entry.mark == theirs.mark)
    ]


def repair(store: Store, tables: Tables, last_verified: Head | None) -> int:
    """Returns how many rows it wrote.

    It vouches for the result with a new head only if it can tell that nothing is missing. If it
    cannot, it adds what it has and leaves the head's sum to say when all the pieces are back.
    """
    with tables.locked():
        view = tables.view()
        newer, conflicts = {}, {}
        for ours in lacking(view, store.entries()):
            theirs = view.entries.get(ours.user, Entry(ours.user))
            if ours.includes(theirs):
                newer[ours.user] = ours
            else:
                conflicts[ours.user] = _settle(ours, theirs)
        revision = max(view.head.revision, last_verified.revision if last_verified else 0)
        if view.whole:
            newer |= conflicts
        result = digest({**view.entries, **newer}.values())
        vouch = view.whole or Head(revision, result) == last_verified
        if newer or (vouch and not view.whole):
            head = Head(revision + 1, result if vouch else view.head.digest)
            tables.publish((store.read(user).under(entry) for user, entry in newer.items()), head)
    for user in conflicts.keys() & newer.keys():
        outcome = "disabled" if newer[user].person else "removed"
        log.warning("%r was changed in two ways at once, and is now %s", user, outcome)
        why = "changed in two ways while apart from the site"
        store.audit.add([new_event("site_conflict", "site", user, why, {"outcome": outcome})])
    return len(newer)


def _settle(ours: Entry, theirs: Entry) -> Entry:
    """Neither version knew of the other, so the result admits nobody until someone has looked."""
    if not (ours.person and theirs.person):
        return ours.then(None, also=theirs)
    shared = {name: f for name, f in ours.fingers.items() if theirs.fingers.get(name) == f}
    return ours.then(structs.replace(ours.person, enabled=False, fingers=shared), also=theirs)
