"""`fvdevice firmware`: build and flash the board's firmware."""

from dataclasses import asdict
from pathlib import Path

import click

from firmware_protocol.messages import DEFAULT_MAX_LEVEL
from fvdevice.cli.common import configuration, emit, group, say

_LEVEL = click.IntRange(1, 255)
_LEVEL_HELP = "The highest level that the board will give an LED, whatever it is told."


@group
def firmware() -> None:
    """Build the board's firmware, or flash it.

    For an Arduino Nano or Uno. Needs the Debian packages gcc-avr, avr-libc and avrdude.

    \b
    Examples:
      fvdevice firmware build
      sudo fvdevice firmware flash --port /dev/ttyUSB0
    """


@firmware.command()
@click.argument("out", default="firmware.hex", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--serial", help="The board's serial number.  [default: a random one]")
@click.option(
    "--max-level", type=_LEVEL, default=DEFAULT_MAX_LEVEL, show_default=True, help=_LEVEL_HELP
)
def build(out: Path, serial: str | None, max_level: int) -> None:
    """Compile the firmware into OUT, for a programmer of your own.

    The file holds a serial number, so build one for each board.

    \b
    Examples:
      fvdevice firmware build
      fvdevice firmware build lobby.hex --serial lobby-1 --max-level 180
    """
    from fvdevice.provision import firmware

    serial = firmware.new_serial() if serial is None else serial
    firmware.build(out, serial, max_level)
    emit(
        {"ok": True, "file": out, "serial": serial, "max_level": max_level},
        f"Built {out} for board {serial}.",
    )


@firmware.command()
@click.option("--port", help="The board's serial port.  [default: board.port in the configuration]")
@click.option("--serial", help="A new serial number.  [default: the board's own, else random]")
@click.option(
    "--max-level",
    type=_LEVEL,
    help=f"{_LEVEL_HELP}  [default: the board's own, else {DEFAULT_MAX_LEVEL}]",
)
def flash(port: str | None, serial: str | None, max_level: int | None) -> None:
    """Compile the firmware, write it over USB, and check that it answers.

    This replaces whatever program the board holds. Stop the service first.

    \b
    Examples:
      sudo fvdevice firmware flash --port /dev/ttyUSB0
      sudo fvdevice firmware flash --max-level 180
    """
    from fvdevice.provision import firmware

    port = port or configuration().board.port
    say(f"Flashing the board on {port}...")
    info = firmware.flash(port, serial, max_level)
    emit(
        {"ok": True, **asdict(info)},
        f"Board {info.serial} runs firmware {info.firmware}, with levels up to {info.max_level}.",
    )
