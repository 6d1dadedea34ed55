"""A matcher with a dictionary for its store."""

from fvdevice.access.matcher import Matcher
from fvdevice.config import DEFAULT_RISK
from fvdevice.vein.gallery import Gallery
from fvdevice.vein.sample import Sample
from fvdevice.vein.template import Template


class Enrolled(Matcher):
    def __init__(self, risk=DEFAULT_RISK):
        self.stored = {}
        super().__init__(risk, Gallery(), lambda *finger: self.stored.get(finger, []))

    def enrol(self, user, samples, finger="index"):
        """Without the enrolment rules: as if the window had been marked from the first day."""
        return self.enrol_packed(user, [s.pack() for s in samples if isinstance(s, Sample)], finger)

    def enrol_packed(self, user, packed, finger="index"):
        if packed:
            self.stored[user, finger] = [picture for _, picture in packed]
            self.gallery.add(user, finger, [Template.from_bytes(code) for code, _ in packed])
        return self
