"""What a member can do about its site: ask after it, read its log, and leave it."""

from collections.abc import Iterator
from dataclasses import dataclass

from fvdevice.config import Config
from fvdevice.errors import BadInput, Unavailable
from fvdevice.site.follower import Follower
from fvdevice.site.staleness import load_age
from fvdevice.store.audit import Event, Filter
from fvdevice.store.membership import (
    LOST_MEMBERSHIP,
    Address,
    Membership,
    has_lost_membership,
    load_membership,
    membership_mark,
)
from fvdevice.store.memory import AUDIT_COLLECTED, SITE, SITE_AGE
from fvdevice.store.moments import now
from fvdevice.store.store import Store


@dataclass(frozen=True)
class Status:
    address: Address
    staleness_s: float
    audit_waiting: int
    units: list[tuple[str, float, bool]]
    problem: Unavailable | None


def status(store: Store, config: Config) -> Status | None:
    """Asks the database, and takes in what is urgent, as the service would."""
    membership = load_membership(store)
    if has_lost_membership(store):
        raise Unavailable("site_stale", LOST_MEMBERSHIP)
    if membership is None:
        return None
    ages, units, problem = [load_age(store)], [], None
    with Follower(store, config, membership, ages.append) as follower:
        try:
            follower.step()
            units = follower.collection.units()
        except Unavailable as error:
            problem = error
    if len(ages) > 1:
        ages[-1].save(store)
    age_s = ages[-1].at(now()).seconds
    return Status(membership.address, age_s, _audit_waiting(store), units, problem)


def leave(store: Store, config: Config, actor: str) -> int:
    """Works with the database down too. Returns how many audit records the site has not had."""
    store.honour_revocations()
    if has_lost_membership(store):
        store.record("site_leave", actor)
        membership_mark(store).unlink()
        return 0
    membership = _membership(store)
    store.record("site_leave", actor, site=str(membership.address))
    with Follower(store, config, membership) as follower:
        try:
            follower.step()
            while follower.collection.collect():
                pass
            follower.collection.check_out()
            waiting = 0
        except Unavailable:
            waiting = _audit_waiting(store)
    with store.transaction() as transaction:
        transaction.memory.forget(SITE, SITE_AGE, AUDIT_COLLECTED)
        transaction.deleted = True
        membership_mark(store).unlink(missing_ok=True)
    return waiting


def search_audit(
    store: Store, config: Config, wanted: Filter, last: int | None
) -> Iterator[tuple[str, Event]]:
    with Follower(store, config, _membership(store)) as follower:
        yield from follower.collection.search(wanted, last)


def _audit_waiting(store: Store) -> int:
    return store.audit.count_after(store.last_collected())


def _membership(store: Store) -> Membership:
    if membership := load_membership(store):
        return membership
    raise BadInput("no_site", "This unit has joined no site. See `fvdevice site join --help`.")
