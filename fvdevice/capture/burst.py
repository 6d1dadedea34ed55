"""The frames of one try at a scan, each with the light that it was taken under."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fvdevice.capture.optics import Mask, Optics, View
from fvdevice.capture.timing import Levels, Shot, Timing
from fvdevice.capture.tone import Floats
from fvdevice.vein.pictures import Pixels

BLACKEST = 48.0  # no camera's black is lighter than this
_EVEN = 2.0  # a camera's black differs less than this across the frame


@dataclass(frozen=True)
class ScanProfile:
    name: str
    challenges: int
    chance: float  # at most this often, a picture that ignores the challenges passes them
    delay_s: float  # of the camera, at most, until the try has found it out
    trusts_camera: bool = False  # to be as it was calibrated
    finds_timing: bool = True
    outdoors: bool = False

    def in_outside_light(self) -> "ScanProfile":
        """Such light blurs the answers. It also excuses a failure, so the chance must be less."""
        if self.outdoors:
            return self
        more = self.challenges + 1 if self.challenges < 3 else 2 * self.challenges
        return replace(self, challenges=more, chance=self.chance / 5, outdoors=True)


@dataclass(frozen=True, eq=False)
class LitFrame:
    shot: Shot
    view: View

    @property
    def levels(self) -> Levels:
        return self.shot.light.levels


@dataclass(frozen=True, eq=False)
class Burst:
    """All that the checks go by. The last of the corrections is the picture."""

    optics: Optics
    profile: ScanProfile
    timing: Timing
    finger: Mask  # in the even frame's view
    unlit: Shot
    even: LitFrame
    challenges: tuple[LitFrame, ...] = ()
    corrections: tuple[LitFrame, ...] = ()

    @classmethod
    def begin(
        cls, optics: Optics, profile: ScanProfile, timing: Timing, unlit: Shot, even: Shot
    ) -> "Burst":
        view = optics.view(even.frame, optics.small(optics.light(unlit.frame)))
        return cls(optics, profile, timing, optics.find_finger(view), unlit, LitFrame(even, view))

    def with_challenge(self, shot: Shot) -> "Burst":
        return replace(self, challenges=(*self.challenges, self._lit(shot)))

    def with_correction(self, shot: Shot) -> "Burst":
        return replace(self, corrections=(*self.corrections, self._lit(shot)))

    @property
    def last(self) -> LitFrame:
        return self.corrections[-1]

    @cached_property
    def black(self) -> float:
        """Under outside light, that is at most the darkest part of the unlit frame."""
        unlit = self.even.view.unlit
        darkest = min(float(np.percentile(unlit, 1)), BLACKEST)
        return float(unlit.mean()) if is_black(unlit) else darkest

    @cached_property
    def outside_light(self) -> float:
        """Its mean on the finger."""
        unlit = self.even.view.unlit
        return 0.0 if is_black(unlit) else max(float(unlit[self.finger].mean()) - self.black, 0)

    @property
    def led_light(self) -> float:
        """Its mean on the finger, in the picture."""
        return float(self.last.view.light[self.finger].mean())

    @property
    def outside_share(self) -> float:
        return self.outside_light / (self.outside_light + self.led_light + 1e-6)

    def develop(self) -> Pixels:
        frame, levels = self.last.shot.frame, self.last.levels
        return self.optics.develop(frame, self.black, levels, 1 - self.outside_share)

    def _lit(self, shot: Shot) -> LitFrame:
        return LitFrame(shot, self.optics.view(shot.frame, self.even.view.unlit))


def is_black(unlit: Floats) -> bool:
    """Whether a small unlit picture shows no outside light, which would be uneven or bright."""
    profiles = [np.array_split(unlit.mean(axis=axis), 8) for axis in (0, 1)]
    unevenness = sum(np.ptp([part.mean() for part in parts]) for parts in profiles)
    return bool(unlit.mean() < 1.5 * BLACKEST and unevenness < _EVEN)
