"""Any picture to the one size and range that the recogniser works on."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.errors import BadInput
from fvdevice.vein.pictures import Pixels

Floats = NDArray[np.float32]
LENGTH_PX = 320


class Unusable(BadInput):
    """The picture holds no usable finger. `reason` is the hint to show at the scanner."""

    def __init__(self, reason: str, message: str = "") -> None:
        super().__init__(reason, message or f"No usable finger in the picture: {reason}.")


def working_frame(image: Pixels) -> Floats:
    """Grey levels from 0 to 255, LENGTH_PX wide."""
    if image.ndim == 3:
        image = image[..., :3].mean(axis=2).astype(image.dtype)
    if image.ndim != 2 or min(image.shape) < 32 or max(image.shape) > 8 * min(image.shape):
        raise Unusable("no_finger")
    frame = image.astype(np.float32) / (257 if image.dtype == np.uint16 else 1)
    size = LENGTH_PX, round(LENGTH_PX * image.shape[0] / image.shape[1])
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.float32)
