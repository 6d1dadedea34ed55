"""How well the frames of a scan follow this scanner's light, here and now.

A challenge gives each zone's LED a random level. Divided by a picture under even light, the finger
cancels out and the light's own shape is left. Some plausible scanner must explain that shape.
"""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

import numpy as np

from fvdevice.capture.burst import Burst
from fvdevice.capture.optics import ALONG, STRIPS, ZONES, Floats, Levels, Optics
from fvdevice.hardware.board import LEDS

HIGHEST_RATIO = 2.4
FAINTEST = 2.0  # grey levels that a strip needs to count as evidence


@dataclass(frozen=True, eq=False)
class Scanners:
    """A sample of the ways in which a scanner and a finger may spread the light."""

    shares: Floats  # (n, STRIPS, ZONES): each LED's share of each strip's light
    powers: Floats  # (n, 1): the camera's tone curve


@lru_cache(maxsize=2)
def plausible(optics: Optics, worn: bool) -> Scanners:
    """Scanners like this one. A `worn` one may have a failing LED, or an unmeasured tone curve."""
    rng, n = np.random.default_rng(0), 3000
    spill, unevenness, gamma = (1.7, 1.5, 2.3) if worn else (1.3, 1.3, 1.0)
    stretch = spill ** rng.uniform(-1, 1, (n, 1))
    haze = rng.uniform(0, 0.12, (n, 1))
    light = np.empty((n, STRIPS, ZONES))
    for led, profile in enumerate(optics.profiles[:ZONES]):
        centre = ALONG[profile.argmax()]
        reach = (ALONG - centre - rng.uniform(-0.1, 0.1, (n, 1))) / stretch
        beam = sum(
            share * np.interp(centre + reach / wider, ALONG, profile)
            for share, wider in ((1, 1), (haze, 3))
        )
        gain = unevenness ** rng.uniform(-1, 1, (n, 1))
        if worn:
            failing = slice(led, None, 2 * ZONES)
            gain[failing] *= rng.uniform(-0.5, 0.5, gain[failing].shape).clip(0)
        light[..., led] = gain * beam
    powers = np.minimum(gamma ** rng.uniform(-1, 1, (n, 1)), 1)
    shares = light / light.sum(axis=2, keepdims=True)
    return Scanners(shares.astype(np.float32), powers.astype(np.float32))


def even_light(level: int) -> Levels:
    return (level,) * ZONES + (0,) * (LEDS - ZONES)


def challenge(level: int, rng: Random) -> Levels:
    """Random levels, far from even."""
    while True:
        ratios = [rng.uniform(0.05, HIGHEST_RATIO) for _ in range(ZONES)]
        if max(ratios) > max(3 * min(ratios), 1.2):
            return (*(round(level * ratio) for ratio in ratios), *(0,) * (LEDS - ZONES))


def misfit(burst: Burst) -> float:
    """How far the best plausible scanner is from explaining every challenge. Infinite in the dark.

    The error is a share of the change that scanner would have shown, so a picture that ignores
    the light scores 1 or so, whatever the challenge.
    """
    optics, even = burst.optics, burst.even.view
    scanners = plausible(optics, burst.profile.careful)
    errors, changes = np.zeros((2, len(scanners.shares)))
    for answer in burst.challenges:
        usable = burst.finger & ~even.clipped & ~answer.view.clipped
        before = optics.means(even.light, usable, STRIPS)
        after = optics.means(answer.view.light, usable, STRIPS)
        seen = before > FAINTEST
        if not seen.reshape(ZONES, -1).any(axis=1).all():
            return float("inf")
        asked = np.array(answer.levels[:ZONES], np.float32) / burst.even.levels[0]
        ratios = (scanners.shares.reshape(-1, ZONES) @ asked).reshape(-1, STRIPS)[:, seen]
        ratios **= scanners.powers
        expected = before[seen] * ratios
        # The two grey levels keep a drifting black level from looking like a large error.
        errors += (((after[seen] - expected) / (expected + FAINTEST)) ** 2).mean(axis=1)
        changes += ratios.var(axis=1) / ratios.mean(axis=1) ** 2
    return float(np.sqrt((errors / changes).min()))
