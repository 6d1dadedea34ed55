"""A /dev/video node, asked directly what OpenCV cannot tell: why it will not open, and controls."""

import errno
import fcntl
import os
import struct
from contextlib import suppress
from enum import IntEnum

from fvdevice.hardware.faults import HardwareFault

# From linux/videodev2.h; the same on x86 and Arm.
_REQUEST_BUFFERS = 0xC0145608
_GET_CONTROL = 0xC008561B
_SET_CONTROL = 0xC008561C
_VIDEO_CAPTURE = _MEMORY_MAPPED = 1


class Control(IntEnum):
    AUTO_WHITE_BALANCE = 0x0098090C
    AUTO_GAIN = 0x00980912
    GAIN = 0x00980913
    BACKLIGHT_COMPENSATION = 0x0098091C
    EXPOSURE_MODE = 0x009A0901
    EXPOSURE = 0x009A0902  # in 100 us
    VARIABLE_FRAME_RATE = 0x009A0903


class VideoNode:
    def __init__(self, path: str) -> None:
        """Opens a node that gives pictures and that nobody else is reading, or says why not."""
        self.path = path
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError as error:
            raise self._why_not(error) from error
        if refusal := self._probe():
            self.close()
            raise self._why_not(refusal)

    def get(self, control: Control) -> int | None:
        """None if the camera has no such control."""
        try:
            answer = fcntl.ioctl(self._descriptor, _GET_CONTROL, struct.pack("Ii", control, 0))
        except OSError:
            return None
        return int(struct.unpack("Ii", answer)[1])

    def set(self, control: Control, value: int) -> int | None:
        """The value that the control has afterwards: drivers round and clamp without a word."""
        with suppress(OSError):
            fcntl.ioctl(self._descriptor, _SET_CONTROL, struct.pack("Ii", control, value))
        return self.get(control)

    def check_present(self) -> None:
        error = self._probe()
        if error and error.errno == errno.ENODEV:
            raise self._why_not(error)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def _probe(self) -> OSError | None:
        """Asking for no buffers changes nothing, yet fails wherever asking for some would."""
        request = struct.pack("5I", 0, _VIDEO_CAPTURE, _MEMORY_MAPPED, 0, 0)
        try:
            fcntl.ioctl(self._descriptor, _REQUEST_BUFFERS, request)
        except OSError as error:
            return error
        return None

    def _why_not(self, error: OSError) -> HardwareFault:
        if isinstance(error, PermissionError):
            return HardwareFault(
                "camera_forbidden",
                f"This user may not open {self.path}. Run the command with sudo, or join the "
                "group video.",
            )
        if error.errno == errno.EBUSY:
            return HardwareFault(
                "camera_busy",
                f"Another program is using {self.path}. Stop it: `sudo fuser -v {self.path}` "
                "shows which.",
            )
        if error.errno in (errno.ENOTTY, errno.EINVAL, errno.EISDIR):
            return HardwareFault(
                "camera_unsupported",
                f"{self.path} gives no pictures. Set camera.device to the name in /dev/v4l/by-id/ "
                "that ends in video-index0.",
            )
        return HardwareFault(
            "camera_missing",
            f"There is no camera at {self.path}. Plug it in, or set camera.device to its name in "
            "/dev/v4l/by-id/.",
        )
