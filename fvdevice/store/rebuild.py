"""Rebuilds the codes that another recogniser made, on every core, and says how far it has got."""

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import sched_getaffinity

from fvdevice.people.records import Record
from fvdevice.store.faults import StoreFault
from fvdevice.store.migration import up_to_date
from fvdevice.store.store import Store

_AT_ONCE = 50
_SAVE_PATIENCE_S = 0.05
_PROGRESS_S = 5.0

log = logging.getLogger(__name__)


def rebuilt(store: Store, users: Sequence[str]) -> Iterator[Record]:
    """Saves them as it goes, if it can. If not, the next start does the work again."""
    failed, said_at = [], time.monotonic()
    log.info("Rebuilding the codes of %d people from their pictures.", len(users))
    with ThreadPoolExecutor(len(sched_getaffinity(0))) as pool:
        for start in range(0, len(users), _AT_ONCE):
            records = list(pool.map(up_to_date, map(store.read, users[start : start + _AT_ONCE])))
            with suppress(StoreFault):
                store.resample(records, _SAVE_PATIENCE_S)
            yield from records
            failed += [record.entry.user for record in records if _lacks_a_finger(record)]
            if time.monotonic() - said_at > _PROGRESS_S:
                said_at = time.monotonic()
                log.info("Rebuilt %d of %d.", start + len(records), len(users))
    log.info("Rebuilt %d of %d.", len(users) - len(failed), len(users))
    if failed:
        log.warning("These have a finger that gives no code now, and must enrol again: %r", failed)


def _lacks_a_finger(record: Record) -> bool:
    return not all(any(code for code, _ in samples) for samples in record.samples.values())
