"""The door's acceptance rule, with no I/O and no clock of its own.

It unlocks for a match that is authentic, meant for this door, fresh and unused. Authentic is the
caller's part: feed it only what came through a CURVE connection to the device's own key.

Neither arrival nor wall time proves that a message is fresh. So the door asks for the device's
clock, and notes when it *sent* the question. The device read its clock after that, which from then
on gives an upper bound on the device's time to hold each expiry against.
"""

from dataclasses import dataclass
from typing import Literal

import msgspec

from fvdevice.api.messages import LIFE_MS, VERSION, Health, Outcome, Verdict
from fvdevice.api.results import ClockReading

_MESSAGES = msgspec.json.Decoder(Verdict | Health)
_DRIFT = 1000  # the device's clock may gain one part in this many on the door's
_ROUNDING_MS = 5

RulingReason = Literal[
    "malformed",
    "unknown_run",
    "repeat",
    "other_door",
    "simulated",
    "expired",
    "clock_slipped",
    "health",
    Outcome,
]


@dataclass(frozen=True)
class Ruling:
    unlock: bool
    reason: RulingReason
    message: Verdict | Health | None = None
    missed: int = 0  # messages lost just before this one
    life_ms: int = 0  # how much longer an unlock may be acted on


class DoorRule:
    """All times passed in are the door's own monotonic milliseconds."""

    def __init__(self, door: str, *, accept_simulated: bool = False) -> None:
        self._door = door
        self._accept_simulated = accept_simulated
        self._run: str | None = None
        self._used_seq = 0
        self._asked_ms = 0
        self._device_ms = 0
        self._alive_until_ms = -1

    def synchronise(self, reading: ClockReading, asked_ms: int) -> None:
        if reading["run"] != self._run:
            # What was published before now may have been used before this door restarted.
            self._run, self._used_seq, self._alive_until_ms = reading["run"], reading["seq"], -1
        self._asked_ms, self._device_ms = asked_ms, reading["at_ms"]

    def alive(self, now_ms: int) -> bool:
        """Whether the last message heard is still fresh. A quiet device sends two a second."""
        return self._run is not None and self._latest_device_ms(now_ms) <= self._alive_until_ms

    def judge(self, data: bytes, now_ms: int) -> Ruling:
        try:
            message: Verdict | Health = _MESSAGES.decode(data)
        except (ValueError, RecursionError):
            return Ruling(False, "malformed")
        if message.v != VERSION:
            return Ruling(False, "malformed")
        if message.run != self._run:
            return Ruling(False, "unknown_run", message)
        expires_ms = min(message.expires_ms, message.at_ms + LIFE_MS)
        self._alive_until_ms = max(self._alive_until_ms, expires_ms)
        if message.seq <= self._used_seq:
            return Ruling(False, "repeat", message)
        missed, self._used_seq = message.seq - self._used_seq - 1, message.seq
        life_ms = expires_ms - self._latest_device_ms(now_ms)
        if objection := self._objection(message, life_ms):
            return Ruling(False, objection, message, missed)
        return Ruling(True, "match", message, missed, life_ms)

    def _objection(self, message: Verdict | Health, life_ms: int) -> RulingReason | None:
        if message.door != self._door:
            return "other_door"
        if message.simulated and not self._accept_simulated:
            return "simulated"
        if life_ms < 0:
            return "expired"
        if life_ms > LIFE_MS + _ROUNDING_MS:
            return "clock_slipped"  # a message from the future: the door's clock has stood still
        if isinstance(message, Health):
            return "health"
        if message.outcome != "match":
            return message.outcome
        return None if message.user else "malformed"

    def _latest_device_ms(self, now_ms: int) -> int:
        elapsed_ms = now_ms - self._asked_ms
        return self._device_ms + elapsed_ms + elapsed_ms // _DRIFT
