"""The region of interest, found from the distal joint's bright band (section 3.1).

The chapter's finger stands upright, with rows across it. Pictures come here with the tip to the
right, as everywhere in fvdevice, and regions leave with the tip down: (180, 100), 0 to 1.
"""

from collections.abc import Callable

import cv2
import numpy as np

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Bools, Floats, Grey
from fvdevice.lab.outline import prewitt_mask, unit_range

SIZE = (100, 180)
# The chapter gives neither window's size. W1 leaves out the finger's rim, and the base, where
# the middle joint is often the brighter of the two.
W1_WIDTH, W1_FROM, W1_TO = 0.6, 0.5, 0.8  # shares of the finger's width, and of the frame's length
W2_WIDTH, W2_LENGTH = 0.8, 0.6  # so W2 stays in the frame wherever the joint is found


def from_frame(frame: Grey, outline: Callable[[Grey], Bools] = prewitt_mask) -> Floats:
    """The window W2, with the joint two thirds of the way down, centred between the borders."""
    picture, mask = _upright(unit_range(frame)), _upright(outline(frame))
    joint = distal_joint(picture, mask)
    borders = np.flatnonzero(mask[joint])
    if not borders.size:
        raise BadInput("no_finger", "The finger stops short of its joint. Check --tip.")
    size = max(round(W2_WIDTH * len(borders)), 1), round(W2_LENGTH * len(picture))
    centre = float(borders.mean()), joint - size[1] / 6
    return _normalised(cv2.getRectSubPix(picture, size, centre))


def from_crop(crop: Grey) -> Floats:
    """A picture that shows only finger is the region already."""
    return _normalised(_upright(unit_range(crop)))


def distal_joint(picture: Floats, mask: Bools) -> int:
    """The row of an upright finger with the largest sum inside W1 (equations 1 and 2)."""
    first, last = int(W1_FROM * len(picture)), int(W1_TO * len(picture))
    across = np.cumsum(mask[first:last], axis=1)
    # W1 follows the finger, where a rectangle would take in the housing beside a thin one.
    inside = np.abs(across / np.maximum(across[:, -1:], 1) - 0.5) < W1_WIDTH / 2
    means = (picture[first:last] * inside).sum(axis=1) / np.maximum(inside.sum(axis=1), 1)
    return first + int(means.argmax())


def _upright(picture: Grey) -> Grey:
    return np.ascontiguousarray(np.rot90(picture, -1))


def _normalised(window: Grey) -> Floats:
    shrinking = len(window) > SIZE[1]
    region = cv2.resize(
        window, SIZE, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    )
    return np.asarray(region.clip(0, 1), np.float32)
