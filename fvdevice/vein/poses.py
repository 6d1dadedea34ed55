"""The search for the pose in which two codes agree best, on every other column.

One code is cut into 8 strips of 4 blocks, and each block is laid on the other code at every shift.
A change of scale or a shear then only moves the blocks apart, so it is tried by adding up what is
known already: 45 shapes at 703 shifts cost little more than one.
"""

import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import Words, count_ones, kernel
from fvdevice.vein.code import COLUMNS, LENGTHEN, ROLL, ROWS, SHEAR, SLIDE, WIDEN, Pose

MAX_ROLL, MAX_SLIDE = 18, 9  # rows, and pairs of columns
WIDENINGS = (-0.15, 0.0, 0.15)
SHEARS = (-0.14, -0.07, 0.0, 0.07, 0.14)
LENGTHENINGS = (-0.16, 0.0, 0.16)
OVERLAP_PENALTY = 5000  # bits. With so many poses to choose from, a small overlap must count less

STRIPS, BLOCKS = 8, 4
# A table of shifts is flat: a line for each roll, with margins into which a shape can move a block.
_ROLLS, _SLIDES, _LINE = 2 * MAX_ROLL + 1, 24, 24
_MARGIN = 5 * _LINE
_TABLE = _ROLLS * _LINE
_TOP, _LEFT = MAX_ROLL, _SLIDES // 2  # of a code, among its patches

Tables = NDArray[np.int16]


def _weights() -> NDArray[np.int32]:
    """For each shift, 255 or less, in inverse proportion to the penalty plus the bits compared."""
    roll, slide = np.ogrid[-MAX_ROLL : MAX_ROLL + 1, -_LEFT:_LEFT]
    bits = 0.85 * 4 * (ROWS - abs(roll)) * (COLUMNS - 2 * abs(slide))
    weights = (abs(slide) <= MAX_SLIDE) / (bits + OVERLAP_PENALTY)
    return np.asarray(np.rint(255 * weights / weights.max()), np.int32).ravel()


_WEIGHTS = _weights()


@kernel
def workspace() -> tuple[Words, Tables]:
    """For `best_pose`, which may use it again and again: two codes' patches, and the tables."""
    patches = np.zeros((2, 2, ROWS + 2 * MAX_ROLL + 4, COLUMNS), np.uint64)
    return patches, np.zeros((STRIPS, BLOCKS + 1, _TABLE + 2 * _MARGIN), np.int16)


@kernel
def best_pose(moving: Words, fixed: Words, patches: Words, tables: Tables) -> Pose:
    _cut(moving, patches[0])
    _cut(fixed, patches[1])
    _try_shifts(patches[0], patches[1], tables)
    pose = np.zeros(7, np.float32)
    best = 0
    total = np.empty(_TABLE, np.int16)
    for widen in WIDENINGS:
        for strip in range(STRIPS):
            whole = tables[strip, BLOCKS, _MARGIN:]
            whole[:_TABLE] = 0
            for block in range(BLOCKS):
                _add(whole, tables[strip, block], round((8 * block - 12) * widen), 0)
        for shear in SHEARS:
            for lengthen in LENGTHENINGS:
                total[:] = 0
                for strip in range(STRIPS):
                    x = 8 * strip - 28
                    _add(total, tables[strip, BLOCKS], round(x * shear), round(x / 2 * lengthen))
                peak = _peak(total)
                if peak > best:
                    best, at = peak, peak & 1023
                    pose[ROLL], pose[SLIDE] = at // _LINE - MAX_ROLL, 2 * (at % _LINE - _LEFT)
                    pose[WIDEN], pose[SHEAR], pose[LENGTHEN] = widen, shear, lengthen
    return pose


@kernel
def _cut(code: Words, patches: Words) -> None:
    """(signs and validity, rows, columns): at each cell, the 4 by 4 cells that begin there."""
    two, line = np.uint64(3), np.zeros((2, COLUMNS // 2 + 6), np.uint64)
    for y in range(ROWS - 1, -4, -1):  # each patch is a line of four cells above the patch below
        row, shown = np.uint64(2 * max(y, 0)), np.uint64(5 * (y >= 0))
        for x in range(COLUMNS // 2):
            low, high = code[2 * x] >> row & two, code[COLUMNS + 2 * x] >> row & two
            valid = (code[2 * COLUMNS + 2 * x] >> row & two) * shown
            line[0, x + 3], line[1, x + 3] = low | high << np.uint64(2), valid
        for plane in range(2):
            cells = line[plane]
            here, below = (
                patches[plane, _TOP + y, _LEFT - 3 :],
                patches[plane, _TOP + y + 1, _LEFT - 3 :],
            )
            for x in range(COLUMNS // 2 + 3):
                pairs = (
                    cells[x] | cells[x + 1] << np.uint64(4),
                    cells[x + 2] | cells[x + 3] << np.uint64(4),
                )
                here[x] = pairs[0] | pairs[1] << np.uint64(8) | below[x] << np.uint64(16)


@kernel
def _try_shifts(moving: Words, fixed: Words, tables: Tables) -> None:
    """Half of each block's agreements less its disagreements, at each shift."""
    for strip in range(STRIPS):
        for block in range(BLOCKS):
            y, x = _TOP + 8 * block, 4 * strip
            upper, lower = fixed[0, y, _LEFT + x], fixed[0, y + 4, _LEFT + x]
            upper_valid, lower_valid = fixed[1, y, _LEFT + x], fixed[1, y + 4, _LEFT + x]
            for line in range(max(0, _TOP - 7 - 8 * block), min(_ROLLS, _TOP + ROWS - 8 * block)):
                y = 8 * block + line
                above, below = moving[0, y, x:], moving[0, y + 4, x:]
                above_valid, below_valid = moving[1, y, x:], moving[1, y + 4, x:]
                table = tables[strip, block, _MARGIN + line * _LINE :]
                for slide in range(_SLIDES):
                    a, b = above_valid[slide] & upper_valid, below_valid[slide] & lower_valid
                    half = a & np.uint64(0x3333333333333333) | b & np.uint64(0xCCCCCCCCCCCCCCCC)
                    differ = count_ones((above[slide] ^ upper) & a)
                    differ += count_ones((below[slide] ^ lower) & b)
                    table[slide] = count_ones(half) - differ


@kernel
def _add(total: Tables, table: Tables, rolls: int, slides: int) -> None:
    moved = table[_MARGIN + rolls * _LINE + slides :]
    for at in range(_TABLE):
        total[at] += moved[at]


@kernel
def _peak(total: Tables) -> int:
    """The greatest weighted agreement, with its place in the low ten bits."""
    best = np.int32(0)
    for at in range(_TABLE):
        best = max(best, np.int32(total[at] * _WEIGHTS[at] << 10 | at))
    return int(best)
