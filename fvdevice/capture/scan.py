"""One seated finger to one good picture.

    frame 1  even, dim light    meters the finger
    frame 2  a random light     must differ from frame 1 just as the light did
    frame 3  the solved light   the picture; must show the same veins as frame 1

Frame 2 is exposed while frame 1 is on its way, so the light check costs no time.
"""

from dataclasses import dataclass
from random import Random

import numpy as np

from fvdevice.capture import liveness
from fvdevice.capture.exposure import Reading, correct, meter
from fvdevice.capture.lit_camera import Interrupted, LitCamera
from fvdevice.capture.optics import ZONES, Levels, grey
from fvdevice.hardware.board import DARK
from fvdevice.vein.pictures import Pixels
from fvdevice.vein.sample import Poor, Sample, take_sample

FIRST_LEVEL = 20  # dim enough for the thinnest finger not to clip
MOST_CORRECTIONS = 4


@dataclass(frozen=True)
class ScanProfile:
    challenges: int
    tolerance: float  # of `liveness.misfit`
    careful: bool = False  # allow for a worn scanner, and for stray light that did not show
    slack_frames: float = 0.0


# A finger still settling, a failing LED or a camera of unknown delay is no forgery. The later tries
# assume less, and set more challenges so as to give a forgery next to no further chance.
QUICK = ScanProfile(challenges=1, tolerance=0.1)
CAREFUL = ScanProfile(challenges=3, tolerance=0.25, careful=True)
SLOW = ScanProfile(challenges=3, tolerance=0.25, careful=True, slack_frames=1.5)


@dataclass(frozen=True, eq=False)
class Capture:
    raw: Pixels  # as the camera gave it
    picture: Pixels  # developed, tip to the right
    levels: Levels
    reading: Reading
    corrections: int
    doubt: str | None  # why the picture must not be used


def scan(camera: LitCamera, rng: Random) -> tuple[Capture, Sample | Poor]:
    """Photographs the finger, and leaves the LEDs dark."""
    first = capture = photograph(camera, rng, FIRST_LEVEL, QUICK)
    level = int(np.clip(np.mean(first.levels[:ZONES]) / 3.5, 6, 100))
    try:
        for profile in (CAREFUL, SLOW):
            if capture.doubt:
                capture = photograph(camera, rng, level, profile)
    except Interrupted:  # leaving early must not wipe out a failed check
        camera.light(DARK)
    if first.doubt and capture.doubt:
        # A picture with no finger cannot pass the checks, and has a plainer thing wrong with it.
        plain = take_sample(first.raw, tip=camera.optics.tip)
        return first, plain if isinstance(plain, Poor) else Poor(first.doubt)
    return capture, take_sample(capture.picture)


def photograph(camera: LitCamera, rng: Random, level: int, profile: ScanProfile) -> Capture:
    """One try, beginning with every zone at `level`."""
    optics, max_level = camera.optics, camera.board.info.max_level
    slack_s = profile.slack_frames * camera.period_s

    dark = (
        camera.present if not profile.careful and _is_black(camera) else camera.light(DARK, slack_s)
    )
    even = camera.light_next(liveness.even_light(level), slack_s)
    challenges = [
        camera.light_next(liveness.challenge(level, rng), slack_s)
        for _ in range(profile.challenges)
    ]

    unlit = camera.collect(dark).pixels
    floor = optics.small(grey(unlit))
    first = optics.view(camera.collect(even).pixels, floor)
    finger = optics.find_finger(first)
    levels = correct(optics, even.levels, meter(optics, first, finger), max_level)
    setting, corrections = camera.light_next(levels or even.levels, slack_s), 1

    answers = [(c.levels, optics.view(camera.collect(c).pixels, floor)) for c in challenges]
    scanners = liveness.plausible(optics, profile.careful)
    live = liveness.misfit(optics, finger, level, first, answers, scanners) < profile.tolerance

    while True:
        raw = camera.collect(setting).pixels
        last = optics.view(raw, floor)
        reading = meter(optics, last, finger)
        levels = correct(optics, setting.levels, reading, max_level)
        if not levels or not live or corrections == MOST_CORRECTIONS:
            break
        setting, corrections = camera.light(levels, slack_s), corrections + 1
    camera.light(DARK)

    doubt = None if live else "not_live"
    lit = min(first.light.mean(), last.light.mean()) > 1  # or there are no veins to compare
    if (live or lit) and liveness.likeness(first, last, finger) < liveness.STILL:
        doubt = "hold_still"
    picture = optics.develop(raw, unlit, setting.levels)
    return Capture(raw, picture, setting.levels, reading, corrections, doubt)


def _is_black(camera: LitCamera) -> bool:
    """Whether no light gets in, so that a frame from before the finger came will do as unlit."""
    if not (frame := camera.latest()):
        return False
    extra = camera.optics.small(grey(frame.pixels) - camera.optics.dark)
    unevenness = np.ptp(extra.mean(axis=0)) + np.ptp(extra.mean(axis=1))
    return bool(extra.mean() < 20 and unevenness < 2)
