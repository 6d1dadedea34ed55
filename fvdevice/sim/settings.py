"""What `sim set` can change: the simulated camera, hand and light. Imports no NumPy."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from fvdevice.errors import BadInput

NAMED_TONES = ("linear", "srgb", "rec709")
_TONE = "linear, srgb, rec709, or rising output levels for evenly spaced inputs: 0,90,150,205,255"


def _from(low: float, high: float, meaning: str) -> Meta:
    return Meta(ge=low, le=high, description=f"{meaning} ({low} to {high})")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are an ordinary webcam and an ordinary hand, indoors."""

    readout_ms: Annotated[float, _from(0, 200, "from the first row's exposure to the last's")] = 28
    delay_ms: Annotated[float, _from(0, 500, "wait before a frame is stamped and delivered")] = 4
    jitter_ms: Annotated[float, _from(0, 50, "a further random wait, at most")] = 2
    tone: Annotated[str, Meta(max_length=2000, description=_TONE)] = "rec709"
    range: Annotated[Literal["full", "video"], Meta(description="full or video luma")] = "full"
    black: Annotated[float, _from(-128, 128, "levels added to black; negative ones clip")] = 4
    bits: Annotated[int, _from(8, 16, "the bits really used in Y16")] = 16
    damaged: Annotated[float, _from(0, 1, "the share of frames that arrive damaged")] = 0
    dropped: Annotated[float, _from(0, 1, "the share of frames that never arrive")] = 0
    bounce_ms: Annotated[float, _from(0, 60_000, "for how long the switches bounce")] = 15
    settle_ms: Annotated[float, _from(0, 60_000, "for how long the finger keeps moving")] = 60
    scatter_mm: Annotated[float, _from(0, 20, "the sigma by which flesh spreads light")] = 4
    sun: Annotated[float, _from(0, 1000, "outside light, as the LED level that equals it")] = 0
    sun_flicker: Annotated[float, _from(0, 1, "the share by which it wavers")] = 0

    ripple: Annotated[float, _from(0, 1, "the share by which the LEDs' supply ripples")] = 0
    wiggle_mm: Annotated[float, _from(0, 5, "how far the finger is rocked to and fro")] = 0
    rhythm_hz: Annotated[float, _from(0, 1000, "of ripple, wiggle and flicker; 0 is irregular")] = 0

    def __post_init__(self) -> None:
        if self.tone not in NAMED_TONES:
            levels = tone_levels(self.tone)
            steps = pairwise([0, *levels, 255])
            if levels[0] == levels[-1] or not all(low <= high for low, high in steps):
                raise ValueError("the levels must rise")


MEANINGS: dict[str, str] = {
    name: str(hint.__metadata__[0].description) for name, hint in Settings.__annotations__.items()
}


def tone_levels(tone: str) -> list[float]:
    return [float(level) for level in tone.split(",")]


def changed(settings: Settings, changes: Mapping[str, str | float]) -> Settings:
    """All of the changes, or BadInput."""
    for typed, value in changes.items():
        key = typed.strip().lower().replace("-", "_")
        if key not in MEANINGS:
            message = f"There is no setting {typed!r}. Choose from {', '.join(MEANINGS)}."
            raise BadInput("bad_settings", message)
        try:
            fields = structs.asdict(settings) | {key: str(value).strip().lower()}
            settings = msgspec.convert(fields, Settings, strict=False)
        except msgspec.ValidationError as error:
            message = f"{key} cannot be {str(value)[:100]!r}. It is: {MEANINGS[key]}."
            raise BadInput("bad_settings", message) from error
    return settings
