"""The simulated camera's electronics: from the light on its sensor to the bytes that it sends."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.config import CameraConfig
from fvdevice.sim.settings import Settings, tone_levels

Floats = NDArray[np.floating[Any]]

FULL_WELL = 255.0  # light is counted in the grey levels of a linear camera
_READ_NOISE, _FIXED_NOISE, _ELECTRONS_PER_GREY = 0.7, 0.3, 80.0
_STEPS = 4096  # of the converter
_JPEG_QUALITY = 90


class Sensor:
    """Not for several threads at once."""

    def __init__(self, camera: CameraConfig, rng: np.random.Generator) -> None:
        self._format, self._rng = camera.format, rng
        self._shape = camera.height_px, camera.width_px
        self._noise = rng.standard_normal(2 * camera.height_px * camera.width_px, np.float32)
        same_after_a_restart = np.random.default_rng(2)
        self._offsets = _FIXED_NOISE * same_after_a_restart.standard_normal(self._shape, np.float32)

    def record(self, light: Floats, settings: Settings) -> bytes:
        """Shot and read noise, clipping, the tone curve, black level, range, depth and format."""
        # Arithmetic is in place: fresh memory would cost more than the sums do.
        charge = light / _ELECTRONS_PER_GREY
        charge += _READ_NOISE**2
        np.sqrt(charge, out=charge)
        charge *= self._fresh_noise()
        charge += light
        charge += self._offsets
        charge *= (_STEPS - 1) / FULL_WELL
        steps = charge.clip(0, _STEPS - 1, out=charge).astype(np.uint16)
        bits = {"Y10": 10, "Y16": settings.bits}.get(self._format, 8)
        pixels = _table(settings.tone, settings.black, settings.range, bits).take(steps)
        match self._format:
            case "GREY":
                return pixels.astype(np.uint8).tobytes()
            case "YUYV":
                return (pixels | 0x8000).tobytes()  # no colour
            case "MJPG":
                options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
                return cv2.imencode(".jpg", pixels.astype(np.uint8), options)[1].tobytes()
        return pixels.tobytes()

    def damage(self, data: bytes) -> tuple[bytes, bool]:
        """Loses some USB packets. Returns what is left, and whether the driver noticed."""
        lost = min(3000, len(data) // 4)
        start = int(self._rng.integers(len(data) // 4, len(data) // 2))
        match self._rng.integers(3):
            case 0:
                return data[:start], False
            case 1:
                return data[:start] + data[start + lost :], False
        return data[:start] + self._rng.bytes(len(data) - start), True

    def _fresh_noise(self) -> Floats:
        """A random stretch of one long run of noise, which is far cheaper than drawing anew."""
        count = len(self._noise) // 2
        start = self._rng.integers(count)
        return self._noise[start : start + count].reshape(self._shape)


@lru_cache(maxsize=4)
def _table(tone: str, black: float, luma_range: str, bits: int) -> NDArray[np.uint16]:
    """(_STEPS,): the value that the camera sends for each step of its converter."""
    light = np.linspace(0, 1, _STEPS)
    match tone:
        case "linear":
            grey = 255 * light
        case "srgb":  # IEC 61966-2-1
            grey = 255 * np.where(
                light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055
            )
        case "rec709":  # ITU-R BT.709
            grey = 255 * np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)
        case _:
            levels = tone_levels(tone)
            grey = np.interp(light, np.linspace(0, 1, len(levels)), levels)
    grey = np.clip(grey + black, 0, 255)
    if luma_range == "video":
        grey = 16 + grey * 219 / 255
    return np.asarray(np.rint(grey * (2**bits - 1) / 255), "<u2")
