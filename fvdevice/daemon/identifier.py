"""Says whose finger a sample shows, and whether that person may pass."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from fvdevice.access.enrolment import check_samples
from fvdevice.access.matcher import Match, Matcher
from fvdevice.config import MatchingConfig
from fvdevice.daemon.learning import Admission, learn_from
from fvdevice.people.admission import Admitted, Denied, admit
from fvdevice.store.census import StoreCensus
from fvdevice.store.clock import read_clock
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store
from fvdevice.vein.sample import Poor, Sample


class Identifier:
    """Threads can share it. Any method may raise StoreFault."""

    def __init__(self, store: Store, census: StoreCensus, config: MatchingConfig) -> None:
        self._store = store
        self.fingers = census.fingers
        self.fingers.adapting = config.adapt
        self.matcher = Matcher(config.risk, self.fingers.gallery, self.fingers.pictures)
        self._admission: Admission | None = None

    def refresh(self, still_working: Callable[[], None] = lambda: None) -> None:
        self._store.honour_revocations()
        self.fingers.refresh(still_working)

    def identify(
        self, sample: Sample, claimed: str | None, risk_share: float = 1
    ) -> Admitted | Denied | Poor:
        self.refresh()
        with self.fingers.lock:
            found = self.matcher.decide(sample, claimed, risk_share)
            if not isinstance(found, Match):
                if isinstance(found, Denied) and found.user:
                    self.fingers.inspect(found.user)
                return found
            version = self.fingers.version(found.user)
        entry = self._store.entry(found.user)
        finding = admit(entry, found.finger, version, read_clock(self._store).today)
        if isinstance(finding, Admitted):
            self._admission = Admission(found, sample, version)
        return finding

    def learn(self) -> None:
        """From the last admission, once. If the store is busy or full, it is let go."""
        admission, self._admission = self._admission, None
        if admission:
            with suppress(StoreFault):
                learn_from(admission, self._store, self.fingers)

    def check_samples(self, user: str, finger: str, samples: Sequence[Sample]) -> None:
        with self.fingers.lock:
            self.fingers.refresh()
            check_samples(self.matcher, user, finger, samples)
