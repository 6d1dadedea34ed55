"""Notices a camera that has frozen, LEDs that give no light, sun, and changed controls."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import get_args

import numpy as np

from fvdevice.access.events import Complaint
from fvdevice.capture.burst import is_black
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.optics import ZONES
from fvdevice.capture.timing import Levels, Timing
from fvdevice.capture.tone import CLIPPED, Floats, grey
from fvdevice.capture.tries import Try
from fvdevice.hardware.board import DARK, LEDS
from fvdevice.hardware.camera import Frame
from fvdevice.reasons import Circumstance, HealthWarning, Hint

LOOK_S = 1.0
SAME_S = 5.0  # of identical frames, before the LEDs are flashed to see if it is only dark
RETEST_S, SOUND_S = 5.0, 30.0  # until the next flash, after one that failed or passed
SUN_S = 30.0
STREAK = 3
_FLASH_LEVEL = 60
_LEAST_ANSWER = 2.0  # grey levels

_FROZEN = Complaint(
    "frozen_camera", "The camera sends one picture again and again. Replug it, or replace it."
)
_NO_LIGHT = Complaint(
    "no_light",
    "The picture does not get lighter when the LEDs are lit. Check their supply, that nothing "
    "covers the window, and that camera.device is this scanner's camera.",
)
_NO_SIDES = Complaint(
    "no_light",
    "The auxiliary LEDs give no light, so no finger can be told from a print. Check their wires, "
    "and that nothing covers them.",
)
_ADVICE: Mapping[HealthWarning, str] = {
    "sunlight": "Outside light swamps the scanner. Shade it from the sun and from lamps.",
    "flicker": "Outside light that wavers spoils the scans. Shade the scanner from it.",
    "short_finger": (
        "Fingers do not reach the whole window. Run `fvdevice calibrate`, and check that the tip "
        "sensor closes only when a finger is all the way in."
    ),
    "calibration_stale": (
        "The camera no longer behaves as it was measured, so scans are slow. Run "
        "`fvdevice calibrate`."
    ),
}


class CameraWatch:
    """`look` is for when the scanner is empty and idle."""

    def __init__(self) -> None:
        self.fault: Complaint | None = None
        self.controls: dict[str, int] = {}
        self._expected: Mapping[str, int] = {}
        self._look_at = self._controls_at = self._test_at = -math.inf
        self._frame: Frame | None = None
        self._same_since = self._sunny_since = math.inf
        self._suspect = self._needs_sides = False
        self._blamed: deque[Hint | None] = deque(maxlen=STREAK)
        self._doubted: deque[bool] = deque(maxlen=2 * STREAK)

    def expect(self, calibrated: Mapping[str, int], present: dict[str, int]) -> None:
        """Without a calibration's controls, those that were first seen are the right ones."""
        if calibrated and calibrated != self._expected:
            self._doubted.clear()
        self._expected, self.controls = calibrated or self._expected or present, present

    def recalibrated(self) -> None:
        self._expected = {}
        self._doubted.clear()
        self._blamed.clear()

    def scanned(self, tries: list[Try], hint: Hint | None, calibrated: bool) -> None:
        if not tries:
            return
        self._blamed.append(hint)
        if not (tries[-1].figures.failure or tries[-1].burst.outside_light):
            self._doubted.append(calibrated and not tries[-1].burst.profile.trusts_camera)
        self._needs_sides = bool(tries[-1].burst.optics.shadow)
        unlit = all(each.figures.led_light < _LEAST_ANSWER for each in tries)
        if unlit or (hint in ("not_flesh", "not_live") and tries[-1].figures.sheet is None):
            self._suspect, self._look_at, self._test_at = True, -math.inf, -math.inf

    def look(self, camera: LitCamera, read_controls: Callable[[], dict[str, int]]) -> None:
        now = camera.now()
        if now < self._look_at:
            return
        self._look_at = now + LOOK_S
        if now >= self._controls_at:
            self._controls_at, self.controls = now + RETEST_S, read_controls()
        before, frame = self._frame, camera.frames()[-1]
        same = before is not None and before is not frame and _alike(before, frame)
        self._frame, self._same_since = frame, min(self._same_since, now) if same else math.inf
        small = _small(frame)
        blinded = bool(np.mean(small >= CLIPPED) > 0.9)
        self._sunny_since = min(self._sunny_since, now) if blinded else math.inf
        if is_black(small):
            self._forget_sun()
        if self.fault is _FROZEN and not same:
            self._test_at = now
        if blinded:  # no flash could show
            self.fault, self._suspect = None, False
        elif now >= self._test_at and (
            self.fault or self._suspect or now - self._same_since >= SAME_S
        ):
            self.fault, self._suspect = _self_test(camera, self._needs_sides), False
            self._test_at = camera.now() + (RETEST_S if self.fault else SOUND_S)

    def advice(self, now: float) -> dict[HealthWarning, str]:
        warnings: list[HealthWarning] = []
        if sum(hint in get_args(Circumstance) for hint in self._blamed) == STREAK:
            warnings += [warning for warning in _ADVICE if warning in self._blamed]
        if now - self._sunny_since >= SUN_S:
            warnings.append("sunlight")
        if sum(self._doubted) == self._doubted.maxlen:
            warnings.append("calibration_stale")
        advice = {warning: _ADVICE[warning] for warning in warnings}
        changes = [
            f"{name} is {self.controls[name]}, not {value}"
            for name, value in self._expected.items()
            if self.controls.get(name, value) != value
        ]
        if changes:
            advice["controls_changed"] = (
                f"A control of the camera has been changed: {'; '.join(changes)}. Set it back "
                "with `v4l2-ctl`, or run `fvdevice calibrate`."
            )
        return advice

    def _forget_sun(self) -> None:
        if "sunlight" in self._blamed or "flicker" in self._blamed:
            self._blamed.clear()


def _self_test(camera: LitCamera, needs_sides: bool) -> Complaint | None:
    if fault := _flash(camera, (_FLASH_LEVEL,) * LEDS):
        return fault
    sides = (0,) * ZONES + (_FLASH_LEVEL,) * (LEDS - ZONES)
    return _NO_SIDES if needs_sides and _flash(camera, sides) else None


def _flash(camera: LitCamera, levels: Levels) -> Complaint | None:
    """A camera whose black is clipped sends identical frames too. Only light can tell."""
    camera.timing = Timing.cautious(camera.config)
    unlit = (camera.latest() or camera.shoot(DARK)).frame
    lit = camera.shoot(levels).frame
    camera.light(DARK)
    if _alike(unlit, lit):
        return _FROZEN if np.ptp(lit.pixels) else _NO_LIGHT
    answer = (lit.pixels.mean() - unlit.pixels.mean()) * 255 / (2**lit.bits - 1)
    return _NO_LIGHT if answer < _LEAST_ANSWER else None


def _alike(first: Frame, second: Frame) -> bool:
    return np.array_equal(first.pixels, second.pixels)


def _small(frame: Frame) -> Floats:
    return grey(frame.pixels[::2, ::2], frame.bits)
