"""Whose finger a sample shows, if anyone's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fvdevice.access.threshold import threshold
from fvdevice.access.window import Cause, cause_of_match, shows_marks
from fvdevice.errors import BadInput
from fvdevice.vein.gallery import Candidate, Gallery
from fvdevice.vein.overlay import Layer, Overlay
from fvdevice.vein.sample import Poor, Sample, rebuild, unpack
from fvdevice.vein.sketches import likeness, new_blocks
from fvdevice.vein.template import Template, compare, encode, score_matrix
from fvdevice.vein.unroll import locate

MARGIN = 0.05  # over the next person: makes the runner-up about a hundred times less likely
CANDIDATES = 12  # enough to see past all of one person's fingers
CLEAN_SCANS = 5  # in a row, to withdraw the warning of a dirty window


@dataclass(frozen=True)
class Match:
    user: str
    finger: str


@dataclass(frozen=True)
class NoMatch:
    reason: str


class Matcher:
    """The gallery and the rules for a match. One call at a time.

    `pictures` gives a finger's stored pictures in the order of its templates, or none if it has
    been removed meanwhile.
    """

    def __init__(self, risk: float, pictures: Callable[[str, str], Sequence[bytes]]) -> None:
        self.risk = risk
        self.gallery = Gallery()
        self._pictures = pictures
        self._clean_scans = CLEAN_SCANS

    @property
    def window_dirty(self) -> bool:
        """Whether recent scans showed marks on the window. No decision rests on it."""
        return self._clean_scans < CLEAN_SCANS

    def decide(self, sample: Sample, claimed: str | None = None) -> Match | NoMatch | Poor:
        """Identify the sample among everyone, or verify it against the `claimed` user."""
        found = self.gallery.search(sample.template, CANDIDATES)
        if claimed is None:
            own, chances = found, self.gallery.samples
        else:
            own = self.gallery.verify(sample.template, claimed)
            chances = len(self.gallery.templates(claimed))
        if not own:
            return NoMatch("unknown_finger")
        best, bar = own[0], threshold(self.risk, chances)
        rival = next((candidate for candidate in found if candidate.user != best.user), None)
        probe = Layer.of(sample.view)

        if best.score < bar:
            marked = self.shows_marks(sample, probe, best)
            self._note(marked)
            return Poor("clean_window") if marked else NoMatch("unknown_finger")
        # The rival's picture is a witness: it is of another finger, behind the same window.
        marked = rival is not None and self.shows_marks(sample, probe, rival)
        cause = self.cause(sample, probe, best, bar, strict=marked)
        self._note(marked or cause is Cause.WINDOW)
        if cause is None:
            return NoMatch("unknown_finger")
        clear = rival is None or best.score - rival.score >= MARGIN
        unmoved = cause is Cause.STILL_FINGER or (cause is Cause.NEAR_FINGER and rival is not None)
        if clear and (cause is Cause.FINGER or (unmoved and not marked)):
            return Match(best.user, best.finger)
        if marked or cause is Cause.WINDOW:
            return Poor("clean_window")
        return Poor("change_pose") if clear else NoMatch("ambiguous")

    def cause(
        self, sample: Sample, probe: Layer, candidate: Candidate, bar: float, strict: bool = False
    ) -> Cause | None:
        """The best case that any passing sample makes for a candidate. None if it is gone."""
        # Taking out what stayed in place costs a true finger some score. Unless the window is
        # known to be dirty, what is left need only pass as a comparison with this one finger.
        samples = len(self.gallery.templates(candidate.user, candidate.finger))
        lesser_bar = bar if strict else min(bar, threshold(self.risk, samples))
        causes = set()
        for reference, overlay in self._overlays(sample, probe, candidate, bar):
            causes.add(cause_of_match(overlay, reference, lesser_bar))
            if Cause.FINGER in causes or (Cause.STILL_FINGER in causes and not strict):
                break
        return next((cause for cause in Cause if cause in causes), None)

    def shows_marks(self, sample: Sample, probe: Layer, stranger: Candidate) -> bool:
        """Whether the sample shares marks of the window with the picture of another finger."""
        for reference, overlay in self._overlays(sample, probe, stranger, 0):
            if not shows_marks(overlay):
                return False
            # The one finger may be here under two names, if two units enrolled it at once.
            bar = threshold(self.risk, 1)
            return cause_of_match(overlay, reference, bar) is Cause.WINDOW
        return False

    def _overlays(
        self, sample: Sample, probe: Layer, candidate: Candidate, bar: float
    ) -> Iterator[tuple[Template, Overlay | None]]:
        """The candidate's samples that reach the bar, best first."""
        references = self.gallery.templates(candidate.user, candidate.finger)
        pictures = self._pictures(candidate.user, candidate.finger)
        if len(pictures) > len(references):  # an upgrade left some picture without a code
            pictures = [picture for picture in pictures if _gives_code(picture)]
        if len(pictures) != len(references):
            return
        scores = score_matrix([sample.template], references)[0].tolist()
        for i in sorted(range(len(scores)), key=lambda i: -scores[i]):
            if scores[i] >= bar:
                yield references[i], Overlay.of(probe, unpack(pictures[i])[0])

    def _note(self, marked: bool) -> None:
        self._clean_scans = 0 if marked else self._clean_scans + 1


def _gives_code(picture: bytes) -> bool:
    try:
        return bool(rebuild(picture))
    except BadInput:
        return False


def warm_up() -> None:
    """Compile or load every kernel, so that no scan waits for it."""
    rod = np.random.default_rng(0).integers(80, 120, (100, 320), np.uint8)
    template, _ = encode(locate(np.pad(rod, ((70, 70), (0, 0))), cropped=False))
    compare(template, template)
    likeness(template, [new_blocks(1)])
