"""The wall clock, held against the timeline that the store remembers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime

from msgspec import msgpack

from fvdevice.errors import Refused
from fvdevice.people.admission import Today
from fvdevice.people.clock import EARLIEST_S, Doubt, Moment, Timeline
from fvdevice.store import moments
from fvdevice.store.audit import Event, new_event
from fvdevice.store.database import PATIENCE_S
from fvdevice.store.memory import TIMELINE
from fvdevice.store.store import Store


@dataclass(frozen=True)
class Reading:
    wall_s: float
    timeline: Timeline  # brought up to this moment
    doubt: Doubt | None

    @property
    def today(self) -> Today:
        return Today(date.fromtimestamp(self.timeline.latest_s), credible=not self.doubt)

    @property
    def complaint(self) -> str | None:
        if not self.doubt:
            return None
        said, known = (local_time(s) for s in (self.wall_s, self.timeline.latest_s))
        meanwhile = "Until then, whoever has a last day stays out."
        if self.wall_s < EARLIEST_S:
            return f"The clock says {said}, so it has not been set. Set it. {meanwhile}"
        return (
            f"The clock says {said}, which is far {self.doubt} {'of ' * (self.doubt == 'ahead')}"
            f"the latest time that this scanner knows, {known}. Set the clock, or if it is "
            f"right, run `fvdevice clock confirm`. {meanwhile}"
        )


def read_clock(store: Store) -> Reading:
    timeline = _decode(store.recall(TIMELINE))  # first, since it may be of this very moment
    now = moments.now()
    return Reading(now.wall_s, timeline.at(now), timeline.doubt(now))


def save_timeline(
    store: Store,
    change: Callable[[Timeline], Timeline] = lambda same: same,
    patience_s: float = PATIENCE_S,
) -> None:
    """Brings it up to this moment, so that no later clock can go back before it."""
    with store.transaction(patience_s) as transaction:
        timeline = _decode(transaction.memory.recall(TIMELINE)).at(moments.now())
        transaction.memory.remember(TIMELINE, msgpack.encode(change(timeline)))


def confirm_clock(store: Store, actor: str, why: str) -> None:
    with store.transaction() as transaction:
        timeline, now = _decode(transaction.memory.recall(TIMELINE)), moments.now()
        if now.wall_s < EARLIEST_S:
            message = f"The clock says {local_time(now.wall_s)}, which cannot be. Set it first."
            raise Refused("clock_wrong", message)
        transaction.memory.remember(TIMELINE, msgpack.encode(timeline.confirmed(now)))
        believed = local_time(timeline.at(now).latest_s)
        transaction.audit([new_event("clock_confirm", actor, None, why, {"believed": believed})])


def doubt_event(reading: Reading) -> Event:
    """It bears the believed time, and so no record written after it is pruned before it."""
    detail = {"clock": local_time(reading.wall_s)}
    return new_event("fault", "scanner", None, "clock_wrong", detail, reading.timeline.latest_s)


def local_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().isoformat(timespec="seconds")


def _decode(saved: bytes | None) -> Timeline:
    return msgpack.decode(saved, type=Timeline) if saved else Timeline.begin(Moment("", 0, 0))
