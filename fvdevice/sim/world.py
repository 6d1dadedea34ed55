"""A whole simulated scanner: the board, the camera, what lies on the window, and what is broken."""

import heapq
import itertools
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from firmware_protocol.reference import Chip
from fvdevice.config import Config
from fvdevice.errors import BadInput
from fvdevice.hardware.board import Board
from fvdevice.hardware.camera import Camera
from fvdevice.hardware.decoding import Buffer
from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.sim.board import SimulatedBoard
from fvdevice.sim.camera import SimulatedCamera, missing
from fvdevice.sim.faults import FAULTS
from fvdevice.sim.filming import Filming, Schedule
from fvdevice.sim.hand import Contact, bouncing
from fvdevice.sim.scene import DIFFUSER, EMPTY, Build, Thing
from fvdevice.sim.settings import Settings, changed

_QUICKEST_SWAP_S = 0.25  # from one finger's leaving to the next one's coming
_CHATTER_S = 0.04
_STRAY_LEVEL = 10
_BRIGHTER = 24


class World:
    """Safe to call from any thread. The scanner is handed `open_camera` and `open_board` alone."""

    def __init__(self, config: Config, chip: Chip | None = None, build: Build | None = None):
        self.board = SimulatedBoard(config.state_dir / "board.tty", chip=chip)
        self.settings = Settings()
        self.faults: frozenset[tuple[str, str]] = frozenset()
        self._config = config.camera
        self.filming = Filming(config.camera, np.random.default_rng(), lambda: self.board.history())
        self._sound = self.filming.build = build or Build()
        self._lock = threading.RLock()
        self._camera: SimulatedCamera | None = None
        self._bits = self.settings.bits
        self._touch = False, False
        self._opened_at = self._lifted_at = -np.inf

    def open_camera(self) -> Camera:
        with self._lock:
            if self._has("camera_unplugged"):
                raise missing()
            self._camera = SimulatedCamera(self._config, self._schedule, self._film, self._controls)
            self._camera.stalled = self._has("camera_stalled")
            return self._camera

    def open_board(self) -> Board:
        self.board.reset()  # as opening its port does to a Nano
        return SerialBoard(str(self.board.link))

    def close(self) -> None:
        self.board.close()

    def set(self, changes: Mapping[str, str | float]) -> None:
        with self._lock:
            self.settings = changed(self.settings, changes)
            self._wear()

    def lay(self, thing: Thing) -> None:
        """Changes what lies on the window, leaving the sensors as they are."""
        with self._lock:
            self.filming.lay(thing, time.monotonic())

    def place(self, thing: Thing) -> float:
        """Returns the moment at which the switches closed."""
        if all(self._touch):
            self.lift()
        time.sleep(max(self._opened_at + _QUICKEST_SWAP_S - time.monotonic(), 0))
        with self._lock:
            now, settings = time.monotonic(), self.settings
            self.filming.lay(thing, now, 0 if thing is DIFFUSER else settings.settle_ms / 1000)
            self._press(
                True, True, bouncing(now, settings.bounce_ms / 1000, np.random.default_rng())
            )
        return now

    def lift(self) -> None:
        with self._lock:
            self._press(False, False)
            self.lay(EMPTY)
            self._lifted_at = self._opened_at

    def touch(self, base: bool, tip: bool, later: Iterable[Contact] = ()) -> None:
        """At once, so that the switches can blink. Only after `lift` does a hand take its time."""
        time.sleep(max(self._lifted_at + _QUICKEST_SWAP_S - time.monotonic(), 0))
        self._press(base, tip, later)

    def _press(self, base: bool, tip: bool, later: Iterable[Contact] = ()) -> None:
        with self._lock:
            now = time.monotonic()
            if any(self._touch) and not (base or tip):
                self._opened_at = now
            self._touch = base, tip
            pins = _at_the_pins([Contact(now, base, tip), *later], self.faults)
            _, base, tip = next(pins)
            self.board.set_sensors(base, tip, pins)

    def fault(self, name: str, on: bool = True, part: str | None = None) -> None:
        """Turning a fault off without naming a part mends every part."""
        if name not in FAULTS:
            raise BadInput("unknown_fault", f"There is no {name}. Choose from {', '.join(FAULTS)}.")
        parts = FAULTS[name].parts
        if part is not None and part not in parts:
            choice = f"Choose from {', '.join(parts)}" if parts[0] else "Leave the part out"
            raise BadInput("unknown_part", f"The fault {name} has no part {part}. {choice}.")
        with self._lock:
            before = self._has(name)
            if not on:
                self.faults -= {(name, each) for each in parts if part in (None, each)}
            elif FAULTS[name].lasts:
                self.faults |= {(name, part or parts[0])}
            if on != before:
                self._switch(name, on)
            self._wear()
            self._press(*self._touch)

    def _switch(self, name: str, on: bool) -> None:
        match name:
            case "camera_unplugged" | "camera_reset" if on and self._camera:
                self._camera.lost = True
            case "camera_stalled" if self._camera:
                self._camera.stalled = on
            case "frozen_camera":
                self.filming.freeze(on)
            case "board_reset":
                self.board.reset()
            case "another_board":
                self.board.close()
                self.board = SimulatedBoard(self.board.link, "ANOTHER" if on else "SIMULATED")
        self.board.stall(self._has("board_stalled"))
        (self.board.unplug if self._has("board_unplugged") else self.board.plug)()

    def _wear(self) -> None:
        """Gives the camera and the optics the settings, with the faults on top."""
        sound, filming = self._sound, self.filming
        gains, wiring = list(sound.gains), list(sound.wiring)
        for name, part in sorted(self.faults):
            if name in ("dead_led", "weak_led"):
                gains[int(part)] *= 0 if name == "dead_led" else 1 / 3
            elif name == "miswired_led":
                led = int(part)
                wiring[led], wiring[led + 1] = wiring[led + 1], wiring[led]
        filming.build = replace(
            sound,
            gains=tuple(gains),
            wiring=tuple(wiring),
            dirt=sound.dirt + 0.03 * self._has("dirty_window") + 0.006 * self._has("dusty_window"),
            bar_mm=sound.bar_mm * (not self._has("no_shadow")),
            banding=sound.banding + 0.04 * self._has("banding"),
        )
        filming.settings = structs.replace(
            self.settings,
            sun=self.settings.sun + _STRAY_LEVEL * self._has("stray_light"),
            black=self.settings.black + self._controls()["Brightness"],
        )
        filming.glowing = self._has("glowing_screen")
        filming.replaying = self._has("replayed_video")

    def _has(self, name: str) -> bool:
        return any(name == active for active, _ in self.faults)

    def _controls(self) -> dict[str, int]:
        return {"Brightness": _BRIGHTER * self._has("changed_control")}

    def _schedule(self, opens: float) -> Schedule:
        with self._lock:
            return self.filming.schedule(opens)

    def _film(self, frame: Schedule) -> Buffer | None:
        with self._lock:
            if self._camera and self.settings.bits != self._bits:
                self._bits = self.settings.bits
                self._camera.exchange()
            return self.filming.film(frame)


def _at_the_pins(contacts: list[Contact], faults: frozenset[tuple[str, str]]) -> Iterator[Contact]:
    """What the board sees of the switches, through their faults."""

    def pin(part: str, closed: bool, at: float) -> bool:
        if ("chattering_sensor", part) in faults:
            return at / _CHATTER_S % 2 < 1
        return (closed and ("dead_sensor", part) not in faults) or ("stuck_sensor", part) in faults

    chatters = any(name == "chattering_sensor" for name, _ in faults)
    ticks = itertools.count(contacts[0].at, _CHATTER_S) if chatters else ()
    for at in heapq.merge((contact.at for contact in contacts), ticks):
        _, base, tip = next(contact for contact in reversed(contacts) if contact.at <= at)
        yield Contact(at, pin("base", base, at), pin("tip", tip, at))
