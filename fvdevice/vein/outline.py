"""Where the finger lies in a frame."""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from fvdevice.vein.frame import Floats, Unusable, working_frame
from fvdevice.vein.pictures import Pixels


@njit(cache=True, nogil=True)
def _trace(gain):  # type: ignore[no-untyped-def]
    columns, rows = gain.shape
    total = gain.copy()
    for x in range(1, columns):
        for y in range(rows):
            up, down = total[x - 1, max(y - 1, 0)], total[x - 1, min(y + 1, rows - 1)]
            total[x, y] += max(total[x - 1, y], max(up, down) - 0.1)
    path = np.empty(columns, np.int64)
    y = np.argmax(total[-1])
    for x in range(columns - 1, -1, -1):
        low = max(y - 1, 0)
        y = low + np.argmax(total[x, low : y + 2])
        path[x] = y
    return path


def find_outline(frame: Floats) -> tuple[Floats, Floats]:
    """The rows of the finger's upper and lower side, for each column."""
    if frame.max() < 12:
        raise Unusable("too_dark")
    if frame.min() > 200:
        raise Unusable("too_bright")
    root = cv2.GaussianBlur(np.sqrt(frame[:, ::2]), (0, 0), sigmaX=1, sigmaY=1.5)
    slope = np.ascontiguousarray(np.clip(np.gradient(root, axis=0), -0.5, 0.5).T)
    middle = int(np.argmax(cv2.blur(root.mean(axis=1)[:, None], (1, 71))))
    if not 10 < middle < len(frame) - 10:
        raise Unusable("no_finger")
    top = _trace(slope[:, :middle].copy())
    bottom = middle + _trace(-slope[:, middle:])
    x = np.arange(len(top))
    inside = root[(top + bottom) // 2, x].mean()
    outside = root[np.maximum(top - 8, 0), x] + root[np.minimum(bottom + 8, len(root) - 1), x]
    if min(slope[x, top].mean(), -slope[x, bottom].mean()) < 0.1 or outside.mean() > 2 * inside:
        raise Unusable("no_finger")
    if np.abs(np.diff(frame[middle])).mean() > 20:
        raise Unusable("no_finger")
    sides = np.repeat(np.stack([top, bottom]), 2, axis=1).astype(np.float32)
    sides = np.asarray(cv2.GaussianBlur(sides, (61, 1), 10), np.float32)
    return sides[0], sides[1]


def finger_mask(image: Pixels) -> NDArray[np.bool_]:
    """Which pixels of a frame (tip to the right) show the finger. Raises Unusable."""
    frame = working_frame(image)
    top, bottom = find_outline(frame)
    rows = np.arange(len(frame))[:, None]
    mask = ((rows > top) & (rows < bottom)).astype(np.uint8)
    return cv2.resize(mask, image.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
