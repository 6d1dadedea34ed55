"""What both papers' methods start from: grey levels on one scale, and where the finger lies."""

import cv2
import numpy as np
from scipy import ndimage

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Bools, Floats, Grey, Ints

SIZE = (160, 120)
SMALLEST_PX = 32


def unit_range(picture: Grey) -> Floats:
    """Grey levels with the brightest at 1, so that a file's depth makes no difference."""
    low, high = float(picture.min()), float(picture.max())
    if not 0 <= low < high < np.inf:
        raise BadInput("blank", "The picture has no usable grey levels. Take it again.")
    return np.asarray(picture / high, np.float32)


def reduce(picture: Grey, size: tuple[int, int] = SIZE) -> Grey:
    """The thesis's reduction (section 4.1): nearest neighbour, to (width, height)."""
    return cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST)


def prewitt_mask(picture: Grey) -> Bools:
    """The thesis's finger mask (section 4.1), for a finger that lies across the middle row.

    The thesis says only that strong Prewitt edges give the boundaries. Here a boundary is each
    column's strongest edge on its side of the middle, found at 160 x 120.
    """
    edges = cv2.blur(ndimage.prewitt(np.sqrt(unit_range(reduce(picture))), axis=0), (9, 1))
    middle = len(edges) // 2
    top = _unbroken(edges[:middle].argmax(axis=0))
    bottom = _unbroken(middle + edges[middle:].argmin(axis=0))
    rows = np.arange(len(edges))[:, None]
    mask = (rows > top + 1) & (rows < bottom - 1)
    if mask.mean() < 0.1 or min(picture.shape) < SMALLEST_PX:
        raise BadInput("no_finger", "No finger lies across the picture. Check --tip and --cropped.")
    return np.asarray(reduce(mask.astype(np.uint8), (picture.shape[1], picture.shape[0])) > 0)


def _unbroken(edge: Ints) -> Floats:
    """The longest stretch without a jump, carried on to both ends: a jump is to the housing."""
    edge = ndimage.median_filter(edge, 21, mode="mirror")
    stretch = np.cumsum(np.abs(np.diff(edge, prepend=edge[0])) > 2)
    kept = np.flatnonzero(stretch == np.bincount(stretch).argmax())
    return np.asarray(np.interp(np.arange(len(edge)), kept, edge[kept]))
