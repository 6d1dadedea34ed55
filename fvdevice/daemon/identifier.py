"""Who is enrolled: keeps the gallery in step with the store, and says whose a finger is."""

import threading
from collections.abc import Callable, Sequence
from datetime import date

from fvdevice.access.enrolment import check_enrolment
from fvdevice.access.matcher import Match, Matcher, NoMatch
from fvdevice.access.state import Recognised, Rejected
from fvdevice.errors import BadInput
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store
from fvdevice.vein.sample import Poor, Sample
from fvdevice.vein.template import Template

LATEST_DAY = "latest_day"


class Identifier:
    """The service thread and the admin share it. Any method may raise StoreFault."""

    def __init__(self, store: Store, risk: float) -> None:
        self._store = store
        self._matcher = Matcher(risk, store.pictures)
        self._revision = 0
        self._lock = threading.RLock()

    @property
    def fingers(self) -> int:
        return len(self._matcher.gallery)

    @property
    def window_dirty(self) -> bool:
        return self._matcher.window_dirty

    def refresh(self, still_working: Callable[[], None] = lambda: None) -> None:
        with self._lock:
            revision, changes = self._store.changes(self._revision)
            for user, fingers in changes:
                self._matcher.gallery.remove(user)
                for finger, codes in fingers.items():
                    templates = [Template.from_bytes(code) for code in codes]
                    self._matcher.gallery.add(user, finger, templates)
                still_working()
            self._revision = revision

    def recognise(self, sample: Sample, claimed: str | None) -> Recognised | Rejected | Poor:
        match found := self._decide(sample, claimed):
            case Poor():
                return found
            case NoMatch(reason):
                return Rejected(reason)
        # Read after the search, so that a removal holds even for the scan under way.
        person = self._store.person(found.user)
        if person is None or found.finger not in person.fingers:
            return Rejected("unknown_finger")
        if not person.enabled:
            return Rejected("disabled", person.user)
        if person.last_day and self.today() > person.last_day:
            return Rejected("past_last_day", person.user)
        duress = person.fingers[found.finger].duress
        name = person.name or person.user
        return Recognised(person.user, found.finger, name, person.card, duress)

    def shows(self, user: str, finger: str, samples: Sequence[Sample]) -> bool:
        """Whether the samples are of the finger that is enrolled under these names."""
        return any(self._decide(sample, user) == Match(user, finger) for sample in samples)

    def check_enrolment(self, user: str, finger: str, samples: Sequence[Sample]) -> None:
        with self._lock:
            self.refresh()
            check_enrolment(self._matcher, user, finger, samples)

    def today(self) -> date:
        """Never goes back: a unit with no clock battery must not revive an expired person."""
        latest = date.fromisoformat((self._store.recall(LATEST_DAY) or b"0001-01-01").decode())
        today = date.today()
        if today > latest:
            self._store.remember(LATEST_DAY, today.isoformat().encode())
        return max(today, latest)

    def _decide(self, sample: Sample, claimed: str | None) -> Match | NoMatch | Poor:
        with self._lock:
            self.refresh()
            try:
                return self._matcher.decide(sample, claimed)
            except BadInput as problem:  # a stored picture, from a later release at another door
                raise StoreFault("store_newer", problem.message) from problem
