"""What is known of one scanner's light and camera, and how a frame is read with that knowledge."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.capture.calibration.file import Calibration
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import LEDS
from fvdevice.vein.frame import Unusable
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import Pixels, Tip, decode_picture, tip_to_right

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Levels = tuple[int, ...]

ZONES = 4
STRIPS = 16
ALONG = (np.arange(STRIPS) + 0.5) * ZONES / STRIPS  # the middle of each strip, in zones
VIEW_PX = 160  # along the finger: enough to meter and to see veins, and quick
CLIPPED = 232  # video-range cameras end at 235
SPILL = 0.55  # an LED's reach along the finger (sigma, in zones), until it has been measured
DARK_SCALE, PATTERN_SCALE = 256, 32768  # how the two pictures are kept in 16 bits


@dataclass(frozen=True, eq=False)
class View:
    """A frame made small, tip to the right. Each array is (rows, VIEW_PX)."""

    light: Floats  # what the LEDs added, in linear grey levels
    clipped: Mask


@dataclass(frozen=True, eq=False)
class Optics:
    """See `Calibration` for the fields. `dark` and `pattern` have the frame's shape."""

    tip: Tip
    opens_s: float
    closes_s: float
    profiles: Floats
    window: tuple[float, float, float, float] = (0.0, 1.0, 0.0, 1.0)
    gamma: float = 1.0
    dark: Floats | float = 0.0
    pattern: Floats | float = 1.0

    @classmethod
    def assumed(cls, camera: CameraConfig) -> "Optics":
        """A scanner built as the wiring table has it, with a camera that keeps honest time."""
        profiles = np.full((LEDS, STRIPS), 0.25)
        profiles[:ZONES] = np.exp(-0.5 * ((ALONG - np.arange(ZONES)[:, None] - 0.5) / SPILL) ** 2)
        exposure_s = camera.exposure_us / 1e6 if camera.exposure_us else 1 / camera.fps
        return cls(camera.tip, 0.0, exposure_s, profiles)

    @classmethod
    def measured(cls, calibration: Calibration) -> "Optics":
        return cls(
            calibration.tip,
            calibration.opens_s,
            calibration.closes_s,
            np.array(calibration.profiles),
            calibration.window,
            calibration.gamma,
            decode_picture(calibration.dark_png) / np.float32(DARK_SCALE),
            decode_picture(calibration.pattern_png) / np.float32(PATTERN_SCALE),
        )

    @property
    def response(self) -> Floats:
        """(ZONES, LEDS): how much each LED lights each zone."""
        return np.asarray(self.profiles.reshape(LEDS, ZONES, -1).mean(axis=2).T)

    def small(self, image: Floats) -> Floats:
        """A full-sized image at a view's size, turned tip to the right."""
        along = image.shape[self.tip in ("right", "left")]
        scale = VIEW_PX / along
        shrunk = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return tip_to_right(shrunk, self.tip)

    def view(self, lit: Pixels, unlit: Floats) -> View:
        """`unlit` is the small picture of the same scene with the LEDs off."""
        seen = self.small(grey(lit))
        return View(linear(seen - unlit, self.gamma), seen >= CLIPPED)

    def find_finger(self, view: View) -> Mask:
        """The finger's pixels inside the window; failing an outline, the window's middle third."""
        rows = len(view.light)
        left, right, top, bottom = self.window
        gain = 200 / max(float(np.percentile(view.light[::4, ::4], 98)), 1.0)
        finger = np.zeros(view.light.shape, bool)
        with suppress(Unusable):
            finger = finger_mask(np.minimum(view.light * gain, 255).astype(np.uint8))
        if finger.mean() < (right - left) * (bottom - top) / 10:
            third = (bottom - top) / 3
            finger[round((top + third) * rows) : round((bottom - third) * rows)] = True
        finger[:, : round(left * VIEW_PX)] = finger[:, round(right * VIEW_PX) :] = False
        return finger

    def columns(self, parts: int) -> list[slice]:
        """The window of a view, cut into equal parts from base to tip."""
        edges = np.linspace(*self.window[:2], parts + 1) * VIEW_PX
        return [slice(round(edges[part]), round(edges[part + 1])) for part in range(parts)]

    def means(self, image: Floats, where: Mask, parts: int) -> Floats:
        """(parts,): the mean of the chosen pixels in each part of the window; 0 if it has none."""
        sums, counts = (image * where).sum(axis=0), where.sum(axis=0)
        return np.array([sums[c].sum() / max(counts[c].sum(), 1) for c in self.columns(parts)])

    def develop(self, lit: Pixels, unlit: Pixels, levels: Levels) -> Pixels:
        """The finger as under even light, less stray light and the window's marks: 16 bits.

        The tip points right. Uneven light serves the sensor, but would differ from scan to scan.
        """
        # Only the smooth part of one unlit frame is taken off: the rest would add its noise.
        stray = cv2.blur(grey(unlit) - self.dark, (9, 9))
        picture = tip_to_right((grey(lit) - self.dark - stray) / self.pattern, self.tip)
        picture *= 257 / self._shading(levels, picture.shape[1])
        return picture.clip(0, 65535, out=picture).astype(np.uint16)

    def _shading(self, levels: Levels, columns: int) -> Floats:
        """(columns,): how much brighter these levels make the picture than even light would."""
        strips = (np.add(levels, 1) @ self.profiles) / self.profiles[:ZONES].sum(axis=0)
        left, right = self.window[:2]
        places = (left + (right - left) * ALONG / ZONES) * columns
        line = np.interp(np.arange(columns), places, np.log(strips / strips.mean()))
        smooth = cv2.GaussianBlur(
            line[None], (0, 0), sigmaX=(places[1] - places[0]) / 2, sigmaY=0.1
        )
        # The floor keeps a dimly lit zone from being raised until it clips.
        return np.asarray(np.exp(np.maximum(smooth[0], -0.4) / self.gamma), np.float32)


def grey(pixels: Pixels) -> Floats:
    """Grey levels from 0 to 255, whatever the camera's depth."""
    return np.multiply(pixels, 255 / np.iinfo(pixels.dtype).max, dtype=np.float32)


def linear(light: Floats, gamma: float) -> Floats:
    """Grey levels above black, with the camera's tone curve undone."""
    return np.asarray(255 * (np.maximum(light, 0) / 255) ** gamma)


def png(picture: Pixels) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()
