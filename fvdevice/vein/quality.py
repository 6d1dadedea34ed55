"""Whether a picture shows a finger at all, and whether it is good enough for a door."""

from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.reasons import Hint
from fvdevice.vein.lines import Lines
from fvdevice.vein.unroll import Skin, View


@dataclass(frozen=True)
class Traits:
    """The ranges are those of real fingers, from five scanners."""

    area: float  # the share of the code that is valid: 0.6 to 1
    glare: float  # the share that is clipped
    level: float  # median grey: 30 to 210
    clarity: float  # veins over noise, in decibels: 13 to 28
    contrast: float  # the median line response, in thousandths: 0.8 to 7.1
    lengthwise: float  # lines along the finger over lines across it: 0.5 to 3.7
    redundancy: float  # 4.3 to 7.5, and up to 11 in a crop
    edge_width: float  # of the sharper side, as a share of the span: 0.005 to 0.011
    standout: float  # the better side's step over the unevenness beside it: from 7
    inner_edge: float  # the steepest step across the skin, in log grey: 0.03 to 0.26
    ruled: bool  # the sides are parallel, as a window's are and no finger's
    cropped: bool


def measure(view: View, skin: Skin, lines: Lines, redundancy: float) -> Traits:
    strengths = np.sort(np.abs(lines.fine[:, ::2, ::2][:, lines.valid[::2, ::2]]))
    medians = 1000 * strengths[:, strengths.shape[1] // 2] if strengths.size else np.zeros(4)
    edge_width, standout = (0, np.inf) if view.cropped else _sides(view)
    return Traits(
        area=float(lines.valid.mean()),
        glare=skin.glare,
        level=skin.level,
        clarity=lines.clarity,
        contrast=float(medians.sum() / 4),
        lengthwise=float(medians[0] / (medians[2] + 1e-9)),
        redundancy=redundancy,
        edge_width=edge_width,
        standout=standout,
        inner_edge=0 if view.cropped else _inner_edge(skin),
        ruled=not view.cropped and bool(np.ptp(view.outline.bottom - view.outline.top) < 2),
        cropped=view.cropped,
    )


def why_unusable(traits: Traits) -> Hint | None:
    """The reason that no template may be made, if there is one."""
    if reason := _lack(traits, area=0.3, clarity=6):
        return reason
    # With an edge inside it, the outline is a window's, and any two fingers in it would look alike.
    if traits.standout < 3 or traits.inner_edge > 0.47:
        return "no_finger"
    if traits.edge_width > 0.031:
        return "hold_still"
    # A lit window may frame a finger. Empty, it shows only dirt, which has no direction.
    if traits.ruled and (traits.lengthwise < 0.75 or traits.contrast < 1):
        return "no_finger"
    # Rounding makes any smooth picture ripple, so only sharp sides vouch for very faint veins.
    faintest = 0.15 if traits.edge_width < 0.02 and not traits.cropped else 0.5
    vein_like = faintest < traits.contrast < 20 and 0.33 < traits.lengthwise < 8
    return None if vein_like and traits.redundancy < 16 else "no_veins"


def why_poor(traits: Traits) -> Hint | None:
    """The hint with which a door asks again, where it might otherwise refuse the right finger."""
    if reason := _lack(traits, area=0.55, clarity=7):
        return reason
    reason = why_unusable(traits)
    if reason in ("no_finger", "hold_still"):
        return reason
    # Blur makes a code redundant and faint. Bands make it redundant and strong, or crosswise.
    banded = traits.contrast > 4.5 or traits.lengthwise < 0.6
    regular = traits.redundancy > (13 if traits.cropped else 8.5)
    if (regular or reason) and banded and traits.edge_width < 0.015:
        return "clean_window"
    return reason or ("hold_still" if regular or traits.edge_width > 0.026 else None)


def grade(traits: Traits) -> float:
    """From 0 to 1, for a technician's eye and for trends. No decision rests on it."""
    return traits.area * min(max(traits.clarity / 22, 0), 1)


def _lack(traits: Traits, area: float, clarity: float) -> Hint | None:
    if traits.area < area:
        return "too_bright" if traits.glare > 0.2 else "too_small"
    if traits.clarity < clarity:
        return "too_dark" if traits.level < 30 else "no_veins"
    return None


def _inner_edge(skin: Skin) -> float:
    log = np.log(skin.grey[4:-4, ::2] + np.float32(skin.level / 4))
    steps = np.sort(np.abs(log[2:] - log[:-2]).max(axis=0))
    return float(steps[len(steps) // 2])


def _sides(view: View) -> tuple[float, float]:
    """`edge_width` and `standout`, from profiles of brightness across each side."""
    outline = view.outline
    outward = np.linspace(-0.04, 0.04, 25)[:, None] * outline.span_px
    x, y = outline.to_frame(
        outline.along, np.vstack([outline.top + outward, outline.bottom + outward])
    )
    strips = cv2.remap(view.frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = cv2.blur(strips, (5, 1)).reshape(2, len(outward), -1)
    slopes = np.diff(profiles, axis=1)
    steepest = np.abs(slopes).max(axis=1).mean(axis=1) + 1e-9
    steps = np.ptp(profiles, axis=1).mean(axis=1) / steepest
    width = steps.min() * (outward[1, 0] - outward[0, 0]) / outline.span_px
    # Over a few steps, since a true side strays a little from its smooth outline.
    rise = np.abs((profiles[:, 4:] - profiles[:, :-4]).mean(axis=2)).max(axis=1)
    ground = np.abs(profiles[:, [4, -1]] - profiles[:, [0, -5]]).mean(axis=2).min(axis=1)
    return float(width), float((rise / (ground + 1e-9)).max())
