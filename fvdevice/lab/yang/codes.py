"""The Gabor bank and the FVCodes made from its responses (section 4), and their likeness."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fvdevice.lab.arrays import Floats

SIGMAS_PX = {1: 8, 2: 6, 3: 4, 4: 2}  # by scale
ORIENTATIONS = 8
BLOCK_PX = 10
# The chapter allows 0.5 to 2.5 and does not say which it took.
BANDWIDTH_OCTAVES = 2


class FVCodes(NamedTuple):
    """The four codes, named by kind and scale: 180 numbers if local, 162 if global."""

    local2: Floats
    local3: Floats
    global2: Floats
    global3: Floats


def fvcodes(enhanced: Floats) -> FVCodes:
    """The codes of an enhanced (180, 100) region. The chapter sets scales 1 and 4 aside."""
    two, three = (block_deviations(gabor_responses(enhanced, scale)) for scale in (2, 3))
    return FVCodes(local_code(two), local_code(three), global_code(two), global_code(three))


@cache
def gabor_bank(scale: int) -> Floats:
    """The (8, size, size) even filters of a scale, free of DC (equations 5 and 6)."""
    sigma = SIGMAS_PX[scale]
    nu = np.sqrt(2 * np.log(2)) * (2**BANDWIDTH_OCTAVES + 1) / (2**BANDWIDTH_OCTAVES - 1)
    frequency = nu / (2 * np.pi * sigma)
    y, x = np.mgrid[-4 * sigma : 4 * sigma + 1, -4 * sigma : 4 * sigma + 1]
    theta = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2)) / (2 * np.pi * sigma**2)
    wave = np.cos(2 * np.pi * frequency * (x * np.cos(theta) + y * np.sin(theta)))
    return np.asarray(envelope * (wave - np.exp(-(nu**2) / 2)), np.float32)


def gabor_responses(picture: Floats, scale: int) -> Floats:
    """(8, rows, columns): equation 7."""
    return np.array([cv2.filter2D(picture, -1, kernel) for kernel in gabor_bank(scale)])


def block_deviations(responses: Floats) -> Floats:
    """(block rows, block columns, 8): mean absolute deviation of the magnitudes in each block.

    Equation 8 is zero as printed. The absolute value round the difference is restored.
    """
    count, rows, columns = responses.shape
    blocks = np.abs(responses).reshape(count, rows // BLOCK_PX, BLOCK_PX, -1, BLOCK_PX)
    blocks = blocks.transpose(1, 3, 0, 2, 4).reshape(-1, columns // BLOCK_PX, count, BLOCK_PX**2)
    return np.asarray(np.abs(blocks - blocks.mean(axis=-1, keepdims=True)).mean(axis=-1))


def local_code(deviations: Floats) -> Floats:
    """The length of each block's vector, row by row (equation 10)."""
    return np.asarray(np.linalg.norm(deviations, axis=-1).ravel())


def global_code(deviations: Floats) -> Floats:
    """The angle between each block's vector and the next in its row (equation 11)."""
    unit = _unit(deviations)
    return np.asarray(np.arccos(np.clip((unit[:, :-1] * unit[:, 1:]).sum(axis=-1), -1, 1)).ravel())


def cosine_distance(probes: Floats, references: Floats) -> Floats:
    """(probes, references): the classifier's measure (equation 13), between rows."""
    return 1 - _unit(probes) @ _unit(references).T


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-20))
