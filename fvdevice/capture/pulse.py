"""Holds the light steady on a finger that has matched, and watches for its pulse."""

import cv2
import numpy as np

from fvdevice.access.events import PULSE_S
from fvdevice.capture.burst import Burst
from fvdevice.capture.checks import STILL, likeness, veins
from fvdevice.capture.heartbeat import RATE, SHORTEST_S, Beat, beat
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.tone import CLIPPED, Floats
from fvdevice.hardware.board import DARK
from fvdevice.hardware.camera import Frame
from fvdevice.reasons import Hint

_LOOK_S = 0.2  # between decisions, each of which is a chance for a fake
_BESIDE_PX = 6  # from the finger's sides
_BANDS = 4
_DIMMEST = 1.0  # light beside the finger, below which it says nothing


def take_pulse(camera: LitCamera, burst: Burst) -> Hint | None:
    """None once a heartbeat is evident. Leaves the LEDs dark, unless it is Interrupted.

    A blink of the switches is no matter, since every frame must show the veins that matched.
    """
    camera.timing = burst.timing
    light, trace = camera.light(burst.last.levels), _Trace(burst)
    shot = camera.collect(light, whole=True)
    look_at = shot.frame.exposed_at + SHORTEST_S
    hint: Hint | None = "no_pulse"
    while hint == "no_pulse" and camera.now() < light.sent + PULSE_S:
        if not trace.add(shot.frame):
            hint = "hold_still"
        elif shot.frame.exposed_at >= look_at:
            look_at += _LOOK_S
            hint = None if trace.beat().evident else hint
        if hint == "no_pulse":
            shot = camera.collect(light, whole=True, after=shot.frame.exposed_at)
    camera.light(DARK)
    return hint


class _Trace:
    """A finger's brightness and position, frame by frame, against the picture that matched."""

    def __init__(self, burst: Burst) -> None:
        self._optics, self._black = burst.optics, burst.black
        picture = self._light(burst.last.shot.frame)
        finger = burst.finger.astype(np.uint8)
        unclipped = picture + self._black < 0.95 * CLIPPED
        self._inside = (cv2.erode(finger * unclipped, np.ones((13, 5), np.uint8)) > 0) & (
            picture > 0
        )
        around = cv2.dilate(finger, np.ones((2 * _BESIDE_PX + 1, 1), np.uint8)) == 0
        self._beside = around & unclipped & burst.finger.any(axis=0)
        self._veins = veins(picture)[self._inside]
        # A small move changes each pixel by its slope, so brightness and move can be told apart.
        smooth = cv2.GaussianBlur(picture, (0, 0), 1.5)
        causes = [each[self._inside] for each in (smooth, *np.gradient(smooth))]
        self._unmix = np.linalg.pinv(np.column_stack(causes))
        rows = np.nonzero(self._inside)[self._optics.tip in ("up", "down")]  # the camera's
        self._bands = np.array_split(np.argsort(rows), _BANDS)
        self._rows: list[tuple[float, ...]] = []

    def add(self, frame: Frame) -> bool:
        """False if that is not the same finger, lying as it did."""
        light = self._light(frame)
        gain, down, along = self._unmix @ light[self._inside]
        beside = light[self._beside].mean() if self._beside.any() else 0.0
        bands = [light[self._inside][band].mean() for band in self._bands]
        self._rows.append((frame.exposed_at, gain, beside, down, along, *bands))
        return likeness(veins(light)[self._inside], self._veins) >= STILL

    def beat(self) -> Beat:
        stamps, *columns = np.array(self._rows).T
        moments = np.arange(stamps[0], stamps[-1], 1 / RATE)
        gain, beside, down, along, *bands = (np.interp(moments, stamps, each) for each in columns)
        percent = 100 * (gain / gain.mean() - 1)
        return beat(percent, [beside] if beside.mean() > _DIMMEST else [], [down, along], bands)

    def _light(self, frame: Frame) -> Floats:
        return self._optics.small(self._optics.light(frame)) - np.float32(self._black)
