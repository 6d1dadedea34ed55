"""Whether what lies on the window is flesh or a sheet.

A bar in front of the auxiliary LEDs casts a narrow shadow across the window. A sheet shows it
sharply, and flesh spreads it over millimetres. Those LEDs are lit with the challenges, and dividing
by the even frame takes away whatever is printed, so the check needs no frame of its own.
"""

from dataclasses import replace

import cv2
import numpy as np

from fvdevice.capture.burst import Burst
from fvdevice.capture.liveness import FAINTEST
from fvdevice.capture.optics import VIEW_PX, Mask, Shadow, View
from fvdevice.capture.tone import CLIPPED, Floats

_NOISE_PX, _SOFT_PX = 1.5, 6.0  # sigmas of what is too fine and too wide to be the shadow's edges
_REACH_PX = 10  # to either side of the shadow's middle: a sheet may lie higher or lower
_STANDS_OUT = 2.5  # times the sharpness elsewhere
_LEAST_ROWS = 6


def sharpness(burst: Burst, shadow: Shadow) -> float | None:
    """At the shadow's place. None if too little of that can be seen, or noise could hide it."""
    along = sharpness_along(burst, shadow)
    value = float(along[shadow.column])
    if np.isnan(value) or shadow.limit < value < _STANDS_OUT * np.nanpercentile(along, 30):
        return None
    return value


def sharpness_along(burst: Burst, shadow: Shadow) -> Floats:
    """(VIEW_PX,): the RMS of sharp detail in the light near each column, or NaN.

    It is a share of the even light, by the tone curve with which the shadow was calibrated.
    """
    optics, lit = burst.optics, (burst.even, *burst.challenges)
    views = [each.view for each in lit]
    if optics.tone is not shadow.tone:
        optics = replace(optics, tone=shadow.tone, bits=shadow.bits)
        unlit = optics.small(optics.light(burst.unlit.frame))
        views = [optics.view(each.shot.frame, unlit) for each in lit]
    inside = cv2.erode(burst.finger.astype(np.uint8), np.ones((7, 1), np.uint8)) > 0
    details, weights = np.zeros((2, VIEW_PX))
    for answer in views[1:]:
        line, seen = _ratio_along(views[0], answer, inside)
        details += _sharp_part(line) * seen
        weights += seen
    with np.errstate(invalid="ignore"):
        squares = np.pad((details / weights) ** 2, _REACH_PX, constant_values=np.nan)
    near = np.lib.stride_tricks.sliding_window_view(squares, 2 * _REACH_PX + 1)
    return np.asarray(np.sqrt(near.mean(axis=1)))


def nearly_clipped(view: View) -> Mask:
    """A view's pixel is several of the camera's, and some of those may clip."""
    return view.light + view.unlit >= 0.93 * CLIPPED


def _ratio_along(even: View, answer: View, inside: Mask) -> tuple[Floats, Mask]:
    """Built from its steps between columns, so that rows may drop out without leaving an edge."""
    usable = inside & (even.light > FAINTEST) & ~nearly_clipped(even) & ~nearly_clipped(answer)
    pairs = usable[:, 1:] & usable[:, :-1]
    steps = np.diff(answer.light / np.maximum(even.light, FAINTEST), axis=1)
    rows = pairs.sum(axis=0)
    seen = rows >= _LEAST_ROWS
    means = (steps * pairs).sum(axis=0) / np.maximum(rows, 1)
    filled = (
        np.interp(np.arange(len(seen)), np.flatnonzero(seen), means[seen]) if seen.any() else means
    )
    return np.cumsum([0, *filled]), np.append(seen, False)


def _sharp_part(line: Floats) -> Floats:
    """Each pass takes off more of what is smooth, and leaves an edge almost as it is."""
    line = _blur(line, _NOISE_PX)
    for _ in range(3):
        line = line - _blur(line, _SOFT_PX)
    return line


def _blur(line: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(line[None], (0, 0), sigmaX=sigma_px, sigmaY=0.1)[0])
