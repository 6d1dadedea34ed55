"""Whose finger a sample shows, if anyone's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fvdevice.access.threshold import threshold
from fvdevice.vein.gallery import Gallery
from fvdevice.vein.sample import Poor, Sample, take_sample
from fvdevice.vein.template import score_matrix

MARGIN = 0.03


@dataclass(frozen=True)
class Match:
    user: str
    finger: str


@dataclass(frozen=True)
class NoMatch:
    reason: str


class Matcher:
    """The gallery and the rules for a match. Call it from one thread."""

    def __init__(self, risk: float, pictures: Callable[[str, str], Sequence[bytes]]) -> None:
        self.risk = risk
        self.pictures = pictures
        self.gallery = Gallery()
        self.window_dirty = False

    def decide(self, sample: Sample, claimed: str | None = None) -> Match | NoMatch | Poor:
        found = self.gallery.search(sample.template)
        if not found or found[0].score < threshold(self.risk, self.gallery.samples):
            return NoMatch("unknown_finger")
        best = found[0]
        if claimed not in (None, best.user):
            return NoMatch("unknown_finger")
        if any(c.user != best.user and c.score > best.score - MARGIN for c in found):
            return NoMatch("ambiguous")
        return Match(best.user, best.finger)


def warm_up() -> None:
    """Compile or load every kernel, so that no scan waits for it."""
    take_sample(np.pad(np.full((100, 320), 100, np.uint8), ((70, 70), (0, 0))))
    score_matrix([], [])
