"""libosdp's own panel, joined to a reader's pty by a line that can be cut."""

import os
import tty

import osdp

CARD_READ = 0x50


def reply_code(frame):
    frame = frame.removeprefix(b"\xff")
    return frame[5 + (frame[5] if frame[4] & 0x08 else 0)]  # after the security block, if any


class Bus(osdp.Channel):
    """The panel's end. As on copper, what is sent down a cut line is lost."""

    def __init__(self, link):
        self.link = link
        self.cut = False
        self.cut_at_next_read = False
        self.from_reader = b""
        self.plug()

    def plug(self):
        self._panel_end, self._reader_end = os.openpty()
        tty.setraw(self._reader_end)
        os.set_blocking(self._panel_end, False)
        self.link.symlink_to(os.ttyname(self._reader_end))

    def unplug(self):
        self.link.unlink()
        os.close(self._panel_end)
        os.close(self._reader_end)

    def read(self, max_bytes):
        try:
            data = os.read(self._panel_end, max_bytes)
        except BlockingIOError:
            return b""
        self.from_reader += data
        if self.cut_at_next_read and reply_code(data) == CARD_READ:
            self.cut, self.cut_at_next_read = True, False
        return b"" if self.cut else data

    def write(self, buf):
        return len(buf) if self.cut else os.write(self._panel_end, buf)

    def flush(self):
        while self.read(256):
            pass


class Panel(osdp.ControlPanel):
    """`cards` holds each read that it has been given, as a string of bits."""

    def __init__(self, bus, key, address=0, flags=None):
        if flags is None:
            flags = [osdp.LibFlag.EnforceSecure] if key else []
        self.cards = []
        info = osdp.PDInfo(address, bus, key, flags=flags)
        super().__init__([info], osdp.LogLevel.Emergency, self._note)

    def _note(self, _, event):
        if isinstance(event, osdp.events.CardRead):
            self.cards.append("".join(f"{byte:08b}" for byte in event.data)[: event.bits])
        return 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.teardown()
