"""What a burst must pass before its picture is used. The figures are a pure function of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fvdevice.capture.burst import Burst
from fvdevice.capture.flesh import sharpness
from fvdevice.capture.liveness import FAINTEST, chance, combined, side_light
from fvdevice.capture.optics import ZONES, View
from fvdevice.capture.tone import CLIPPED, Floats
from fvdevice.reasons import Hint

MOST_BLINDED = 0.3
STILL = 0.65
_LEAST_SIDE_LIGHT = 0.5


@dataclass(frozen=True)
class Figures:
    blinded: float  # the share of the finger that clips with the LEDs off
    outside: float  # outside light's share of the picture
    led_light: float  # what the LEDs add to the picture
    zones: int  # that the finger reaches
    stillness: float  # the correlation of the veins in an earlier frame and in the picture
    chances: tuple[float, ...]  # for each challenge: see `liveness.chance`
    allowed: float  # for all of them together
    sheet: float | None  # the shadow's sharpness over its limit: 0 if unchecked, None if unseen

    @property
    def chance(self) -> float:
        return combined(self.chances)

    @property
    def failure(self) -> Hint | None:
        """The first two do not depend on the challenges, so they give a forgery no free try."""
        if self.blinded > MOST_BLINDED:
            return "sunlight"
        if self.stillness < STILL:
            return "hold_still"
        if self.is_sheet:
            return "not_flesh"
        if self.chance > self.allowed:
            return "not_live"
        return "not_flesh" if self.sheet is None else None

    @property
    def is_sheet(self) -> bool:
        return (self.sheet or 0) > 1


def chances(burst: Burst) -> tuple[float, ...]:
    """They read no correction, so they can be worked out while the picture is exposed."""
    return tuple(chance(burst, answer) for answer in burst.challenges)


def measure(burst: Burst, known_chances: Sequence[float] = ()) -> Figures:
    picture, finger = burst.last.view, burst.finger
    figures = Figures(
        blinded=float((picture.unlit[finger] >= CLIPPED).mean()),
        outside=burst.outside_share,
        led_light=burst.led_light,
        zones=_zones(burst),
        stillness=_stillness(burst, burst.even.view),
        chances=tuple(known_chances) or chances(burst),
        allowed=burst.profile.chance,
        sheet=_sheet(burst),
    )
    if figures.failure == "hold_still" and burst.challenges:
        # A finger that came to rest by the first challenge will do, if nothing else is in doubt.
        settled = replace(figures, stillness=_stillness(burst, burst.challenges[0].view))
        return figures if settled.failure else settled
    return figures


def _sheet(burst: Burst) -> float | None:
    if not (shadow := burst.optics.shadow):
        return 0.0
    value, lit = sharpness(burst, shadow), side_light(burst)
    # With those LEDs dead or covered there is no shadow, and everything would pass for flesh.
    return None if value is None or lit < _LEAST_SIDE_LIGHT else value / (lit * shadow.limit)


def _zones(burst: Burst) -> int:
    """Those in which there is finger, and not something that lets next to no light through."""
    even, optics = burst.even.view, burst.optics
    passed = optics.means(even.light + even.unlit - burst.black, burst.finger, ZONES)
    columns = np.asarray(burst.finger.any(axis=0))
    covered = np.array([columns[zone].mean() for zone in optics.columns(ZONES)])
    return int(((covered > 0.2) & (passed > max(passed.max() / 8, FAINTEST))).sum())


def _stillness(burst: Burst, first: View) -> float:
    """Outside light stays in: under a tone curve, what the LEDs add to it may show no veins."""
    last = burst.last.view
    usable = (burst.finger & ~first.clipped & ~last.clipped).astype(np.uint8)
    inside = cv2.erode(usable, np.ones((13, 5), np.uint8)) > 0  # all fingers have a bright rim
    return likeness(
        *(veins(view.light + view.unlit - burst.black)[inside] for view in (first, last))
    )


def likeness(a: Floats, b: Floats) -> float:
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))


def veins(light: Floats) -> Floats:
    fine = cv2.GaussianBlur(np.log(np.maximum(light, 0) + 2), (0, 0), 1.2)
    return np.asarray(fine - cv2.blur(fine, (1, 9)))
