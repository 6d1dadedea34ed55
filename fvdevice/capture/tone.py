"""A camera's tone curve: from the grey levels that it sends back to light."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fvdevice.hardware.camera import Pixels

Floats = NDArray[np.floating[Any]]

CLIPPED = 232.0  # light is scaled so that it clips here. Video-range grey levels end at 235
_STEPS = 16  # to a grey level
_GREYS = np.arange(256 * _STEPS) / _STEPS


@dataclass(frozen=True, eq=False)
class Tone:
    table: Floats  # the light for each of `_GREYS`

    @classmethod
    def through(cls, points: Sequence[tuple[float, float]]) -> "Tone":
        """Each point is a grey level and its light. Below the first, the curve goes straight on."""
        greys, lights = np.array(points).T
        toe = (lights[1] - lights[0]) / (greys[1] - greys[0]) * np.minimum(_GREYS - greys[0], 0)
        return cls(np.asarray(np.interp(_GREYS, greys, lights) + toe, np.float32))

    def light(self, greys: Floats) -> Floats:
        return np.asarray(self.table.take((greys * _STEPS).astype(np.uint16), mode="clip"))


UNMEASURED = Tone.through([(0, 0), (255, 255)])


def grey(pixels: Pixels, bits: int) -> Floats:
    """Grey levels from 0 to 255, whatever the camera's depth."""
    return np.asarray(np.multiply(pixels, 255 / (2**bits - 1), dtype=np.float32))
