"""`fvdevice firmware`, with the real avrdude talking to an imitation of a Nano's bootloader."""

import json
import os
import shutil
import subprocess
import sys
import termios
from contextlib import closing

import pytest

from fvdevice.hardware.board import DARK, Lamp
from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.sim.board import SimulatedBoard
from tests.firmware.bench import Bench
from tests.firmware.simavr import CompiledBoard

pytestmark = pytest.mark.skipif(
    not shutil.which("avrdude"), reason="needs avrdude: run .ci/system-packages"
)

# STK500 (Atmel's note AVR061): how many bytes follow each command, before the closing space.
ARGUMENTS = {"A": 1, "B": 20, "E": 5, "U": 2, "V": 4, "d": 3, "t": 3}


class Nano:
    """A pty has no DTR to reset it by, so the port's speed says which program is running."""

    levels, lamp = DARK, Lamp.OFF

    def __init__(self, folder):
        self._folder, self._program = folder, None
        self._flash, self._address = bytearray(b"\xff" * 4096), 0
        self._heard = self._sent = b""

    def receive(self, data):
        if self._program and not self._in_bootloader():
            return self._program.receive(data)
        self._heard += data
        while self._heard:
            command, size = chr(self._heard[0]), int.from_bytes(self._heard[1:3], "big")
            end = 2 + ARGUMENTS.get(command, 0) + (size if command == "d" else 0)
            if len(self._heard) < end:
                break
            self._sent += b"\x14" + self._answer(command, self._heard[1 : end - 1], size) + b"\x10"
            self._heard = self._heard[end:]
        return None

    def run(self, ms):
        sent, self._sent = self._sent, b""
        return sent + (
            self._program.run(ms) if self._program and not self._in_bootloader() else b""
        )

    def quiet_ms(self):
        return 1

    def reset(self):
        self._program = None

    def _in_bootloader(self):
        port = os.open(self._folder / "port", os.O_RDONLY | os.O_NOCTTY)
        speed = termios.tcgetattr(port)[4]
        os.close(port)
        return speed != termios.B500000

    def _answer(self, command, arguments, size):
        page = slice(self._address, self._address + size)
        if command == "U":
            self._address = 2 * int.from_bytes(arguments, "little")
        elif command == "d":
            self._flash[page] = arguments[3:]
        elif command == "Q":
            binary, hex_file = self._folder / "flash.bin", self._folder / "flash.hex"
            binary.write_bytes(self._flash)
            subprocess.run(["avr-objcopy", "-Ibinary", "-Oihex", binary, hex_file], check=True)
            self._program = CompiledBoard(None, hex_file=hex_file)
        replies = {"A": b"\4", "V": b"\0", "u": b"\x1e\x95\x0f", "t": bytes(self._flash[page])}
        return replies.get(command, b"")


def firmware(*arguments):
    command = [sys.executable, "-m", "fvdevice", "firmware", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True)
    return done.returncode, json.loads(done.stdout)


def test_each_build_has_a_serial_number_of_its_own(tmp_path):
    serials = set()
    for name in ("one.hex", "two.hex"):
        _, built = firmware("build", tmp_path / name)
        welcome = Bench(CompiledBoard(None, hex_file=tmp_path / name)).hello()[0]
        assert welcome.serial.rstrip(b"\0").decode() == built["serial"]
        serials.add(built["serial"])
    assert len(serials) == 2


@pytest.mark.parametrize("serial", ["", "x" * 17, 'a"b', "é", "a\n"])
def test_a_bad_serial_number_is_refused(tmp_path, serial):
    status, answer = firmware("build", tmp_path / "out.hex", "--serial", serial)
    assert (status, answer["error"], list(tmp_path.iterdir())) == (2, "bad_serial", [])


def test_a_blank_board_is_flashed_and_keeps_its_serial_and_limit_when_flashed_again(tmp_path):
    with closing(SimulatedBoard(tmp_path / "port", chip=Nano(tmp_path))) as device:
        status, first = firmware("flash", "--port", device.link, "--max-level", "180")
        assert (status, first["max_level"]) == (0, 180)
        assert firmware("flash", "--port", device.link) == (0, first)
        with closing(SerialBoard(str(device.link))):
            status, answer = firmware("flash", "--port", device.link)
        assert (status, answer["error"]) == (3, "board_busy")
