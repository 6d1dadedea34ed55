"""The serial port on the panel's RS-485 bus."""

import select
import termios
import time
from contextlib import suppress

import serial

from fvdevice.api.messages import now_ms
from fvdevice.bridges.osdp.reader import MARK, Reader
from fvdevice.config import OsdpConfig
from fvdevice.errors import Unavailable

_WAIT_S = 0.02  # libosdp wants a turn every 50 ms, even on a quiet line
_REPLY_WITHIN_MS = 200
_BITS_A_BYTE = 10
_READ_REPLY_BYTES = 32


class Line:
    """Raises Unavailable if the port is not there at the start. If lost later, it is reopened."""

    def __init__(self, settings: OsdpConfig) -> None:
        self._byte_s = _BITS_A_BYTE / settings.baud
        self._read_ms = now_ms()
        try:
            self._port = serial.Serial(
                settings.port, settings.baud, timeout=0, write_timeout=0.2, exclusive=True
            )
        except (OSError, termios.error) as error:
            raise Unavailable(
                "no_port",
                f"Cannot use {settings.port}: {error}. Check the RS-485 adapter and osdp.port, "
                "and that the fvdevice-osdp service does not hold it already.",
            ) from error

    @property
    def is_open(self) -> bool:
        return self._port.is_open

    def serve(self, reader: Reader) -> bool:
        """Gives the reader one turn. Returns whether it had something to answer."""
        heard, last_read_ms = self._read(), self._read_ms
        self._read_ms = now_ms()
        if self._read_ms - last_read_ms > _REPLY_WITHIN_MS:
            heard = b""  # this process stood still. A late reply would talk over the next message
        # A read has to arrive within its life, not just leave.
        arrival_ms = now_ms() + round(1000 * (2 + _READ_REPLY_BYTES) * self._byte_s)
        if reply := reader.answer(heard, arrival_ms):
            self._write(reply)
        return bool(reply)

    def _read(self) -> bytes:
        try:
            if not self._port.is_open:
                time.sleep(10 * _WAIT_S)
                self._port.open()
            select.select([self._port], [], [], _WAIT_S)
            return self._port.read(4096)
        except (OSError, termios.error):
            self.close()
            return b""

    def _write(self, reply: bytes) -> None:
        try:
            # The panel needs two bytes' time to let go of the bus, and a mark to find the start.
            time.sleep(2 * self._byte_s)
            self._port.write(MARK + reply.removeprefix(MARK))
        except (OSError, termios.error):
            with suppress(OSError, termios.error):
                self._port.reset_output_buffer()  # what is stuck there must not come out later
            self.close()

    def close(self) -> None:
        self._port.close()
