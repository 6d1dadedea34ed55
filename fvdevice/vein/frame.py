"""Any picture to the one size and range of grey that the recogniser works on."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.errors import BadInput
from fvdevice.reasons import Hint
from fvdevice.vein.pictures import MAX_PIXELS, Pixels

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

WIDTH_PX = 320

ADVICE: Mapping[Hint, str] = {
    "no_finger": "No finger is in view. Check where the tip points, and whether it is cropped.",
    "too_dark": "The picture is too dark to show veins. Give it more light.",
    "too_bright": "Glare hides too much of the finger. Give it less light.",
    "too_small": "Too little of the finger is in view. Lay all of it in the scanner.",
    "no_veins": "The picture shows no pattern of veins. Check the focus and the light.",
    "hold_still": "The picture is blurred. Hold the finger still, and check the focus.",
    "clean_window": "Bands or marks hide the veins. Clean the window, and check for flicker.",
}


class Unusable(BadInput):
    """The picture holds no usable finger."""

    @property
    def hint(self) -> Hint:
        """What to show at the scanner. An array that is no picture shows no finger."""
        return next((hint for hint in ADVICE if hint == self.reason), "no_finger")

    @classmethod
    def because(cls, reason: Hint) -> "Unusable":
        return cls(reason, f"{reason}: {ADVICE[reason]}")


def working_frame(image: Pixels, width_px: int = WIDTH_PX) -> Floats:
    """A grey or colour picture of any depth as (rows, width_px) grey levels from 0 to 255."""
    colour = image.ndim == 3 and image.shape[2] in (1, 3, 4)
    if not (image.ndim == 2 or colour) or image.dtype.kind not in "uif":
        raise Unusable("not_a_picture", "A picture is an array of numbers: (rows, columns[, 3]).")
    rows, columns = image.shape[:2]
    if rows * columns > MAX_PIXELS:
        raise Unusable("picture_too_large", f"Scale the picture to under {MAX_PIXELS:,} pixels.")
    if min(rows, columns) < 24 or not 1 / 10 <= rows / columns <= 4:
        raise Unusable.because("too_small")
    if image.dtype not in (np.uint8, np.uint16):
        with np.errstate(over="ignore"):  # infinity is refused below
            image = image.astype(np.float32)
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise Unusable("not_a_picture", "The picture holds NaN or infinity. Fill those pixels in.")
    size = width_px, round(width_px * rows / columns)
    method = cv2.INTER_AREA if columns > width_px else cv2.INTER_LINEAR
    frame = cv2.resize(image.astype(np.float32, copy=False), size, interpolation=method)
    if frame.ndim == 3:
        frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    if image.dtype != np.uint8:
        frame = np.maximum(frame, 0) * np.float32(255 / _white(image))
    return np.asarray(frame, np.float32)


def _white(image: Pixels) -> float:
    # Cameras put 10 or 12 bits into 16 without scaling them, and libraries use 0 to 1.
    peak = float(image.max())
    depths = (1, 8, 10, 12, 16) if image.dtype.kind == "f" else (8, 10, 12, 16)
    return next((2**bits - 1 for bits in depths if peak < 2**bits), peak)


def blur(image: Pixels, along: float, across: float | None = None) -> Floats:
    """A Gaussian blur; the sigmas are in pixels, `along` the rows and `across` them."""
    across = along if across is None else across
    size = 2 * round(3 * along) + 1, 2 * round(3 * across) + 1
    return np.asarray(cv2.GaussianBlur(image, size, along, sigmaY=across), np.float32)
