"""The host's end of the link: one session, with one command in flight."""

from collections.abc import Sequence

from firmware_protocol.framing import Deframer, frame
from firmware_protocol.messages import (
    LEDS,
    Hello,
    Lamp,
    Light,
    Show,
    State,
    Welcome,
    pack,
    unpack,
)


class Host:
    """Feed it what arrives, and send `unanswered` again and again until it is empty."""

    def __init__(self, session: int) -> None:
        """`session` is a random number from 1 to 2**32 - 1."""
        self.unanswered = frame(pack(Hello(0, session)))
        self.welcome: Welcome | None = None
        self.state: State | None = None
        self.changes = 0  # sensor edges in this session; unlike the board's count it never wraps
        self.was_reset = False
        self._session = session
        self._sequence = 0
        self._deframer = Deframer()

    def light(self, levels: Sequence[int], lease_ms: int) -> None:
        if len(levels) != LEDS:
            raise ValueError(f"expected {LEDS} levels, not {len(levels)}")
        # Through a list, since bytes() would copy the memory of an array of wider integers.
        self._issue(Light(self._next_sequence(), self._session, bytes(list(levels)), lease_ms))

    def show(self, lamp: Lamp) -> None:
        self._issue(Show(self._next_sequence(), self._session, lamp))

    def receive(self, data: bytes) -> bool:
        """Take in bytes from the board. True if they completed a frame: the board is alive."""
        payloads = self._deframer.feed(data)
        for message in map(unpack, payloads):
            if isinstance(message, Welcome) and not self.welcome:
                if message.session == self._session:
                    self.welcome, self.unanswered = message, b""
            elif isinstance(message, State) and self.welcome:
                self._follow(message)
        return bool(payloads)

    def _follow(self, state: State) -> None:
        if state.session != self._session:
            self.was_reset = True
            return
        if self.state:
            self.changes += (state.changes - self.state.changes) % 2**16
        self.state = state
        if state.sequence == self._sequence:
            self.unanswered = b""

    def _next_sequence(self) -> int:
        return (self._sequence + 1) % 256

    def _issue(self, command: Light | Show) -> None:
        if self.unanswered:
            raise RuntimeError("the previous command has not been answered")
        self._sequence, self.unanswered = command.sequence, frame(pack(command))
