"""Sharp edges, and the best path along one. Arrays are (steps along, lanes across)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import kernel
from fvdevice.vein.frame import Floats
from fvdevice.vein.pictures import Pixels

Line = NDArray[np.float64]
Path = NDArray[np.int64]

SHARP, SHARPEST = 0.24, 0.45  # veins stay under the first, and nothing counts more than the second
_SHOULDERS = np.array([[-1] * 7 + [0] + [1] * 7], np.float32) / 7


def edges_of(shade: Pixels) -> Floats:
    """Sharp steps from lane to lane, from -1 (into the dark) to 1. Gentle shading counts less."""
    smooth = cv2.GaussianBlur(shade, (1, 3), 0)
    sharp = cv2.Sobel(smooth, -1, 1, 0, ksize=1, borderType=cv2.BORDER_REPLICATE)
    gentle = cv2.filter2D(smooth, -1, _SHOULDERS, borderType=cv2.BORDER_REPLICATE)
    edges = sharp / (np.abs(sharp) + 0.3) - 0.2 * gentle / (np.abs(gentle) + 0.3)
    return np.asarray(edges, np.float32)


@kernel
def trace(gain: Floats, bend: float) -> Path:
    """The path of greatest total gain, which pays `bend` for each move to a neighbouring lane."""
    steps, lanes = gain.shape
    total = gain.copy()
    for x in range(steps):
        total[x, 0] = total[x, lanes - 1] = -1e9
        for y in range(1, lanes - 1 if x else 0):
            aside = max(total[x - 1, y - 1], total[x - 1, y + 1]) - np.float32(bend)
            total[x, y] += max(total[x - 1, y], aside)
    path = np.empty(steps, np.int64)
    y = 1
    for lane in range(lanes):
        y = lane if total[-1, lane] > total[-1, y] else y
    for x in range(steps - 1, -1, -1):
        path[x] = y
        other = y + 1 if total[x - 1, y + 1] > total[x - 1, y - 1] else y - 1
        y = other if total[x - 1, other] - bend > total[x - 1, y] else y
    return path


def refine(gain: Floats, path: Path) -> Line:
    """The path to a fraction of a lane, by a parabola through each peak."""
    before, peak, after = (gain[np.arange(len(path)), path + lane] for lane in (-1, 0, 1))
    nudge = (after - before) / np.maximum(2 * (2 * peak - before - after), 0.2)
    return np.asarray(path + np.clip(nudge, -0.5, 0.5))


def smooth(side: Line, support: Floats) -> Line:
    """A cubic through a side, which ignores stretches that are faint or stray from it."""
    powers = np.vander(np.linspace(-1, 1, len(side)), 4)
    weight = trust = np.clip(support, 0.02, 0.5)
    for _ in range(3):
        curve = powers @ fit(powers, side, weight)
        weight = trust / (1 + ((curve - side) / 2) ** 2)
    return curve


def fit(terms: NDArray[Any], values: Line, weight: NDArray[Any]) -> Line:
    weighted = terms.T * weight
    return np.asarray(np.linalg.solve(weighted @ terms, weighted @ values), np.float64)


def middle(values: NDArray[Any]) -> float:
    return float(np.sort(values)[len(values) // 2])  # np.median is ten times slower on so few
