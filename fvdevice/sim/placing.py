"""Plays a person at the simulated scanner: places a finger, sees the result, and lifts it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec

from fvdevice.api.client import Subscription
from fvdevice.api.messages import Health, Prompt, Verdict, now_ms
from fvdevice.api.simulation import Fake
from fvdevice.errors import Unavailable
from fvdevice.sim.control import SimControl

_PATIENCE_S = 20.0
_SEATING_PATIENCE_S = 8.0
_FAULT_PATIENCE_S = 1.0
_MESSAGES = msgspec.json.Decoder(Verdict | Health | Prompt)


class Visitor:
    """Hears of results as any subscriber does. The daemon gets only pixels and sensor bits."""

    def __init__(self, control: SimControl, verdicts: Subscription, prompts: Subscription) -> None:
        self._control = control
        self._verdicts = verdicts
        self._prompts = prompts
        self._prompt: Prompt | None = None
        self._health: Health | None = None

    def present(
        self, picture: bytes, fake: Fake | None = None, pulse: Sequence[float] = ()
    ) -> dict[str, Any]:
        """Returns `outcome`, `user`, `reason` and `latency_ms`."""
        self._lift()
        assert self._prompt
        answered = self._prompt.placement
        placed_at = self._control.place(picture, fake, pulse)["at"]
        try:
            outcome, user, reason = self._result(answered, placed_at)
            latency_ms = round((time.monotonic() - placed_at) * 1000, 1)
        finally:
            self._lift()
        return {"outcome": outcome, "user": user, "reason": reason, "latency_ms": latency_ms}

    def _result(self, answered: int, placed_at: float) -> tuple[str, str | None, str]:
        for message in self._messages(_PATIENCE_S):
            waited_s = time.monotonic() - placed_at
            match message:
                case Verdict():
                    return message.outcome, message.user, message.reason
                # Enrolment makes no verdict: the person is to place the finger again.
                case Prompt(
                    show="sample_taken" | "sample_refused" | "enrolled" | "not_enrolled"
                ) if message.placement != answered:
                    return "retry", None, message.hint or message.show
                case Prompt(show="place" | "push_further" | "lift") if (
                    waited_s > _SEATING_PATIENCE_S
                ):
                    break
                case Health(ready=False) if waited_s > _FAULT_PATIENCE_S:
                    return "fault", None, message.fault or "maintenance"
        if self._health and self._health.expires_ms > now_ms():
            return "retry", None, "not_seated"
        raise Unavailable("no_daemon", "The daemon has gone silent. Look at its log.")

    def _lift(self) -> None:
        """Waits until the daemon has seen the scanner empty, unless it cannot see at all."""
        self._control.lift()
        for _ in self._messages(0):
            pass
        if not self._clear():
            any(self._clear() for _ in self._messages(2 * _FAULT_PATIENCE_S))
        if not (self._prompt and self._health):
            raise Unavailable("no_daemon", "The daemon publishes nothing. Look at its log.")

    def _clear(self) -> bool:
        prompt, health = self._prompt, self._health
        return bool(prompt and health and (health.fault or not (prompt.base or prompt.tip)))

    def _messages(self, seconds: float) -> Iterator[Verdict | Health | Prompt]:
        """All that has come or comes within that time."""
        deadline = time.monotonic() + seconds
        while True:
            waiting = time.monotonic() < deadline
            data = self._verdicts.receive(0) or self._prompts.receive(0.001 * waiting)
            if data is None and not waiting:
                return
            if data:
                message: Verdict | Health | Prompt = _MESSAGES.decode(data)
                self._prompt = message if isinstance(message, Prompt) else self._prompt
                self._health = message if isinstance(message, Health) else self._health
                yield message


@contextmanager
def visiting(control: SimControl) -> Iterator[Visitor]:
    control.status()  # says at once if the daemon is down, or the key refused
    with ExitStack() as feeds:
        verdicts, prompts = control.client.listen("verdicts"), control.client.listen("prompts")
        yield Visitor(control, feeds.enter_context(verdicts), feeds.enter_context(prompts))
