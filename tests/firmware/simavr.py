"""The compiled firmware on a simulated ATmega328P, with the reference board's interface."""

import atexit
import ctypes
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from firmware_protocol.messages import DEFAULT_MAX_LEVEL, LEDS, Lamp
from fvdevice.provision import firmware

# From the data sheet: addresses in memory, and bits.
DDRB, DDRD = 0x24, 0x2A  # each followed by its PORT register
LED_PINS = [
    # compare, control, bit that connects the timer, direction, pin
    (0xB4, 0xB0, 5, DDRD, 3),
    (0x48, 0x44, 5, DDRD, 5),
    (0x47, 0x44, 7, DDRD, 6),
    (0x88, 0x80, 7, DDRB, 1),
    (0x8A, 0x80, 5, DDRB, 2),
    (0xB3, 0xB0, 7, DDRB, 3),
]
LAMPS = {(0, 0): Lamp.OFF, (1, 1): Lamp.BUSY, (1, 0): Lamp.GOOD, (0, 1): Lamp.BAD}


@cache
def _folder():
    folder = tempfile.mkdtemp(prefix="fvdevice-chip-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


@cache
def _library():
    if not (shutil.which("avr-gcc") and Path("/usr/include/simavr").is_dir()):
        pytest.skip("needs gcc-avr and libsimavr-dev: run .ci/system-packages")
    path, source = _folder() / "chip.so", Path(__file__).with_name("chip.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", path, source, "-lsimavr"], check=True)
    library = ctypes.CDLL(path)
    library.chip_new.restype = ctypes.c_void_p
    library.chip_memory.restype = ctypes.POINTER(ctypes.c_uint8)
    library.chip_pulses.restype = library.chip_high_cycles.restype = ctypes.c_uint64
    return library


@cache
def _built(serial, max_level):
    path = _folder() / f"{serial}-{max_level}.hex"
    firmware.build(path, serial, max_level)
    return path


class CompiledBoard:
    def __init__(self, serial, max_level=DEFAULT_MAX_LEVEL, hex_file=None):
        self._c = _library()
        self._chip = ctypes.c_void_p(self._c.chip_new(bytes(hex_file or _built(serial, max_level))))
        self._memory = self._c.chip_memory(self._chip)
        self._sent = ctypes.create_string_buffer(1 << 16)
        self.run(1)  # its start-up code

    @property
    def levels(self):
        """In 256ths of the time, as the timers are set to drive the pins."""
        return bytes(self._level(*wiring) for wiring in LED_PINS)

    @property
    def lamp(self):
        return LAMPS[self._high(DDRD, 7), self._high(DDRB, 0)]

    def set_sensors(self, base, tip):
        self._c.chip_set_sensors(self._chip, base, tip)

    def receive(self, data):
        self._c.chip_receive(self._chip, data, len(data))

    def run(self, ms):
        length = self._c.chip_run(self._chip, ms, self._sent)
        assert length >= 0, "the firmware crashed"
        return self._sent[:length]

    def quiet_ms(self):
        return 1

    def reset(self):
        self._c.chip_reset(self._chip)
        self.run(1)

    def hang(self):
        self._c.chip_hang(self._chip)

    def pulses(self):
        """At each LED's pin, since power came on."""
        return [self._c.chip_pulses(self._chip, led) for led in range(LEDS)]

    def high_cycles(self):
        return [self._c.chip_high_cycles(self._chip, led) for led in range(LEDS)]

    def _level(self, compare, control, connect, direction, pin):
        if self._bit(control, connect) and self._bit(direction, pin):
            return self._memory[compare] + 1
        return 255 * self._high(direction, pin)

    def _high(self, direction, pin):
        return self._bit(direction, pin) & self._bit(direction + 1, pin)

    def _bit(self, address, bit):
        return self._memory[address] >> bit & 1
