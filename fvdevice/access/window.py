"""Whether two pictures are alike because of the finger, or because of the scanner's window.

Nothing is learned or kept: the two pictures are all the evidence needed, so this holds for the
first person enrolled and for the first scan after a restart.
"""

from collections.abc import Sequence
from enum import Enum, auto

from fvdevice.vein.overlay import Overlay
from fvdevice.vein.template import Template, compare

# Agreement in place. Under CLEAN it cannot account for any passing score. Over DIRTY it does not
# arise between different fingers behind a clean window.
CLEAN, DIRTY = 0.15, 0.27
# Its mean over three strangers reached 0.15 behind clean windows, and is 0.23 behind 1.5% of dirt.
FAINT, FAINT_CONTROLS = 0.18, 3
# The window cancels in `_gap`. Between different fingers the least seen is 6.8 in SDUMLA, and 3.7
# on the scanner with the faintest veins.
STILL_GAP, NEAR_GAP = 2.9, 4.3
CHANCE = 0.25  # what is left of a stranger behind heavy dirt scored up to 0.22


class Cause(Enum):
    FINGER = auto()  # the veins match without whatever stayed in place
    STILL_FINGER = auto()  # everything stayed in place: outline, shade and veins
    NEAR_FINGER = auto()  # nearly so: enough, if another person's picture shows no marks
    WINDOW = auto()  # only something in place matches, and the fingers behind it differ
    UNCLEAR = auto()  # the next pose will tell


def cause_of_match(overlay: Overlay | None, reference: Template, bar: float) -> Cause:
    """Why a probe matches a reference, whose picture is the overlay's other layer."""
    if overlay is None or overlay.shared < CLEAN:
        return Cause.FINGER
    remaining = compare(overlay.remainder(), reference)
    if remaining >= bar:
        return Cause.FINGER
    if overlay.shared < DIRTY:
        return Cause.UNCLEAR
    gap = _gap(overlay)
    if gap < STILL_GAP:
        return Cause.STILL_FINGER
    if gap < NEAR_GAP:
        return Cause.NEAR_FINGER if overlay.shared > 2 * DIRTY else Cause.UNCLEAR
    return Cause.WINDOW if remaining < CHANCE else Cause.UNCLEAR


def shows_marks(overlay: Overlay | None) -> bool:
    """Whether pictures of two different fingers share something that must be on the window."""
    return overlay is not None and overlay.shared > DIRTY


def shows_faint_marks(overlays: Sequence[Overlay | None]) -> bool:
    """Likewise, for marks that let no stranger in, but may keep the right finger out."""
    return sum(overlay.shared for overlay in overlays if overlay) > FAINT * FAINT_CONTROLS


def _gap(overlay: Overlay) -> float:
    """How much the two fingers differ, as they lie. A crop's outline proves nothing."""
    outline = 2.5 if overlay.probe.view.cropped else overlay.outline_gap()
    return overlay.vein_gap() + 0.25 * overlay.shade_gap() + 0.6 * outline
