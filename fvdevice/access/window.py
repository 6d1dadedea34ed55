"""Whether two pictures are alike because of the finger, or because of the scanner's window.

Nothing is learned or kept: the two pictures are all the evidence needed, so this holds for the
first person enrolled and for the first scan after a restart.
"""

from enum import Enum, auto

from fvdevice.vein.overlay import Overlay
from fvdevice.vein.template import Template, compare

# Agreement in place. Under CLEAN it cannot account for any passing score. Over DIRTY it does not
# arise between different fingers behind a clean window.
CLEAN, DIRTY = 0.15, 0.27
# The window cancels in each gap. No two different fingers of SDUMLA with outlines this close have
# a gap under 4.0 in veins or 3.8 in shade.
SAME_OUTLINE, SAME_VEINS, SAME_SHADE = 0.8, 3.2, 3.4
CHANCE = 0.23  # a score that one stranger in a thousand reaches


class Cause(Enum):
    FINGER = auto()  # the veins match without whatever stayed in place
    STILL_FINGER = auto()  # everything stayed in place: outline, shade and veins
    WINDOW = auto()  # only something in place matches, and the fingers behind it differ
    UNCLEAR = auto()  # the next pose will tell


def cause_of_match(overlay: Overlay | None, reference: Template, bar: float) -> Cause:
    """Why a probe matches a reference, whose picture is the overlay's other layer."""
    if overlay is None or overlay.shared < CLEAN:
        return Cause.FINGER
    remaining = compare(overlay.remainder(), reference)
    if remaining >= bar:
        return Cause.FINGER
    if overlay.vein_gap() > SAME_VEINS:
        return Cause.WINDOW if remaining < CHANCE and overlay.shared > DIRTY else Cause.UNCLEAR
    still = overlay.shade_gap() < SAME_SHADE and overlay.outline_gap() < SAME_OUTLINE
    return Cause.STILL_FINGER if still and overlay.shared > 0.5 else Cause.UNCLEAR


def shows_marks(overlay: Overlay | None) -> bool:
    """Whether pictures of two different fingers share something that must be on the window."""
    return overlay is not None and overlay.shared > DIRTY
