"""The papers' functions, put together as methods under their names."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from fvdevice.errors import BadInput
from fvdevice.lab.arrays import Bools, Floats, Grey
from fvdevice.lab.method import Method, Steps
from fvdevice.lab.outline import prewitt_mask
from fvdevice.lab.yang import codes, enhance, fusion, region
from fvdevice.lab.yousefi import descriptors, distances, mismatch, patterns, prepare
from fvdevice.vein.outline import finger_mask

PATTERNS: dict[str, Callable[..., Bools]] = {
    "lt": patterns.line_tracking,
    "mc": patterns.maximum_curvature,
    "wl": patterns.wide_line,
}
DISTANCES = {
    "euclidean": distances.euclidean,
    "chi2": distances.chi_square,
    "emd": distances.earth_movers,
}
# Sections 4.3.4 and 4.3.5 of the thesis.
FOURIER_COUNTS = {"lt": 100, "mc": 40, "wl": 30}
ZERNIKE_ORDERS = {"lt": 44, "mc": 40, "wl": 40}
# Any two patterns with next to nothing in them would match.
FEWEST_VEIN_PIXELS = 50

_nbytes = attrgetter("nbytes")


def paper_methods(cropped: bool, product_outline: bool) -> list[Method]:
    """The thesis's 48 methods, the chapter's fusion, and each of the chapter's codes alone."""
    outline: Callable[[Grey], Bools] = finger_mask if product_outline else prewitt_mask
    finger = prepare.from_crop if cropped else partial(prepare.from_frame, outline=outline)
    window = region.from_crop if cropped else partial(region.from_frame, outline=outline)
    levelled = finger, prepare.level
    # Unrolling helps the mismatch ratio. It takes away the outline, which the descriptors use.
    unrolled = levelled if cropped else (*levelled, prepare.unroll)
    thesis = yousefi_methods((*levelled, prepare.flatten), (*unrolled, prepare.flatten))
    return [*thesis, *yang_methods((window,))]


def yousefi_methods(preparation: Steps, for_mismatch: Steps) -> Iterator[Method]:
    """The thesis's methods, after steps that turn a picture into a `prepare.Finger`."""
    for pattern, extractor in PATTERNS.items():
        veins, scores = partial(_veins, extractor), partial(_likeness, mismatch.mutual_mismatch)
        yield Method(pattern, pattern, (*for_mismatch, veins, mismatch.pack), scores, _nbytes)
        describers: dict[str, Callable[[Bools], Floats]] = {
            "fd": partial(descriptors.fourier_descriptors, count=FOURIER_COUNTS[pattern]),
            "zm": partial(descriptors.zernike_moments, order=ZERNIKE_ORDERS[pattern]),
            "lbp": descriptors.local_binary_patterns,
            "hog": descriptors.oriented_gradients,
            "gbp": descriptors.global_binary_patterns,
        }
        for descriptor, describe in describers.items():
            for distance, measure in DISTANCES.items():
                name, scores = f"{descriptor}+{pattern}+{distance}", partial(_likeness, measure)
                yield Method(name, descriptor, (*preparation, veins, describe), scores, _nbytes)


def yang_methods(preparation: Steps) -> Iterator[Method]:
    """The chapter's methods, after steps that turn a picture into a region."""
    steps: Steps = (*preparation, enhance.remove_scattering, enhance.enhance, codes.fvcodes)
    yield Method("fvcode", "fvcode", steps, fusion.fused_scores, lambda t: sum(map(_nbytes, t)))
    for code in codes.FVCodes._fields:
        scores = partial(_likeness, codes.cosine_distance)
        yield Method(f"fvcode-{code}", "fvcode", (*steps, attrgetter(code)), scores, _nbytes)


def _veins(extractor: Callable[..., Bools], finger: prepare.Finger) -> Bools:
    pattern = extractor(*finger)
    if np.count_nonzero(pattern) < FEWEST_VEIN_PIXELS:
        raise BadInput("no_veins", "No veins show in the picture. Take it again.")
    return pattern


def _likeness(
    distance: Callable[..., Floats], probes: Sequence[Grey], references: Sequence[Grey]
) -> Floats:
    return -distance(np.array(probes), np.array(references))
