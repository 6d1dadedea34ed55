"""A /dev/video node: why it will not open, and its controls."""

import errno
import fcntl
import os
import struct
from contextlib import suppress
from enum import IntEnum

from fvdevice.hardware.faults import HardwareFault

# From linux/videodev2.h; the same on x86 and Arm.
REQUEST_BUFFERS = 0xC0145608
CAPTURE = MEMORY_MAPPED = 1
_GET_CONTROL = 0xC008561B
_SET_CONTROL = 0xC008561C
_QUERY_CONTROL, _DESCRIPTION = 0xC0445624, struct.Struct("II32s16xI8x")
_NEXT_CONTROL = 0x80000000
_NUMBERS = (1, 2, 3, 9)  # the types: integer, boolean and the two menus
_NOT_SETTINGS = 0x01 | 0x04 | 0x10 | 0x40 | 0x80  # disabled, read-only, idle, write-only, volatile


class Control(IntEnum):
    AUTO_WHITE_BALANCE = 0x0098090C
    AUTO_GAIN = 0x00980912
    GAIN = 0x00980913
    BACKLIGHT_COMPENSATION = 0x0098091C
    EXPOSURE_MODE = 0x009A0901
    EXPOSURE = 0x009A0902  # in 100 us
    VARIABLE_FRAME_RATE = 0x009A0903
    FOCUS = 0x009A090A
    AUTO_FOCUS = 0x009A090C


class VideoNode:
    def __init__(self, path: str) -> None:
        """Opens a node that gives pictures and that nobody else is reading, or says why not."""
        self.path = path
        try:
            self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError as error:
            raise self._why_not(error) from error
        if refusal := self._probe():
            self.close()
            raise self._why_not(refusal)

    def ask(self, request: int, data: bytes) -> bytes:
        return fcntl.ioctl(self.descriptor, request, data)

    def get(self, control: int) -> int | None:
        """None if the camera has no such control."""
        try:
            return int(
                struct.unpack("Ii", self.ask(_GET_CONTROL, struct.pack("Ii", control, 0)))[1]
            )
        except OSError:
            return None

    def set(self, control: Control, value: int) -> None:
        """Read it back: drivers round and clamp without a word."""
        with suppress(OSError):
            self.ask(_SET_CONTROL, struct.pack("Ii", control, value))

    def controls(self) -> dict[str, int]:
        """Everything that a program can set, by the driver's name for it."""
        found, control = {}, 0
        with suppress(OSError):  # which is how the list ends
            while True:
                asked = _DESCRIPTION.pack(control | _NEXT_CONTROL, 0, b"", 0)
                control, kind, name, flags = _DESCRIPTION.unpack(self.ask(_QUERY_CONTROL, asked))
                if kind in _NUMBERS and not flags & _NOT_SETTINGS:
                    found[name.rstrip(b"\0").decode(errors="replace")] = self.get(control)
        return {name: value for name, value in found.items() if value is not None}

    def check_present(self) -> None:
        error = self._probe()
        if error and error.errno == errno.ENODEV:
            raise self._why_not(error)

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def _probe(self) -> OSError | None:
        """Asking for no buffers changes nothing, yet fails wherever asking for some would."""
        try:
            self.ask(REQUEST_BUFFERS, struct.pack("5I", 0, CAPTURE, MEMORY_MAPPED, 0, 0))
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
