"""How high strangers really score in one gallery: each of its fingers is tried against the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fvdevice.access.threshold import RUNNERS_UP, fitted_decade, strangers_level, threshold
from fvdevice.vein.gallery import Gallery
from fvdevice.vein.template import Template

# The first so many fingers to be enrolled make a gallery of their own, which no later enrolment
# can water down. Fewer than the least of these show too little of the tail.
SIZES = (100, 500)
COUNTED_RISKS = (0.1, 0.01)

Finger = tuple[str, str, Sequence[Template]]  # user, finger, samples


@dataclass(frozen=True)
class Tail:
    strangers: int
    decade: float  # the least that explains their scores
    passed: tuple[int, ...]  # how many of them would get in at each of COUNTED_RISKS


def measure_tail(fingers: Sequence[Finger], pause: Callable[[], None] = lambda: None) -> Tail:
    """Takes a search for each finger, and calls `pause` before each."""
    gallery, tries = Gallery(), []
    for finger in fingers:
        gallery.add(*finger)
    for user, name, samples in fingers:
        pause()
        gallery.remove(user, name)
        tries.append([found.score for found in gallery.search(samples[0], RUNNERS_UP + 1)])
        gallery.add(user, name, samples)
    passed = (
        sum(best >= threshold(risk, gallery.samples, rest) for best, *rest in tries)
        for risk in COUNTED_RISKS
    )
    leads = [best - strangers_level(rest) for best, *rest in tries]
    return Tail(len(tries), fitted_decade(leads), tuple(passed))
