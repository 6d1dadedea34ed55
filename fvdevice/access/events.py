"""What the scanner thread reports. These values are all that crosses to the service thread."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fvdevice.api.maintenance import TryReport
from fvdevice.errors import Problem
from fvdevice.reasons import Fault, HealthWarning, Hint
from fvdevice.vein.sample import Poor, Sample

PULSE_S = 4.5  # the longest that a finger is watched for its pulse


@dataclass(frozen=True)
class HardwareUp:
    """Camera and board both work. Sent again whenever the warnings change."""

    board_serial: str
    firmware: str
    warnings: tuple[HealthWarning, ...] = ()


@dataclass(frozen=True)
class Complaint:
    reason: Fault
    message: str


@dataclass(frozen=True)
class HardwareDown(Complaint):
    """The LEDs are dark, and any scan or task under way is over."""


@dataclass(frozen=True)
class SelfCheck:
    """What is wrong with hardware that answers. Sent whenever it changes."""

    fault: Complaint | None = None
    advice: Mapping[HealthWarning, str] = field(default_factory=dict)
    controls: dict[str, int] = field(default_factory=dict)  # the camera's


@dataclass(frozen=True)
class Position:
    """The position sensors, after each change. Both are open only once they have stayed so."""

    base: bool
    tip: bool


@dataclass(frozen=True)
class Seated:
    """Both sensors closed, after the scanner was empty: a new placement. Follows its `Position`."""

    placement: int
    at: float  # monotonic seconds


@dataclass(frozen=True)
class Scanned:
    """The one answer to `scan(placement)`, unless the hardware goes down first.

    A finger that left or never came to rest is `Poor("hold_still")`, and a picture that did not
    follow the light is `Poor("not_live")`.
    """

    placement: int
    result: Sample | Poor
    seen_at: float  # when its picture was taken


@dataclass(frozen=True)
class Pulsed:
    """The one answer to `take_pulse(placement)`, unless the hardware goes down first."""

    placement: int
    hint: Hint | None  # None if a heartbeat was evident
    seen_at: float


@dataclass(frozen=True)
class Tried:
    """The figures of a scan that has ended, for the log."""

    hint: Hint | None
    tries: tuple[TryReport, ...]


@dataclass(frozen=True)
class TaskProgress:
    job: int
    data: Mapping[str, object]


@dataclass(frozen=True)
class TaskEnded:
    job: int
    result: Mapping[str, object] | Problem


ScannerEvent = (
    HardwareUp
    | HardwareDown
    | SelfCheck
    | Position
    | Seated
    | Scanned
    | Pulsed
    | Tried
    | TaskProgress
    | TaskEnded
)
