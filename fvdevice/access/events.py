"""What the scanner thread reports. These values are all that crosses to the service thread."""

from collections.abc import Mapping
from dataclasses import dataclass

from fvdevice.errors import Problem
from fvdevice.reasons import Fault, HealthWarning
from fvdevice.vein.sample import Poor, Sample


@dataclass(frozen=True)
class HardwareUp:
    """Camera and board both work. Sent again whenever the warnings change."""

    board_serial: str
    firmware: str
    warnings: tuple[HealthWarning, ...] = ()


@dataclass(frozen=True)
class HardwareDown:
    """The LEDs are dark, and any scan or task under way is over."""

    reason: Fault
    message: str


@dataclass(frozen=True)
class Position:
    """The position sensors, after each change and after `HardwareUp`."""

    base: bool
    tip: bool


@dataclass(frozen=True)
class Seated:
    """Both sensors closed, having both been open: a new placement. Follows its `Position`."""

    placement: int
    at: float  # monotonic seconds


@dataclass(frozen=True)
class Scanned:
    """The one answer to `scan(placement)`, unless the hardware goes down first.

    A finger that left or was swapped is `Poor("hold_still")`, and a picture that did not follow
    the light is `Poor("not_live")`.
    """

    placement: int
    result: Sample | Poor


@dataclass(frozen=True)
class TaskProgress:
    job: int
    data: Mapping[str, object]


@dataclass(frozen=True)
class TaskEnded:
    job: int
    result: Mapping[str, object] | Problem


ScannerEvent = HardwareUp | HardwareDown | Position | Seated | Scanned | TaskProgress | TaskEnded
