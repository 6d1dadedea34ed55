"""Synthetic fingers, so that the demo and the tests need nobody's real ones.

A finger is a tapering cylinder with a map of its absorption wrapped round it. A placement lays
that cylinder in the scanner at some pose and roll, and photographs it. Lengths are in pixels.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

HEIGHT, WIDTH = 240, 320
# The skin is longer than the frame and reaches round the sides, so that every pose finds some.
SKIN_ROWS, SKIN_COLUMNS = 256, 384
ROWS_PER_RADIAN = 62
STEP_PX = 6


@dataclass(frozen=True)
class Finger:
    """What stays the same from one placement to the next."""

    skin: Floats  # (SKIN_ROWS, SKIN_COLUMNS): grey level under even light
    radius_px: Floats  # (SKIN_COLUMNS,)
    bend_px: Floats  # (SKIN_COLUMNS,): how far the midline strays from straight


def synthetic_finger(seed: int, placement: int = 0) -> NDArray[np.uint8]:
    """A (240, 320) frame of finger `seed`, tip to the right; each placement has its own pose."""
    finger = _grow(seed)
    rng = np.random.default_rng([seed, placement, 1])
    along, across, roll = _pose(rng, placement)
    column = np.clip(along, 0, SKIN_COLUMNS - 1).astype(np.intp)
    radius = finger.radius_px[column]
    side = (across - finger.bend_px[column]) / radius  # -1 to 1 between the finger's edges
    row = SKIN_ROWS / 2 + (np.arcsin(np.clip(side, -1, 1)) + roll) * ROWS_PER_RADIAN
    skin = cv2.remap(finger.skin, along, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    # Light takes a shorter way through the finger's rim, more so on the side nearer the LEDs.
    square = side * side
    lit = skin * (1 + square * square * (0.4 - 0.2 * side)) * rng.uniform(0.9, 1.1)
    cover = np.clip((1 - np.abs(side)) * radius / 1.5 + 0.5, 0, 1)
    frame = cover * lit + (1 - cover) * _housing()
    frame += 0.9 * rng.standard_normal(frame.shape, np.float32)
    return np.asarray(np.clip(frame + 0.5, 0, 255), np.uint8)


def _pose(rng: np.random.Generator, placement: int) -> tuple[Floats, Floats, float]:
    """Each pixel's place along and across the finger, and the finger's roll in radians."""
    # Steps of the golden angle keep successive placements apart, where chance would not.
    phase = 2.4 * placement
    roll = float(0.17 * np.sin(phase) + rng.uniform(-0.03, 0.03))
    slide = float(7 * np.cos(phase) + rng.uniform(-2, 2))
    turn, lift = rng.uniform(-0.05, 0.05), rng.uniform(-6, 6)
    x = np.arange(WIDTH, dtype=np.float32)[None, :] - WIDTH / 2
    y = np.arange(HEIGHT, dtype=np.float32)[:, None] - HEIGHT * 0.56 - lift
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    along, across = x * cos + y * sin + SKIN_COLUMNS / 2 + slide, y * cos - x * sin
    return np.asarray(along, np.float32), np.asarray(across, np.float32), roll


@lru_cache(maxsize=16)
def _grow(seed: int) -> Finger:
    rng = np.random.default_rng([seed, 0, 0])
    x = np.linspace(0, 1, SKIN_COLUMNS)
    # Joints are thicker than the bones between them, yet let more light through.
    middle_joint = np.exp(-(((x - rng.uniform(0.1, 0.22)) / rng.uniform(0.09, 0.13)) ** 2))
    distal_joint = np.exp(-(((x - rng.uniform(0.62, 0.74)) / rng.uniform(0.06, 0.09)) ** 2))
    radius = rng.uniform(62, 74) * (1 - rng.uniform(0.12, 0.22) * x - 0.1 * x**8)
    radius += rng.uniform(2, 6) * middle_joint + rng.uniform(1, 3) * distal_joint
    light = 1 + rng.uniform(0.3, 0.6) * middle_joint + rng.uniform(0.3, 0.5) * distal_joint
    light *= rng.uniform(75, 100) * (1 - 0.45 * x**4)
    tissue = 0.05 * _mottle(rng, 32) + 0.018 * _mottle(rng, 8)
    skin = light * np.exp(tissue - rng.uniform(0.26, 0.36) * _veins(rng))
    bend = rng.uniform(-20, 20) * (x - 0.5) ** 2
    return Finger(skin.astype(np.float32), radius.astype(np.float32), bend.astype(np.float32))


def _mottle(rng: np.random.Generator, grain_px: int) -> Floats:
    coarse = rng.standard_normal((SKIN_ROWS // grain_px, SKIN_COLUMNS // grain_px), np.float32)
    fine = cv2.resize(coarse, (SKIN_COLUMNS, SKIN_ROWS), interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine, np.float32)


def _veins(rng: np.random.Generator) -> Floats:
    """Blood under the skin, 0 to 1: trunks that wander towards the tip, and their branches."""
    canvas = np.zeros((SKIN_ROWS, SKIN_COLUMNS), np.uint8)
    trunks = int(rng.integers(5, 8))
    for lane in range(trunks):
        start = 1j * (lane + rng.random()) * SKIN_ROWS / trunks
        trunk = _wander(rng, start, rng.normal(0, 0.15), SKIN_COLUMNS // STEP_PX + 8)
        _draw(canvas, trunk, int(rng.integers(3, 7)), rng.uniform(150, 255))
        for fork in rng.choice(trunk, 5):
            heading = rng.uniform(0.4, 1.3) * rng.choice((-1, 1))
            branch = _wander(rng, fork, heading, int(rng.integers(6, 18)))
            _draw(canvas, branch, int(rng.integers(2, 5)), rng.uniform(120, 220))
    return np.asarray(cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), 2.4), np.float32)


def _wander(
    rng: np.random.Generator, start: complex, heading: float, steps: int
) -> NDArray[np.complex128]:
    """A meandering path, as points x + iy."""
    swerve = np.convolve(rng.normal(0, 0.2, steps + 6), np.hanning(9)[1:-1], "valid")
    moves = STEP_PX * np.exp(1j * (heading + swerve))
    return np.asarray(start + np.cumsum(moves) - moves[0])


def _draw(
    canvas: NDArray[np.uint8], path: NDArray[np.complex128], width_px: int, depth: float
) -> None:
    points = np.column_stack([path.real, path.imag]).round().astype(np.int32)
    cv2.polylines(canvas, [points], isClosed=False, color=(depth,), thickness=width_px)


@lru_cache(maxsize=1)
def _housing() -> Floats:
    """The empty scanner in stray light: a dim floor between two finger rests."""
    frame = np.full((HEIGHT, WIDTH), 10, np.float32)
    frame[36:] = 18
    frame[36:228, :6] = frame[36:228, 286:] = 30
    return np.asarray(cv2.GaussianBlur(frame, (0, 0), 2.5), np.float32)
