"""One seated finger to one good picture.

    frame 1  even, dim light    meters the finger
    frame 2  a random light     must differ from frame 1 just as the light did
    frame 3  the solved light   the picture; must show the same veins as frame 1

Frame 2 is exposed while frame 1 is on its way, so the light check costs no time.
"""

from dataclasses import replace
from random import Random

import numpy as np

from fvdevice.capture.burst import Burst, LitFrame, ScanProfile
from fvdevice.capture.checks import CHECKS, first_failure
from fvdevice.capture.exposure import correct, meter
from fvdevice.capture.lit_camera import Interrupted, LightSetting, LitCamera
from fvdevice.capture.liveness import challenge, even_light
from fvdevice.capture.optics import CLIPPED, ZONES, View, grey
from fvdevice.hardware.board import DARK
from fvdevice.reasons import Hint
from fvdevice.vein.sample import Poor, Sample, take_sample

FIRST_LEVEL = 20  # dim enough for the thinnest finger not to clip
MOST_CORRECTIONS = 4

# A finger still settling, a failing LED or a camera of unknown delay is no forgery. The later tries
# assume less, and set more challenges so as to give a forgery next to no further chance.
QUICK = ScanProfile(challenges=1, tolerance=0.1)
CAREFUL = ScanProfile(challenges=3, tolerance=0.25, careful=True)
SLOW = ScanProfile(challenges=3, tolerance=0.25, careful=True, slack_frames=1.5)


def scan(camera: LitCamera, rng: Random) -> tuple[Burst, Sample | Poor]:
    """Photographs the finger, and leaves the LEDs dark."""
    first, first_hint = burst, hint = photograph(camera, rng, FIRST_LEVEL, QUICK)
    level = int(np.clip(np.mean(first.last.levels[:ZONES]) / 3.5, 6, 100))
    try:
        for profile in (CAREFUL, SLOW):
            if hint:
                burst, hint = photograph(camera, rng, level, profile)
    except Interrupted:  # leaving early must not wipe out a failed check
        camera.light(DARK)
    if first_hint and hint:
        # A picture with no finger cannot pass the checks, and has a plainer thing wrong with it.
        plain = take_sample(first.last.pixels, tip=camera.optics.tip)
        return first, plain if isinstance(plain, Poor) else Poor(first_hint)
    return burst, take_sample(burst.develop())


def photograph(
    camera: LitCamera, rng: Random, level: int, profile: ScanProfile
) -> tuple[Burst, Hint | None]:
    """One try, beginning with every zone at `level`, and the first check that it fails."""
    optics, max_level = camera.optics, camera.board.info.max_level
    slack_s = profile.slack_frames * camera.period_s

    black = not profile.careful and _is_black(camera)
    dark = camera.present if black else camera.light(DARK, slack_s)
    lights = [even_light(level), *(challenge(level, rng) for _ in range(profile.challenges))]
    first, *challenges = [camera.light_next(levels, slack_s) for levels in lights]

    pixels = camera.collect(dark).pixels
    floor = optics.small(grey(pixels))
    unlit = LitFrame(dark.levels, pixels, View(np.zeros_like(floor), floor >= CLIPPED))

    def collect(setting: LightSetting) -> LitFrame:
        pixels = camera.collect(setting).pixels
        return LitFrame(setting.levels, pixels, optics.view(pixels, floor))

    even = collect(first)
    finger = optics.find_finger(even.view)
    levels = correct(optics, even.levels, meter(optics, even.view, finger), max_level)
    setting = camera.light_next(levels or even.levels, slack_s)

    burst = Burst(optics, profile, finger, unlit, even, tuple(map(collect, challenges)))
    early = {check: check.passes(burst) for check in CHECKS if check.early}
    while True:
        burst = replace(burst, corrections=(*burst.corrections, collect(setting)))
        levels = correct(optics, setting.levels, meter(optics, burst.last.view, finger), max_level)
        if not levels or not all(early.values()) or len(burst.corrections) == MOST_CORRECTIONS:
            break
        setting = camera.light(levels, slack_s)
    camera.light(DARK)
    return burst, first_failure(burst, early)


def _is_black(camera: LitCamera) -> bool:
    """Whether no light gets in, so that a frame from before the finger came will do as unlit."""
    if not (frame := camera.latest()):
        return False
    extra = camera.optics.small(grey(frame.pixels) - camera.optics.dark)
    unevenness = np.ptp(extra.mean(axis=0)) + np.ptp(extra.mean(axis=1))
    return bool(extra.mean() < 20 and unevenness < 2)
