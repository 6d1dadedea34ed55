"""A board behind a real pseudo-terminal, so that the real serial driver is what talks to it."""

import os
import select
import threading
import time
import tty
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from firmware_protocol.messages import DEBOUNCE_MS
from firmware_protocol.reference import Chip, ReferenceBoard
from fvdevice.hardware.board import DARK, Lamp
from fvdevice.sim.hand import Contact

# A chip that cannot keep up with the clock loses time, rather than answering ever later.
MOST_CATCH_UP_MS = 200


class SimulatedBoard:
    """Plugged in from the start, with its port linked at `link`. Safe to call from any thread."""

    def __init__(self, link: Path, serial: str = "SIMULATED", chip: Chip | None = None) -> None:
        self.link = link
        self._chip = chip or ReferenceBoard(serial)
        self._lock = threading.Lock()  # guards the chip
        self._plugging = threading.Lock()
        self._port: _Port | None = None
        self._stalled = False
        self._ran_until = time.monotonic()
        self._settling_ms = 0
        self._history: deque[tuple[float, tuple[int, ...]]] = deque([(0.0, DARK)], maxlen=64)
        self._contacts: Iterator[Contact] = iter(())
        self._contact: Contact | None = None  # the next
        self.plug()

    @property
    def lamp(self) -> Lamp:
        with self._lock:
            return self._chip.lamp

    @property
    def levels(self) -> tuple[int, ...]:
        return self.history()[-1][1]

    def history(self) -> list[tuple[float, tuple[int, ...]]]:
        """The last changes of the six levels, each with its time.monotonic(), oldest first."""
        with self._lock:
            return list(self._history)

    def set_sensors(self, base: bool, tip: bool, later: Iterable[Contact] = ()) -> None:
        """Each of `later` holds from its time. They may never end."""
        with self._lock:
            self._catch_up()
            # No hand is quicker than the debounce, but a script is: let the last change settle.
            self._run(self._settling_ms)
            self._contacts = iter(later)
            self._contact = Contact(time.monotonic(), base, tip)
            self._make_contact()
            self._settling_ms = DEBOUNCE_MS + 1
            if self._port:
                self._port.wake()

    def stall(self, stalled: bool) -> None:
        """Lose every byte, both ways. The chip runs on, so its lease still ends."""
        self._stalled = stalled

    def reset(self) -> None:
        with self._lock:
            self._chip.reset()
            self._run(0)

    def plug(self) -> None:
        with self._plugging, self._lock:
            if self._port is None:
                self._ran_until = time.monotonic()
                self._port = _Port(self.link)
                self._thread = threading.Thread(
                    target=self._serve, args=[self._port], name="simulated board", daemon=True
                )
                self._thread.start()

    def unplug(self) -> None:
        with self._plugging:
            with self._lock:
                port, self._port = self._port, None
            if port:
                port.wake()
                self._thread.join()
                port.close()
                self.reset()

    def close(self) -> None:
        self.unplug()

    def _serve(self, port: "_Port") -> None:
        wait_s = 0.0
        while self._port is port:
            data = port.read(wait_s)
            with self._lock:
                self._catch_up()
                if not self._stalled:
                    self._chip.receive(data)
                self._run(0)
                due = self._ran_until + self._chip.quiet_ms() / 1000
                wait_s = min(due, self._contact.at if self._contact else due) - time.monotonic()

    def _catch_up(self) -> None:
        now = time.monotonic()
        while self._contact and self._contact.at <= now:
            self._run_until(self._contact.at)
            self._make_contact()
        self._run_until(now)

    def _make_contact(self) -> None:
        assert self._contact
        self._chip.set_sensors(self._contact.base, self._contact.tip)
        self._contact = next(self._contacts, None)

    def _run_until(self, moment: float) -> None:
        elapsed_ms = max(int((moment - self._ran_until) * 1000), 0)
        self._ran_until += elapsed_ms / 1000
        self._run(min(elapsed_ms, MOST_CATCH_UP_MS))

    def _run(self, ms: int) -> None:
        sent = self._chip.run(ms)
        self._settling_ms = max(self._settling_ms - ms, 0)
        levels = tuple(self._chip.levels)
        if levels != self._history[-1][1]:
            self._history.append((time.monotonic(), levels))
        if sent and self._port and not self._stalled:
            self._port.write(sent)


class _Port:
    """The board's end of a pseudo-terminal."""

    def __init__(self, link: Path) -> None:
        self._link = link
        # The host's end stays open here too, or reading would fail whenever no host has it.
        self._near, self._far = os.openpty()
        self._woken, self._waker = os.pipe()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._far))

    def read(self, timeout_s: float) -> bytes:
        ready, _, _ = select.select([self._near, self._woken], [], [], max(timeout_s, 0))
        if self._woken in ready:
            os.read(self._woken, 4096)
        with suppress(BlockingIOError):
            return os.read(self._near, 4096)
        return b""

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # as on a wire, what nobody reads is lost
            os.write(self._near, data)

    def wake(self) -> None:
        os.write(self._waker, b"!")

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        for descriptor in (self._near, self._far, self._woken, self._waker):
            os.close(descriptor)
