"""The comparison of two codes: slide and roll one over the other, then let it stretch."""

import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import Words, count_ones, inlined, kernel

# A code is three planes of one word a column: the signs of directions 0 and 1, those of 2 and 3,
# and which of them are valid. A word holds 32 rows of two bits.
COLUMNS = 64
CODE_WORDS = 3 * COLUMNS
MAX_ROLL, MAX_SLIDE = 16, 20
# Each strip of the finger may then lie a few cells from there, and pays for parting from the last.
STRIPS, STRIP_COLUMNS = 8, 8
STRETCH_ROWS, STRETCH_COLUMNS = 2, 5
BENDING_COST = 44
# Added to the bits compared, so that agreement over a small area cannot score high.
OVERLAP_PENALTY = 2400

_PAD = MAX_SLIDE + STRETCH_COLUMNS + 1
_PLANE = COLUMNS + 2 * _PAD


@kernel
def score_codes(
    a: Words, a_weight: NDArray[np.float32], b: Words, b_weight: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each row of `a` against each of `b`. A row begins with a code."""
    scores = np.empty((len(a), len(b)), np.float32)
    rolled = np.zeros(3 * _PLANE, np.uint64)
    paths = np.empty((STRIPS, 2 * STRETCH_ROWS + 1, 2 * STRETCH_COLUMNS + 1), np.int32)
    for i in range(len(a)):
        for j in range(len(b)):
            # The strips are cut in one of the two. Choose it by content, so the score is symmetric.
            word = 0
            while word < CODE_WORDS - 1 and a[i, word] == b[j, word]:
                word += 1
            moving, fixed = (a[i], b[j]) if a[i, word] < b[j, word] else (b[j], a[i])
            roll, slide, compared = _rigid(moving, fixed, rolled)
            agreement = _elastic(moving, fixed, rolled, roll, slide, paths)
            scores[i, j] = agreement / (compared + OVERLAP_PENALTY) * (a_weight[i] * b_weight[j])
    return scores


@kernel
def redundancy(code: Words) -> float:
    """The sum of a code's squared autocorrelations: how many of its bits tell the same story.

    The variance of chance agreement grows with it, so a smooth or stripy code must earn more.
    """
    rolled = np.zeros(3 * _PLANE, np.uint64)
    total, bits = 0.0, 1
    for x in range(COLUMNS):
        bits += count_ones(code[2 * COLUMNS + x]) // 2
    for roll in range(-4, 5):
        _roll(code, roll, rolled)
        for direction in range(4):
            plane, row_bits = (
                direction // 2,
                np.uint64(0x5555555555555555) << np.uint64(direction % 2),
            )
            for slide in range(9):
                agreement = 0
                for x in range(COLUMNS):
                    at = _PAD + slide + x
                    valid = rolled[2 * _PLANE + at] & code[2 * COLUMNS + x] & row_bits
                    differ = (rolled[plane * _PLANE + at] ^ code[plane * COLUMNS + x]) & valid
                    agreement += count_ones(valid) - 2 * count_ones(differ)
                total += (agreement / bits) ** 2 * (2 if slide else 1)  # the rest is a mirror image
    return total / 4


@kernel
def _roll(code: Words, rows: int, rolled: Words) -> None:
    up, down = np.uint64(max(2 * rows, 0)), np.uint64(max(-2 * rows, 0))
    for plane in range(3):
        for x in range(COLUMNS):
            rolled[plane * _PLANE + _PAD + x] = code[plane * COLUMNS + x] << up >> down


@inlined
def _agree(rolled: Words, fixed: Words, slide: int, first: int, columns: int) -> tuple[int, int]:
    """Agreements less disagreements, and the number of bits compared."""
    a, b = np.uint64(_PAD + slide + first), np.uint64(first)  # unsigned: no test for wrap-around
    counts = 0
    for x in range(columns):
        i, j = a + np.uint64(x), b + np.uint64(x)
        valid = rolled[i + np.uint64(2 * _PLANE)] & fixed[j + np.uint64(2 * COLUMNS)]
        low = (rolled[i] ^ fixed[j]) & valid
        high = (rolled[i + np.uint64(_PLANE)] ^ fixed[j + np.uint64(COLUMNS)]) & valid
        counts += (count_ones(valid) << 32) + count_ones(low) + count_ones(high)  # two sums in one
    compared = 2 * (counts >> 32)
    return compared - 2 * (counts & 0xFFFFFFFF), compared


@kernel
def _rigid(moving: Words, fixed: Words, rolled: Words) -> tuple[int, int, int]:
    """The best roll and slide, and the bits compared there. Lines are long: try every other."""
    best, found = -1.0, (0, 0, 0)
    for roll in range(-MAX_ROLL, MAX_ROLL + 1):
        _roll(moving, roll, rolled)
        for slide in range(-MAX_SLIDE + 2 * (roll & 1), MAX_SLIDE + 1, 4):
            agreement, compared = _agree(rolled, fixed, slide, 0, COLUMNS)
            if agreement > best * (compared + OVERLAP_PENALTY):
                best, found = agreement / (compared + OVERLAP_PENALTY), (roll, slide, compared)
    return found


@kernel
def _elastic(
    moving: Words, fixed: Words, rolled: Words, roll: int, slide: int, paths: NDArray[np.int32]
) -> int:
    """The agreement along the best chain of strips, by dynamic programming."""
    rows, columns = 2 * STRETCH_ROWS + 1, 2 * STRETCH_COLUMNS + 1
    for y in range(rows):
        _roll(moving, roll + y - STRETCH_ROWS, rolled)
        for strip in range(STRIPS):
            for x in range(columns):
                at = slide + x - STRETCH_COLUMNS
                paths[strip, y, x] = _agree(
                    rolled, fixed, at, strip * STRIP_COLUMNS, STRIP_COLUMNS
                )[0]
    best = 0
    for strip in range(STRIPS):
        here = paths[strip]
        for y in range(rows):
            for x in range(columns):
                here[y, x] += paths[strip - 1, y, x] if strip else 0
                best = max(best, here[y, x]) if strip == STRIPS - 1 else 0
        # Two sweeps give each place the best that can be brought there, less the bending cost.
        for y in range(rows):
            for x in range(columns):
                near = max(here[max(y - 1, 0), x], here[y, max(x - 1, 0)])
                here[y, x] = max(here[y, x], near - BENDING_COST)
        for y in range(rows - 1, -1, -1):
            for x in range(columns - 1, -1, -1):
                near = max(here[min(y + 1, rows - 1), x], here[y, min(x + 1, columns - 1)])
                here[y, x] = max(here[y, x], near - BENDING_COST)
    return best
