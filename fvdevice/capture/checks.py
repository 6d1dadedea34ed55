"""What a burst must pass before its picture is used. Each check is a pure function of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.capture.burst import Burst
from fvdevice.capture.liveness import FAINTEST, misfit
from fvdevice.capture.optics import Floats, View
from fvdevice.reasons import Hint

STILL = 0.65  # the least correlation of the veins in the even frame and in the picture


@dataclass(frozen=True)
class Check:
    hint: Hint
    passes: Callable[[Burst], bool]
    early: bool = False  # it reads no correction, so it can run while the picture is exposed


def follows_light(burst: Burst) -> bool:
    return misfit(burst) < burst.profile.tolerance


def kept_still(burst: Burst) -> bool:
    first, last = burst.even.view, burst.last.view
    if min(first.light.mean(), last.light.mean()) <= 1 and not follows_light(burst):
        return True  # there are no veins to compare, and the light check gives the reason
    usable = (burst.finger & ~first.clipped & ~last.clipped).astype(np.uint8)
    inside = cv2.erode(usable, np.ones((13, 5), np.uint8)) > 0  # all fingers have a bright rim
    a, b = (_veins(view)[inside] for view in (first, last))
    return bool(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9) >= STILL)


# Stillness comes first: a finger that moves fails the light check too, and is no forgery.
CHECKS = (Check("hold_still", kept_still), Check("not_live", follows_light, early=True))


def first_failure(burst: Burst, known: Mapping[Check, bool] | None = None) -> Hint | None:
    """`known` holds the results of checks that have run already."""
    for check in CHECKS:
        if not (known[check] if known and check in known else check.passes(burst)):
            return check.hint
    return None


def _veins(view: View) -> Floats:
    fine = cv2.GaussianBlur(np.log(view.light + FAINTEST), (0, 0), 1.2)
    return np.asarray(fine - cv2.blur(fine, (1, 9)))
