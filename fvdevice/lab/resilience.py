"""The thesis's study of resilience (its chapter 4): spoilt probes against untouched references."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from fvdevice.lab.arrays import Floats, Grey, Ints
from fvdevice.lab.bench import Bench
from fvdevice.lab.method import Method
from fvdevice.lab.metrics import Trials

# The thesis too took a part of its data for this, and does not say how much.
PICTURES = 300
LEVELS: dict[str, tuple[float, ...]] = {
    "rotation_deg": (0, 5, 10, 15, 20),
    "translation_px": (0, 5, 10, 15, 20),
    "noise_variance": (0, 0.0002, 0.0004, 0.0006, 0.0008, 0.001),
}

Resilience = dict[str, dict[float, float]]  # disturbance -> level -> EER


def rotate(picture: Grey, degrees: float) -> Grey:
    """Clockwise about the centre."""
    centre = (picture.shape[1] - 1) / 2, (picture.shape[0] - 1) / 2
    return _warp(picture, cv2.getRotationMatrix2D(centre, -degrees, 1))


def translate(picture: Grey, pixels: float) -> Grey:
    """To the right, in pixels of the picture before any reduction."""
    return _warp(picture, np.array([[1.0, 0, pixels], [0, 1, 0]]))


def add_noise(picture: Grey, variance: float, rng: np.random.Generator) -> Grey:
    """Gaussian noise, its variance on a scale where white is 1."""
    whole = np.issubdtype(picture.dtype, np.integer)
    white = np.iinfo(picture.dtype).max if whole else picture.max()
    noisy = np.clip(picture + white * rng.normal(0, np.sqrt(variance), picture.shape), 0, white)
    return (noisy.round() if whole else noisy).astype(picture.dtype)


def _warp(picture: Grey, move: Grey) -> Grey:
    # Nearest neighbour, as in the thesis. The edge is carried on, as black would draw a new one.
    size = picture.shape[1], picture.shape[0]
    return cv2.warpAffine(
        picture, move, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def study(bench: Bench, methods: Sequence[Method]) -> dict[str, Resilience]:
    """Each method's EER at each level of each disturbance, on about PICTURES of the data set."""
    quiet = replace(bench, dataset=bench.dataset.sample(PICTURES), progress=lambda *_, **__: None)
    chains = [method.steps for method in methods]
    untouched = quiet.extract(chains)

    def eers(kind: str, level: float) -> list[float]:
        probes = quiet.extract(chains, partial(_disturb, kind, level)) if level else untouched
        matrices = (quiet.compare(m, probes[m.steps], untouched[m.steps])[0] for m in methods)
        return [_eer_both_ways(scores, quiet.dataset.fingers) for scores in matrices]

    at_rest = eers("", 0)
    found: dict[str, Resilience] = {m.name: {kind: {} for kind in LEVELS} for m in methods}
    conditions = [(kind, level) for kind, levels in LEVELS.items() for level in levels]
    for done, (kind, level) in enumerate(conditions, 1):
        for method, eer in zip(methods, eers(kind, level) if level else at_rest, strict=True):
            found[method.name][kind][level] = eer
        bench.progress("Disturbing", done, len(conditions))
    return found


def _disturb(kind: str, level: float, picture: Grey, number: int) -> Grey:
    if kind == "noise_variance":
        return add_noise(picture, level, np.random.default_rng(number))
    return rotate(picture, level) if kind == "rotation_deg" else translate(picture, level)


def _eer_both_ways(scores: Floats, fingers: Ints) -> float:
    """A picture against its own untouched self is no true pair, and is left out."""
    same = fingers[:, None] == fingers
    return Trials.of(scores[same & ~np.eye(len(same), dtype=bool)], scores[~same]).eer()
