"""Prints of a finger, as a forger would make and lay them."""

import cv2
import numpy as np

from fvdevice.api.simulation import Fake
from fvdevice.sim.scene import Thing
from fvdevice.sim.sensor import Floats

_SCATTER_MM = {"paper": 0.15, "film": 0.03}  # for each sheet, with the air between them
_GRAIN = {"paper": 0.02, "film": 0.003}
_MOST_SHEETS = 4


def printed(picture: Floats, kind: Fake, rng: np.random.Generator) -> Thing:
    """One sheet or several, flat or curved, and as dark as the finger that it shows.

    It lies further from the LEDs than a finger's back, so their beams have widened in air, by as
    much as flesh would widen them.
    """
    sheets = int(rng.integers(1, _MOST_SHEETS + 1))
    fibres = cv2.GaussianBlur(rng.standard_normal(picture.shape, np.float32), (0, 0), 1)
    return Thing(
        np.asarray(picture * (1 + _GRAIN[kind] * sheets**0.5 * fibres / fibres.std()), np.float32),
        scatter_mm=_SCATTER_MM[kind] * sheets,
        air_mm=float(rng.uniform(2, 6)),
        rise_mm=float(rng.choice([0, rng.uniform(2, 10)])),
    )
