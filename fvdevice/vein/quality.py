"""Whether a picture shows a finger at all, and whether it is good enough to rely on."""

from dataclasses import dataclass
from math import inf

import cv2
import numpy as np

from fvdevice.reasons import Hint
from fvdevice.vein.lines import Lines
from fvdevice.vein.unroll import Skin, View


@dataclass(frozen=True)
class Traits:
    """The ranges are those of 4,091 real pictures from seven scanners."""

    standout: float  # the best stretch of side, over the edges within: from 8, and once 3.5
    crossing: float  # the strongest edge across the middle: up to 0.25
    area: float  # the share of the code that is valid: from 0.57
    clarity: float  # veins over noise, in decibels: from 14
    edge_width: float  # of the sharper side, as a share of the span: up to 0.016
    lengthwise: float  # lines along the finger over lines across it: 0.35 to 3.8
    contrast: float  # the median line response, in thousandths: 0.85 to 7.6
    redundancy: float  # up to 10
    window_lengthwise: float  # `lengthwise` if the sides are parallel, as no real finger's are
    glare: float  # the share that is clipped
    level: float  # the median grey


@dataclass(frozen=True)
class Limit:
    trait: str
    hint: Hint
    usable: tuple[float, float]  # outside this there is no template
    good: tuple[float, float] = (-inf, inf)  # outside this, one that may well fail to match


# The first that a picture breaks gives the hint. "Spoilt" pictures are real ones, made worse on
# purpose and compared with a good one. "Fingerless" are the frames in harness/pictures.py.
LIMITS = (
    # Fingerless textures and stripes reach 3.
    Limit("standout", "no_finger", (3.5, inf)),
    # The sides of a finger that lies the wrong way give 0.3 to 0.5.
    Limit("crossing", "no_finger", (0, 0.3)),
    # Of pictures spoilt by glare, none matched under 0.15, half at 0.4, and nearly all from 0.55.
    Limit("area", "too_small", (0.2, inf), (0.55, inf)),
    # Pure noise reaches 6. Of pictures spoilt by noise, nine in ten matched from 10.5.
    Limit("clarity", "no_veins", (7, inf), (10.5, inf)),
    # Dirt in an empty lit window has no direction, and reaches 0.7.
    Limit("window_lengthwise", "no_finger", (0.75, inf)),
    # A blur of a hundredth of the span gives 0.026, and costs no match. 25 px of motion gives 0.04.
    Limit("edge_width", "hold_still", (0, 0.031), (0, 0.026)),
    # Bands of 10% across the finger give under 0.27. Fingerless stripes give any amount.
    Limit("lengthwise", "clean_window", (0.28, 8)),
    # Rounding makes a smooth fingerless picture ripple. Veins faded to two fifths still give 0.55.
    Limit("contrast", "no_veins", (0.4, 20)),
    # Bands give 11 to 23, and a pattern that regular is mostly not the finger's.
    Limit("redundancy", "clean_window", (0, 16), (0, 11)),
)
# These two only choose the wording: the likely cause of a lack of area or of clarity.
GLARING, DIM = 0.2, 30


def measure(view: View, skin: Skin, lines: Lines, redundancy: float) -> Traits:
    strengths = np.sort(np.abs(lines.fine[:, ::2, ::2][:, lines.valid[::2, ::2]]))
    medians = 1000 * strengths[:, strengths.shape[1] // 2] if strengths.size else np.zeros(4)
    lengthwise = float(medians[0] / (medians[2] + 1e-9))
    ruled = not view.cropped and np.ptp(view.outline.bottom - view.outline.top) < 1.5
    return Traits(
        standout=view.outline.standout,
        crossing=view.outline.crossing,
        area=float(lines.valid.mean()),
        clarity=lines.clarity,
        edge_width=0 if view.cropped else _edge_width(view),
        lengthwise=lengthwise,
        contrast=float(medians.sum() / 4),
        redundancy=redundancy,
        window_lengthwise=lengthwise if ruled else inf,
        glare=skin.glare,
        level=skin.level,
    )


def why_unusable(traits: Traits) -> Hint | None:
    """The reason that no template may be made, if there is one."""
    return _first_hint(traits, [limit.usable for limit in LIMITS])


def why_weak(traits: Traits) -> Hint | None:
    """The reason that a usable picture may fail to match its own finger, if there is one."""
    return _first_hint(traits, [limit.good for limit in LIMITS])


def grade(traits: Traits) -> float:
    """From 0 to 1, for a technician's eye and for trends. No decision rests on it."""
    return traits.area * min(max(traits.clarity / 22, 0), 1)


def _first_hint(traits: Traits, ranges: list[tuple[float, float]]) -> Hint | None:
    for limit, (low, high) in zip(LIMITS, ranges, strict=True):
        if low <= getattr(traits, limit.trait) <= high:
            continue
        if limit.trait in ("area", "clarity") and traits.glare > GLARING:
            return "too_bright"
        if limit.trait in ("area", "clarity") and traits.level < DIM:
            return "too_dark"
        return limit.hint
    return None


def _edge_width(view: View) -> float:
    """From profiles of brightness across each side."""
    outline = view.outline
    outward = np.linspace(-0.04, 0.04, 25)[:, None] * outline.span_px
    x, y = outline.to_frame(
        outline.along, np.vstack([outline.top + outward, outline.bottom + outward])
    )
    strips = cv2.remap(view.frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = cv2.blur(strips, (5, 1)).reshape(2, len(outward), -1)
    steepest = np.abs(np.diff(profiles, axis=1)).max(axis=1).mean(axis=1) + 1e-9
    steps = np.ptp(profiles, axis=1).mean(axis=1) / steepest
    return float(steps.min() * (outward[1, 0] - outward[0, 0]) / outline.span_px)
