"""A USB camera, through V4L2."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from fvdevice.config import CameraConfig
from fvdevice.hardware.camera import Frame
from fvdevice.hardware.decoding import Decoder
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.video_node import Control, VideoNode
from fvdevice.hardware.video_stream import VideoStream

STALL_S = 1
START_S = 3  # a USB camera may take a second or two over its first frame
MANUAL_EXPOSURE = 1
# Whatever the camera adjusts by itself fights the loop that sets the LEDs, or hunts in the dark.
AUTOMATIC = (
    Control.AUTO_FOCUS,
    Control.AUTO_GAIN,
    Control.AUTO_WHITE_BALANCE,
    Control.BACKLIGHT_COMPENSATION,
    Control.VARIABLE_FRAME_RATE,
)


class V4l2Camera:
    """A Camera. Every setting is read back, since drivers accept what they do not apply."""

    def __init__(self, config: CameraConfig) -> None:
        self._config = config
        with ExitStack() as opened:
            self._node = opened.enter_context(closing(VideoNode(config.device)))
            self._stream = opened.enter_context(closing(VideoStream(self._node)))
            with self._watching_for_loss():
                self._decoder = Decoder(config, self._set_format())
                self._write_controls()
                self._stream.start()
            if time.monotonic() - self._next_frame(START_S).exposed_at > START_S:
                raise self._unsupported("does not stamp its frames with the time. Use another")
            # Some cameras take a control only once they stream, whatever they read back before.
            self._write_controls()
            self.controls()
            self._opened = opened.pop_all()

    def read(self) -> Frame:
        return self._next_frame(STALL_S)

    def controls(self) -> dict[str, int]:
        if any(self._node.get(c) not in (value, None) for c, value in self._wanted().items()):
            self._write_controls()
        self._node.check_present()
        if self._node.get(Control.EXPOSURE_MODE) not in (MANUAL_EXPOSURE, None):
            raise self._unsupported("will not leave automatic exposure. Use another")
        self._require("exposure_us", Control.EXPOSURE, unit=100)
        self._require("gain", Control.GAIN)
        self._require("focus", Control.FOCUS)
        return self._node.controls()

    def close(self) -> None:
        self._opened.close()

    def _next_frame(self, patience_s: float) -> Frame:
        deadline = time.monotonic() + patience_s
        while (left_s := deadline - time.monotonic()) > 0:
            with self._watching_for_loss():
                buffer = self._stream.next(left_s)
            if buffer and (frame := self._decoder.decode(buffer)):
                return frame
        raise self._stalled()

    def _set_format(self) -> int:
        """Returns the bytes from one row to the next."""
        config = self._config
        given = self._stream.set_format(config.width_px, config.height_px, config.format)
        hint = f"from `v4l2-ctl -d {config.device} --list-formats-ext`"
        if given.name != config.format:
            raise self._unsupported(f"does not give {config.format}. Choose camera.format {hint}")
        if (given.width_px, given.height_px) != (config.width_px, config.height_px):
            raise self._unsupported(
                f"gives {given.width_px}x{given.height_px}, not {config.width_px}x"
                f"{config.height_px}. Choose camera.width_px and camera.height_px {hint}"
            )
        fps = self._stream.set_rate(config.fps)
        if fps and not math.isclose(fps, config.fps, rel_tol=0.1):
            raise self._unsupported(
                f"gives {fps:g} frames a second, not {config.fps}. Choose camera.fps {hint}"
            )
        return given.stride_bytes

    def _wanted(self) -> dict[Control, int]:
        """In the order in which they can be set: a value is refused while it is automatic."""
        config = self._config
        wanted = {
            **dict.fromkeys(AUTOMATIC, 0),
            Control.EXPOSURE_MODE: MANUAL_EXPOSURE,
            Control.EXPOSURE: config.exposure_us and round(config.exposure_us / 100),
            Control.GAIN: config.gain,
            Control.FOCUS: config.focus,
        }
        return {control: value for control, value in wanted.items() if value is not None}

    def _write_controls(self) -> None:
        for control, value in self._wanted().items():
            self._node.set(control, value)

    def _require(self, key: str, control: Control, unit: int = 1) -> None:
        asked, given = self._wanted().get(control), self._node.get(control)
        if asked in (None, given):
            return
        if given is None:
            raise self._unsupported(
                f"has no control for {control.name.lower()}. Set camera.{key} to null"
            )
        raise self._unsupported(
            f"took camera.{key} as {given * unit}, not {getattr(self._config, key)}. "
            f"Set it to {given * unit}"
        )

    @contextmanager
    def _watching_for_loss(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._node.check_present()
            raise self._stalled(f" ({error.strerror})") from error

    def _stalled(self, cause: str = "") -> HardwareFault:
        return HardwareFault(
            "camera_stalled",
            f"The camera at {self._config.device} sends no pictures{cause}. Replug it, and give "
            "it a USB port of its own, with no hub.",
        )

    def _unsupported(self, what: str) -> HardwareFault:
        return HardwareFault("camera_unsupported", f"The camera at {self._config.device} {what}.")
