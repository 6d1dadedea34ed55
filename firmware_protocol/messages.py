"""What host and board say to each other. docs/protocol.md gives the same, byte by byte."""

import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import ClassVar

PROTOCOL = 1
FIRMWARE = (1, 0, 0)
BAUD = 500_000  # divides 16 MHz exactly, where 115200 is 2% off

LEDS = 6  # four zones from base to tip, then two auxiliary
SENSORS = 2
SERIAL_BYTES = 16
DEFAULT_MAX_LEVEL = 240
MAX_LEASE_MS = 1000
MAX_ON_MS = 60_000  # light that a board allows before it insists on a rest
COOLING = 10  # milliseconds of light earned back by each dark one
LAMP_MS = 5000  # the lamp outlives the last command by this much: a dead host must not show green
DEBOUNCE_MS = 5
REPORT_MS = 100


class Lamp(IntEnum):
    OFF = 0
    BUSY = 1
    GOOD = 2
    BAD = 3


class Flag(IntFlag):
    BASE = 1
    TIP = 2
    RESTING = 4


@dataclass(frozen=True)
class Hello:
    """Opens a session, which darkens the board. Answered by Welcome."""

    KIND: ClassVar = 0x01
    LAYOUT: ClassVar = struct.Struct("<BI")
    sequence: int
    session: int


@dataclass(frozen=True)
class Light:
    """Sets every LED until the lease runs out. Answered by State."""

    KIND: ClassVar = 0x02
    LAYOUT: ClassVar = struct.Struct(f"<BI{LEDS}sH")
    sequence: int
    session: int
    levels: bytes
    lease_ms: int


@dataclass(frozen=True)
class Show:
    """Sets the lamp. Answered by State."""

    KIND: ClassVar = 0x03
    LAYOUT: ClassVar = struct.Struct("<BIB")
    sequence: int
    session: int
    lamp: int


@dataclass(frozen=True)
class Welcome:
    """Who the board is. Hello and Welcome keep their layout in every later protocol."""

    KIND: ClassVar = 0x81
    LAYOUT: ClassVar = struct.Struct(f"<BIB3s{SERIAL_BYTES}sBBB")
    sequence: int
    session: int
    protocol: int
    firmware: bytes
    serial: bytes
    leds: int
    sensors: int
    max_level: int


@dataclass(frozen=True)
class State:
    """The board's whole state: after a command, on any change, and ten times a second."""

    KIND: ClassVar = 0x82
    LAYOUT: ClassVar = struct.Struct(f"<BIBH{LEDS}sB")
    sequence: int  # of the last command obeyed
    session: int  # 0 from a reset until the next Hello
    flags: int
    changes: int
    levels: bytes
    lamp: int


Command = Hello | Light | Show
Report = Welcome | State
Message = Command | Report

_TYPES: dict[int, type[Message]] = {
    kind.KIND: kind for kind in (Hello, Light, Show, Welcome, State)
}


def pack(message: Message) -> bytes:
    return bytes([message.KIND]) + message.LAYOUT.pack(*vars(message).values())


def unpack(payload: bytes) -> Message | None:
    """The message in a frame's payload, or None for an unknown kind or a wrong length."""
    kind = _TYPES.get(payload[0])
    if kind is None or len(payload) != 1 + kind.LAYOUT.size:
        return None
    return kind(*kind.LAYOUT.unpack(payload[1:]))
