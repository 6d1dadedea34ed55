"""The simulated scanner that `fvdevice run` hands to the daemon, with its control socket."""

import socket
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import msgspec

from firmware_protocol.reference import Chip
from fvdevice.config import Config
from fvdevice.errors import BadInput, Unavailable
from fvdevice.hardware.board import Board
from fvdevice.hardware.camera import Camera
from fvdevice.sim import control
from fvdevice.sim.scene import DIFFUSER
from fvdevice.sim.world import World
from fvdevice.vein.pictures import MAX_FILE_BYTES, decode_picture

_CLIENT_TIMEOUT_S = 5


class Simulator:
    """A context manager. `chip` stands in for the reference board: compiled firmware, say."""

    def __init__(self, config: Config, chip: Chip | None = None) -> None:
        self._config, self._chip = config, chip

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            address = stack.enter_context(control.socket_address(self._config))
            listener = stack.enter_context(_listen(address))
            stack.callback(Path(address).unlink, missing_ok=True)
            self.world = World(self._config, self._chip)
            stack.callback(self.world.close)
            server = threading.Thread(target=self._serve, args=[listener], name="simulator")
            server.start()
            stack.callback(server.join)
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def open_camera(self) -> Camera:
        return self.world.open_camera()

    def open_board(self) -> Board:
        return self.world.open_board()

    def _serve(self, listener: socket.socket) -> None:
        while True:
            try:
                line, _ = listener.accept()
            except OSError:  # shut down
                return
            with line, line.makefile("rb") as stream, suppress(OSError, msgspec.DecodeError):
                line.settimeout(_CLIENT_TIMEOUT_S)
                request = stream.read(MAX_FILE_BYTES + 1024)
                action = msgspec.msgpack.decode(request, type=control.Action)
                line.sendall(msgspec.msgpack.encode(self._answer(action)))

    def _answer(self, action: control.Action) -> tuple[control.Status, control.Rejection | None]:
        rejection = None
        try:
            self._act(action)
        except BadInput as problem:
            rejection = control.Rejection(problem.reason, problem.message)
        board, now = self.world.board, time.monotonic()
        faults = sorted(" ".join(fault).strip() for fault in self.world.faults)
        return control.Status(now, board.levels_at(now), board.lamp.name.lower(), faults), rejection

    def _act(self, action: control.Action) -> None:
        match action:
            case control.Place(picture=None):
                self.world.place(DIFFUSER)
            case control.Place(picture=bytes(picture)):
                self.world.place(self.world.scene.fit(decode_picture(picture)))
            case control.Lift():
                self.world.lift()
            case control.Touch():
                self.world.touch(action.base, action.tip)
            case control.SetFault():
                self.world.fault(action.name, action.on, action.part)


def _listen(address: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as caller:
        if caller.connect_ex(address) == 0:
            message = "This simulated scanner is running already. Stop that one first."
            raise Unavailable("already_running", message)
    Path(address).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    Path(address).chmod(0o600)
    listener.listen()
    return listener
