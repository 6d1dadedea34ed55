"""Whether a finger's brightness beats like a heart. Arrays in, values out.

Each beat pushes blood into the finger at once, and lets it drain slowly. So the light that comes
through falls sharply and rises gently. Lamps, the sun and a wiggle seldom have that shape, and they
also show where no blood does: in the light beside the finger, or in its position.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.capture.checks import likeness
from fvdevice.capture.tone import Floats

RATE = 30  # samples a second
_SINES_HZ = np.arange(0.3, 4, 0.03)
_NOISE_S, _DRIFT_S = 0.04, 0.23  # sigmas of what is too quick and too slow for a pulse
_BEATS = np.arange(
    round(RATE * 60 / 160), round(RATE * 60 / 40) + 1
)  # samples, for 160 to 40 a minute

# Chosen on every second block of the traces that docs/forgeries.md names.
SHORTEST_S = 2.0
STRENGTH = 0.012, 2.0  # percent
LEAST_EVIDENCE, LEAST_FALL, LEAST_RHYTHM = 0.3, 0.15, 0.3
REGULAR_S, REGULAR_FALL, REGULAR_RHYTHM = 3.0, 0.25, 0.85  # for a beat that is less lopsided
MOST_PURITY = 0.95
MOST_LIKENESS = 0.55
LEAST_UNISON = 0.3  # under a rolling shutter, the mains make bands that differ in phase
_LEAST_SHIFT_PX = 0.03


@dataclass(frozen=True)
class Beat:
    strength: float  # the median swing, in percent
    slope_skew: float  # the median slope over the slopes' spread: above 0 if it mostly rises
    fall: float  # the skewness of the slopes, negated: above 0 if it falls the more steeply
    rhythm: float  # the best correlation with itself, a beat later
    purity: float  # the share of its slopes' power that one sine explains
    likeness: float  # the most that it correlates with anything that is no blood
    unison: float  # the least that it correlates with any band of the camera's rows
    seconds: float

    @property
    def evident(self) -> bool:
        """The shorter the trace, the clearer its shape must be."""
        lopsided = self.slope_skew * self.seconds**0.5 >= LEAST_EVIDENCE and self.fall >= LEAST_FALL
        regular = self.seconds >= REGULAR_S and self.rhythm >= REGULAR_RHYTHM
        return (
            self.seconds >= SHORTEST_S
            and STRENGTH[0] <= self.strength <= STRENGTH[1]
            and self.rhythm >= LEAST_RHYTHM
            and (lopsided or (regular and self.slope_skew > 0 and self.fall >= REGULAR_FALL))
            and self.purity <= MOST_PURITY
            and self.likeness <= MOST_LIKENESS
            and self.unison >= LEAST_UNISON
        )


def beat(
    brightness: Floats,
    beside: Sequence[Floats] = (),
    shifts_px: Sequence[Floats] = (),
    bands: Sequence[Floats] = (),
) -> Beat:
    """Each trace is sampled at RATE, and `brightness` is in percent."""
    smooth, swing = _filtered(brightness)
    slopes = np.diff(smooth) - np.diff(smooth).mean()
    spread = slopes.std() + 1e-9
    moves = [move for shift in shifts_px if (move := _filtered(shift)[1]).std() > _LEAST_SHIFT_PX]
    others = [*(_filtered(light)[1] for light in beside), *moves]
    lags = _BEATS[0.55 * len(swing) >= _BEATS]
    return Beat(
        strength=float(np.median(np.abs(swing))),
        slope_skew=float(np.median(slopes) / spread),
        fall=float(-np.mean((slopes / spread) ** 3)),
        rhythm=max((likeness(swing[:-lag], swing[lag:]) for lag in lags), default=0),
        purity=_purity(slopes),
        likeness=max((abs(likeness(swing, other)) for other in others), default=0),
        unison=min((likeness(swing, _filtered(band)[1]) for band in bands), default=1),
        seconds=len(brightness) / RATE,
    )


def _purity(slopes: Floats) -> float:
    phases = np.outer(_SINES_HZ, 2 * np.pi * np.arange(len(slopes)) / RATE)
    waves = np.stack([np.sin(phases), np.cos(phases), np.ones_like(phases)], axis=2)
    explained = (slopes @ np.linalg.qr(waves).Q) ** 2
    return float(explained.sum(axis=1).max() / (slopes @ slopes + 1e-12))


def _filtered(trace: Floats) -> tuple[Floats, Floats]:
    """Without its trend and its noise; and without its drift too."""
    steps = np.arange(len(trace))
    level = trace - np.polyval(np.polyfit(steps, trace, 1), steps)
    smooth, drift = (
        cv2.GaussianBlur(level[None], (0, 0), RATE * sigma_s, None, 0.1, cv2.BORDER_REPLICATE)[0]
        for sigma_s in (_NOISE_S, _DRIFT_S)
    )
    return smooth, smooth - drift
