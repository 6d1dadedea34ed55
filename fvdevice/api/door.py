"""The door's rule on live sockets: what a controller is built on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from fvdevice.api.client import Client
from fvdevice.api.messages import Health, Verdict, now_ms
from fvdevice.api.requests import Clock
from fvdevice.api.rule import DoorRule, RulingReason
from fvdevice.errors import Problem

_ASK_EVERY_MS = 5000
_ASK_AT_MOST_EVERY_MS = 100


@dataclass(frozen=True)
class Ready:
    """The scanner is heard, and its verdicts can be trusted from now on."""


@dataclass(frozen=True)
class Dead:
    """Nothing fresh has been heard for two seconds. `Ready` follows when the scanner is back."""


@dataclass(frozen=True)
class Missed:
    messages: int


@dataclass(frozen=True)
class Ignored:
    """A message that is malformed, or of a kind or version that this door does not know."""


@dataclass(frozen=True)
class Decision:
    unlock: bool
    reason: RulingReason
    verdict: Verdict
    deadline_ms: int  # on `now_ms`; after it, an unlock must not be acted on


DoorEvent = Ready | Dead | Missed | Ignored | Decision | Health


class Door:
    """Iterate over it, or call `poll` from a loop of your own. It reconnects by itself."""

    def __init__(self, client: Client, door: str, *, accept_simulated: bool = False) -> None:
        self._client = client
        self._rule = DoorRule(door, accept_simulated=accept_simulated)
        self._feed = client.listen("verdicts")
        self._asked_ms = -_ASK_EVERY_MS
        self._alive = False
        self._condition: object = None

    def __iter__(self) -> Iterator[DoorEvent]:
        while True:
            yield from self.poll(0.1)

    def poll(self, timeout_s: float) -> Iterator[DoorEvent]:
        """Waits for one message. Health is passed on only when it changes."""
        data = self._feed.receive(timeout_s)
        if data is None:
            yield from self._liveness()
            return
        ruling = self._rule.judge(data, judged_ms := now_ms())
        if ruling.reason == "unknown_run" and self._ask_clock(_ASK_AT_MOST_EVERY_MS):
            ruling = self._rule.judge(data, judged_ms := now_ms())
        yield from self._liveness()
        if ruling.missed:
            yield Missed(ruling.missed)
        match ruling.message:
            case Verdict() as verdict:
                # The caller may have dawdled over the events above.
                deadline_ms = judged_ms + ruling.life_ms
                late = ruling.unlock and now_ms() > deadline_ms
                reason = "expired" if late else ruling.reason
                yield Decision(ruling.unlock and not late, reason, verdict, deadline_ms)
            case Health() as health:
                condition = (health.ready, health.fault, health.warnings)
                if self._alive and condition != self._condition:
                    self._condition = condition
                    yield health
                self._ask_clock(_ASK_EVERY_MS)
            case None:
                yield Ignored()

    def _liveness(self) -> Iterator[DoorEvent]:
        if self._alive != self._rule.alive(now_ms()):
            self._alive = not self._alive
            yield Ready() if self._alive else Dead()

    def _ask_clock(self, unless_within_ms: int) -> bool:
        if now_ms() - self._asked_ms < unless_within_ms:
            return False
        self._asked_ms = now_ms()
        try:
            reading = self._client.request(Clock(), patience_s=0.5)
        except Problem:
            return False  # the next message brings the next try
        self._rule.synchronise(reading, self._asked_ms)
        return True

    def close(self) -> None:
        self._feed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
