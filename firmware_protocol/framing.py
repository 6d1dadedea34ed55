"""Frames on the wire: a zero, the payload and its CRC-16 stuffed by COBS, and a zero.

COBS is from Cheshire and Baker, "Consistent Overhead Byte Stuffing" (1999). Frames are short, so
its special case for a run of 254 bytes never arises.
"""

from binascii import crc_hqx

MAX_FRAME_BYTES = 48  # between the zeros


def frame(payload: bytes) -> bytes:
    """The leading zero ends whatever noise came before, so that it costs no frame."""
    checked = payload + _crc(payload).to_bytes(2, "big")
    return b"\0" + b"".join(bytes([len(run) + 1]) + run for run in checked.split(b"\0")) + b"\0"


class Deframer:
    """Turns bytes, split anywhere, into the payloads of the frames that arrived whole."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        *frames, partial = (self._partial + data).split(b"\0")
        self._partial = partial[: MAX_FRAME_BYTES + 1]  # enough to know it for too long
        return [payload for stuffed in frames if (payload := _payload(stuffed))]


def _payload(stuffed: bytes) -> bytes:
    """Empty for a damaged frame."""
    if len(stuffed) > MAX_FRAME_BYTES:
        return b""
    runs = []
    while stuffed:
        length = stuffed[0]
        if length > len(stuffed):
            return b""
        runs.append(stuffed[1:length])
        stuffed = stuffed[length:]
    checked = b"\0".join(runs)
    return checked[:-2] if _crc(checked) == 0 else b""


def _crc(data: bytes) -> int:
    """CRC-16/CCITT-FALSE. Over data that ends with its own CRC, high byte first, it gives 0."""
    return crc_hqx(data, 0xFFFF)
