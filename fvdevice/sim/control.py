"""The hand that works a running simulator, from any process of the same user."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from fvdevice.config import Config
from fvdevice.errors import BadInput, Unavailable

_TIMEOUT_S = 30


class Place(msgspec.Struct, tag=True):
    picture: bytes | None  # None is the calibration diffuser


class Lift(msgspec.Struct, tag=True):
    pass


class Touch(msgspec.Struct, tag=True):
    base: bool
    tip: bool


class SetFault(msgspec.Struct, tag=True):
    name: str
    on: bool
    part: str | None


class Look(msgspec.Struct, tag=True):
    pass


Action = Place | Lift | Touch | SetFault | Look


class Status(msgspec.Struct):
    """The simulator, just after an action."""

    at: float  # time.monotonic() of the action
    levels: tuple[int, ...]
    lamp: str
    faults: list[str]


class Rejection(msgspec.Struct):
    reason: str
    message: str


class SimControl:
    """Each method raises BadInput if the simulator objects, or Unavailable if it is not there."""

    def __init__(self, config: Config) -> None:
        if not config.simulated:
            message = "This scanner is real. Make one with `fvdevice init DIR --simulated`."
            raise BadInput("not_simulated", message)
        self._config = config

    def place(self, picture: bytes) -> Status:
        """Lays the contents of a picture file on the scanner, and closes both sensors."""
        return self._ask(Place(picture))

    def place_diffuser(self) -> Status:
        return self._ask(Place(None))

    def lift(self) -> Status:
        return self._ask(Lift())

    def touch(self, base: bool, tip: bool) -> Status:
        """Works the sensors alone."""
        return self._ask(Touch(base, tip))

    def fault(self, name: str, on: bool = True, part: int | str | None = None) -> Status:
        """`name` is a key of `faults.FAULTS`; `part` is an LED's number, "base" or "tip"."""
        return self._ask(SetFault(name, on, None if part is None else str(part)))

    def status(self) -> Status:
        return self._ask(Look())

    def _ask(self, action: Action) -> Status:
        try:
            with socket_address(self._config) as address, socket.socket(socket.AF_UNIX) as line:
                line.settimeout(_TIMEOUT_S)
                line.connect(address)
                line.sendall(msgspec.msgpack.encode(action))
                line.shutdown(socket.SHUT_WR)
                with line.makefile("rb") as stream:
                    reply = stream.read()
            status, rejection = msgspec.msgpack.decode(reply, type=tuple[Status, Rejection | None])
        except PermissionError:
            raise
        except (OSError, msgspec.DecodeError) as error:
            message = "The simulator is not running. Start it with `fvdevice run`."
            raise Unavailable("daemon_unavailable", message) from error
        if rejection:
            raise BadInput(rejection.reason, rejection.message)
        return status


@contextmanager
def socket_address(config: Config) -> Iterator[str]:
    """A short name for the socket in `state_dir`, since an address ends at 107 bytes."""
    folder = os.open(config.state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/simulator.sock"
    finally:
        os.close(folder)
