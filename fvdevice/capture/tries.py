"""What one try at a scan came to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fvdevice.api.maintenance import TryReport
from fvdevice.capture.burst import Burst
from fvdevice.capture.checks import Figures
from fvdevice.reasons import Hint
from fvdevice.vein.sample import Poor, Sample, take_sample

_UNLIT = 3.0  # light from the LEDs, below which they have had no effect


@dataclass(frozen=True, eq=False)
class Try:
    burst: Burst
    figures: Figures

    @cached_property
    def picture(self) -> Sample | Poor:
        """As the camera gave it if the LEDs add nothing, so that a screen is not just too dark."""
        if self.figures.led_light < _UNLIT:
            frame, optics = self.burst.last.shot.frame, self.burst.optics
            return take_sample(optics.light(frame).clip(0, 255).astype(np.uint8), tip=optics.tip)
        return take_sample(self.burst.develop())

    @property
    def flaw(self) -> Hint | None:
        """Why the picture is of no use, other than a blur."""
        if self.figures.failure == "sunlight":
            return "sunlight"
        poor = self.picture
        return poor.hint if isinstance(poor, Poor) and poor.hint != "hold_still" else None

    @property
    def blurred(self) -> bool:
        picture = self.picture
        return (picture.hint if isinstance(picture, Poor) else picture.weakness) == "hold_still"

    @property
    def could_have_passed(self) -> bool:
        """Whether nothing but the light check stopped it."""
        challenged = self.figures.failure == "not_live" and bool(self.burst.challenges)
        return challenged and isinstance(self.picture, Sample)

    @property
    def is_sheet(self) -> bool:
        return self.figures.failure == "not_flesh" and self.figures.is_sheet and not self.flaw

    @property
    def is_flesh(self) -> bool:
        return self.figures.failure in (None, "not_live") and 0 < (self.figures.sheet or 0) <= 1

    def result(self, blame: Hint | None) -> Sample | Poor:
        """`blame` is what is at fault, should the picture not do."""
        if isinstance(self.picture, Poor):
            return Poor(blame or self.picture.hint)
        return replace(self.picture, weakness=blame or self.picture.weakness)

    def report(self) -> TryReport:
        burst, figures, picture = self.burst, self.figures, self.picture
        span_s = burst.timing.opens_s, burst.timing.closes_s
        return {
            "profile": burst.profile.name,
            "exposure_ms": [round(1000 * float(edge_s), 1) for edge_s in span_s],
            "levels": list(burst.last.levels),
            "blinded": round(figures.blinded, 3),
            "outside": round(figures.outside, 3),
            "led_light": round(figures.led_light, 1),
            "zones": figures.zones,
            "stillness": round(figures.stillness, 3),
            "chance": figures.chance,
            "allowed": figures.allowed,
            "sheet": figures.sheet and round(figures.sheet, 2),
            "failure": figures.failure,
            "quality": None if isinstance(picture, Poor) else round(float(picture.quality), 3),
            "hint": picture.hint if isinstance(picture, Poor) else None,
        }
