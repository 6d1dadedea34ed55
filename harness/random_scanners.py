"""Simulated scanners drawn at random from wide ranges of every setting."""

import numpy as np

from fvdevice.config import CameraConfig
from fvdevice.sim.scene import Build

# OmniVision's default curve, from the ov7670 driver, at evenly spaced inputs.
_INPUTS = 0, 4, 8, 16, 32, 48, 64, 96, 144, 208, 255
_OUTPUTS = 0, 16, 30, 53, 90, 118, 136, 163, 196, 232, 255
OMNIVISION = ",".join(f"{v:.0f}" for v in np.interp(np.linspace(0, 255, 65), _INPUTS, _OUTPUTS))


def random_tone(rng):
    """A named curve, a maker's table, or a table of any power with a shoulder or an S in it."""
    light = np.linspace(0, 1, rng.integers(5, 18))
    curve = light ** (1 / rng.uniform(1, 2.4))
    curve += rng.uniform(-0.3, 0.5) * (curve * curve * (3 - 2 * curve) - curve)
    table = ",".join(f"{255 * value:.0f}" for value in curve)
    return str(rng.choice(["linear", "srgb", "rec709", OMNIVISION, table, table]))


def random_scanner(seed):
    """Its camera, its build and its settings."""
    rng = np.random.default_rng([14, seed])

    def sometimes(share, high):
        return float(rng.uniform(0, high) * (rng.random() < share))

    width_px, height_px = [(640, 480), (320, 240)][rng.integers(2)]
    camera = CameraConfig(
        width_px=width_px,
        height_px=height_px,
        format=str(rng.choice(["YUYV", "YUYV", "MJPG", "GREY", "Y16", "Y10"])),
        exposure_us=int(rng.choice([5000, 10_000, 10_000, 15_000])),
    )
    build = Build(gains=tuple(rng.uniform(0.8, 1.2, 6)), spill=rng.uniform(0.42, 0.65))
    settings = {
        "readout_ms": float(rng.uniform(10, 33) * (rng.random() < 0.85)),
        "delay_ms": float(rng.uniform(0, 25) if rng.random() < 0.6 else rng.uniform(25, 80)),
        "jitter_ms": float(rng.uniform(0, 6)),
        "tone": random_tone(rng),
        "range": str(rng.choice(["full", "video"])),
        "black": float(rng.uniform(-12, 32)),
        "bits": int(rng.choice([10, 12, 14, 16])),
        "damaged": sometimes(0.3, 0.05),
        "dropped": sometimes(0.3, 0.05),
        "bounce_ms": sometimes(0.8, 120),
        "settle_ms": sometimes(0.8, 600),
        "scatter_mm": float(rng.uniform(2, 7)),
        "sun": sometimes(0.4, 30),
        "sun_flicker": sometimes(0.5, 0.3),
    }
    return camera, build, settings
