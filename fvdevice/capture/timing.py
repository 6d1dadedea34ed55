"""Which rows of which frames saw which light. Pure: times are passed in.

Under a rolling shutter the rows of one frame are exposed one after another, and most frames see
two lights. But a light that is held for a period and an exposure is seen wholly by every row, in
one frame or the next. Those rows together serve to measure it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fvdevice.capture.tone import Floats
from fvdevice.config import CameraConfig
from fvdevice.hardware.camera import Frame

Levels = tuple[int, ...]

LONGEST_DELAY_S = 0.3  # between an exposure and its timestamp, that the scanner can find out
_BANDS = np.linspace(0, 1, 24)  # of rows, from the top
_OVERLAP_S = 0.0003  # with another light, on average over the rows: harmless to a measurement
_MARGIN_S = 0.001


@dataclass(frozen=True)
class Timing:
    """When a frame sees light, in seconds after its timestamp."""

    opens_s: float  # its first row, at the earliest
    closes_s: float  # its last row, at the latest
    readout_s: float = 0.0  # from the first row to the last, if that is known
    doubt_s: float = 0.0  # how much earlier a few rows may open, which only a picture would show

    @classmethod
    def cautious(cls, camera: CameraConfig, delay_s: float = LONGEST_DELAY_S) -> "Timing":
        """Right for any shutter, and any delay up to that one."""
        return cls(-delay_s, camera.exposure_s + 1 / camera.fps)

    def spans(self, whole: bool) -> tuple[Floats, Floats]:
        """When each band of rows opens and closes. For a `whole` frame they count as one."""
        if whole:
            return np.array([self.opens_s - self.doubt_s]), np.array([self.closes_s])
        lag = _BANDS * self.readout_s
        return self.opens_s + lag, self.closes_s - self.readout_s + lag


@dataclass
class LightSetting:
    """One setting of the LEDs, and the time for which it is certain to have held."""

    levels: Levels
    sent: float
    since: float
    until: float


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame of which every row saw that light and no other."""

    light: LightSetting
    frame: Frame


def shot_under(
    light: LightSetting, frames: Sequence[Frame], timing: Timing, whole: bool = False
) -> Shot | None:
    """The first such frame. Unless it must be `whole`, its rows may come from two."""
    if not frames:
        return None
    opens, closes = timing.spans(whole)
    stamps = np.array([[frame.exposed_at] for frame in frames])
    overlap = np.maximum(light.since - (stamps + opens), stamps + closes - light.until).clip(0)
    if (clean := np.flatnonzero(~overlap.any(axis=1))).size:
        return Shot(light, frames[clean[0]])
    if whole or overlap.min(axis=0).mean() > _OVERLAP_S:
        return None
    sources = overlap.argmin(axis=0)
    pixels = frames[sources[0]].pixels.copy()
    for band in np.flatnonzero(np.diff(sources)) + 1:
        row = round((band - 0.5) / (len(_BANDS) - 1) * len(pixels))
        pixels[row:] = frames[sources[band]].pixels[row:]
    last = frames[sources.max()]
    return Shot(light, Frame(pixels, last.exposed_at, last.bits))


def exposed_by(
    light: LightSetting, frames: Sequence[Frame], timing: Timing, period_s: float
) -> float:
    """When every row should have seen that light, by the rhythm of the last frames."""
    stamps = np.array([frame.exposed_at for frame in frames[-8:]])
    beats = stamps + np.rint((stamps[-1] - stamps) / period_s) * period_s  # they differ by jitter
    opens, closes = timing.spans(whole=False)
    waits = np.ceil((light.since - opens - beats.min()) / period_s) * period_s
    return float((beats.max() + waits + closes).max()) + _MARGIN_S


def timing_from_edge(
    unlit: Frame, light: LightSetting, frames: Sequence[Frame], camera: CameraConfig
) -> Timing | None:
    """From the first frame that shows a light which came on in the dark, if one has come.

    The frame before it had closed by then. The one after it opened too late to see much of the
    dark. So lights can follow each other every second frame, in step with this one.
    """
    sample, period_s = unlit.pixels[::4, ::4], 1 / camera.fps
    noise = max((2**unlit.bits - 1) / 255, 8 * sample.std() / math.sqrt(sample.size))
    lit = sample.mean() + noise + 0.1 * (sample.mean() - np.median(sample.min(axis=0)))
    earliest = light.sent - camera.exposure_s - period_s
    for frame in frames:
        if frame.exposed_at > earliest and frame.pixels[::4, ::4].mean() > lit:
            edge_s, tolerance_s = light.since - frame.exposed_at, period_s / 5
            opens_s, closes_s = edge_s - period_s + tolerance_s, edge_s + period_s - tolerance_s
            return Timing(opens_s, closes_s, doubt_s=camera.exposure_s + tolerance_s)
    return None
