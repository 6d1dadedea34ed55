"""The mismatch ratio (section 3.2.1), on patterns packed a column to two machine words."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Bools, Floats
from fvdevice.lab.outline import SIZE
from fvdevice.vein.bits import count_ones

Packed = NDArray[np.uint64]  # (160, 2): bit r of a column's 128 is row r

WIDTH, HEIGHT = SIZE
# The thesis's margins, 50 rows and 30 columns, would leave a strip of 20 rows to compare. These
# leave 60 x 128, about the whole finger, and a column of that still fits one word.
MARGIN_ROWS, MARGIN_COLUMNS = 30, 16
_WINDOW_BITS = np.uint64(2 ** (HEIGHT - 2 * MARGIN_ROWS) - 1)
_WINDOW_COLUMNS = WIDTH - 2 * MARGIN_COLUMNS


def pack(pattern: Bools) -> Packed:
    """A (120, 160) vein pattern in the form that the ratio takes."""
    if pattern.shape != (HEIGHT, WIDTH):
        raise BadInput("bad_pattern", f"A pattern is {WIDTH} x {HEIGHT}. Reduce the picture first.")
    columns = np.zeros((WIDTH, 128), bool)
    columns[:, :HEIGHT] = pattern.T
    return np.packbits(columns, axis=1, bitorder="little").view(np.uint64)


def mismatch_ratio(probe: Packed, reference: Packed) -> float:
    """Equations 3.33 to 3.36: 0 if the reference's centre is found in the probe, at most 1."""
    return float(_ratios(probe[None], reference[None])[0, 0])


def mutual_mismatch(probes: Sequence[Packed], references: Sequence[Packed]) -> Floats:
    """(probes, references): the mean of the ratio taken both ways, since a pair has no order."""
    first, second = np.array(probes), np.array(references)
    return np.asarray((_ratios(first, second) + _ratios(second, first).T) / 2)


@njit(cache=True, nogil=True)
def _strip(pattern, top, out):  # type: ignore[no-untyped-def]
    """Each column's window of rows from `top` down, as one word."""
    for x in range(WIDTH):
        # Two shifts, since one of 64 places is undefined.
        carried = pattern[x, 1] << np.uint64(1) << np.uint64(63 - top)
        out[x] = (pattern[x, 0] >> np.uint64(top) | carried) & _WINDOW_BITS


@njit(cache=True, nogil=True)
def _ratios(probes, references):  # type: ignore[no-untyped-def]
    centres = np.empty((len(references), WIDTH), np.uint64)
    for r in range(len(references)):
        _strip(references[r], MARGIN_ROWS, centres[r])
    strips = np.empty((2 * MARGIN_ROWS + 1, WIDTH), np.uint64)
    ratios = np.empty((len(probes), len(references)), np.float32)
    for p in range(len(probes)):
        for top in range(len(strips)):
            _strip(probes[p], top, strips[top])
        for r in range(len(references)):
            centre = centres[r, MARGIN_COLUMNS:]
            least, best_top, best_left = HEIGHT * WIDTH, 0, 0
            for top in range(len(strips)):
                for left in range(2 * MARGIN_COLUMNS + 1):
                    window, differing = strips[top, left:], 0
                    for x in range(_WINDOW_COLUMNS):
                        differing += count_ones(window[x] ^ centre[x])
                    if differing < least:
                        least, best_top, best_left = differing, top, left
            veins = 0
            for x in range(_WINDOW_COLUMNS):
                veins += count_ones(strips[best_top, best_left + x]) + count_ones(centre[x])
            ratios[p, r] = least / veins if veins else 1
    return ratios
