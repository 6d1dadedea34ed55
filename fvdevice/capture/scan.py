"""One placement to one good picture, by as many tries as it takes while the finger rests."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from random import Random

import numpy as np

from fvdevice.api.maintenance import TryReport
from fvdevice.capture.blame import circumstance, forgery, ignores_light
from fvdevice.capture.burst import Burst, ScanProfile, is_black
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import FAINTEST, HIGHEST_RATIO, decoys, plausible
from fvdevice.capture.optics import ZONES, Optics
from fvdevice.capture.photograph import photograph
from fvdevice.capture.timing import LONGEST_DELAY_S
from fvdevice.capture.tone import UNMEASURED
from fvdevice.capture.tries import Try
from fvdevice.hardware.board import DARK
from fvdevice.reasons import Hint
from fvdevice.vein.sample import Poor, Sample

FIRST_LEVEL = 20  # dim enough for the thinnest finger not to clip
LOWEST_LEVEL = 6  # of an even light: challenges about a lower one would be too coarse
PATIENCE_S = 10.0

# A failing LED or a changed camera is no forgery. The later tries assume less, and set more
# challenges. Each is used up by one failed light check, so a forgery's chances add up to 0.05%.
QUICK = ScanProfile("quick", challenges=1, chance=3e-4, delay_s=0, trusts_camera=True)
UNCALIBRATED = ScanProfile("uncalibrated", challenges=2, chance=3e-4, delay_s=0.07)
CAREFUL = ScanProfile("careful", challenges=3, chance=1e-4, delay_s=LONGEST_DELAY_S)
SLOW = ScanProfile("slow", challenges=4, chance=1e-4, delay_s=0.15, finds_timing=False)

EXCUSED_S = 3.0  # the least that a placement takes whose failed light check is excused
_PROMISING = 0.2  # below this chance, more challenges are worth more than doubting the camera
_BRIGHTEST = 200.0  # a finger's mean. Its joints clip, and the rest is evidence enough
_BLURRED_TRIES = 3
_REPORTED = 4  # tries
_BEFORE = 4  # frames
_WAVERING, _WATCHED_S = 0.05, 0.5


class Scan:
    """`rests_since` says since when the finger cannot have left: infinity unless it is seated."""

    def __init__(
        self, camera: LitCamera, optics: Optics, rng: Random, rests_since: Callable[[], float]
    ) -> None:
        self.tries: list[Try] = []
        self._camera, self._optics, self._rng = camera, optics, rng
        self._rests_since = rests_since
        first = replace(UNCALIBRATED, trusts_camera=True) if optics.tone is UNMEASURED else QUICK
        self._profiles = [first, CAREFUL, SLOW]
        self._level = FIRST_LEVEL
        self._outdoors: bool | None = None  # whether every try allows for outside light
        self._before = camera.frames()[-_BEFORE:]
        self._began = camera.now()

    def run(self, patience_s: float = PATIENCE_S) -> Sample | Poor:
        """Leaves the LEDs dark, unless it is Interrupted: then ask `abandoned`."""
        while self._profiles and self._camera.now() < self._began + patience_s:
            if self._rests_since() == math.inf:
                self._camera.wait()
            elif not (latest := self._try()):
                continue
            elif latest.figures.failure:
                self._use_up_profile(latest)
                # Once may be a moving finger, or a camera that is later than was allowed for.
                flawed = len(self.tries) > 1 and all(each.flaw for each in self.tries[-2:])
                if flawed or sum(each.is_sheet for each in self.tries) > 1:
                    break
            elif self._is_final(latest) and self._undisturbed(latest.burst):
                return latest.result(circumstance(self.tries))
        return Poor(self._why_none_passed()) if self.tries else self.abandoned()

    def abandoned(self) -> Poor:
        return Poor(forgery(self.tries, self._in_the_sun()) or "hold_still")

    def reports(self) -> tuple[TryReport, ...]:
        return tuple(each.report() for each in self.tries[-_REPORTED:])

    def _try(self) -> Try | None:
        """None for one that could not have been used, whatever it showed."""
        profile = self._profiles[0]
        moved = sum(each.figures.failure == "hold_still" for each in self.tries)
        if profile.trusts_camera and moved % 3 == 2 and len(self._profiles) > 1:
            # A camera whose timing has changed looks like a finger that never rests.
            profile = replace(self._profiles[1], chance=profile.chance)
        if self._outdoors is not None:  # the last try's light may still be on its way
            profile = replace(profile, delay_s=max(profile.delay_s, SLOW.delay_s))
        optics = self._optics if profile.trusts_camera else doubting(self._optics)
        burst, figures = photograph(self._camera, optics, profile, self._level, self._rng)
        if self._outdoors is None:
            self._outdoors = burst.profile.outdoors
        if self._outdoors or burst.outside_light:
            self._profiles = [each.in_outside_light() for each in self._profiles]
        depths = {max(shot.frame.bits, optics.bits) for shot in (burst.unlit, burst.last.shot)}
        if len(depths) > 1 or not self._undisturbed(burst):
            return None
        self._level = level_after(burst)
        self.tries.append(Try(burst, figures))
        return self.tries[-1]

    def _undisturbed(self, burst: Burst) -> bool:
        """A change of finger before the picture's light came on fails the check of stillness."""
        self._camera.poll()
        return self._rests_since() < burst.last.shot.light.sent

    def _is_final(self, passed: Try) -> bool:
        """A blur that stays is the focus, not the finger."""
        passes = sum(not each.figures.failure for each in self.tries)
        return not passed.blurred or passes >= _BLURRED_TRIES

    def _use_up_profile(self, failed: Try) -> None:
        """Unless the finger only moved."""
        if failed.figures.failure == "hold_still" and not ignores_light([failed]):
            return
        came_near = self._profiles.pop(0).trusts_camera and failed.figures.chance < _PROMISING
        if came_near and len(self._profiles) > 1:
            self._profiles[0] = replace(self._profiles[0], trusts_camera=True)

    def _why_none_passed(self) -> Hint:
        last, in_the_sun = self.tries[-1], self._in_the_sun()
        forged = forgery(self.tries, in_the_sun)
        if forged == "not_flesh":
            return forged
        if last.flaw and not forged:
            return circumstance(self.tries) or last.flaw
        if in_the_sun and self._light_wavers():
            self._camera.pause(self._began + EXCUSED_S - self._camera.now())
            return "flicker"
        if forged or ignores_light(self.tries):
            return "not_live"
        blame = "sunlight" if in_the_sun else circumstance(self.tries)
        return blame or last.figures.failure or "hold_still"

    def _in_the_sun(self) -> bool:
        """What glows came with the finger. The sun was there before it."""
        before = (self._optics.small(self._optics.light(frame)) for frame in self._before)
        return bool(self._outdoors) and not any(map(is_black, before))

    def _light_wavers(self) -> bool:
        camera = self._camera
        since = camera.shoot(DARK).frame.exposed_at
        camera.pause(_WATCHED_S)
        means = [f.pixels[::4, ::4].mean() for f in camera.frames() if f.exposed_at >= since]
        return bool(np.ptp(means) > _WAVERING * np.mean(means))


def level_after(burst: Burst) -> int:
    """An even light whose brightest challenge is near the most that the camera can take."""
    picture = np.mean(burst.last.levels[:ZONES])
    room = _BRIGHTEST - float(burst.last.view.unlit[burst.finger].mean())
    level = picture * room / max(burst.led_light, 1) / HIGHEST_RATIO
    if burst.outside_light:  # which may have wavered, and which a dim light would drown in
        return int(np.clip(level, FIRST_LEVEL, 2 * FIRST_LEVEL))
    if burst.led_light < FAINTEST:  # the frames may have been the wrong ones
        level = 2 * burst.even.levels[0]
    return int(np.clip(level, LOWEST_LEVEL, 100))


def prepare(optics: Optics) -> None:
    """Works out now what the first scan would otherwise wait for."""
    decoys()
    for each in (optics, doubting(optics)):
        plausible(each)


@lru_cache(maxsize=2)
def doubting(optics: Optics) -> Optics:
    """Always the same object, so that its models are worked out once."""
    return optics.doubting_the_camera() if optics.timing else optics
