"""The simulated optics: the light that reaches the sensor through a thing on the window.

Nothing here is shared with the scanner's own model of the light, which has to cope as it would
with a real build: the LEDs differ in strength, sit off centre, and spill with a long tail.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from fvdevice.config import CameraConfig, Tip
from fvdevice.sim.pictures import pointing
from fvdevice.sim.sensor import Floats
from fvdevice.vein.frame import working_frame
from fvdevice.vein.pictures import Pixels

NOMINAL_LEVEL = 48  # with the four zones at this level, a linear camera sees a picture as on file
WINDOW_MM = 50.0  # along the finger
BANDS = 80  # of rows, each with its own moment of exposure; and as many columns
_DROP_MM = 40.0  # from the LEDs to the window
_VEIL = 25.0  # outside light that goes round the finger, against a picture's grey levels


@dataclass(frozen=True, eq=False)
class Thing:
    picture: Floats | float  # how it looks under nominal light, as the sensor frames it
    scatter_mm: float = 0.0  # the sigma by which it spreads the light that falls on it
    air_mm: float = 0.0  # the sigma by which the beams have widened on their way down to it
    rise_mm: float = 0.0  # of a curved sheet's middle, towards the LEDs
    pulse: tuple[float, ...] = ()  # its brightness in percent, 30 times a second


EMPTY, DIFFUSER = Thing(600.0), Thing(130.0, scatter_mm=0.5)


@dataclass(frozen=True)
class Build:
    """How one scanner came out."""

    gains: tuple[float, ...] = (1.08, 0.9, 1.05, 0.95, 1.0, 0.93)
    spill: float = 0.5  # an LED's reach along the finger, in air: sigma, in zones
    dirt: float = 0.0  # the window's contrast
    banding: float = 0.0
    bar_mm: float = 3.0  # the width of the bar's shadow in the auxiliary LEDs' light
    bar_at: float = 0.45  # as a share of the window, from the base
    penumbra_mm: float = 0.5  # the sigma of that shadow's edges
    wiring: tuple[int, ...] = (0, 1, 2, 3, 4, 5)  # the channel that drives each LED


class Scene:
    """Not for several threads at once."""

    def __init__(self, camera: CameraConfig, rng: np.random.Generator) -> None:
        self._size, self.tip, self._rng = (camera.width_px, camera.height_px), camera.tip, rng
        specks = np.random.default_rng(1).standard_normal((240, 320), np.float32)
        smears = cv2.GaussianBlur(specks, (0, 0), 3)
        self._smears = cv2.resize(smears / smears.std(), self._size, interpolation=cv2.INTER_CUBIC)

    def fit(self, picture: Pixels) -> Floats:
        """A picture of any size or depth as the sensor would frame it, in grey levels."""
        grey = working_frame(picture, width_px=picture.shape[1])
        how = cv2.INTER_AREA if picture.shape[1] > self._size[0] else cv2.INTER_CUBIC
        return np.maximum(cv2.resize(grey, self._size, interpolation=how), 0)

    def render(self, thing: Thing, levels: Floats, sun: Floats, build: Build) -> Floats:
        """`levels` is (BANDS, 6) and `sun` is (BANDS,): their means while each band was exposed."""
        driven = levels[:, build.wiring] * build.gains
        spread_mm = math.hypot(thing.scatter_mm, thing.air_mm)
        beams = np.stack([pointing(beam, self.tip) for beam in _beams(build.spill, spread_mm)])
        signal = self._spread(np.einsum("rl,lrc->rc", driven[:, :4], beams[:4]))
        if driven[:, 4:].any():
            sides = self._spread(np.einsum("rl,lrc->rc", driven[:, 4:], beams[4:]))
            signal += sides * _shadow(build, thing.scatter_mm, thing.rise_mm, self._size, self.tip)
        # Sun comes in at the finger's base. Most goes through the finger, and some round it.
        slope = pointing(np.tile(np.linspace(1.3, 0.7, BANDS), (BANDS, 1)), self.tip)
        daylight = sun[:, None] * slope
        if build.banding:
            phases = np.linspace(0, 2 * np.pi * 12, len(signal)) + self._rng.uniform(0, 2 * np.pi)
            signal *= (1 + build.banding * np.sin(phases))[:, None]
        signal *= thing.picture
        if sun.any():
            signal += self._spread(daylight) * (thing.picture + _VEIL)
        if build.dirt:
            signal *= 1 + build.dirt * self._smears
        return signal

    def _spread(self, levels: Floats) -> Floats:
        light = (levels / NOMINAL_LEVEL).astype(np.float32)
        # Linear, because OpenCV's cubic turns a slope into ripples that look like veins.
        return np.asarray(cv2.resize(light, self._size, interpolation=cv2.INTER_LINEAR))


@lru_cache(maxsize=4)
def _shadow(
    build: Build, scatter_mm: float, rise_mm: float, size: tuple[int, int], tip: Tip
) -> Floats:
    """The share of the auxiliary light that gets past the bar. Flesh blurs it, and air does not."""
    length_px, width_px = size if tip in ("right", "left") else size[::-1]
    along_mm = ((np.arange(length_px) + 0.5) / length_px - build.bar_at) * WINDOW_MM
    height_mm = rise_mm * (1 - np.linspace(-1, 1, width_px)[:, None] ** 2)
    half_mm = build.bar_mm / 2 * (1 - height_mm / _DROP_MM)
    steepness = 0.8 / math.hypot(scatter_mm, build.penumbra_mm)  # tanh for a Gaussian's integral
    dark = (
        np.tanh((along_mm + half_mm) * steepness) - np.tanh((along_mm - half_mm) * steepness)
    ) / 2
    return pointing((1 - dark).astype(np.float32), tip)


@lru_cache(maxsize=8)
def _beams(spill: float, scatter_mm: float) -> Floats:
    """(6, BANDS, BANDS): each LED's light, tip to the right. The four zones sum to about 1."""
    grid = (np.arange(BANDS) + 0.5) / BANDS
    distance = (4 * grid - np.array([0.44, 1.53, 2.48, 3.57])[:, None]) / spill
    along = np.exp(-0.5 * distance**2) + 0.08 / (1 + (distance / 2) ** 2)
    # The housing's end walls send back most of the light that would fall off the ends.
    along /= along.sum(axis=0) ** 0.7 * along.sum(axis=0).mean() ** 0.3
    zones = np.broadcast_to(along[:, None, :], (4, BANDS, BANDS))
    sides = 0.3 * np.exp(-0.5 * ((grid - np.array([[0.1], [0.9]])) / 0.45) ** 2)
    beams = np.concatenate([zones, np.broadcast_to(sides[:, :, None], (2, BANDS, BANDS))])
    sigma = scatter_mm / WINDOW_MM * BANDS + 1e-3
    return np.stack([cv2.GaussianBlur(beam, (0, 0), sigma) for beam in beams])
