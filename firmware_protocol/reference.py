"""The board's end of the link in Python. avr/ holds the same in C, and one suite tests both."""

from dataclasses import dataclass
from typing import Protocol

from firmware_protocol import messages
from firmware_protocol.framing import Deframer, frame
from firmware_protocol.messages import (
    COOLING,
    DEBOUNCE_MS,
    DEFAULT_MAX_LEVEL,
    LAMP_MS,
    LEDS,
    MAX_LEASE_MS,
    MAX_ON_MS,
    REPORT_MS,
    SENSORS,
    Flag,
    Hello,
    Lamp,
    Light,
    Show,
    State,
    Welcome,
)

_DARK = bytes(LEDS)


class Chip(Protocol):
    """A board seen from its pins, with time passing only on request."""

    @property
    def levels(self) -> bytes: ...

    @property
    def lamp(self) -> Lamp: ...

    def set_sensors(self, base: bool, tip: bool) -> None: ...

    def receive(self, data: bytes) -> None: ...

    def run(self, ms: int) -> bytes:
        """Let time pass, and return all that the board has sent since the last call."""

    def quiet_ms(self) -> int:
        """For how long nothing will happen unless an input changes. At least 1."""

    def reset(self) -> None: ...


@dataclass
class _Sensor:
    closed: bool = False  # at the pin
    reported: bool = False
    differed_ms: int = 0

    def settles(self) -> bool:
        """Call once a millisecond. True when the pin has held a new value for long enough."""
        self.differed_ms = self.differed_ms + 1 if self.closed != self.reported else 0
        if self.differed_ms < DEBOUNCE_MS:
            return False
        self.reported, self.differed_ms = self.closed, 0
        return True


class ReferenceBoard:
    """A Chip that does exactly what docs/protocol.md asks."""

    def __init__(self, serial: str, max_level: int = DEFAULT_MAX_LEVEL) -> None:
        self._serial = serial.encode()
        self._max_level = max_level
        self._sensors = [_Sensor() for _ in range(SENSORS)]
        self.reset()

    def reset(self) -> None:
        self.levels, self.lamp = _DARK, Lamp.OFF
        self._sensors = [_Sensor(sensor.closed) for sensor in self._sensors]
        self._session = self._sequence = self._changes = 0
        self._lease_ms = self._lamp_ms = self._on_ms = 0
        self._resting = False
        self._report_ms = REPORT_MS
        self._deframer = Deframer()
        self._sent = b""

    def set_sensors(self, base: bool, tip: bool) -> None:
        self._sensors[0].closed, self._sensors[1].closed = base, tip

    def receive(self, data: bytes) -> None:
        for message in map(messages.unpack, self._deframer.feed(data)):
            if isinstance(message, Hello) and message.session:
                self._greet(message)
            elif isinstance(message, Light | Show) and message.session == self._session != 0:
                # A repeat or a straggler is answered, but neither obeyed nor renews a lease.
                if 0 < (message.sequence - self._sequence) % 256 < 128:
                    self._obey(message)
                self._report()

    def run(self, ms: int) -> bytes:
        for _ in range(ms):
            self._tick()
        sent, self._sent = self._sent, b""
        return sent

    def quiet_ms(self) -> int:
        waits = [DEBOUNCE_MS - s.differed_ms for s in self._sensors if s.closed != s.reported]
        return min([self._report_ms, self._lease_ms or REPORT_MS, *waits])

    def _greet(self, hello: Hello) -> None:
        if hello.session != self._session:
            self._session, self._sequence = hello.session, hello.sequence
            self.levels, self.lamp = _DARK, Lamp.OFF
        identity = messages.PROTOCOL, bytes(messages.FIRMWARE), self._serial
        self._send(
            Welcome(hello.sequence, self._session, *identity, LEDS, SENSORS, self._max_level)
        )
        self._report()

    def _obey(self, command: Light | Show) -> None:
        self._sequence, self._lamp_ms = command.sequence, LAMP_MS
        if isinstance(command, Show):
            self.lamp = Lamp(command.lamp) if command.lamp <= Lamp.BAD else Lamp.OFF
            return
        self._lease_ms = 0 if self._resting else min(command.lease_ms, MAX_LEASE_MS)
        ceiling = self._max_level if self._lease_ms else 0
        self.levels = bytes(min(level, ceiling) for level in command.levels)

    def _tick(self) -> None:
        before = self.levels, self.lamp, self._resting
        self._limit_on_time()
        self._lease_ms = max(self._lease_ms - 1, 0)
        self._lamp_ms = max(self._lamp_ms - 1, 0)
        if not self._lease_ms or self._resting:
            self.levels = _DARK
        if not self._lamp_ms:
            self.lamp = Lamp.OFF
        edges = self._sensors[0].settles() + self._sensors[1].settles()
        self._changes = (self._changes + edges) % 2**16
        self._report_ms -= 1
        if edges or not self._report_ms or before != (self.levels, self.lamp, self._resting):
            self._report()

    def _limit_on_time(self) -> None:
        self._on_ms = max(self._on_ms - COOLING, 0) if self.levels == _DARK else self._on_ms + 1
        if self._on_ms in (0, MAX_ON_MS):
            self._resting = self._on_ms > 0

    def _report(self) -> None:
        base, tip = (sensor.reported for sensor in self._sensors)
        flags = base * Flag.BASE + tip * Flag.TIP + self._resting * Flag.RESTING
        self._send(
            State(self._sequence, self._session, flags, self._changes, self.levels, self.lamp)
        )
        self._report_ms = REPORT_MS

    def _send(self, report: messages.Report) -> None:
        self._sent += frame(messages.pack(report))
