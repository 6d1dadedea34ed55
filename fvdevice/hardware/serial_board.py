"""The board on a serial port."""

import errno
import secrets
import select
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import serial

from firmware_protocol.host import Host
from firmware_protocol.messages import BAUD, PROTOCOL, SENSORS, Flag, State
from fvdevice.hardware.board import DARK, LEASE_MS, LEDS, BoardInfo, Lamp, Sensors
from fvdevice.hardware.faults import HardwareFault

BOOT_S = 3.0  # opening the port resets a Nano, and its bootloader takes up to two seconds
SILENCE_S = 1.0  # ten reports missed
RESEND_S = 0.05  # an FTDI adapter may hold a reply for 16 ms
# A longer gap between two looks at the port is the host's own pause, and not the board's silence.
LONGEST_LOOK_S = 0.25


class SerialBoard:
    """A Board. It has no thread: a host that hangs stops renewing the light, which goes out."""

    def __init__(self, port: str) -> None:
        self._path = port
        self._port = _open(port)
        self._host = Host(session=1 + secrets.randbelow(2**32 - 1))
        self._looked_at = time.monotonic()
        self._listened_s = self._heard_at_s = 0.0
        with ExitStack() as on_failure, self._watching_for_loss():
            on_failure.callback(self._port.close)
            self.info = self._handshake()
            on_failure.pop_all()

    def light(self, levels: Sequence[int]) -> float:
        self._check()
        self._host.light(levels, LEASE_MS)
        self._deliver()
        acknowledged_at = time.monotonic()
        if any(levels):
            self.require_rested()
        return acknowledged_at

    def require_rested(self) -> None:
        if self._state.flags & Flag.RESTING:
            raise HardwareFault(
                "board_resting",
                "The LEDs have been on for as long as the board allows. "
                "Wait ten seconds and try again.",
            )

    def lamp(self, lamp: Lamp) -> None:
        self._check()
        self._host.show(lamp)
        self._deliver()

    def sensors(self) -> Sensors:
        self._check()
        flags = self._state.flags
        return Sensors(bool(flags & Flag.BASE), bool(flags & Flag.TIP), self._host.changes)

    def close(self) -> None:
        # If the board cannot be told, its lease puts the light out.
        with suppress(HardwareFault):
            self.light(DARK)
            self.lamp(Lamp.OFF)
        with suppress(OSError):
            self._port.close()

    @property
    def _state(self) -> State:
        assert self._host.state is not None, "the handshake waits for a state"
        return self._host.state

    def _handshake(self) -> BoardInfo:
        # The board speaks first, so nothing is written to a bootloader or to some other device.
        self._wait(lambda: self._heard_at_s > 0, BOOT_S, sending=False)
        self._deliver()
        welcome = self._host.welcome
        assert welcome is not None
        if (welcome.protocol, welcome.leds, welcome.sensors) != (PROTOCOL, LEDS, SENSORS):
            raise HardwareFault(
                "board_incompatible",
                f"The board on {self._path} speaks protocol {welcome.protocol} with {welcome.leds} "
                f"LEDs and {welcome.sensors} sensors, not protocol {PROTOCOL} with {LEDS} and "
                f"{SENSORS}. Run `fvdevice firmware flash`.",
            )
        self._wait(lambda: self._host.state is not None, SILENCE_S, sending=False)
        return BoardInfo(
            firmware=".".join(map(str, welcome.firmware)),
            serial=welcome.serial.rstrip(b"\0").decode(errors="replace"),
            max_level=welcome.max_level,
        )

    def _check(self) -> None:
        with self._watching_for_loss():
            self._listen(0)
        # A command left unanswered has raised before: what the board did with it is unknown.
        if self._host.unanswered or self._listened_s - self._heard_at_s > SILENCE_S:
            raise self._silent()

    def _deliver(self) -> None:
        with self._watching_for_loss():
            self._wait(lambda: not self._host.unanswered, SILENCE_S, sending=True)

    def _wait(self, done: Callable[[], bool], patience_s: float, *, sending: bool) -> None:
        started_s = send_at_s = self._listened_s
        while not done():
            if self._listened_s - started_s > patience_s:
                raise self._silent()
            if sending and self._listened_s >= send_at_s:
                self._port.write(self._host.unanswered)
                send_at_s = self._listened_s + RESEND_S
            self._listen(RESEND_S)

    def _listen(self, timeout_s: float) -> None:
        data = (
            self._port.read(1 << 16) if select.select([self._port], [], [], timeout_s)[0] else b""
        )
        now = time.monotonic()
        self._listened_s += min(now - self._looked_at, LONGEST_LOOK_S)
        self._looked_at = now
        if self._host.receive(data):
            self._heard_at_s = self._listened_s
        if self._host.was_reset:
            raise HardwareFault(
                "board_reset",
                f"The board on {self._path} has restarted. If it does so again, check its USB "
                "cable, and that the LEDs do not draw more current than their supply gives.",
            )

    def _silent(self) -> HardwareFault:
        return HardwareFault(
            "board_silent",
            f"The board on {self._path} does not answer. Check that this is the scanner's port "
            "and replug it; a new board needs `fvdevice firmware flash`.",
        )

    @contextmanager
    def _watching_for_loss(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException as error:
            raise self._silent() from error
        except (OSError, termios.error) as error:
            raise HardwareFault(
                "board_missing", f"The board on {self._path} has gone. Check its USB cable."
            ) from error


def _open(path: str) -> serial.Serial:
    try:
        return serial.Serial(path, BAUD, timeout=0, write_timeout=SILENCE_S, exclusive=True)
    except (OSError, termios.error) as error:
        raise _why_not(path, error.args[0]) from error


def _why_not(path: str, code: object) -> HardwareFault:
    if code in (errno.EACCES, errno.EPERM):
        return HardwareFault(
            "board_forbidden",
            f"This user may not open {path}. Run the command with sudo, or join the group dialout.",
        )
    if code in (errno.EAGAIN, errno.EBUSY):
        return HardwareFault(
            "board_busy",
            f"Another program is using {path}. Stop it: `sudo fuser -v {path}` shows which.",
        )
    return HardwareFault(
        "board_missing",
        f"There is no serial port at {path}. Plug the board in, or set board.port to its name in "
        "/dev/serial/by-id/.",
    )
