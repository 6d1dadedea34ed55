"""The simulated optics: what the sensor records of a thing on the window, under given light.

Nothing here is shared with the scanner's own model of the light, which has to cope as it would
with a real build: the LEDs differ in strength, sit off centre, and spill with a long tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.config import CameraConfig
from fvdevice.sim.pictures import pointing
from fvdevice.vein.frame import working_frame
from fvdevice.vein.pictures import Pixels

Floats = NDArray[np.floating[Any]]

NOMINAL_LEVEL = 48  # with the four zones at this level, a picture looks about as it does on file
BLACK = 4.0
EMPTY, DIFFUSER = 600.0, 130.0  # grey levels under nominal light
_READ_NOISE, _ELECTRONS_PER_GREY = 0.7, 80.0
_MAP_PX = 80


@dataclass(frozen=True)
class Build:
    """How one scanner came out."""

    gains: tuple[float, ...] = (1.08, 0.9, 1.05, 0.95, 1.0, 0.93)
    spill: float = 0.5  # an LED's reach along the finger: sigma, in zones
    gamma: float = 1.0
    stray_level: float = 0.0  # outside light, as the LED level that would equal it
    dirt: float = 0.0  # the window's contrast
    banding: float = 0.0
    wiring: tuple[int, ...] = (0, 1, 2, 3, 4, 5)  # the channel that drives each LED


class Scene:
    """Renders frames of the configured size and depth. Not for several threads at once."""

    def __init__(self, camera: CameraConfig, rng: np.random.Generator) -> None:
        self._size, self._tip, self._rng = (camera.width_px, camera.height_px), camera.tip, rng
        self._dtype: Any = np.uint16 if camera.format in ("Y10", "Y16") else np.uint8
        shape = camera.height_px, camera.width_px
        self._noise = rng.standard_normal(2 * shape[0] * shape[1], np.float32)
        fixed = np.random.default_rng(1)  # the same sensor and window after a restart
        specks = fixed.standard_normal((240, 320), np.float32)
        self._black = BLACK + 0.3 * fixed.standard_normal(shape, np.float32)
        smears = cv2.GaussianBlur(specks, (0, 0), 3)
        self._smears = cv2.resize(smears / smears.std(), self._size, interpolation=cv2.INTER_CUBIC)

    def fit(self, picture: Pixels) -> Floats:
        """A picture of any size or depth as the sensor would frame it, in grey levels."""
        grey = working_frame(picture, width_px=picture.shape[1])
        how = cv2.INTER_AREA if picture.shape[1] > self._size[0] else cv2.INTER_CUBIC
        return np.maximum(cv2.resize(grey, self._size, interpolation=how), 0)

    def render(self, thing: Floats | float, levels: Sequence[float], build: Build) -> Pixels:
        """`thing` is how the window's contents look under nominal light."""
        driven = np.array([levels[channel] for channel in build.wiring]) * build.gains
        light = np.tensordot(driven / NOMINAL_LEVEL, _beams(build.spill), 1)
        # Arithmetic is in place from here on: fresh memory would cost more than the sums do.
        signal = self._spread(light)
        if build.banding:
            phases = np.linspace(0, 2 * np.pi * 12, len(signal)) + self._rng.uniform(0, 2 * np.pi)
            signal *= (1 + build.banding * np.sin(phases))[:, None]
        signal *= thing
        if build.stray_level:
            daylight = build.stray_level / NOMINAL_LEVEL * np.linspace(1.3, 0.7, _MAP_PX)
            # Most comes through the finger; some goes round it and veils the picture.
            signal += self._spread(np.tile(daylight, (_MAP_PX, 1))) * (thing + 25)
        if build.dirt:
            signal *= 1 + build.dirt * self._smears
        return self._record(signal, build.gamma)

    def _record(self, signal: Floats, gamma: float) -> Pixels:
        """Light at the sensor to pixels: shot and read noise, tone curve, black level, clipping."""
        frame = signal / _ELECTRONS_PER_GREY
        frame += _READ_NOISE**2
        np.sqrt(frame, out=frame)
        frame *= self._fresh_noise()
        frame += signal if gamma == 1 else 255 * (signal / 255) ** (1 / gamma)
        frame += self._black
        white = np.iinfo(self._dtype).max
        frame *= white / 255
        return np.asarray(np.rint(frame.clip(0, white, out=frame), out=frame), self._dtype)

    def _spread(self, light: Floats) -> Floats:
        turned = pointing(light.astype(np.float32), self._tip)
        # Linear, because OpenCV's cubic turns a slope into ripples that look like veins.
        return np.asarray(cv2.resize(turned, self._size, interpolation=cv2.INTER_LINEAR))

    def _fresh_noise(self) -> Floats:
        """A random stretch of one long run of noise, which is far cheaper than drawing anew."""
        count = len(self._noise) // 2
        start = self._rng.integers(count)
        return self._noise[start : start + count].reshape(self._size[::-1])


@lru_cache(maxsize=4)
def _beams(spill: float) -> Floats:
    """(6, _MAP_PX, _MAP_PX): each LED's light, tip to the right. The four zones sum to about 1."""
    grid = (np.arange(_MAP_PX) + 0.5) / _MAP_PX
    distance = (4 * grid - np.array([0.44, 1.53, 2.48, 3.57])[:, None]) / spill
    along = np.exp(-0.5 * distance**2) + 0.08 / (1 + (distance / 2) ** 2)
    # The housing's end walls send back most of the light that would fall off the ends.
    along /= along.sum(axis=0) ** 0.7 * along.sum(axis=0).mean() ** 0.3
    zones = np.broadcast_to(along[:, None, :], (4, _MAP_PX, _MAP_PX))
    sides = 0.3 * np.exp(-0.5 * ((grid - np.array([[0.1], [0.9]])) / 0.45) ** 2)
    return np.concatenate([zones, np.broadcast_to(sides[:, :, None], (2, _MAP_PX, _MAP_PX))])
