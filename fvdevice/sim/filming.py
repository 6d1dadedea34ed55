"""What the simulated camera sends for each frame, from all that happened during its exposure.

It has no clock: times are passed in. A rolling shutter exposes each row a little after the one
above. As with uvcvideo, a frame is stamped as its first row arrives, and delivered with its last.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fvdevice.config import CameraConfig
from fvdevice.hardware.decoding import Buffer
from fvdevice.sim.hand import Placed, sawtooth
from fvdevice.sim.scene import BANDS, EMPTY, NOMINAL_LEVEL, Build, Scene, Thing
from fvdevice.sim.sensor import Floats, Sensor
from fvdevice.sim.settings import Settings

LightHistory = Sequence[tuple[float, tuple[int, ...]]]  # each change of the LEDs, oldest first

_NOMINAL = np.tile([float(NOMINAL_LEVEL)] * 4 + [0.0] * 2, (BANDS, 1))
_WAVERING_HZ = np.array([[0.7], [2.9], [7.3]])  # leaves, and passers-by
_WIGGLE_HZ = 1.2
_DARK_FRAMES = 16
_TAPE_FRAMES = 90


@dataclass(frozen=True)
class Schedule:
    """The moments in one frame's life."""

    opens: float  # the first row's exposure begins
    closed: float  # the last row's has ended
    stamp: float
    delivered: float


class Filming:
    """Not for several threads at once."""

    def __init__(
        self, camera: CameraConfig, rng: np.random.Generator, lights: Callable[[], LightHistory]
    ) -> None:
        self.scene, self._sensor = Scene(camera, rng), Sensor(camera, rng)
        self.settings, self.build = Settings(), Build()
        self.glowing = False  # what is placed shines by itself
        self.replaying = False  # it shows the last finger under the light of the last scan
        self.period_s = 1 / camera.fps
        self._exposure_s = min(camera.exposure_s, self.period_s)
        self._rng, self._lights = rng, lights
        self._placed = deque([Placed(EMPTY, -np.inf)], maxlen=8)
        self._last_finger = Thing(0.0)
        self._frozen: bytes | None = None
        self._darkness: tuple[Settings, deque[bytes]] = self.settings, deque()
        self._tape = [_NOMINAL]  # the light of the last scan, frame by frame
        self._lit_frames = 0

    def finger(self, picture: Floats | float) -> Thing:
        return Thing(picture, self.settings.scatter_mm)

    def lay(self, thing: Thing, at: float, settle_s: float = 0.0) -> None:
        seed = int(self._rng.integers(2**32))
        wiggle = self.settings.wiggle_mm, self.settings.rhythm_hz or _WIGGLE_HZ
        self._placed.append(Placed(thing, at, at + settle_s, self.scene.tip, seed, wiggle))
        if thing is not EMPTY:
            self._last_finger = thing

    def freeze(self, frozen: bool) -> None:
        """On a lit picture of the last finger."""
        light = self.scene.render(self._last_finger, _NOMINAL, np.zeros(BANDS), self.build)
        self._frozen = self._sensor.record(light, self.settings) if frozen else None

    def schedule(self, opens: float) -> Schedule:
        settings = self.settings
        readout_s = min(settings.readout_ms / 1000, self.period_s)
        late_s = (settings.delay_ms + self._rng.uniform(0, settings.jitter_ms)) / 1000
        first_row = opens + self._exposure_s
        closed = first_row + readout_s
        return Schedule(opens, closed, first_row + late_s, closed + late_s)

    def film(self, frame: Schedule) -> Buffer | None:
        """None for a frame that is lost. Call it once the frame has closed."""
        data = self._frozen or self._expose(frame)
        luck = self._rng.random()
        if luck < self.settings.dropped:
            return None
        damaged = luck >= 1 - self.settings.damaged
        data, flagged = self._sensor.damage(data) if damaged else (data, False)
        return Buffer(data, frame.stamp, flagged)

    def _expose(self, frame: Schedule) -> bytes:
        opens = np.linspace(frame.opens, frame.closed - self._exposure_s, BANDS)
        middles = opens + self._exposure_s / 2
        levels = self._mean_levels(opens)
        waves = self._wavering(opens)
        levels *= 1 + self.settings.ripple * waves[:, None]
        sun = self.settings.sun * (1 + self.settings.sun_flicker * waves).clip(0)
        self._lit_frames = self._lit_frames + 1 if levels.any() else 0
        if self._lit_frames and self.replaying:
            recorded = self._tape[min(self._lit_frames, len(self._tape)) - 1]
            light = self.scene.render(self._last_finger, recorded, sun, self.build)
            return self._sensor.record(light, self.settings)
        if 0 < self._lit_frames < _TAPE_FRAMES:
            self._tape[self._lit_frames - 1 :] = [levels]
        if not (levels.any() or sun.any() or self.glowing):
            return self._dark_frame()
        # Each band shows what lay on the window in the middle of its own exposure.
        shown = np.searchsorted([placed.at for placed in self._placed], middles, "right") - 1
        light = self._light(self._placed[shown[0]], opens, levels, sun)
        for band in np.flatnonzero(np.diff(shown)) + 1:
            row = band * len(light) // BANDS
            light[row:] = self._light(self._placed[shown[band]], opens, levels, sun)[row:]
        return self._sensor.record(light, self.settings)

    def _light(self, placed: Placed, opens: Floats, levels: Floats, sun: Floats) -> Floats:
        thing = replace(placed.thing, picture=placed.look(opens[0], opens[-1], self._exposure_s))
        glows = self.glowing and placed.thing is not EMPTY
        return self.scene.render(thing, _NOMINAL if glows else levels, sun, self.build)

    def _wavering(self, opens: Floats) -> Floats:
        """(BANDS,): about -1 to 1, as the mean over each band's exposure."""
        moments = opens + np.linspace(0, self._exposure_s, 9)[:, None]
        if hz := self.settings.rhythm_hz:
            return np.asarray(sawtooth(hz * moments).mean(axis=0))
        return np.asarray(np.sin(2 * np.pi * _WAVERING_HZ * moments[4]).sum(axis=0) / 2)

    def _mean_levels(self, opens: Floats) -> Floats:
        """(BANDS, 6): each LED's mean level while each band was exposed."""
        since, levels = zip(*self._lights(), strict=True)
        starts = np.array([-np.inf, *since[1:], np.inf]) - opens[:, None]
        return np.asarray(np.diff(starts.clip(0, self._exposure_s)) @ levels / self._exposure_s)

    def _dark_frame(self) -> bytes:
        """Only the noise moves, so a few frames in rotation do, and an idle camera costs little."""
        if self._darkness[0] != self.settings:
            self._darkness = self.settings, deque()
        frames = self._darkness[1]
        if len(frames) < _DARK_FRAMES:
            nothing = self.scene.render(Thing(0.0), _NOMINAL, np.zeros(BANDS), self.build)
            frames.append(self._sensor.record(nothing, self.settings))
        else:
            frames.rotate()
        return frames[-1]
