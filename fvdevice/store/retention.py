"""Deleting old audit records, but none for a wrong clock or a slip in the configuration."""

import time
from collections.abc import Callable

from fvdevice.config import AuditConfig
from fvdevice.people.clock import DAY_S
from fvdevice.store.audit import Filter, new_event
from fvdevice.store.clock import read_clock, save_timeline
from fvdevice.store.database import BREATH_S
from fvdevice.store.memory import RETENTION, SITE
from fvdevice.store.store import Store


def days_in_force(store: Store, config: AuditConfig) -> int:
    """A longer retention holds at once, and a shorter one only after `shorten`."""
    if remembered := store.recall(RETENTION):
        return max(int(remembered), config.keep_days)
    # Never seen before: a retention below the default stands if it has nothing to delete yet.
    default, now_s = AuditConfig().keep_days, time.time()
    at_stake = Filter(since=now_s - default * DAY_S, before=now_s - (config.keep_days + 1) * DAY_S)
    return default if next(store.audit.search(at_stake), None) else config.keep_days


def remember_retention(store: Store, config: AuditConfig) -> None:
    store.remember(RETENTION, b"%d" % days_in_force(store, config))


def shortened(store: Store, config: AuditConfig) -> str | None:
    """What to tell an administrator, if the configuration is not in force."""
    if (days := days_in_force(store, config)) == config.keep_days:
        return None
    return (
        f"audit.keep_days is {config.keep_days}, but records are still kept for {days} days. If "
        "the shorter time is meant, run `fvdevice audit --prune`."
    )


def shorten(store: Store, config: AuditConfig, actor: str) -> None:
    detail = {"keep_days": config.keep_days, "was": days_in_force(store, config)}
    with store.transaction() as transaction:
        transaction.memory.remember(RETENTION, b"%d" % config.keep_days)
        transaction.audit([new_event("retention", actor, None, "", detail)])


def expired_before(store: Store, days: int) -> float:
    return read_clock(store).timeline.ago(days * DAY_S)


def prune(store: Store, config: AuditConfig, stop: Callable[[], bool] = lambda: False) -> int:
    """Spares what a site has yet to collect. It may take long, and holds nobody up."""
    if (reading := read_clock(store)).doubt:
        return 0
    before_s = expired_before(store, days_in_force(store, config))
    spare_from = store.last_collected() if store.recall(SITE) else None
    last, deleted = store.audit.last_expired(before_s, reading.wall_s, spare_from), 0
    while last and not stop() and (count := store.audit.delete_some(last)):
        deleted += count
        time.sleep(BREATH_S)
    if deleted:
        store.scrub(deleted=True)
    save_timeline(store, lambda timeline: timeline.since(before_s))
    return deleted
