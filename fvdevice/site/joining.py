"""Founding a site, joining one, asking after it and leaving it."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fvdevice.config import Config
from fvdevice.errors import BadInput, Refused, Unavailable
from fvdevice.people.records import Entry
from fvdevice.site.follower import Follower
from fvdevice.site.membership import Address, Membership, load_membership
from fvdevice.site.repair import repair
from fvdevice.site.replica import untrusted
from fvdevice.site.staleness import AGE, Age, load_age, now
from fvdevice.site.tables import Tables, View
from fvdevice.store.audit import Event, Filter
from fvdevice.store.sealing import create_key, read_key
from fvdevice.store.store import AUDIT_COLLECTED, SITE, Store

_REPAIR_S = 4.0


class Clash(Refused):
    def __init__(self, users: list[str]) -> None:
        super().__init__(
            "site_clash",
            f"Nothing was changed. The site has another person, a removal or another history under "
            f"these ids: {', '.join(users)}. For each, add `--use-site ID` to give up this unit's "
            "version. If that is someone else, enrol them under a free id.",
        )
        self.users = users


@dataclass(frozen=True)
class Joined:
    people: int
    brought: int
    removed: list[str]  # this unit had them, and the site has removed them


@dataclass(frozen=True)
class Status:
    address: Address
    staleness_s: float
    audit_waiting: int
    units: list[tuple[str, float]]
    problem: Unavailable | None


def new_membership(address: Address, password: str, key_path: Path) -> Membership:
    try:
        return Membership(address, password, read_key(key_path), os.urandom(16).hex())
    except (FileNotFoundError, ValueError):
        raise BadInput(
            "bad_site_key",
            f"{key_path} is missing or is not a site key. Copy the file that `site init` wrote "
            "on the first scanner, and name it with --key.",
        ) from None


def found(
    store: Store, config: Config, address: Address, password: str, key_path: Path
) -> Membership:
    """Makes the site's tables, and its key unless that exists. The key is on disk first."""
    _must_be_free(store)
    is_new = not key_path.exists()
    if is_new:
        create_key(key_path)
    membership = new_membership(address, password, key_path)
    with _follower(store, config, membership) as follower:
        try:
            follower.tables.create()
        except Refused:
            if is_new:  # it is not that site's key, and would be taken for it
                key_path.unlink()
            raise
    return membership


def join(
    store: Store,
    config: Config,
    membership: Membership,
    actor: str,
    use_site: Collection[str] = (),
    progress: Callable[[int], None] = lambda remaining: None,
) -> Joined:
    """Gives the site this unit's people, all or none, and then takes in the site's."""
    _must_be_free(store)
    ages: list[Age] = []
    with Follower(store, config, membership, ages.append) as follower:
        tables = follower.tables
        _await_whole(tables)
        with tables.locked():
            view, held = tables.view(), store.entries()
            for entry in _to_give_up(view, held, use_site):
                if not (records := tables.fetch([entry])):
                    raise untrusted(f"the fingers of {entry.user!r} do not open")
                store.merge(records, accept=lambda new, old: True)
            brought = repair(store, tables, None)
            checked = now()
        Age(checked).save(store)
        store.forget(AUDIT_COLLECTED)
        membership.save(store)
        store.record("site_join", actor, site=str(membership.address), use_site=sorted(use_site))
        while follower.step():
            progress(follower.replica.backlog)
        ages[-1].save(store)
    users = {person.user for person in store.people()}
    return Joined(len(users), brought, [e.user for e in held if e.person and e.user not in users])


def _await_whole(tables: Tables) -> None:
    """Gives the members a moment to put back whatever the database has lost."""
    deadline = time.monotonic() + _REPAIR_S
    while not tables.view().whole:
        tables.raise_alarm()
        if time.monotonic() >= deadline:
            raise untrusted("a change is missing from it")
        time.sleep(1)


def _to_give_up(view: View, held: list[Entry], use_site: Collection[str]) -> list[Entry]:
    """The site's entries that replace unrelated or diverged ones here. Raises Clash."""
    replacements, clashes = [], []
    for ours in held:
        theirs = view.entries.get(ours.user, Entry(ours.user))
        if ours.includes(theirs) or theirs.includes(ours):
            continue
        # Removing a namesake here says nothing about the site's person.
        if ours.user in use_site or not (ours.person or ours.related_to(theirs)):
            replacements.append(theirs)
        elif ours.person:
            clashes.append(ours.user)
    if clashes:
        raise Clash(clashes)
    return replacements


def status(store: Store, config: Config) -> Status | None:
    """Asks the database, and takes in what is urgent, as the service would."""
    membership = load_membership(store)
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
    membership = _membership(store)
    store.record("site_leave", actor, site=str(membership.address))
    with _follower(store, config, membership) as follower:
        try:
            follower.step()
            while follower.collection.collect(store):
                pass
            follower.collection.check_out()
            waiting = 0
        except Unavailable:
            waiting = _audit_waiting(store)
    store.forget(SITE, AGE, AUDIT_COLLECTED)
    return waiting


def search_audit(
    store: Store, config: Config, wanted: Filter, last: int | None
) -> Iterator[tuple[str, Event]]:
    with _follower(store, config, _membership(store)) as follower:
        yield from follower.collection.search(wanted, last)


def _follower(store: Store, config: Config, membership: Membership) -> Follower:
    return Follower(store, config, membership, lambda age: None)


def _audit_waiting(store: Store) -> int:
    return store.audit.count_after(store.last_collected())


def _membership(store: Store) -> Membership:
    if membership := load_membership(store):
        return membership
    raise BadInput("no_site", "This unit has joined no site. See `fvdevice site join --help`.")


def _must_be_free(store: Store) -> None:
    if membership := load_membership(store):
        raise Refused(
            "already_joined",
            f"This unit belongs to {membership.address}. Run `fvdevice site leave` first.",
        )
