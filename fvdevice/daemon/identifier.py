"""Says whose finger a sample shows, and whether that person may pass."""

from collections.abc import Callable, Sequence

from fvdevice.access.enrolment import check_samples
from fvdevice.access.matcher import Match, Matcher
from fvdevice.people.admission import Admitted, Denied, admit
from fvdevice.store.census import StoreCensus
from fvdevice.store.clock import read_clock
from fvdevice.store.store import Store
from fvdevice.vein.sample import Poor, Sample


class Identifier:
    """Threads can share it. Any method may raise StoreFault."""

    def __init__(self, store: Store, census: StoreCensus, risk: float) -> None:
        self._store = store
        self.fingers = census.fingers
        self.matcher = Matcher(risk, self.fingers.gallery, self.fingers.pictures)

    def refresh(self, still_working: Callable[[], None] = lambda: None) -> None:
        self._store.honour_revocations()
        self.fingers.refresh(still_working)

    def identify(self, sample: Sample, claimed: str | None) -> Admitted | Denied | Poor:
        self.refresh()
        with self.fingers.lock:
            found = self.matcher.decide(sample, claimed)
            if not isinstance(found, Match):
                if isinstance(found, Denied) and found.user:
                    self.fingers.inspect(found.user)
                return found
            version = self.fingers.version(found.user)
        entry = self._store.entry(found.user)
        return admit(entry, found.finger, version, read_clock(self._store).today)

    def check_samples(self, user: str, finger: str, samples: Sequence[Sample]) -> None:
        with self.fingers.lock:
            self.fingers.refresh()
            check_samples(self.matcher, user, finger, samples)
