"""The frames of one try at a scan, each with the light that it was taken under."""

from dataclasses import dataclass

from fvdevice.capture.optics import Levels, Mask, Optics, View
from fvdevice.vein.pictures import Pixels


@dataclass(frozen=True)
class ScanProfile:
    challenges: int
    tolerance: float  # of `liveness.misfit`
    careful: bool = False  # allow for a worn scanner, and for stray light that did not show
    slack_frames: float = 0.0


@dataclass(frozen=True, eq=False)
class LitFrame:
    levels: Levels
    pixels: Pixels  # as the camera gave them
    view: View


@dataclass(frozen=True, eq=False)
class Burst:
    """All that the checks go by. The last of the corrections is the picture."""

    optics: Optics
    profile: ScanProfile
    finger: Mask  # in the even frame's view
    unlit: LitFrame
    even: LitFrame
    challenges: tuple[LitFrame, ...]
    corrections: tuple[LitFrame, ...] = ()

    @property
    def last(self) -> LitFrame:
        return self.corrections[-1]

    def develop(self) -> Pixels:
        return self.optics.develop(self.last.pixels, self.unlit.pixels, self.last.levels)
