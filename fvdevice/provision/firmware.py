"""Builds the board's firmware with avr-gcc and writes it with avrdude."""

import re
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import firmware_protocol
from firmware_protocol.messages import DEFAULT_MAX_LEVEL, SERIAL_BYTES
from fvdevice.errors import BadInput, Unavailable
from fvdevice.hardware.board import BoardInfo
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.serial_board import SerialBoard

SOURCES = Path(firmware_protocol.__file__).parent / "avr"
_FLAGS = "-mmcu=atmega328p -DF_CPU=16000000UL -std=gnu11 -Os -flto -Wall -Wextra"
# Optiboot, then the older bootloader that many copies of the Nano still carry.
_BOOTLOADER_BAUDS = (115_200, 57_600)


def new_serial() -> str:
    return secrets.token_hex(4).upper()


def build(hex_file: Path, serial: str, max_level: int = DEFAULT_MAX_LEVEL) -> None:
    """Writes the firmware for one board, in Intel HEX."""
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{1,{SERIAL_BYTES}}}", serial):
        raise BadInput(
            "bad_serial",
            f"A serial number is 1 to {SERIAL_BYTES} ASCII letters, digits, - or _; "
            f"{serial!r} is not. Leave it out for a random one.",
        )
    with tempfile.TemporaryDirectory() as folder:
        elf, built = Path(folder, "firmware.elf"), Path(folder, "firmware.hex")
        options = [*_FLAGS.split(), f'-DSERIAL="{serial}"', f"-DMAX_LEVEL={max_level}"]
        _run("avr-gcc", *options, "-o", elf, *sorted(SOURCES.glob("*.c")))
        _run("avr-objcopy", "-O", "ihex", elf, built)
        shutil.copyfile(built, hex_file)


def flash(port: str, serial: str | None = None, max_level: int | None = None) -> BoardInfo:
    """Builds, writes, and returns what the board then says of itself.

    Unless told otherwise a board keeps its serial number, to which its calibration is tied, and
    its limit, on which its eye safety may rest.
    """
    try:
        before = identify(port)
    except HardwareFault as fault:
        if fault.reason not in ("board_silent", "board_incompatible"):
            raise
        before = BoardInfo("", new_serial(), DEFAULT_MAX_LEVEL)
    with tempfile.TemporaryDirectory() as folder:
        hex_file = Path(folder, "firmware.hex")
        build(hex_file, before.serial if serial is None else serial, max_level or before.max_level)
        _upload(hex_file, port)
    return identify(port)


def identify(port: str) -> BoardInfo:
    board = SerialBoard(port)
    board.close()
    return board.info


def _upload(hex_file: Path, port: str) -> None:
    # Absolute, because avrdude takes a port that begins with "net:" for a host.
    target = ["-p", "atmega328p", "-c", "arduino", "-P", str(Path(port).absolute())]
    for baud in _BOOTLOADER_BAUDS:
        try:
            _run("avrdude", *target, "-b", str(baud), "-xattempts=3", f"-Uflash:w:{hex_file}:i")
        except Unavailable as error:
            failure = error
        else:
            return
    raise Unavailable(
        "flash_failed", f"{failure}\nCheck that {port} is an ATmega328P Nano or Uno, and replug it."
    )


def _run(program: str, *arguments: str | Path) -> None:
    if not shutil.which(program):
        raise BadInput(
            "missing_tool",
            f"{program} is not installed. Run: sudo apt install gcc-avr avr-libc avrdude",
        )
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Unavailable("tool_failed", f"{program} failed:\n{done.stderr.strip()}")
