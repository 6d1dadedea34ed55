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
from fvdevice.capture.optics import ZONES, Levels, grey
from fvdevice.capture.rig import Rig
from fvdevice.hardware.board import DARK
from fvdevice.vein.pictures import Pixels
from fvdevice.vein.sample import Poor, Sample, take_sample

FIRST_LEVEL = 20  # dim enough for the thinnest finger not to clip
MOST_CORRECTIONS = 4


@dataclass(frozen=True, eq=False)
class Capture:
    raw: Pixels  # as the camera gave it
    picture: Pixels  # developed, tip to the right
    levels: Levels
    reading: Reading
    corrections: int
    doubt: str | None  # why the picture must not be used


def scan(rig: Rig, rng: Random) -> tuple[Capture, Sample | Poor]:
    """Photographs the finger, and leaves the LEDs dark."""
    capture = photograph(rig, rng, FIRST_LEVEL, careful=False)
    if capture.doubt:
        # A finger still settling, a failing LED or a camera whose delay is unknown is no forgery.
        level = np.mean(capture.levels[:ZONES]) / liveness.HIGHEST_RATIO / 1.5
        capture = photograph(rig, rng, max(round(level), 6), careful=True)
    if not capture.doubt:
        return capture, take_sample(capture.picture)
    # A picture with no finger in it cannot pass the checks, and has a plainer thing wrong with it.
    plain = take_sample(capture.raw, tip=rig.optics.tip)
    return capture, plain if isinstance(plain, Poor) else Poor(capture.doubt)


def photograph(rig: Rig, rng: Random, level: int, careful: bool) -> Capture:
    """A careful try assumes less of the scanner, and sets more challenges to make up for it."""
    optics, max_level = rig.optics, rig.board.info.max_level
    slack_s = 1.5 * rig.period_s if careful else 0.0

    unlit = rig.latest()
    lit_from_outside = careful or unlit is None or not _is_black(rig, unlit.pixels)
    dark = rig.light(DARK, slack_s) if lit_from_outside else None
    even = (rig.order if dark else rig.light)(liveness.even_light(level), slack_s)
    challenges = [
        rig.order(liveness.challenge(level, rng), slack_s) for _ in range(3 if careful else 1)
    ]
    unlit = rig.collect(dark) if dark else unlit
    assert unlit
    floor = optics.small(grey(unlit.pixels))
    frame = rig.collect(even)
    first = last = optics.view(frame.pixels, floor)
    finger = optics.find_finger(first)
    levels, reading = even.levels, meter(optics, first, finger)

    order = rig.order(correct(optics, levels, reading, max_level) or levels, slack_s)
    answers = [(c.levels, optics.view(rig.collect(c).pixels, floor)) for c in challenges]
    scanners = liveness.plausible(optics, worn=careful)
    live = liveness.misfit(optics, finger, level, first, answers, scanners) < liveness.TOLERANCE

    corrections = 1
    while True:
        frame, levels = rig.collect(order), order.levels
        last = optics.view(frame.pixels, floor)
        reading = meter(optics, last, finger)
        better = correct(optics, levels, reading, max_level)
        if not better or not live or corrections == MOST_CORRECTIONS:
            break
        order, corrections = rig.light(better, slack_s), corrections + 1
    rig.light(DARK)

    doubt = None if live else "not_live"
    if liveness.likeness(first, last, finger) < liveness.STILL:
        doubt = "hold_still" if live or _both_lit(first.light, last.light) else doubt
    picture = optics.develop(frame.pixels, unlit.pixels)
    return Capture(frame.pixels, picture, levels, reading, corrections, doubt)


def _both_lit(*lights: Pixels) -> bool:
    return all(light.mean() > 2 for light in lights)


def _is_black(rig: Rig, unlit: Pixels) -> bool:
    """Whether no light gets in, so that a frame from before the finger came will do as unlit."""
    extra = rig.optics.small(grey(unlit) - rig.optics.dark)
    rows, columns = extra.mean(axis=1), extra.mean(axis=0)
    return bool(extra.mean() < 20 and np.ptp(rows) + np.ptp(columns) < 2)
