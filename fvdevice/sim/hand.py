"""A hand that is not a machine: the switches bounce under it, and its finger settles."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from fvdevice.api.simulation import MOST_PERCENT
from fvdevice.config import Tip
from fvdevice.sim.pictures import pointing
from fvdevice.sim.scene import WINDOW_MM, Thing
from fvdevice.sim.sensor import Floats
from fvdevice.vein.frame import Unusable
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import tip_to_right

_SLIDE_MM, _SWAY_MM, _ROLL_RADIANS = 3.0, 1.2, 0.25  # the most, as the switches close
_PULSE_RATE = 30
_SLOWEST_HZ, _FASTEST_HZ = 1.0, 4.0


class Contact(NamedTuple):
    """Both switches from a moment on."""

    at: float
    base: bool
    tip: bool


def sawtooth(cycles: Floats) -> Floats:
    """From -1 to 1 and quickly back, as a pulse goes, and so the hardest to tell from one."""
    return np.asarray(np.interp(cycles % 1, [0, 0.8, 1], [-1, 1, -1]))


def bouncing(at: float, seconds: float, rng: np.random.Generator) -> Iterator[Contact]:
    """They close at `at`. Then one or both keep opening for some milliseconds, until they rest."""
    end = at + seconds
    while (opens := at + rng.uniform(0.002, 0.04)) < end:
        at = min(opens + rng.uniform(0.001, 0.02), end)
        base, tip = [(False, False), (True, False), (False, True)][rng.integers(3)]
        yield from (Contact(opens, base, tip), Contact(at, True, True))


@dataclass(frozen=True, eq=False)
class Placed:
    """A thing that came to the window at `at`, and lies as its picture has it from `rests_at`."""

    thing: Thing
    at: float
    rests_at: float = 0.0
    tip: Tip = "right"
    seed: int = 0
    wiggle: tuple[float, float] = (0.0, 0.0)  # for ever after: how far in mm, and at how many Hz

    def look(self, first: float, last: float, exposure_s: float) -> Floats | float:
        """As seen by rows that open from `first` to `last`: sheared and blurred, if it moves."""
        picture = self.thing.picture
        if isinstance(picture, float):
            return picture
        rows, columns = picture.shape
        if pulse := self.thing.pulse:
            beats = (np.linspace(first, last, rows) + exposure_s / 2 - self.at) * _PULSE_RATE
            # Each repetition goes on from where the last one ended, so that there is no step.
            rounds, into = np.divmod(np.maximum(beats, 0), max(len(pulse) - 1, 1))
            percent = np.interp(into, range(len(pulse)), pulse) + rounds * (pulse[-1] - pulse[0])
            percent = percent.clip(-MOST_PERCENT, MOST_PERCENT)
            picture = picture * (1 + percent.astype(np.float32)[:, None] / 100 * self._finger)
        if max(first, self.at) >= self.rests_at and not self.wiggle[0]:
            return picture
        x, y = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
        heading = {"right": 1, "down": 1j, "left": -1, "up": -1j}[self.tip]
        px_per_mm = (columns if self.tip in ("right", "left") else rows) / WINDOW_MM
        seen = np.zeros_like(picture)
        for share in (0.25, 0.75):
            slide, sway, roll = self._pose(np.linspace(first, last, rows) + share * exposure_s)
            along, across = slide * px_per_mm, sway * px_per_mm + roll * self._depth_px
            from_x = x + along * heading.real - across * heading.imag
            from_y = y + along * heading.imag + across * heading.real
            seen += cv2.remap(picture, from_x, from_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return seen / 2

    def _pose(self, moments: Floats) -> Floats:
        """(3, rows, 1): slide and sway in mm, and roll in radians. Each wanders, ever less."""
        rng = np.random.default_rng(self.seed)
        hz, phases = rng.uniform(_SLOWEST_HZ, _FASTEST_HZ, (3, 1)), rng.uniform(0, 7, (3, 1))
        left = np.clip((self.rests_at - moments) / (self.rests_at - self.at + 1e-9), 0, 1)
        waves = np.sin(2 * np.pi * hz * (moments - self.at) + phases) * left
        pose = waves * [[_SLIDE_MM], [_SWAY_MM], [_ROLL_RADIANS]]
        pose[:2] += self.wiggle[0] * sawtooth(self.wiggle[1] * moments)
        return np.asarray(pose, np.float32)[..., None]

    @cached_property
    def _finger(self) -> Floats:
        """1 on the finger and 0 beside it. Without an outline, all of the picture is finger."""
        picture = tip_to_right(np.asarray(self.thing.picture), self.tip)
        finger = np.ones(picture.shape, np.float32)
        with suppress(Unusable):
            finger *= finger_mask(np.minimum(picture, 255).astype(np.uint8))
        return pointing(finger, self.tip)

    @cached_property
    def _depth_px(self) -> Floats:
        """How far the skin lies below the finger's axis, and so how far a roll takes it."""
        finger = tip_to_right(self._finger, self.tip)
        to_top = finger.cumsum(axis=0)
        return pointing(np.sqrt(to_top * (to_top[-1] - to_top)) * finger, self.tip)
