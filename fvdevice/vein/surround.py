"""The part of a frame that shows something, where a blank or smooth surround takes up the rest.

The edge between a surround and the scanner's window is straighter and sharper than a finger's, and
would be traced in its place.
"""

import cv2
import numpy as np

from fvdevice.vein.frame import Floats, Mask
from fvdevice.vein.pictures import Pixels

MOST = 0.6  # of the frame's area: anything larger is a window only if it has straight edges
_SLENDER = 1.7  # length over width, past which a shape may be the finger itself
_STEP = 4  # pixels to a cell, which averages the noise away
_BLANK = 4  # grey levels by which a surround may vary


def inside_surround(frame: Floats) -> tuple[slice, slice] | None:
    """The rows and columns in which to look for the finger, or None for all of them."""
    rows, columns = frame.shape
    cells = cv2.blur(frame, (_STEP, _STEP), anchor=(0, 0))[::_STEP, ::_STEP]
    return _blank(cells, rows, columns) or _lit(cells)


def _lit(cells: Pixels) -> tuple[slice, slice] | None:
    """A window in a housing that is lit unevenly: all that is sharp lies within a sharp frame."""
    sharp = np.abs(cv2.Laplacian(cells, -1)) > 2 * _BLANK
    sharp[[0, -1]] = sharp[:, [0, -1]] = False
    (top, bottom), (left, right) = (_extent(sharp.sum(axis=axis) > 3) for axis in (1, 0))
    inside = sharp[top:bottom, left:right]
    rims = inside[:3], inside[-3:], inside[:, :3].T, inside[:, -3:].T
    if min(top, left, len(sharp) - bottom, sharp.shape[1] - right) < 2 or min(inside.shape) < 10:
        return None
    if min(rim.any(axis=0).mean() for rim in rims) < 0.7:
        return None
    top, bottom, left, right = (_STEP * at for at in (top + 2, bottom - 2, left + 2, right - 2))
    return slice(top, bottom), slice(left, right)


def _blank(cells: Pixels, rows: int, columns: int) -> tuple[slice, slice] | None:
    border = np.sort(np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]]))
    level = border[len(border) // 2]
    shown = np.abs(cells - level) > _BLANK
    if not shown.any():
        return None
    top, bottom = _extent(shown.any(axis=1))
    left, right = _extent(shown.any(axis=0))
    height, width = shown.shape
    if (left == 0 or right == width) and right - left > 0.8 * width:
        left, right = 0, width  # the finger has only slid along: the frame stays the yardstick
    # A window's edge runs all the way along, and is cut off. A finger's needs ground beside it.
    inside = shown[top:bottom, left:right]
    slender = inside.shape[1] > _SLENDER * inside.shape[0]
    ruled_top, ruled_bottom = (
        not slender and rim.any(axis=0).mean() > 0.9 for rim in (inside[:2], inside[-2:])
    )
    framed = top > 0 and bottom < height and ruled_top and ruled_bottom
    if not framed and inside.size > MOST * shown.size:
        return None
    ground = (right - left) // 10
    top += 1 if ruled_top else -ground
    bottom -= 1 if ruled_bottom else -ground
    return (
        slice(max(top * _STEP, 0), min(bottom * _STEP, rows)),
        slice(left * _STEP, min(right * _STEP, columns)),
    )


def _extent(shown: Mask) -> tuple[int, int]:
    return int(shown.argmax()), len(shown) - int(shown[::-1].argmax())
