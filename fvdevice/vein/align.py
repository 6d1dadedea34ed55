"""The comparison of two codes: find their pose, refine it, and let each strip give a little."""

import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import Words, kernel
from fvdevice.vein.code import CODE_WORDS, COLUMNS, ROLL, Pose, agree, new_moved, roll, warp
from fvdevice.vein.poses import best_pose, workspace

# For each term of a pose, about half of the step at which the search tries it.
NUDGES = (0.5, 1.0, 0.06, 0.035, 0.06, 0.2, 0.003)
# Each strip of the finger may then lie a few cells from there, and pays for parting from the last.
STRIPS, STRIP_COLUMNS = 8, 8
STRETCH_ROWS, STRETCH_COLUMNS = 2, 4
BENDING_COST = 25
# Added to the bits compared, so that agreement over a small area cannot score high.
OVERLAP_PENALTY = 1800


@kernel
def score_codes(
    a: Words, a_weight: NDArray[np.float32], b: Words, b_weight: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each row of `a` against each of `b`. A row begins with a code."""
    scores = np.empty((len(a), len(b)), np.float32)
    patches, tables = workspace()
    moved, spare = new_moved(), new_moved()
    for i in range(len(a)):
        for j in range(len(b)):
            # Only one of the two is moved. Choose it by content, so that the score is symmetric.
            word = 0
            while word < CODE_WORDS - 1 and a[i, word] == b[j, word]:
                word += 1
            moving, fixed = (a[i], b[j]) if a[i, word] < b[j, word] else (b[j], a[i])
            pose = _refined(moving, fixed, best_pose(moving, fixed, patches, tables), spare)
            warp(moving, pose, moved)
            bits = agree(moved, fixed, 0, 0, COLUMNS)[1] + OVERLAP_PENALTY
            scores[i, j] = _elastic(moved, fixed, spare) / bits * (a_weight[i] * b_weight[j])
    return scores


@kernel
def roll_of(moving: Words, fixed: Words) -> float:
    patches, tables = workspace()
    pose = _refined(moving, fixed, best_pose(moving, fixed, patches, tables), new_moved())
    return float(pose[ROLL])


@kernel
def _refined(moving: Words, fixed: Words, pose: Pose, moved: Words) -> Pose:
    """Nudges each term in turn, and keeps what agrees better."""
    best = _rigid(moving, fixed, pose, moved)
    for term, nudge in enumerate(NUDGES):
        before = pose[term]
        for tried in before + nudge, before - nudge:
            pose[term] = tried
            score = _rigid(moving, fixed, pose, moved)
            if score > best:
                best = score
                break
            pose[term] = before
    return pose


@kernel
def _rigid(moving: Words, fixed: Words, pose: Pose, moved: Words) -> float:
    warp(moving, pose, moved)
    agreement, compared = agree(moved, fixed, 0, 0, COLUMNS)
    return agreement / (compared + OVERLAP_PENALTY)


@kernel
def _elastic(moved: Words, fixed: Words, rolled: Words) -> int:
    """The agreement along the best chain of strips, by dynamic programming."""
    rows, columns = 2 * STRETCH_ROWS + 1, 2 * STRETCH_COLUMNS + 1
    paths = np.empty((STRIPS, rows, columns), np.int32)
    for y in range(rows):
        roll(moved, y - STRETCH_ROWS, rolled)
        for strip in range(STRIPS):
            for x in range(columns):
                first = strip * STRIP_COLUMNS
                paths[strip, y, x] = agree(
                    rolled, fixed, x - STRETCH_COLUMNS, first, STRIP_COLUMNS
                )[0]
    for strip in range(STRIPS - 1):
        here = paths[strip]
        # Two sweeps give each place the best that can be brought there, less the bending cost.
        for y in range(rows):
            for x in range(columns):
                near = max(here[max(y - 1, 0), x], here[y, max(x - 1, 0)])
                here[y, x] = max(here[y, x], near - BENDING_COST)
        for y in range(rows - 1, -1, -1):
            for x in range(columns - 1, -1, -1):
                near = max(here[min(y + 1, rows - 1), x], here[y, min(x + 1, columns - 1)])
                here[y, x] = max(here[y, x], near - BENDING_COST)
                paths[strip + 1, y, x] += here[y, x]
    return int(paths[-1].max())
