"""From a frame to the small masked picture that the three vein extractors take.

The thesis only reduces and masks (section 4.1). Over all pairs of SDUMLA that falls well short of
its own error rates, so three steps are added; benchmarks/ablation.py shows their worth.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.polynomial import Polynomial

from fvdevice.lab.arrays import Bools, Floats, Grey
from fvdevice.lab.outline import SIZE, prewitt_mask, reduce, unit_range

WIDTH, HEIGHT = SIZE
CROP_HEIGHT = 72
UNROLLED_HEIGHT, UNROLLED_RADIANS = 70, 2.24


class Finger(NamedTuple):
    picture: Floats  # (120, 160), 0 to 255
    mask: Bools


def from_frame(frame: Grey, outline: Callable[[Grey], Bools] = prewitt_mask) -> Finger:
    """Reduce and mask a whole frame, tip to the right."""
    mask = reduce(outline(frame).astype(np.uint8)) > 0
    return Finger(255 * unit_range(reduce(frame)), mask)


def from_crop(crop: Grey) -> Finger:
    """Lay a picture that shows only finger where a frame would have it."""
    band = 255 * unit_range(reduce(crop, (WIDTH, CROP_HEIGHT)))
    border = (((HEIGHT - CROP_HEIGHT) // 2,), (0,))
    return Finger(np.pad(band, border, mode="edge"), np.pad(np.ones(band.shape, bool), border))


def level(finger: Finger) -> Finger:
    """Turn and move the finger until its midline is the middle row."""
    rows, columns = np.nonzero(finger.mask)
    slope = np.mean((columns - columns.mean()) * rows) / columns.var()
    centre = rows.mean() + slope * (WIDTH / 2 - columns.mean())
    move = cv2.getRotationMatrix2D((WIDTH / 2, centre), np.degrees(np.arctan(slope)), 1)
    move[1, 2] += (HEIGHT - 1) / 2 - centre
    picture, mask = (
        cv2.warpAffine(layer.astype(np.float32), move, SIZE, borderMode=cv2.BORDER_REPLICATE)
        for layer in finger
    )
    return Finger(np.asarray(picture, np.float32), mask > 0.5)


def unroll(finger: Finger) -> Finger:
    """Lay the skin of a level finger flat, as that of a cylinder, so that a roll is a shift."""
    columns, shown = np.arange(WIDTH), finger.mask.any(axis=0)
    sides = finger.mask.argmax(axis=0), HEIGHT - 1 - finger.mask[::-1].argmax(axis=0)
    top, bottom = (Polynomial.fit(columns[shown], side[shown], 3)(columns) for side in sides)
    round_it = (np.arange(HEIGHT)[:, None] - (HEIGHT - 1) / 2) / UNROLLED_HEIGHT
    rows = (top + bottom + (bottom - top) * np.sin(UNROLLED_RADIANS * round_it.clip(-0.6, 0.6))) / 2
    x, y = (np.asarray(axis, np.float32) for axis in np.broadcast_arrays(columns, rows))
    picture = cv2.remap(finger.picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return Finger(np.asarray(picture, np.float32), (np.abs(round_it) < 0.5) & shown)


def flatten(finger: Finger) -> Finger:
    """Remove the shading that runs the finger's length, which the extractors take for veins.

    The result is mid-grey outside the finger, and inside it two levels stand for 1% of light.
    """
    log = np.log(finger.picture + 4)
    detail = log - _blur_inside(log, finger.mask, (201, 1), 25)
    smooth = _blur_inside(detail, finger.mask, (7, 7), 0.7)
    return Finger(128 + 200 * smooth * finger.mask, finger.mask)


def _blur_inside(picture: Floats, mask: Bools, size: tuple[int, int], sigma_px: float) -> Floats:
    weight = mask.astype(np.float32)
    total, share = (cv2.GaussianBlur(layer, size, sigma_px) for layer in (picture * weight, weight))
    return np.asarray(total / np.maximum(share, 1e-6), np.float32)
