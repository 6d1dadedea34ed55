"""Streaming from a /dev/video node. OpenCV's reader would hide which buffers are damaged."""

import mmap
import select
import struct
import time
from contextlib import suppress
from typing import NamedTuple

from fvdevice.hardware.decoding import Buffer
from fvdevice.hardware.video_node import CAPTURE, MEMORY_MAPPED, REQUEST_BUFFERS, VideoNode

# From linux/videodev2.h; the same on 64-bit x86 and Arm.
_SET_FORMAT, _FORMAT = 0xC0D05605, struct.Struct("I4xII4sII180x")
_SET_RATE, _RATE = 0xC0CC5616, struct.Struct("I8xII184x")
_QUERY, _QUEUE, _DEQUEUE = 0xC0585609, 0xC058560F, 0xC0585611
_BUFFER = struct.Struct("IIII8xqq20xII4xI12x")
_STREAM_ON = 0x40045612
_DAMAGED = 0x40
_PROGRESSIVE = 1

BUFFERS = 4


class Format(NamedTuple):
    width_px: int
    height_px: int
    name: str
    stride_bytes: int


class VideoStream:
    """Methods raise OSError if the driver refuses. Drivers choose the nearest that they have."""

    def __init__(self, node: VideoNode) -> None:
        self._node = node
        self._memory: list[mmap.mmap] = []

    def set_format(self, width_px: int, height_px: int, name: str) -> Format:
        asked = _FORMAT.pack(CAPTURE, width_px, height_px, name.ljust(4).encode(), _PROGRESSIVE, 0)
        _, width, height, code, _, stride = _FORMAT.unpack(self._node.ask(_SET_FORMAT, asked))
        return Format(width, height, code.decode(errors="replace").strip(), stride)

    def set_rate(self, fps: int) -> float | None:
        """None if the camera does not say."""
        with suppress(OSError, ZeroDivisionError):
            answer = self._node.ask(_SET_RATE, _RATE.pack(CAPTURE, 1, fps))
            _, seconds, frames = _RATE.unpack(answer)
            return float(frames / seconds)
        return None

    def start(self) -> None:
        asked = struct.pack("5I", BUFFERS, CAPTURE, MEMORY_MAPPED, 0, 0)
        for index in range(struct.unpack("5I", self._node.ask(REQUEST_BUFFERS, asked))[0]):
            *_, offset, length = self._buffer(_QUERY, index)
            self._memory.append(mmap.mmap(self._node.descriptor, length, offset=offset))
            self._buffer(_QUEUE, index)
        self._node.ask(_STREAM_ON, struct.pack("I", CAPTURE))

    def next(self, patience_s: float) -> Buffer | None:
        """The oldest buffer that the driver has filled."""
        select.select([self._node.descriptor], [], [], patience_s)
        try:
            index, _, used, flags, seconds, microseconds, *_ = self._buffer(_DEQUEUE)
        except BlockingIOError:
            return None
        data = self._memory[index][:used]
        self._buffer(_QUEUE, index)
        stamp = min(seconds + microseconds / 1e6, time.monotonic())  # some drivers run ahead
        return Buffer(data, stamp, flagged=bool(flags & _DAMAGED))

    def close(self) -> None:
        """The stream ends once the node is closed too."""
        while self._memory:
            self._memory.pop().close()

    def _buffer(self, request: int, index: int = 0) -> tuple[int, ...]:
        asked = _BUFFER.pack(index, CAPTURE, 0, 0, 0, 0, MEMORY_MAPPED, 0, 0)
        return _BUFFER.unpack(self._node.ask(request, asked))
