"""A host's-eye view of a board, with time under the test's control."""

from firmware_protocol.framing import Deframer, frame
from firmware_protocol.messages import LEDS, Hello, Light, Show, State, pack, unpack

DARK = bytes(LEDS)
LEVELS = bytes([10, 20, 30, 40, 50, 60])
SESSION = 0x0A000B0C  # holds a zero, which must be stuffed
REPLY_MS = 4  # both ways on the wire, behind a report already being sent


class Bench:
    def __init__(self, chip):
        self.chip = chip
        self.sequence = 0
        self.state = None
        self._deframer = Deframer()

    def wait(self, ms):
        """All that the board says meanwhile."""
        heard = [unpack(payload) for payload in self._deframer.feed(self.chip.run(ms))]
        self.state = next((m for m in reversed(heard) if isinstance(m, State)), self.state)
        return heard

    def send(self, message):
        self.chip.receive(frame(pack(message)))
        return self.wait(REPLY_MS)

    def hello(self, session=SESSION):
        self.sequence = 0
        return self.send(Hello(0, session))

    def light(self, levels=LEVELS, lease_ms=500):
        self.sequence = (self.sequence + 1) % 256
        return self.send(Light(self.sequence, SESSION, bytes(levels), lease_ms))

    def show(self, lamp):
        self.sequence = (self.sequence + 1) % 256
        return self.send(Show(self.sequence, SESSION, lamp))

    def ms_until_dark(self, limit_ms=3000):
        for ms in range(limit_ms):
            if self.chip.levels == DARK:
                return ms
            self.wait(1)
        raise AssertionError("the light stayed on")
