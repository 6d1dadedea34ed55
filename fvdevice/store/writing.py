"""Changing people on a unit that stands alone."""

from functools import partial

from fvdevice.errors import Unavailable
from fvdevice.people.draft import Action, Draft, Edit
from fvdevice.people.merging import limited, takes_away
from fvdevice.people.records import Entry
from fvdevice.store.audit import Event, new_event
from fvdevice.store.census import StoreCensus
from fvdevice.store.membership import LOST_MEMBERSHIP, has_lost_membership
from fvdevice.store.memory import SITE
from fvdevice.store.store import Store


def write_alone(store: Store, census: StoreCensus, edit: Edit, actor: str, why: str) -> Draft:
    """The edit and its checks run inside the transaction that writes and audits it."""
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


def reapply_revocations(store: Store, census: StoreCensus) -> None:
    """Takes again what an earlier copy of the store, put in its place, has given back."""
    if store.recall(SITE) or has_lost_membership(store):
        return  # the site knows better
    for revoked in (store.revocations.read() or {}).values():
        if revoked.supersedes(held := store.entry(revoked.user)) and takes_away(revoked, held):
            why = "the store had gone back to before this"
            write_alone(store, census, partial(_revoke_again, revoked), "scanner", why)


def _revoke_again(revoked: Entry, draft: Draft) -> None:
    draft.add(limited(draft.record(revoked.user), revoked))
    draft.actions.append(Action("remove" if revoked.removed else "update", revoked.user))
