"""Learns what a sheet and what flesh make of this build's shadow. It keeps no picture."""

import math
from collections.abc import Callable
from dataclasses import replace
from random import SystemRandom

import numpy as np
from msgspec import structs

from fvdevice.api.maintenance import Finding, Step
from fvdevice.capture import checks
from fvdevice.capture.calibration.diagnosis import finding
from fvdevice.capture.calibration.file import SavedShadow
from fvdevice.capture.calibration.limits import LEAST_SEPARATION
from fvdevice.capture.checks import STILL
from fvdevice.capture.flesh import nearly_clipped, sharpness, sharpness_along
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import FAINTEST, combined
from fvdevice.capture.optics import STRIPS, Optics, Shadow
from fvdevice.capture.photograph import photograph
from fvdevice.capture.scan import CAREFUL, FIRST_LEVEL, LOWEST_LEVEL, level_after
from fvdevice.capture.tries import Try
from fvdevice.hardware.board import DARK, LEDS

LIFT_S, FINGER_S, STILL_S = 8.0, 15.0, 8.0
_LOOKS = 3
_MOST_CLIPPED = 0.2
_FULL_SHADOW = 0.12  # the sharpness of a black, sharp stripe, as a share of the light beside it
_FINGER_FAILS = finding(
    "not_live",
    "Your finger fails the light check that the diffuser passed. It may spread the light of the "
    "four zones into one: set the LEDs further apart, and nearer to the finger.",
)
_PROFILE = replace(CAREFUL, trusts_camera=True)


def measure_shadow(
    camera: LitCamera, optics: Optics, begin: Callable[[Step], None]
) -> tuple[SavedShadow, list[Finding]]:
    """On the diffuser, which is a sheet, and then on a finger if one comes."""
    begin("shadow")
    shadow = Shadow(0, math.inf, np.zeros(STRIPS), optics.tone, optics.bits)
    optics = replace(optics, shadow=shadow)
    tries, sides = _look(camera, optics, needs_veins=False)
    looks = np.nan_to_num([sharpness_along(each.burst, shadow) for each in tries])
    along = np.percentile(looks, 60, axis=0)  # some may have clipped
    shadow = replace(shadow, column=int(np.median(np.flatnonzero(along >= 0.9 * along.max()))))
    sheet, full = float(along[shadow.column]), _FULL_SHADOW * float(np.median(sides))
    saved = SavedShadow(shadow.column, min(sheet, 2 * full), None, sides)  # any more is noise
    if sheet <= max(LEAST_SEPARATION * np.median(along), full / 4):
        return saved, [_no_shadow("shows no sharp shadow")]

    begin("finger")
    lifted = camera.await_sensors(lambda closed: closed == 0, LIFT_S)
    if not (lifted and camera.await_sensors(lambda closed: closed == 2, FINGER_S)):
        return saved, []
    tries, sides = _look(camera, optics, needs_veins=True)
    if not (seen := [value for each in tries if (value := sharpness(each.burst, shadow))]):
        return saved, []
    flesh = min(seen)  # noise and movement only add to it
    saved = structs.replace(saved, flesh=flesh, sides=sides)
    if saved.sheet < LEAST_SEPARATION * flesh:
        times = f"{saved.sheet / flesh:.1f} times"
        return saved, [_no_shadow(f"shows the shadow only {times} as sharply as a finger does")]
    proving = replace(optics, shadow=Shadow.of(saved, optics.tone, optics.bits))
    chances = [combined(checks.chances(replace(each.burst, optics=proving))) for each in tries]
    return saved, [] if np.median(chances) <= _PROFILE.chance else [_FINGER_FAILS]


def _look(camera: LitCamera, optics: Optics, needs_veins: bool) -> tuple[list[Try], list[float]]:
    """A few tries, and the auxiliary pair's light in each strip over that of the four zones."""
    level, deadline = FIRST_LEVEL, camera.now() + STILL_S
    tries: list[Try] = []
    looks, highest = _LOOKS, math.inf
    lit, even_lit = np.zeros((2, STRIPS))
    while len(tries) < looks and (camera.now() < deadline or not needs_veins):
        burst, figures = photograph(camera, optics, _PROFILE, level, SystemRandom())
        even, answers = burst.even, [each.view for each in burst.challenges]
        clips = min(nearly_clipped(view)[burst.finger].mean() for view in answers) > _MOST_CLIPPED
        highest = max(0.7 * level, LOWEST_LEVEL) if clips else highest
        level = round(min(level_after(burst), highest))
        if (figures.stillness >= STILL or not needs_veins) and not (clips and level > LOWEST_LEVEL):
            with_sides = optics.view(camera.shoot(even.levels[:1] * LEDS).frame, even.view.unlit)
            camera.light(DARK)
            usable = burst.finger & ~with_sides.clipped
            lit += optics.means(with_sides.light, usable, STRIPS)
            even_lit += optics.means(even.view.light, usable, STRIPS)
            looks = 2 * _LOOKS + 1 if burst.outside_light else looks
            tries.append(Try(burst, figures))
    seen = np.flatnonzero(even_lit > _LOOKS * FAINTEST)
    if not seen.size:
        return tries, [0.0] * STRIPS
    ratios = np.interp(range(STRIPS), seen, lit[seen] / even_lit[seen])
    return tries, np.maximum(ratios - 1, 0).tolist()


def _no_shadow(trouble: str) -> Finding:
    message = (
        f"The diffuser {trouble}, so a print cannot be told from flesh. Fit the shadow bar in "
        "front of the auxiliary LEDs, as docs/hardware.md shows."
    )
    return finding("no_shadow", message)
