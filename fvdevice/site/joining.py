"""Founding a site, and joining one."""

import os
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import msgpack

from fvdevice.config import Config
from fvdevice.errors import BadInput, Problem, Refused, Unavailable
from fvdevice.people.conflicts import Conflict, explain
from fvdevice.people.limits import binds, limited
from fvdevice.people.records import Entry
from fvdevice.site.comparison import Comparison
from fvdevice.site.follower import Follower
from fvdevice.site.repair import lacking, repair
from fvdevice.site.replica import untrusted
from fvdevice.site.staleness import Age, unknown_age
from fvdevice.site.tables import Tables, View
from fvdevice.store.audit import new_event
from fvdevice.store.census import StoreCensus
from fvdevice.store.clock import save_timeline
from fvdevice.store.duplicates import find_duplicates
from fvdevice.store.membership import Address, Membership, load_membership, mark_membership
from fvdevice.store.memory import AUDIT_COLLECTED, SITE, SITE_AGE
from fvdevice.store.migration import up_to_date
from fvdevice.store.moments import now
from fvdevice.store.sealing import create_key, read_key
from fvdevice.store.store import Store

_REPAIR_S = 4.0


class Clash(Refused):
    def __init__(self, users: list[str]) -> None:
        super().__init__(
            "site_clash",
            "Nothing was changed. This unit and the site have different people or histories under "
            f"these ids, or one has removed a person whom the other has: {', '.join(users)}. For "
            "each, add `--use-site ID` to take the site's version, even if it admits more than "
            "this unit's. If this unit's is someone else, enrol them under a free id.",
        )
        self.users = users


class Duplicates(Refused):
    def __init__(self, conflicts: list[Conflict]) -> None:
        super().__init__(conflicts[0].reason, f"Nothing was changed. {explain(conflicts)}")
        self.conflicts = conflicts


@dataclass
class Joined:
    people: int = 0
    brought: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)  # this unit had them, and the site has not
    removed_at_site: list[str] = field(default_factory=list)  # the other way round
    revived: list[str] = field(default_factory=list)  # removed here, and back by the site's word
    unfinished: Problem | None = None  # the unit is a member, and its service does the rest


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
    _must_be_sound(store)
    is_new = not key_path.exists()
    if is_new:
        create_key(key_path)
    membership = new_membership(address, password, key_path)
    with Follower(store, config, membership) as follower:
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
    _must_be_sound(store)
    ages: list[Age] = []
    with Follower(store, config, membership, ages.append) as follower:
        tables, joined = follower.tables, None
        _await_whole(tables)
        comparison = Comparison(store, tables)
        _check(store, comparison, tables.view(), store.entries(), use_site)  # slow, so with no lock
        site_time_s = tables.time_s()
        save_timeline(store, lambda timeline: timeline.after(site_time_s))
        try:
            with tables.locked():
                view, revision, held = tables.view(), store.revision(), store.entries()
                given_up = _check(store, comparison, view, held, use_site)
                joined = _outcome(view, held, given_up)
                age = _age(view, held)
                _become_member(store, tables, membership, actor, revision, given_up, use_site, age)
                repair(store, tables, None, comparison)
            mark_membership(store)
            while follower.step():
                progress(follower.replica.backlog)
            ages[-1].save(store)
        except (Problem, KeyboardInterrupt) as error:
            if joined is None or load_membership(store) != membership:
                raise
            interrupted = Refused("cancelled", "The command was interrupted.")
            joined.unfinished = error if isinstance(error, Problem) else interrupted
    joined.people = len(store.people())
    return joined


def _check(
    store: Store, comparison: Comparison, view: View, held: list[Entry], use_site: Collection[str]
) -> dict[str, Entry]:
    """Returns the site's entries that replace those here. Raises Clash or Duplicates."""
    given_up, clashes, limits = {}, [], store.revocations.read() or {}
    here = {user: Entry(user) for user in limits} | {ours.user: ours for ours in held}
    for user, ours in here.items():
        theirs, limit = view.entry(user), limits.get(user)
        if ours.includes(theirs):
            continue
        if theirs.includes(ours) and not (limit and binds(limit, theirs)):
            continue
        # What was taken in a store that has been lost: it is taken from the site's version too.
        behind = limit and limit.supersedes(theirs) and limited(theirs, limit).includes(ours)
        if behind or user in use_site or (ours.removed and theirs.removed):
            given_up[user] = theirs
        elif not (ours.removed and ours.related_to(theirs)):  # else the removal here wins
            clashes.append(user)
    if clashes:
        raise Clash(sorted(clashes))
    brought = [ours for ours in lacking(view, held) if ours.user not in given_up]
    if conflicts := comparison.conflicts(view, held, brought):
        raise Duplicates(conflicts)
    return given_up


def _become_member(
    store: Store,
    tables: Tables,
    membership: Membership,
    actor: str,
    revision: int,
    given_up: dict[str, Entry],
    use_site: Collection[str],
    age: Age,
) -> None:
    """From this transaction on the unit is a member, whatever becomes of the command."""
    records = [up_to_date(record) for record in tables.fetch(given_up.values())]
    if unread := given_up.keys() - {record.entry.user for record in records}:
        raise untrusted(f"the fingers of {min(unread)!r} do not open")
    chosen, limits = given_up.keys() & set(use_site), store.revocations.read(given_up) or {}
    detail = {"site": str(membership.address), "use_site": sorted(chosen)}
    with store.transaction() as transaction:
        _must_be_free(store)
        if store.revision() != revision:
            raise Unavailable("busy", "Someone was changed on this unit meanwhile. Try again.")
        for record in records:
            transaction.put(record)
            if record.entry.user in limits.keys() - chosen:
                transaction.put_within(limits[record.entry.user], record)
        transaction.memory.forget(AUDIT_COLLECTED)
        transaction.memory.remember(SITE_AGE, msgpack.encode(age))
        transaction.memory.remember(SITE, msgpack.encode(membership))
        transaction.audit([new_event("site_join", actor, None, "", detail)])
        store.revocations.forget(chosen)  # if no commit follows, the service notes them again


def _age(view: View, held: list[Entry]) -> Age:
    """The door stays shut until it has taken in what the site has changed about its people."""
    behind = any(ours.person and view.entry(ours.user).supersedes(ours) for ours in held)
    return unknown_age() if behind else Age(now())


def _outcome(view: View, held: list[Entry], given_up: Collection[str]) -> Joined:
    joined = Joined()
    for ours in held:
        theirs = view.entry(ours.user)
        if ours.user in given_up or theirs.includes(ours):
            joined.removed += [ours.user] * bool(ours.person and not theirs.person)
            joined.revived += [ours.user] * bool(ours.removed and theirs.person)
        else:
            joined.brought += [ours.user] * bool(ours.person)
            joined.removed_at_site += [ours.user] * bool(theirs.person and not ours.person)
    return joined


def _await_whole(tables: Tables) -> None:
    """Gives the members a moment to put back whatever the database has lost."""
    deadline = time.monotonic() + _REPAIR_S
    while not tables.view().whole:
        tables.raise_alarm()
        if time.monotonic() >= deadline:
            raise untrusted("a change is missing from it")
        time.sleep(1)


def _must_be_sound(store: Store) -> None:
    store.honour_revocations()
    if conflicts := find_duplicates(store, StoreCensus(store)):
        raise Duplicates(conflicts)


def _must_be_free(store: Store) -> None:
    if membership := load_membership(store):
        raise Refused(
            "already_joined",
            f"This unit belongs to {membership.address}. Run `fvdevice site leave` first.",
        )
