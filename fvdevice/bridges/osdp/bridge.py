"""Carries the door's decisions to the panel, and tells what became of each."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from queue import SimpleQueue

from fvdevice.api.door import Dead, Decision, Door, DoorEvent, Ready
from fvdevice.api.messages import now_ms
from fvdevice.bridges.osdp.cards import CardFormat
from fvdevice.bridges.osdp.line import Line
from fvdevice.bridges.osdp.reader import Read, Reader
from fvdevice.config import OsdpConfig

_PANEL_SILENCE_MS = 8000  # the standard's limit for calling a link offline
_HANDSHAKE_MS = 3000

MESSAGES = {
    "ready": "The scanner is heard.",
    "dead": "The scanner is not heard. Is the daemon running, and is osdp.key listed?",
    "panel_online": "The panel is polling.",
    "panel_silent": "No word from the panel. Check the wiring, osdp.address and osdp.baud.",
    "panel_insecure": "The panel calls, but makes no secure channel, so it gets no reads. "
    "Turn that on there, with the key that `fvdevice osdp key` prints.",
    "port_lost": "The RS-485 adapter is gone. Plug it in again.",
    "sent": "Sent {user}'s card.",
    "dropped": "Dropped {user}'s card: the panel did not collect it in time.",
    "no_card": "Sent nothing: {user} has no card number. See `fvdevice users set --help`.",
    "card_too_long": "Sent nothing: {user}'s card number does not fit osdp.format.",
    "refused": "Sent nothing: {user}'s match did not pass the door's rule ({reason}).",
    "duress": "{user} is UNDER DURESS.",
}


@dataclass(frozen=True)
class Note:
    """For the log. It holds no card number, since a number is all that a panel asks for."""

    event: str  # a key of MESSAGES
    user: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        return MESSAGES[self.event].format(user=self.user, reason=self.reason)


def bridge(door: Door, settings: OsdpConfig, key: bytes | None) -> Generator[Note, None, None]:
    """Runs until it is closed. The bus has its own thread: it cannot wait for a slow daemon."""
    cards = CardFormat(settings)
    reads: SimpleQueue[Read] = SimpleQueue()
    notes: SimpleQueue[Note] = SimpleQueue()
    reader = Reader(settings, key, lambda event, read: notes.put(Note(event, read.user)))
    over = threading.Event()

    def serve_bus(line: Line) -> None:
        link = _Link(now_ms(), notes.put)
        while not over.is_set():
            while not reads.empty():
                reader.offer(reads.get())
            answered = line.serve(reader)
            link.update(now_ms(), line.is_open, answered, trusted=reader.secure or not key)

    with closing(Line(settings)) as line, ThreadPoolExecutor(1, "bus") as pool:
        try:
            bus = pool.submit(serve_bus, line)
            while not bus.done():
                for event in door.poll(0.05):
                    yield from _act(event, cards, reads.put)
                while not notes.empty():
                    yield notes.get()
            bus.result()
        finally:
            over.set()


def _act(event: DoorEvent, cards: CardFormat, send: Callable[[Read], None]) -> Iterator[Note]:
    match event:
        case Ready():
            yield Note("ready")
        case Dead():
            yield Note("dead")
        case Decision(unlock, reason, verdict, deadline_ms) if verdict.user:
            if not unlock:
                yield Note("refused", verdict.user, reason)
            elif verdict.card is None:
                yield Note("no_card", verdict.user)
            elif card := cards.card(verdict.card, duress=verdict.duress):
                send(Read(verdict.user, card, deadline_ms))
            else:
                yield Note("card_too_long", verdict.user)
            if verdict.duress:
                yield Note("duress", verdict.user)


class _Link:
    """Tells of each change in how things stand with the panel."""

    def __init__(self, started_ms: int, tell: Callable[[Note], None]) -> None:
        self._tell = tell
        self._state = ""
        self._answered_ms = started_ms
        self._untrusted_since_ms: int | None = None

    def update(self, now_ms: int, is_open: bool, answered: bool, *, trusted: bool) -> None:
        state = self._state
        if answered:
            self._answered_ms = now_ms
            self._untrusted_since_ms = None if trusted else self._untrusted_since_ms or now_ms
        if not is_open:
            state, self._untrusted_since_ms = "port_lost", None
        elif answered and trusted:
            state = "panel_online"
        elif self._untrusted_since_ms:
            # This outlasts silence, since a panel that has been refused stays away for minutes.
            if now_ms - self._untrusted_since_ms > _HANDSHAKE_MS:
                state = "panel_insecure"
        elif now_ms - self._answered_ms > _PANEL_SILENCE_MS:
            state = "panel_silent"
        if state != self._state:
            self._state = state
            self._tell(Note(state))
