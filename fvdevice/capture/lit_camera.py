"""The camera and the board together: frames known to have been made under a given light.

The light is set first and its frame collected later, so that successive frames can each have their
own light although each arrives late. A frame counts only if its whole exposure lies between the
board's acknowledgement and the next command. A loaded host misses frames, and sets them again.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from fvdevice.capture.optics import Levels, Optics
from fvdevice.hardware.board import DARK, LEASE_MS, Board
from fvdevice.hardware.camera import Camera, Frame
from fvdevice.hardware.faults import HardwareFault

_LEASE_S = 0.9 * LEASE_MS / 1000  # the board's clock is only a ceramic resonator
_TICK_S = 0.02
_PATIENCE_S = 5.0


class Interrupted(Exception):
    """The work in hand has lost its point: the finger moved, or someone called it off."""


@dataclass
class LightSetting:
    """One setting of the LEDs, and the time for which it is certain to have held."""

    levels: Levels
    sent: float
    since: float
    until: float
    slack_s: float = 0.0  # how far to distrust the camera's timestamps


class LitCamera:
    """Reads the camera all the time. Every wait calls `poll_board`, which may raise Interrupted."""

    def __init__(
        self, camera: Camera, board: Board, optics: Optics, fps: int, poll_board: Callable[[], None]
    ) -> None:
        self.board, self.optics, self.period_s = board, optics, 1 / fps
        self._camera, self._poll_board = camera, poll_board
        self._frames: deque[Frame] = deque(maxlen=32)
        self._arrived = threading.Condition()
        self._failure: Exception | None = None
        self._closing = False
        now = time.monotonic()
        self.present = LightSetting(DARK, now, now, math.inf)
        self._reader = threading.Thread(target=self._read, name="camera", daemon=True)
        self._reader.start()

    def close(self) -> None:
        """Stops reading. The camera and the board stay their opener's to close."""
        self._closing = True
        self._reader.join()

    def check(self) -> None:
        """Raises whatever stopped the camera."""
        if self._failure:
            raise self._failure

    def light(self, levels: Levels, slack_s: float = 0.0) -> LightSetting:
        """Changes the light at once."""
        levels = tuple(min(level, self.board.info.max_level) for level in levels)
        sent = time.monotonic()
        self.present.until = min(self.present.until, sent)
        since = self.board.light(levels)
        until = sent + _LEASE_S if any(levels) else math.inf
        self.present = LightSetting(levels, sent, since, until, slack_s)
        return self.present

    def light_next(self, levels: Levels, slack_s: float = 0.0) -> LightSetting:
        """Changes the light as soon as the present one should have had its frame."""
        self.pause(self._exposed_by(self.present) - time.monotonic())
        return self.light(levels, slack_s)

    def collect(self, setting: LightSetting, after: Frame | None = None) -> Frame:
        """The latest frame made wholly under that light, waiting for one later than `after`."""
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            frames = self.frames()
            if (frame := self._made_under(setting, frames)) and frame is not after:
                return frame
            if setting is not self.present and frames[-1].exposed_at > self._last_stamp(setting):
                setting = self.light_next(setting.levels, setting.slack_s)
            else:
                self.wait(_TICK_S, seen=frames)
        raise HardwareFault(
            "camera_stalled",
            "The camera's timestamps do not keep up with the clock. Replug it, or try another.",
        )

    def shoot(self, levels: Levels, slack_s: float = 0.0) -> Frame:
        return self.collect(self.light(levels, slack_s))

    def latest(self) -> Frame | None:
        """A frame already made under the present light, if there is one."""
        return self._made_under(self.present, self.frames())

    def frames(self) -> list[Frame]:
        """The last few frames, oldest first, whatever their light."""
        with self._arrived:
            return list(self._frames)

    def wait(self, seconds: float = _TICK_S, seen: list[Frame] | None = None) -> None:
        """Keeps the light on for a moment. Ends early when a frame arrives that was not `seen`."""
        self._poll_board()
        self.check()
        self._renew()
        with self._arrived:
            if seen is None or seen == list(self._frames):
                self._arrived.wait(min(seconds, _TICK_S))

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left_s := end - time.monotonic()) > 0:
            self.wait(left_s)

    def await_sensors(self, wanted: Callable[[int], bool], seconds: float) -> bool:
        """Whether the number of closed sensors came to be as `wanted` in time."""
        deadline = time.monotonic() + seconds
        while not wanted((sensors := self.board.sensors()).base + sensors.tip):
            if time.monotonic() > deadline:
                return False
            self.wait()
        return True

    def _renew(self) -> None:
        setting, sent = self.present, time.monotonic()
        if setting.until - sent < _LEASE_S * 0.75:
            acknowledged = self.board.light(setting.levels)
            if acknowledged > setting.until:  # the lease ran out, and the LEDs were dark for a time
                setting.since = acknowledged
            setting.until = sent + _LEASE_S

    def _made_under(self, setting: LightSetting, frames: list[Frame]) -> Frame | None:
        first, last = self._first_stamp(setting), self._last_stamp(setting)
        return next((f for f in reversed(frames) if first <= f.exposed_at <= last), None)

    def _first_stamp(self, setting: LightSetting) -> float:
        return setting.since + setting.slack_s - self.optics.opens_s

    def _last_stamp(self, setting: LightSetting) -> float:
        return min(setting.until, time.monotonic()) - setting.slack_s - self.optics.closes_s

    def _exposed_by(self, setting: LightSetting) -> float:
        """When the first frame wholly under that light should be over, by the camera's rhythm."""
        beat, first = self.frames()[-1].exposed_at, self._first_stamp(setting)
        stamp = beat + math.ceil((first - beat) / self.period_s) * self.period_s
        return stamp + self.optics.closes_s + setting.slack_s + 0.001

    def _read(self) -> None:
        try:
            while not self._closing:
                frame = self._camera.read()
                with self._arrived:
                    self._frames.append(frame)
                    self._arrived.notify_all()
        except Exception as failure:
            self._failure = failure
