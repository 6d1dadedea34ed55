"""What a placement's tries say is wrong: a forgery, or the circumstances."""

from collections.abc import Sequence

from fvdevice.capture.exposure import MOST_CLIPPED
from fvdevice.capture.liveness import combined
from fvdevice.capture.optics import ZONES
from fvdevice.capture.tries import Try
from fvdevice.reasons import Circumstance, Hint
from fvdevice.vein.sample import Poor

IGNORED = 0.02  # a chance above this shows no sign that the picture follows the light
_IGNORED_ONCE = 0.2  # likewise, for a single try of something that moves
_SUNNY, _GLARING = 0.65, 0.25  # outside light's share that may spoil a match, or a picture


def ignores_light(tries: Sequence[Try], limit: float = IGNORED) -> bool:
    return combined([chance for each in tries for chance in each.figures.chances]) > limit


def forgery(tries: Sequence[Try], in_the_sun: bool) -> Hint | None:
    """Leaving early, or moving afterwards, must not wipe out a failed check."""
    if sum(each.is_sheet for each in tries) > sum(each.is_flesh for each in tries):
        return "not_flesh"
    if failed := [each for each in tries if each.could_have_passed]:
        return "not_live" if ignores_light(failed) else None
    # A moving finger still follows the light, though one challenge may fail to show it.
    usable = [each for each in tries if not each.flaw]
    if in_the_sun or not usable or sum(len(each.figures.chances) for each in usable) == 1:
        return None
    limit = IGNORED if len(usable) > 1 else _IGNORED_ONCE
    return "not_live" if ignores_light(usable, limit) else None


def circumstance(tries: Sequence[Try]) -> Circumstance | None:
    """What is at fault, should the last picture not do."""
    last = tries[-1]
    weak = isinstance(last.picture, Poor) or last.picture.weakness
    spoilt = weak or last.burst.last.view.clipped[last.burst.finger].mean() > MOST_CLIPPED
    if last.flaw == "sunlight" or last.figures.outside > (_GLARING if spoilt else _SUNNY):
        return "sunlight"
    zones = last.figures.zones
    if last.flaw:  # then no outline was found this time, though one may have been before
        zones = min(each.figures.zones or ZONES for each in tries)
    return "short_finger" if 0 < zones < ZONES else None
