"""A whole simulated scanner: the board, the camera, what lies on the window, and what is broken."""

import threading
import time
from collections import deque
from dataclasses import replace

import numpy as np

from firmware_protocol.reference import Chip
from fvdevice.config import Config
from fvdevice.errors import BadInput
from fvdevice.hardware.board import DARK, Board
from fvdevice.hardware.camera import Camera
from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.sim.board import SimulatedBoard
from fvdevice.sim.camera import SimulatedCamera, missing
from fvdevice.sim.faults import FAULTS
from fvdevice.sim.scene import EMPTY, NOMINAL_LEVEL, Build, Floats, Scene
from fvdevice.vein.pictures import Pixels

_NOMINAL = (NOMINAL_LEVEL,) * 4 + (0, 0)
_DARK_FRAMES = 16


class World:
    """Safe to call from any thread. The scanner is handed `open_camera` and `open_board` alone."""

    def __init__(self, config: Config, chip: Chip | None = None, build: Build | None = None):
        self.board = SimulatedBoard(config.state_dir / "board.tty", chip=chip)
        self.scene = Scene(config.camera, np.random.default_rng())
        self.faults: frozenset[tuple[str, str]] = frozenset()
        self._fps = config.camera.fps
        self._exposure_s = min((config.camera.exposure_us or 10**6) / 1e6, 1 / self._fps)
        self._sound = self._build = build or Build()
        self._lock = threading.RLock()
        self._camera: SimulatedCamera | None = None
        self._touch = False, False
        self._things: deque[tuple[float, Floats | float]] = deque([(0.0, EMPTY)], maxlen=8)
        self._last_finger: Floats | float = 0.0
        self._frozen: Pixels | None = None
        self._dark_frames: deque[Pixels] = deque()
        # The light of the last scan, frame by frame, and how far the present one has come.
        self._tape: list[Floats] = [np.array(_NOMINAL, float)]
        self._lit_frames = 0

    def open_camera(self) -> Camera:
        with self._lock:
            if self._has("camera_unplugged"):
                raise missing()
            self._camera = SimulatedCamera(self._fps, self._film)
            self._camera.stalled = self._has("camera_stalled")
            return self._camera

    def open_board(self) -> Board:
        return SerialBoard(str(self.board.link))

    def close(self) -> None:
        self.board.close()

    def lay(self, thing: Floats | float) -> None:
        """Changes what lies on the window (see `Scene.render`), leaving the sensors as they are."""
        with self._lock:
            self._things.append((time.monotonic(), thing))
            if thing is not EMPTY:
                self._last_finger = thing

    def place(self, thing: Floats | float) -> None:
        with self._lock:
            if all(self._touch):  # one finger has to leave before another can come
                self.lift()
            self.lay(thing)
            self.touch(True, True)

    def lift(self) -> None:
        with self._lock:
            self.touch(False, False)
            self.lay(EMPTY)

    def touch(self, base: bool, tip: bool) -> None:
        with self._lock:
            self._touch = base, tip
            self.board.set_sensors(self._sensor("base", base), self._sensor("tip", tip))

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
            self._build = self._worn()
            self.touch(*self._touch)

    def _switch(self, name: str, on: bool) -> None:
        match name:
            case "camera_unplugged" | "camera_reset" if on and self._camera:
                self._camera.lost = True
            case "camera_stalled" if self._camera:
                self._camera.stalled = on
            case "frozen_camera":
                self._frozen = self._render(self._last_finger, _NOMINAL) if on else None
            case "board_reset":
                self.board.reset()
            case "another_board":
                self.board.close()
                self.board = SimulatedBoard(self.board.link, "ANOTHER" if on else "SIMULATED")
        self.board.stall(self._has("board_stalled"))
        (self.board.unplug if self._has("board_unplugged") else self.board.plug)()

    def _worn(self) -> Build:
        sound = self._sound
        gains, wiring = list(sound.gains), list(sound.wiring)
        for name, part in sorted(self.faults):
            if name in ("dead_led", "weak_led"):
                gains[int(part)] *= 0 if name == "dead_led" else 1 / 3
            elif name == "miswired_led":
                led = int(part)
                wiring[led], wiring[led + 1] = wiring[led + 1], wiring[led]
        return replace(
            sound,
            gains=tuple(gains),
            wiring=tuple(wiring),
            stray_level=sound.stray_level + 10 * self._has("stray_light"),
            dirt=sound.dirt + 0.03 * self._has("dirty_window") + 0.006 * self._has("dusty_window"),
            banding=sound.banding + 0.04 * self._has("banding"),
        )

    def _has(self, name: str) -> bool:
        return any(name == active for active, _ in self.faults)

    def _sensor(self, part: str, touched: bool) -> bool:
        working = touched and ("dead_sensor", part) not in self.faults
        return working or ("stuck_sensor", part) in self.faults

    def _film(self, exposed_at: float) -> Pixels:
        with self._lock:
            moments = [exposed_at + self._exposure_s * (step + 0.5) / 8 for step in range(8)]
            lights = [self.board.levels_at(moment) for moment in moments]
            thing = next((t for at, t in reversed(self._things) if at <= moments[4]), EMPTY)
            if self._frozen is not None:
                return self._frozen
            lit = any(light != DARK for light in lights)
            self._lit_frames = self._lit_frames + 1 if lit else 0
            if self._has("glowing_screen") and thing is not EMPTY:
                return self._render(thing, _NOMINAL)
            if not lit:
                return self._render(thing, DARK) if self._build.stray_level else self._darkness()
            levels = np.mean(lights, axis=0)
            if self._has("replayed_video"):
                recorded = self._tape[min(self._lit_frames, len(self._tape)) - 1]
                return self._render(self._last_finger, tuple(recorded))
            if self._lit_frames < 30:
                self._tape[self._lit_frames - 1 :] = [levels]
            return self._render(thing, tuple(levels))

    def _darkness(self) -> Pixels:
        """Only the noise moves, so a few frames in rotation do, and an idle camera costs little."""
        frames = self._dark_frames
        frames.append(self._render(0.0, DARK) if len(frames) < _DARK_FRAMES else frames.popleft())
        return frames[-1]

    def _render(self, thing: Floats | float, levels: tuple[float, ...]) -> Pixels:
        return self.scene.render(thing, levels, self._build)
