"""What is known of one scanner's light and camera, and how a frame is read with that knowledge."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.capture.calibration.file import DARK_SCALE, PATTERN_SCALE, Calibration, SavedShadow
from fvdevice.capture.timing import Levels, Timing
from fvdevice.capture.tone import CLIPPED, UNMEASURED, Floats, Tone, grey
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import LEDS
from fvdevice.hardware.camera import Frame
from fvdevice.vein.frame import Unusable
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import Pixels, Tip, decode_picture, tip_to_right

Mask = NDArray[np.bool_]

ZONES = 4
STRIPS = 16
ALONG = (np.arange(STRIPS) + 0.5) * ZONES / STRIPS  # the middle of each strip, in zones
VIEW_PX = 160  # along the finger: enough to meter and to see veins, and quick
SPILL = 0.6  # an LED's reach along the finger (sigma, in zones), until it has been measured


@dataclass(frozen=True, eq=False)
class View:
    """A frame made small, tip to the right. Each array is (rows, VIEW_PX)."""

    light: Floats  # what the LEDs added
    unlit: Floats  # the rest: black, and outside light

    @property
    def clipped(self) -> Mask:
        return self.light + self.unlit >= CLIPPED


@dataclass(frozen=True, eq=False)
class Shadow:
    """Where the bar's shadow lies in a view, and how sharp it may be in flesh."""

    column: int
    limit: float
    sides: Floats
    tone: Tone  # by which it was measured
    bits: int

    @classmethod
    def of(cls, saved: SavedShadow, tone: Tone, bits: int) -> "Shadow":
        """The limit lies well below the sheet, and well above the finger: others are thinner."""
        between = math.sqrt(saved.sheet * (saved.flesh or 0))
        return cls(saved.column, max(between, 0.4 * saved.sheet), np.array(saved.sides), tone, bits)


@dataclass(frozen=True, eq=False)
class Optics:
    """See `Calibration` for the fields. `dark` and `pattern` have the frame's shape."""

    tip: Tip
    profiles: Floats
    window: tuple[float, float, float, float] = (0.0, 1.0, 0.0, 1.0)
    pattern: Floats | float = 1.0
    timing: Timing | None = None
    tone: Tone = UNMEASURED
    bits: int = 8
    dark: Floats | float = 0.0  # how each pixel's black differs from the mean
    shadow: Shadow | None = None

    @classmethod
    def assumed(cls, camera: CameraConfig) -> "Optics":
        """A scanner built as the wiring table has it, with a camera of which nothing is known."""
        profiles = np.full((LEDS, STRIPS), 0.25)
        profiles[:ZONES] = np.exp(-0.5 * ((ALONG - np.arange(ZONES)[:, None] - 0.5) / SPILL) ** 2)
        return cls(camera.tip, profiles)

    @classmethod
    def measured(cls, saved: Calibration) -> "Optics":
        tone = Tone.through(saved.tone) if saved.tone else UNMEASURED
        dark: Floats | float = 0.0
        pattern: Floats | float = 1.0
        if saved.dark_png:
            unlit = tone.light(decode_picture(saved.dark_png) / np.float32(DARK_SCALE))
            dark = unlit - unlit.mean()
        if saved.pattern_png:
            pattern = decode_picture(saved.pattern_png) / np.float32(PATTERN_SCALE)
        return cls(
            saved.tip,
            np.array(saved.profiles),
            saved.window,
            pattern,
            Timing(saved.opens_s, saved.closes_s, saved.readout_s),
            tone,
            saved.bits,
            dark,
            Shadow.of(saved.shadow, tone, saved.bits) if saved.shadow else None,
        )

    def doubting_the_camera(self) -> "Optics":
        """The same build, as if its camera had never been measured."""
        return replace(self, timing=None, tone=UNMEASURED, bits=8, dark=0.0)

    @property
    def response(self) -> Floats:
        """(ZONES, LEDS): how much each LED lights each zone."""
        return np.asarray(self.profiles.reshape(LEDS, ZONES, -1).mean(axis=2).T)

    def light(self, frame: Frame) -> Floats:
        """The frame with the tone curve undone."""
        return self.tone.light(grey(frame.pixels, max(frame.bits, self.bits)))

    def small(self, image: Floats) -> Floats:
        """A full-sized image at a view's size, turned tip to the right."""
        along = image.shape[self.tip in ("right", "left")]
        scale = VIEW_PX / along
        shrunk = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return tip_to_right(shrunk, self.tip)

    def view(self, lit: Frame, unlit: Floats) -> View:
        """`unlit` is the light of the same scene with the LEDs off, made small."""
        return View(np.maximum(self.small(self.light(lit)) - unlit, 0), unlit)

    def find_finger(self, view: View) -> Mask:
        """The finger's pixels inside the window; failing an outline, the window's middle third."""
        rows = len(view.light)
        left, right, top, bottom = self.window
        seen = view.light + view.unlit - view.unlit.min()  # outside light helps
        gain = 200 / max(float(np.percentile(seen[::4, ::4], 98)), 1.0)
        finger = np.zeros(view.light.shape, bool)
        with suppress(Unusable):
            finger = finger_mask(np.minimum(seen * gain, 255).astype(np.uint8))
        if finger.mean() < (right - left) * (bottom - top) / 20:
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

    def develop(self, lit: Frame, black: float, levels: Levels, led_share: float) -> Pixels:
        """The finger as under even light, less the window's marks: 16 bits, tip to the right.

        Uneven light serves the sensor, but would differ from scan to scan. Outside light stays in:
        most of it has come through the finger, and taking it off would add its noise.
        """
        picture = tip_to_right((self.light(lit) - self.dark - black) / self.pattern, self.tip)
        picture *= 257 / self._shading(levels, picture.shape[1]) ** led_share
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
        return np.asarray(np.exp(np.maximum(smooth[0], -0.4)), np.float32)
