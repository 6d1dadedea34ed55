"""The bits of a code, and the ways in which one is moved and laid over another.

A code is three planes of one word a column: the signs of directions 0 and 1, those of 2 and 3, and
which of them are valid. A word holds 32 rows of two bits. A moved code has spare columns each side.
"""

import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import Words, count_ones, inlined, kernel

ROWS, COLUMNS = 32, 64
CODE_WORDS = 3 * COLUMNS
SPARE = 8
PLANE = COLUMNS + 2 * SPARE

# A pose says where each cell of one code lies in the other, in cells, from their centres:
#   row' = row + ROLL + WIDEN * row + SHEAR * column + TWIST * row * column
#   column' = column + SLIDE + LENGTHEN * column + SKEW * row
Pose = NDArray[np.float32]
ROLL, SLIDE, WIDEN, SHEAR, LENGTHEN, SKEW, TWIST = range(7)
_BAND = 4  # rows that move as one


@inlined
def new_moved() -> Words:
    return np.zeros(3 * PLANE, np.uint64)


@inlined
def _lowered(word: np.uint64, rows: int) -> np.uint64:
    return word << np.uint64(max(2 * rows, 0)) >> np.uint64(max(-2 * rows, 0))


@kernel
def roll(moved: Words, rows: int, rolled: Words) -> None:
    for at in range(3 * PLANE):
        rolled[at] = _lowered(moved[at], rows)


@kernel
def warp(code: Words, pose: Pose, moved: Words) -> None:
    """Moves the code so that its cells lie over those that the pose gives them."""
    moved[:] = 0
    for band in range(ROWS // _BAND):
        row, kept = _BAND * band - 14, np.uint64(0xFF) << np.uint64(8 * band)
        # Both shifts are straight lines along a band: step them in 65,536ths of a cell.
        along, across = 1 + pose[LENGTHEN], pose[SHEAR] + pose[TWIST] * row
        x = int(65536 * (pose[SLIDE] + pose[SKEW] * row - along * (31.5 + SPARE) + 32))
        y = int(65536 * (pose[ROLL] + pose[WIDEN] * row - across * (31.5 + SPARE) + 0.5))
        x_step, y_step = int(65536 * along), int(65536 * across)
        for at in range(PLANE):
            column, rows = np.uint64((x + at * x_step) >> 16), (y + at * y_step) >> 16
            if column < COLUMNS and abs(rows) < ROWS:
                for plane in range(3):
                    word = code[np.uint64(plane * COLUMNS) + column]
                    moved[np.uint64(plane * PLANE + at)] |= _lowered(word, -rows) & kept


@inlined
def agree(moved: Words, fixed: Words, slide: int, first: int, columns: int) -> tuple[int, int]:
    """Agreements less disagreements over some columns, and the number of bits compared."""
    a, b = np.uint64(SPARE + slide + first), np.uint64(first)  # unsigned: no test for wrap-around
    counts = 0
    for x in range(columns):
        i, j = a + np.uint64(x), b + np.uint64(x)
        valid = moved[i + np.uint64(2 * PLANE)] & fixed[j + np.uint64(2 * COLUMNS)]
        low = (moved[i] ^ fixed[j]) & valid
        high = (moved[i + np.uint64(PLANE)] ^ fixed[j + np.uint64(COLUMNS)]) & valid
        counts += (count_ones(valid) << 32) + count_ones(low) + count_ones(high)  # two sums in one
    compared = 2 * (counts >> 32)
    return compared - 2 * (counts & 0xFFFFFFFF), compared


@kernel
def redundancy(code: Words) -> float:
    """The sum of a code's squared autocorrelations: how many of its bits tell the same story.

    The variance of chance agreement grows with it, so a smooth or stripy code must earn more.
    """
    still, rolled = new_moved(), new_moved()
    warp(code, np.zeros(7, np.float32), still)
    total, bits = 0.0, 1 + agree(still, code, 0, 0, COLUMNS)[1] // 4
    for rows in range(-4, 5):
        roll(still, rows, rolled)
        for direction in range(4):
            plane = direction // 2
            row_bits = np.uint64(0x5555555555555555) << np.uint64(direction % 2)
            for slide in range(SPARE + 1):
                agreement = 0
                for x in range(COLUMNS):
                    at = SPARE + slide + x
                    valid = rolled[2 * PLANE + at] & code[2 * COLUMNS + x] & row_bits
                    differ = (rolled[plane * PLANE + at] ^ code[plane * COLUMNS + x]) & valid
                    agreement += count_ones(valid) - 2 * count_ones(differ)
                total += (agreement / bits) ** 2 * (2 if slide else 1)  # the rest is a mirror image
    return total / 4
