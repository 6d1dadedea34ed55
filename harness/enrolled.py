"""A matcher with a dictionary for its store."""

from fvdevice.access.matcher import Matcher
from fvdevice.config import DEFAULT_RISK
from fvdevice.vein.gallery import Gallery
from fvdevice.vein.sample import Sample


class Enrolled(Matcher):
    def __init__(self, risk=DEFAULT_RISK):
        self.stored = {}
        super().__init__(risk, Gallery(), lambda *finger: self.stored.get(finger, []))

    def enrol(self, user, samples, finger="index"):
        """Without the enrolment rules: as if the window had been marked from the first day."""
        if good := [sample for sample in samples if isinstance(sample, Sample)]:
            self.stored[user, finger] = [sample.pack()[1] for sample in good]
            self.gallery.add(user, finger, [sample.template for sample in good])
        return self
