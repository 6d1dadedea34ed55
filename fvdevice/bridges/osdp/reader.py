"""libosdp's reader as bytes in and bytes out, with no thread and no port of its own.

Left alone, libosdp has two ways to open a door for someone long gone. It queues a read until the
next poll, however late. And it keeps its last reply for a panel that asks again, which a panel
does for many seconds after a line is cut. So every reply passes a check on its way out.
"""

import binascii
import ctypes
import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import osdp
from osdp import commands, events

from fvdevice.bridges.osdp.cards import Card
from fvdevice.config import OsdpConfig

MARK = b"\xff"  # may come before a message
_START = 0x53
_SEQUENCE, _CRC = 0x03, 0x04  # in a message's control byte
_NO_NEWS = b"\x40"  # osdp_ACK
_NEW_SESSION = b"\x41\x06"  # osdp_NAK: the conditions of the secure channel are not met
# Panels drive a reader's light and buzzer whether it has them or not, and mind a refusal.
_CAPABILITIES = osdp.PDCapabilities(
    [
        (osdp.Capability.CardDataFormat, 1, 0),
        (osdp.Capability.LEDControl, 4, 2),
        (osdp.Capability.AudibleControl, 2, 1),
    ]
)


@dataclass(frozen=True)
class Read:
    user: str
    card: Card
    deadline_ms: int


class _Wire(osdp.Channel):
    def __init__(self) -> None:
        self.heard = self.reply = b""

    def read(self, max_bytes: int) -> bytes:
        data, self.heard = self.heard[:max_bytes], self.heard[max_bytes:]
        return data

    def write(self, buf: bytes) -> int:
        self.reply = buf
        return len(buf)

    def flush(self) -> None:
        self.heard = b""


class Reader:
    """With a key it speaks only over the secure channel, and without one only in plain.

    `report` is told "sent" or "dropped" of each read, and "dropped" after "sent" if the panel
    asks for it again too late. `keep_key` puts the reader in install mode, to be given a key.
    """

    def __init__(
        self,
        settings: OsdpConfig,
        key: bytes | None,
        report: Callable[[str, Read], object] = lambda *_: None,
        keep_key: Callable[[bytes], object] | None = None,
    ) -> None:
        self._report = report
        self._keep_key = keep_key
        self._wire = _Wire()
        # A secure session cannot go on without the reply that was lost, so it is ended.
        self._too_late = _NEW_SESSION if key else _NO_NEWS
        flags = [osdp.LibFlag.EnforceSecure] if key else []
        flags += [osdp.LibFlag.InstallMode] if keep_key else []
        info = osdp.PDInfo(settings.address, self._wire, key, flags=flags, baud_rate=settings.baud)
        self._waiting: deque[Read] = deque()  # mirrors libosdp's queue
        self._carried: tuple[bytes, Read] | None = None  # the last reply that held a read
        osdp.set_log_handler(lambda *_: None)  # it would write a line for each stray byte
        # Its challenges come from C's rand(), which it never seeds. Each start would repeat them,
        # and a recording of the panel would pass for the panel.
        ctypes.CDLL(None).srand(secrets.randbits(31))
        self._device = osdp.PeripheralDevice(
            info, _CAPABILITIES, osdp.LogLevel.Emergency, self._obey, self._settled
        )

    @property
    def secure(self) -> bool:
        return self._device.is_sc_active()

    def offer(self, read: Read) -> None:
        if self._device.submit_event(events.CardRead(data=read.card.data, bits=read.card.bits)):
            self._waiting.append(read)

    def answer(self, heard: bytes, now_ms: int) -> bytes:
        """Takes what came down the line, if anything. Returns what to send back at once."""
        if any(now_ms > read.deadline_ms for read in self._waiting):
            self._requeue(now_ms)
        self._wire.heard, self._wire.reply = self._wire.heard + heard, b""
        # Each pass deals with one message, and a shared bus carries other readers' too.
        for _ in range(1 + heard.count(_START)):
            self._device.ctx.refresh()
        while self._device.get_command(-1):  # its record of commands would grow for ever
            pass
        match self._carried:
            case (self._wire.reply, read) if now_ms > read.deadline_ms:
                self._report("dropped", read)
                return _in_place_of(self._wire.reply, self._too_late)
        return self._wire.reply

    def _requeue(self, now_ms: int) -> None:
        self._device.flush_events()
        reads, self._waiting = self._waiting, deque()
        for read in reads:
            if now_ms > read.deadline_ms:
                self._report("dropped", read)
            else:
                self.offer(read)

    def _settled(self, _: osdp.Event, status: osdp.CompletionStatus) -> None:
        if status is osdp.CompletionStatus.Ok:
            read = self._waiting.popleft()
            self._carried = (self._wire.reply, read)
            self._report("sent", read)
        elif status is osdp.CompletionStatus.Failed:
            self._report("dropped", self._waiting.popleft())

    def _obey(self, command: osdp.Command) -> osdp.Command | None:
        match command:
            case commands.Status(type=kind):  # no tampering, no loss of power, nothing attached
                local = kind is osdp.StatusReportType.Local
                return commands.Status(type=kind, report=bytes(2 * local))
            case commands.LED() | commands.Buzzer():
                return None
            case commands.Keyset(data=key) if self._keep_key:
                self._keep_key(key)
                return None
        # A new key, address or speed would be lost at the next start, and the reader with it.
        raise osdp.NakError(osdp.NakCode.Record)


def _in_place_of(reply: bytes, content: bytes) -> bytes:
    """A plain reply under the same number. After any other number, a panel stays away for long."""
    _, address, _, _, control, *_ = reply.removeprefix(MARK)
    has_crc = bool(control & _CRC)
    length = 6 + len(content) + has_crc
    head = bytes([_START, address, length, 0, control & (_CRC | _SEQUENCE)]) + content
    crc, checksum = binascii.crc_hqx(head, 0x1D0F).to_bytes(2, "little"), bytes([-sum(head) % 256])
    return head + (crc if has_crc else checksum)
