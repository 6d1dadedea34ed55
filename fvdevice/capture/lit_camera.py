"""The camera and the board together: frames known to have been made under a given light.

The light is set first and its frame collected later, so that successive frames can each have their
own light although each arrives late. A row counts only if its whole exposure lies between the
board's acknowledgement and the next command. A loaded host misses frames, and sets them again.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from fvdevice.capture.frame_feed import Feed
from fvdevice.capture.timing import (
    LONGEST_DELAY_S,
    Levels,
    LightSetting,
    Shot,
    Timing,
    exposed_by,
    shot_under,
    timing_from_edge,
)
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import DARK, LEASE_MS, Board
from fvdevice.hardware.camera import Frame
from fvdevice.hardware.faults import HardwareFault

_LEASE_S = 0.9 * LEASE_MS / 1000  # the board's clock is only a ceramic resonator
_TICK_S = 0.01
_PATIENCE_S = 5.0


class Interrupted(Exception):
    """The work in hand has lost its point: the finger left, or someone called it off."""


class LitCamera:
    """Every wait calls `poll`, which may raise Interrupted. Each user sets `timing` first."""

    def __init__(
        self, config: CameraConfig, feed: Feed, board: Board, poll: Callable[[], None]
    ) -> None:
        self.config, self.board, self.period_s = config, board, 1 / config.fps
        self.now, self.frames, self.poll = feed.now, feed.frames, poll
        self.timing = Timing.cautious(config)
        self.present = LightSetting(DARK, -math.inf, -math.inf, math.inf)
        self._feed = feed

    def light(self, levels: Levels) -> LightSetting:
        """Changes the light at once."""
        levels = tuple(min(level, self.board.info.max_level) for level in levels)
        sent = self.now()
        self.present.until = min(self.present.until, sent)
        since = self.board.light(levels)
        until = sent + _LEASE_S if any(levels) else math.inf
        self.present = LightSetting(levels, sent, since, until)
        return self.present

    def light_next(self, levels: Levels) -> LightSetting:
        """Changes the light as soon as every row should have seen the present one."""
        self.pause(exposed_by(self.present, self.frames(), self.timing, self.period_s) - self.now())
        return self.light(levels)

    def collect(self, light: LightSetting, whole: bool = False, after: float = -math.inf) -> Shot:
        """Waits for a frame under that light. See `shot_under`. `after` is a frame's stamp."""
        deadline = self.now() + _PATIENCE_S
        while self.now() < deadline:
            frames = self.frames()
            if shot := self._under(light, [f for f in frames if f.exposed_at > after], whole):
                return shot
            row_s = self.timing.closes_s - self.timing.readout_s
            if light is not self.present and frames[-1].exposed_at + row_s > light.until:
                light = self.light_next(light.levels)
            else:
                self.wait(last=frames[-1])
        raise HardwareFault(
            "camera_stalled",
            "The camera's timestamps do not keep up with the clock. Replug it, or try another.",
        )

    def shoot(self, levels: Levels) -> Shot:
        return self.collect(self.light(levels), whole=True)

    def latest(self) -> Shot | None:
        """The newest frame, if it was made under the present light."""
        if not (shot := self._under(self.present, self.frames()[-1:], whole=True)):
            return None
        return Shot(replace(self.present, since=self._opened(shot.frame)), shot.frame)

    def find_timing(self, unlit: Frame, light: LightSetting) -> bool:
        """Sets `timing` by a light that has just come on. False if that never shows."""
        while self.now() < light.since + LONGEST_DELAY_S + 2 * self.period_s:
            frames = self.frames()
            if found := timing_from_edge(unlit, light, frames, self.config):
                self.timing = found
                return True
            self.wait(last=frames[-1])
        return False

    def wait(self, seconds: float = _TICK_S, last: Frame | None = None) -> None:
        """Keeps the light on for a moment. Ends early when a later frame than `last` comes."""
        end = self.now() + min(seconds, _TICK_S)
        self.poll()
        self._renew()
        self._feed.wait(max(end - self.now(), 0), last or self.frames()[-1])

    def pause(self, seconds: float) -> None:
        end = self.now() + seconds
        while (left_s := end - self.now()) > 0:
            self.wait(left_s)

    def await_sensors(self, wanted: Callable[[int], bool], seconds: float) -> bool:
        """Whether the number of closed sensors came to be as `wanted` in time."""
        deadline = self.now() + seconds
        while not wanted((sensors := self.board.sensors()).base + sensors.tip):
            if self.now() > deadline:
                return False
            self.wait()
        return True

    def _under(self, light: LightSetting, frames: list[Frame], whole: bool) -> Shot | None:
        # A frame that has come has closed, whatever the timing allows for.
        held = replace(light, until=math.inf) if light.until > self.now() else light
        shot = shot_under(held, frames, self.timing, whole)
        return shot and Shot(light, shot.frame)

    def _opened(self, frame: Frame) -> float:
        return frame.exposed_at + self.timing.opens_s - self.timing.doubt_s - 1e-6

    def _renew(self) -> None:
        light, sent = self.present, self.now()
        if light.until - sent < _LEASE_S * 0.75:
            acknowledged = self.board.light(light.levels)
            if acknowledged > light.until:  # the lease ran out, and the LEDs were dark for a time
                light.since = acknowledged
            light.until = sent + _LEASE_S
