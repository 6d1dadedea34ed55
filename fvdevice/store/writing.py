"""Changing people on a unit that stands alone."""

from fvdevice.errors import Unavailable
from fvdevice.people.draft import Draft, Edit
from fvdevice.store.audit import Event, new_event
from fvdevice.store.census import StoreCensus
from fvdevice.store.membership import LOST_MEMBERSHIP, has_lost_membership
from fvdevice.store.memory import SITE
from fvdevice.store.store import Store


def write_alone(store: Store, census: StoreCensus, edit: Edit, actor: str, why: str) -> Draft:
    """The edit and its checks run inside the transaction that writes and audits it."""
    store.honour_revocations()
    census.catch_up()
    with store.transaction() as transaction:
        if transaction.memory.recall(SITE):
            raise Unavailable("busy", "This unit has just joined a site. Try again.")
        if has_lost_membership(store):
            raise Unavailable("site_stale", LOST_MEMBERSHIP)
        edit(draft := Draft(census))
        for record in draft.records.values():
            transaction.put(record)
        transaction.audit(events_of(draft, actor, why))
    draft.notes += transaction.notes
    return draft


def events_of(draft: Draft, actor: str, why: str) -> list[Event]:
    return [new_event(a.kind, actor, a.user, why, a.detail) for a in draft.actions]
