"""A USB camera, through OpenCV's V4L2 back end."""

import math
import os
import time
from contextlib import ExitStack
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.config import CameraConfig
from fvdevice.hardware.camera import Frame, Pixels
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.video_node import Control, VideoNode

STALL_S = 1
START_S = 3  # a USB camera may take a second or two over its first frame
MANUAL_EXPOSURE = 1
# Whatever the camera adjusts by itself fights the loop that sets the LEDs.
AUTOMATIC = (
    Control.AUTO_GAIN,
    Control.AUTO_WHITE_BALANCE,
    Control.BACKLIGHT_COMPENSATION,
    Control.VARIABLE_FRAME_RATE,
)
# YUYV's luma runs from 16 to 235. Left like that, a clipped pixel would not look clipped.
_FULL_RANGE = np.clip(np.rint((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


class V4l2Camera:
    """A Camera. Every setting is read back, since drivers accept what they do not apply."""

    def __init__(self, config: CameraConfig) -> None:
        self._config = config
        self._exposure_s = config.exposure_us / 1e6 if config.exposure_us else 1 / config.fps
        os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(STALL_S)  # its only way in
        with ExitStack() as opened:
            self._node = VideoNode(config.device)
            opened.callback(self._node.close)
            self._capture = cv2.VideoCapture(config.device, cv2.CAP_V4L2)
            opened.callback(self._capture.release)
            self._set_format()
            self._set_controls()
            if time.monotonic() - self._next_frame(START_S).exposed_at > START_S:
                raise self._unsupported("does not stamp its frames with the time. Use another")
            self._opened = opened.pop_all()

    def read(self) -> Frame:
        return self._next_frame(STALL_S)

    def close(self) -> None:
        self._opened.close()

    def _next_frame(self, patience_s: float) -> Frame:
        deadline = time.monotonic() + patience_s
        while True:
            delivered, raw = self._capture.read()
            now = time.monotonic()
            if delivered and (pixels := self._grey(raw)) is not None:
                # Drivers stamp the start of the exposure or its end, and some run ahead. Erring
                # early can cost a frame, but never passes an old picture off as a new one.
                stamp = min(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, now)
                return Frame(pixels, stamp - self._exposure_s)
            self._node.check_present()
            if now >= deadline:
                raise HardwareFault(
                    "camera_stalled",
                    f"The camera at {self._config.device} sends no pictures. Replug it, and give "
                    "it a USB port of its own, with no hub.",
                )

    def _grey(self, raw: NDArray[Any]) -> Pixels | None:
        """None for a frame that was damaged on its way."""
        pixels: Any = raw
        match self._config.format:
            case "MJPG":
                pixels = cv2.imdecode(raw, cv2.IMREAD_GRAYSCALE) if raw.size else None
            case "YUYV":
                pixels = cv2.LUT(cv2.extractChannel(raw, 0), _FULL_RANGE)
            case "Y10":
                pixels = raw << 6 | raw >> 4
        whole = np.shape(pixels) == (self._config.height_px, self._config.width_px)
        return pixels if whole else None

    def _set_format(self) -> None:
        capture, config = self._capture, self._config
        if not capture.isOpened():
            self._node.check_present()
            raise self._unsupported("cannot be read through V4L2. Use a USB (UVC) camera")
        fourcc = int.from_bytes(config.format.ljust(4).encode(), "little")
        capture.set(cv2.CAP_PROP_FOURCC, fourcc)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width_px)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height_px)
        capture.set(cv2.CAP_PROP_FPS, config.fps)
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

        hint = f"from `v4l2-ctl -d {config.device} --list-formats-ext`"
        if capture.get(cv2.CAP_PROP_FOURCC) != fourcc:
            raise self._unsupported(f"does not give {config.format}. Choose camera.format {hint}")
        width = capture.get(cv2.CAP_PROP_FRAME_WIDTH)
        height = capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if (width, height) != (config.width_px, config.height_px):
            raise self._unsupported(
                f"gives {width:g}x{height:g}, not {config.width_px}x{config.height_px}. "
                f"Choose camera.width_px and camera.height_px {hint}"
            )
        fps = capture.get(cv2.CAP_PROP_FPS)
        if fps > 0 and not math.isclose(fps, config.fps, rel_tol=0.1):
            raise self._unsupported(
                f"gives {fps:g} frames a second, not {config.fps}. Choose camera.fps {hint}"
            )

    def _set_controls(self) -> None:
        for control in AUTOMATIC:
            self._node.set(control, 0)
        if self._node.set(Control.EXPOSURE_MODE, MANUAL_EXPOSURE) not in (MANUAL_EXPOSURE, None):
            raise self._unsupported("will not leave automatic exposure. Use another")
        self._set_exactly("exposure_us", Control.EXPOSURE, self._config.exposure_us, unit=100)
        self._set_exactly("gain", Control.GAIN, self._config.gain, unit=1)

    def _set_exactly(self, key: str, control: Control, value: int | None, unit: int) -> None:
        if value is None:
            return
        asked = round(value / unit)
        given = self._node.set(control, asked)
        if given is None:
            raise self._unsupported(
                f"has no control for {control.name.lower()}. Set camera.{key} to null"
            )
        if given != asked:
            raise self._unsupported(
                f"took camera.{key} as {given * unit}, not {value}. Set it to {given * unit}"
            )

    def _unsupported(self, what: str) -> HardwareFault:
        return HardwareFault("camera_unsupported", f"The camera at {self._config.device} {what}.")
