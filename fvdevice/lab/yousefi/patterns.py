"""The three vein extractors. Each takes a picture (0 to 255) and a mask, and marks the veins."""

import cv2
import numpy as np
from numba import njit

from fvdevice.lab.arrays import Bools, Floats, Grey

# (rows, columns): a step along each of the four lines through a pixel.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
# A bend this slight is noise from the arithmetic, which would fill flat areas with dents.
ROUNDING_ERROR = 1e-7


def line_tracking(
    picture: Grey, mask: Bools, *, width_px: int = 17, walks: int = 3000, seed: int = 0
) -> Bools:
    """Repeated line tracking (section 3.1.1): where random walks along dark valleys crowd.

    The thesis leaves out the number of walks and the chances in equation 3.4. Here a step looks
    left or right half of the time, up or down a quarter, and all round a quarter. With r = 1 the
    cross-section of equation 3.6 passes through the neighbour, so its depth can be tabled.
    Algorithm 1 also counts a walk's random start; here only valley pixels count, as its text says.
    """
    grey = _Shifted(picture.astype(np.float32), width_px // 2)
    depth = np.zeros((3, 3, *picture.shape), np.float32)
    for dy, dx in DIRECTIONS:
        reach = (width_px // 2) / np.hypot(dy, dx)
        y, x = round(reach * dx), round(-reach * dy)
        depth[1 + dy, 1 + dx] = depth[1 - dy, 1 - dx] = grey[y, x] + grey[-y, -x] - 2 * grey[0, 0]
    inside = np.pad(mask[1:-1, 1:-1], 1)  # so that every pixel walked has eight neighbours
    if not inside.any():
        return inside
    rng = np.random.default_rng(seed)
    starts = rng.choice(np.argwhere(inside), walks)
    return binarise(_walk(depth * inside, starts, rng))


@njit(cache=True, nogil=True)
def _walk(depth, starts, rng):  # type: ignore[no-untyped-def]
    locus = np.zeros(depth.shape[2:], np.float32)
    last_walk = np.full(locus.shape, -1)
    for walk in range(len(starts)):
        y, x = starts[walk]
        left_right = 1 if rng.random() < 0.5 else -1
        up_down = 1 if rng.random() < 0.5 else -1
        deepest = 1.0
        while deepest > 0:
            last_walk[y, x] = walk
            chance, deepest, next_y, next_x = rng.random(), 0.0, y, x
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    allowed = dx == left_right if chance < 0.5 else dy == up_down or chance >= 0.75
                    valley = depth[1 + dy, 1 + dx, y + dy, x + dx]
                    if allowed and valley > deepest and last_walk[y + dy, x + dx] != walk:
                        deepest, next_y, next_x = valley, y + dy, x + dx
            y, x = next_y, next_x
            locus[y, x] += deepest > 0
    return locus


def maximum_curvature(picture: Grey, mask: Bools, *, sigma_px: float = 3) -> Bools:
    """Maximum curvature (section 3.1.2): the centres of dents in four directions' profiles.

    The thesis gives a sigma but not its use: it is the scale of the Gaussian derivatives.
    Equation 3.7 depends on the unit of brightness, which is taken as the whole range.
    """
    grey = picture.astype(np.float32) / 255
    kernels = _gaussian_derivatives(sigma_px)
    y, x, yy, xx, xy = (
        cv2.sepFilter2D(grey, -1, kernels[along], kernels[down], borderType=cv2.BORDER_REPLICATE)
        for down, along in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    )
    centres = np.zeros(picture.shape, np.float32)
    for dy, dx in DIRECTIONS:
        step_squared = dy * dy + dx * dx
        bend = (dy * dy * yy + 2 * dy * dx * xy + dx * dx * xx) / step_squared
        arc = 1 + (dy * y + dx * x) ** 2 / step_squared
        curvature = bend / (arc * np.sqrt(arc)) * (mask & (bend > ROUNDING_ERROR))
        _score_dents(np.pad(curvature, 1), dy, dx, centres)
    return binarise(connect_centres(centres)) & mask


def _gaussian_derivatives(sigma_px: float) -> list[Floats]:
    """Correlation kernels for the derivatives of order 0, 1 and 2."""
    u = np.arange(-round(4 * sigma_px), round(4 * sigma_px) + 1) / sigma_px
    bell = np.exp(-u * u / 2) / np.exp(-u * u / 2).sum()
    return [bell, bell * u / sigma_px, bell * (u * u - bell @ (u * u)) / sigma_px**2]


@njit(cache=True, nogil=True)
def _score_dents(curvature, dy, dx, centres):  # type: ignore[no-untyped-def]
    """Equations 3.8 and 3.9. `curvature` has a border of zeros, at which every dent ends."""
    for row in range(1, curvature.shape[0] - 1):
        for column in range(1, curvature.shape[1] - 1):
            if curvature[row, column] > 0 >= curvature[row - dy, column - dx]:
                y, x, peak_y, peak_x, width = row, column, row, column, 0
                while curvature[y, x] > 0:
                    if curvature[y, x] > curvature[peak_y, peak_x]:
                        peak_y, peak_x = y, x
                    y, x, width = y + dy, x + dx, width + 1
                centres[peak_y - 1, peak_x - 1] += curvature[peak_y, peak_x] * width


def connect_centres(centres: Floats) -> Floats:
    """Equation 3.10, which is printed for one direction only: the largest over all four."""
    at = _Shifted(centres, 2)
    joined = [
        np.minimum(
            np.maximum(at[y, x], at[2 * y, 2 * x]), np.maximum(at[-y, -x], at[-2 * y, -2 * x])
        )
        for y, x in DIRECTIONS
    ]
    return np.asarray(np.max(joined, axis=0))


def wide_line(
    picture: Grey, mask: Bools, *, radius_px: int = 5, contrast: float = 1, most_alike: int = 41
) -> Bools:
    """The wide line detector (equations 3.11 to 3.14, whose r, t and g are the options).

    A vein pixel has few neighbours as dark as itself. The thesis's prose says the opposite of
    its equations, which are followed here.
    """
    grey = _Shifted(picture.astype(np.float32), radius_px)
    limit = grey[0, 0] + contrast
    alike = np.zeros(picture.shape, np.uint16)
    for y in range(-radius_px, radius_px + 1):
        for x in range(-radius_px, radius_px + 1):
            if y * y + x * x <= radius_px * radius_px:
                alike += grey[y, x] <= limit
    return (alike <= most_alike) & mask


def binarise(scores: Floats) -> Bools:
    """Scores above the median of the positive ones: the median of them all would be zero."""
    positive = scores[scores > 0]
    return np.asarray(scores > (np.median(positive) if positive.size else 0))


class _Shifted:
    """`self[y, x]` holds, at every pixel, the value y rows down and x columns along."""

    def __init__(self, picture: Floats, reach_px: int) -> None:
        padded = np.pad(picture, reach_px, mode="edge")
        self._views = np.lib.stride_tricks.sliding_window_view(padded, picture.shape)
        self._reach_px = reach_px

    def __getitem__(self, offset: tuple[int, int]) -> Floats:
        return np.asarray(self._views[self._reach_px + offset[0], self._reach_px + offset[1]])
