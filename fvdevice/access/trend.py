"""Whether a finger's recent matches say that it should be enrolled again."""

from collections.abc import Sequence
from statistics import median

from fvdevice.reasons import Trend

KEPT = 20  # matches
RECENT = 5
WEAK = 0.08  # over the threshold. Of real true placements, about one in a hundred is lower
FALL = 0.12


def trend_of(margins: Sequence[float]) -> Trend | None:
    """From how far each match cleared the threshold, oldest first. None if there are too few."""
    if len(margins) < RECENT:
        return None
    recent, earlier = median(margins[-RECENT:]), margins[:-RECENT]
    if recent < WEAK:
        return "weak"
    return "falling" if len(earlier) >= RECENT and median(earlier) - recent > FALL else "steady"
