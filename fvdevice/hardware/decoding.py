"""From the buffers that a camera's driver fills to frames."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import simplejpeg

from fvdevice.config import CameraConfig
from fvdevice.hardware.camera import Frame

_DEPTHS = (8, 10, 12, 14, 16)
# Many sound cameras pad their JPEG data. Any other complaint means that some of it is missing.
_PADDING = re.compile(r" \d extraneous bytes|extraneous bytes before marker 0xd9")


@dataclass(frozen=True, eq=False)
class Buffer:
    data: bytes
    stamp: float  # the driver's, on the monotonic clock
    flagged: bool = False  # the driver knows it to be damaged


class Decoder:
    """For one camera, for as long as it is open.

    Luma is never stretched, since drivers misreport its range. Y16 may use only its low bits, and
    no driver says how many, so the depth is that of the brightest pixel so far.
    """

    def __init__(self, config: CameraConfig, stride_bytes: int = 0) -> None:
        self._config = config
        self._row_bytes = config.width_px * (1 if config.format == "GREY" else 2)
        self._stride_bytes = max(stride_bytes, self._row_bytes)
        self._bits = 10 if config.format == "Y10" else 8

    def decode(self, buffer: Buffer) -> Frame | None:
        """None for a frame that was damaged on its way."""
        if buffer.flagged:
            return None
        is_jpeg = self._config.format == "MJPG"
        pixels = self._decompress(buffer.data) if is_jpeg else self._unpack(buffer.data)
        if pixels is None:
            return None
        if self._config.format == "Y16":
            used = max(int(pixels.max()).bit_length(), self._bits)
            self._bits = next(depth for depth in _DEPTHS if depth >= used)
        return Frame(pixels, buffer.stamp - self._config.exposure_s, self._bits)

    def _unpack(self, data: bytes) -> Any:
        size = self._config.height_px * self._stride_bytes
        if len(data) < size:
            return None
        rows = np.frombuffer(data, np.uint8, size).reshape(-1, self._stride_bytes)
        rows = rows[:, : self._row_bytes]
        match self._config.format:
            case "GREY":
                return rows.copy()
            case "YUYV":
                return rows[:, ::2].copy()
        return rows.copy().view("<u2")

    def _decompress(self, data: bytes, strict: bool = True) -> Any:
        size = self._config.height_px, self._config.width_px
        try:
            if simplejpeg.decode_jpeg_header(data, strict=False)[:2] != size:
                return None
            return simplejpeg.decode_jpeg(data, "GRAY", strict=strict)[..., 0]
        except (KeyError, ValueError) as complaint:  # the first, for a garbled header
            padded = strict and _PADDING.search(str(complaint)) and b"\xff\xd9" in data
            return self._decompress(data, strict=False) if padded else None
