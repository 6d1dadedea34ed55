"""One placement to one good picture, by as many tries as it takes while the finger rests."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from random import Random

import numpy as np

from fvdevice.api.maintenance import TryReport
from fvdevice.capture.burst import Burst, ScanProfile, is_black
from fvdevice.capture.exposure import MOST_CLIPPED
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import FAINTEST, HIGHEST_RATIO, combined, decoys, plausible
from fvdevice.capture.optics import ZONES, Optics
from fvdevice.capture.photograph import photograph
from fvdevice.capture.timing import LONGEST_DELAY_S
from fvdevice.capture.tone import UNMEASURED
from fvdevice.capture.tries import Try
from fvdevice.hardware.board import DARK
from fvdevice.reasons import Circumstance, Hint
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

IGNORED = 0.02  # a chance above this shows no sign that the picture follows the light
EXCUSED_S = 3.0  # the least that a placement takes whose failed light check is excused
_PROMISING = 0.2  # below this chance, more challenges are worth more than doubting the camera
_SUNNY, _GLARING = 0.65, 0.25  # outside light's share that may spoil a match, or a picture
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
                return latest.result(self._blame())
        return Poor(self._why_none_passed()) if self.tries else self.abandoned()

    def abandoned(self) -> Poor:
        """Leaving early, or moving afterwards, must not wipe out a failed check."""
        sheets = sum(each.is_sheet for each in self.tries)
        if sheets > sum(each.is_flesh for each in self.tries):
            return Poor("not_flesh")
        failed = [each for each in self.tries if each.could_have_passed]
        if failed:
            return Poor("not_live" if _ignores_light(failed) else "hold_still")
        # A moving finger still follows the light, though one challenge may fail to show it.
        usable = [each for each in self.tries if not each.flaw]
        chances = [chance for each in usable for chance in each.figures.chances]
        limit = IGNORED if len(usable) > 1 else _PROMISING
        ignored = usable and len(chances) != 1 and combined(chances) > limit
        return Poor("not_live" if ignored and not self._in_the_sun() else "hold_still")

    def reports(self) -> tuple[TryReport, ...]:
        return tuple(each.report() for each in self.tries[-_REPORTED:])

    def _try(self) -> Try | None:
        """None for one that could not have been used, whatever it showed."""
        profile = self._profiles[0]
        if profile.trusts_camera and len(self.tries) % 3 == 2 and len(self._profiles) > 1:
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
        if failed.figures.failure != "hold_still" or _ignores_light([failed]):
            used = self._profiles.pop(0)
            if (
                len(self._profiles) > 1
                and used.trusts_camera
                and failed.figures.chance < _PROMISING
            ):
                self._profiles[0] = replace(self._profiles[0], trusts_camera=True)

    def _blame(self) -> Circumstance | None:
        last = self.tries[-1]
        weak = isinstance(last.picture, Poor) or last.picture.weakness
        spoilt = weak or last.burst.last.view.clipped[last.burst.finger].mean() > MOST_CLIPPED
        if last.flaw == "sunlight" or last.figures.outside > (_GLARING if spoilt else _SUNNY):
            return "sunlight"
        zones = last.figures.zones
        if last.flaw:  # then no outline was found this time, though one may have been before
            zones = min(each.figures.zones or ZONES for each in self.tries)
        return "short_finger" if 0 < zones < ZONES else None

    def _why_none_passed(self) -> Hint:
        if self.abandoned().hint == "not_flesh":
            return "not_flesh"
        last, outdoors = self.tries[-1], self._in_the_sun()
        forged = self.abandoned().hint == "not_live"
        if not forged and last.flaw:
            return self._blame() or last.flaw
        if outdoors and self._light_wavers():
            self._camera.pause(self._began + EXCUSED_S - self._camera.now())
            return "flicker"
        if forged or _ignores_light(self.tries):
            return "not_live"
        if blame := "sunlight" if outdoors else self._blame():
            return blame
        return last.figures.failure or "hold_still"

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


def _ignores_light(tries: Iterable[Try]) -> bool:
    return combined([chance for each in tries for chance in each.figures.chances]) > IGNORED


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
