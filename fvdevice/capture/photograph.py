"""One try at a scan.

    unlit        the LEDs off    a frame from before the finger came, if no light gets in
    even         dim light       meters the finger
    challenges   random light    must differ from the even frame just as the light did
    picture      solved light    must show the same veins as the even frame

The challenges are exposed while the even frame is on its way, so they cost little time.
"""

from dataclasses import replace
from random import Random

from fvdevice.capture.burst import Burst, ScanProfile, is_black
from fvdevice.capture.checks import Figures, chances, measure
from fvdevice.capture.exposure import MOST_CLIPPED, correct, meter
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import challenge, combined, even_light
from fvdevice.capture.optics import Optics
from fvdevice.capture.timing import Timing
from fvdevice.hardware.board import DARK

MOST_CORRECTIONS = 4
_SUNLIT = 0.3  # with this share of outside light, a correction would only chase its wavering


def photograph(
    camera: LitCamera, optics: Optics, profile: ScanProfile, level: int, rng: Random
) -> tuple[Burst, Figures]:
    """Begins with every zone at `level`, and leaves the LEDs dark."""
    max_level = camera.board.info.max_level
    camera.timing = optics.timing or Timing.cautious(camera.config, profile.delay_s)

    idle = camera.latest()
    black = bool(idle and is_black(optics.small(optics.light(idle.frame))))
    profile = profile.in_outside_light() if idle and not black else profile
    unlit = idle if idle and black else None
    dark = unlit.light if unlit else camera.light(DARK)
    if profile.finds_timing and not optics.timing:
        unlit = unlit or camera.collect(dark)
        even = camera.light(even_light(level))
        if not camera.find_timing(unlit.frame, even):  # then no challenge would show either
            camera.timing, profile = (
                Timing.cautious(camera.config, 0),
                replace(profile, challenges=0),
            )
    else:
        even = (camera.light if unlit else camera.light_next)(even_light(level))
    sides = level if optics.shadow else 0
    challenges = [
        camera.light_next(challenge(level, rng, sides)) for _ in range(profile.challenges)
    ]

    unlit = unlit or camera.collect(dark)
    burst = Burst.begin(optics, profile, camera.timing, unlit, camera.collect(even))
    levels = correct(optics, even.levels, meter(optics, burst.even.view, burst.finger), max_level)
    light = camera.light_next(levels or even.levels)

    for answered in challenges:
        burst = burst.with_challenge(camera.collect(answered))
    early = chances(burst)
    while True:
        burst = burst.with_correction(camera.collect(light, whole=True))
        reading = meter(optics, burst.last.view, burst.finger)
        levels = correct(optics, light.levels, reading, max_level, again=True)
        failed = combined(early) > profile.chance
        sunlit = burst.outside_share > _SUNLIT and reading.clipped < MOST_CLIPPED
        if not levels or failed or sunlit or len(burst.corrections) == MOST_CORRECTIONS:
            break
        light = camera.light(levels)
    camera.light(DARK)
    return burst, measure(burst, early)
