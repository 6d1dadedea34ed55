"""The doctor's checks of what a store holds. Each says what it found, or raises a Problem."""

from collections.abc import Callable

from fvdevice.config import Config
from fvdevice.errors import Refused
from fvdevice.people.conflicts import explain
from fvdevice.provision.checks import Caution
from fvdevice.reasons import Flaw
from fvdevice.store import retention
from fvdevice.store.audit import DAMAGED
from fvdevice.store.census import StoreCensus
from fvdevice.store.clock import local_time, read_clock
from fvdevice.store.duplicates import find_duplicates
from fvdevice.store.store import Store

_FLAWS: dict[Flaw, str] = {
    "entry_damaged": "the record is damaged; restore a backup, or remove them and enrol again",
    "entry_newer": "a later release has written the record; upgrade this scanner",
    "code_damaged": "a code is damaged; restore a backup, or enrol again",
    "picture_damaged": "a picture is damaged or from a later release; restore a backup, or enrol "
    "again with --replace",
    "no_code": "a picture no longer gives a code; enrol again with --replace",
}


def records(store: Store) -> str:
    flaws: dict[str, set[Flaw]] = {}
    for entry in store.entries():
        if not entry.removed:
            from fvdevice.store.fingers import flaws_of  # Numba is slow to import

            flaws[entry.user] = flaws_of(store.read(entry.user))
    if lines := [f"{user}: {_FLAWS[flaw]}." for user, own in flaws.items() for flaw in sorted(own)]:
        raise Refused(
            "bad_records",
            f"Flaws may keep these people out. {' '.join(lines)}",
        )
    return "Everyone's codes and pictures can be used."


def duplicates(store: Store, census: StoreCensus, progress: Callable[[int], None]) -> str:
    if conflicts := find_duplicates(store, census, progress):
        raise Refused("duplicates", explain(conflicts))
    return "No finger, card or id is shared."


def risk(store: Store, census: StoreCensus, config: Config) -> str:
    wanted = f"matching.risk is 1 in {1 / config.matching.risk:,.0f}"
    if not store.people():
        return f"{wanted}. Nobody is enrolled, so nothing is measured."
    from fvdevice.access.tail import COUNTED_RISKS, SIZES  # Numba is slow to import
    from fvdevice.access.threshold import DECADE
    from fvdevice.store.tails import decade_of, measure_tails

    if not (tails := measure_tails(store, census.fingers)):
        return (
            f"{wanted}. None of that is measured here, which takes {SIZES[0]} fingers. It is "
            "extrapolated from other scanners, with a cautious margin."
        )
    tail = tails[-1]
    counts = " and ".join(
        f"{passed} would get in at a risk of 1 in {1 / each:.0f} ({each * tail.strangers:.0f} may)"
        for each, passed in zip(COUNTED_RISKS, tail.passed, strict=True)
    )
    raised = " They score higher than on other scanners, so the threshold is raised."
    return (
        f"{wanted}. Measured: of {tail.strangers} enrolled fingers, each tried as a stranger, "
        f"{counts}.{raised * (decade_of(tails) > DECADE)} Below 1 in {tail.strangers} the risk is "
        "extrapolated."
    )


def clock(store: Store) -> str:
    if complaint := (reading := read_clock(store)).complaint:
        raise Refused("clock_wrong", complaint)
    return f"{local_time(reading.wall_s)} is credible."


def audit(store: Store, config: Config) -> str:
    if complaint := retention.shortened(store, config.audit):
        raise Caution("retention_shortened", complaint)
    if count := sum(event.kind == DAMAGED for page in store.audit.pages() for event in page):
        message = f"Damaged records: {count}. `fvdevice audit` shows what is left of them."
        raise Caution("store_damaged", f"{message} Check the disk.")
    return f"Records are kept for {config.audit.keep_days} days."
