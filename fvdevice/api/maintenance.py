"""The technician's tasks. Each borrows the scanner for at most its `seconds`."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from fvdevice.api.requests import Maintenance
from fvdevice.api.results import Nothing
from fvdevice.config import Tip
from fvdevice.reasons import Defect, Hint, Mishandling, Uncalibrated

Level = Annotated[int, Meta(ge=0, le=255)]
# The board allows a minute of light before it insists on a rest.
LitSeconds = Annotated[float, Meta(gt=0, le=55)]
Step = Literal[
    "clear", "diffuser", "dark", "delay", "tone", "window", "leds", "trial", "shadow", "finger"
]


class Guidance(TypedDict):
    text: str


class CalibrationStep(Guidance):
    step: Step
    done: int
    total: int


class Finding(TypedDict):
    reason: Defect | Mishandling
    message: str
    part: int | str | None  # an LED's number, or a sensor's name


class PreviousCalibration(TypedDict):
    status: Literal["calibrated", Uncalibrated]
    made_at: NotRequired[str]


class Trial(TypedDict):
    """What a calibration holds, and how well one correction exposes the diffuser with it."""

    tip: Tip
    window: list[float]
    exposure_ms: list[float]  # from when to when a frame sees light. Empty if unknown
    readout_ms: float | None
    black: float | None
    gamma: float
    levels: list[int]
    zones: list[float]
    zone_error: float
    marks: float


class Proof(TypedDict):
    """From scans of the diffuser with the new calibration."""

    passed: int  # of the light checks
    checks: int
    exposure: float  # of the darkest zone, as a share of the target
    noise: float


class Sharpness(TypedDict):
    """Of the bar's shadow."""

    sheet: float
    flesh: float | None  # null if no finger came


class Measurements(TypedDict, total=False):
    """As far as the procedure got."""

    tone: list[list[float]]  # grey levels, each with its light
    profiles: list[list[float]]
    window_png: str  # Base64
    before: Trial
    after: Trial
    proof: Proof
    shadow: Sharpness


class Calibrated(Measurements):
    ok: bool
    saved: bool  # even if not ok: what the findings left sound
    made_at: str
    seconds: float
    previous: PreviousCalibration
    findings: list[Finding]


class Lighting(TypedDict):
    levels: list[int]


class Exposure(Lighting):
    zones: list[float]
    target: float
    clipped: float


class SweepStep(Exposure):
    led: int


class Sweep(TypedDict):
    steps: list[SweepStep]


class Quality(TypedDict):
    quality: float | None
    hint: Hint | None


class SensorState(TypedDict):
    base: bool
    tip: bool


class SensorChange(SensorState):
    changes: int


class TryReport(Quality):
    """The figures of one try at a scan. See docs/exposure.md."""

    profile: str
    exposure_ms: list[float]
    levels: list[int]
    blinded: float
    outside: float
    led_light: float
    zones: int
    stillness: float
    chance: float
    allowed: float
    sheet: float | None
    failure: Hint | None


class Captured(Exposure, Quality):
    pictures: dict[str, str]  # PNG files in Base64, by stage
    recording: str | None  # a ZIP file in Base64, if one was asked for


class LiveFrame(Exposure, Quality, SensorState):
    pass


class LivePicture(LiveFrame):
    thumbnail: list[list[int]]


class Calibrate(
    Maintenance[CalibrationStep, Calibrated], frozen=True, kw_only=True, tag="calibrate"
):
    """Measures the scanner, and saves what it could measure."""

    seconds: Annotated[float, Meta(gt=0, le=120)] = 90.0


class SetLeds(Maintenance[Exposure, Exposure], frozen=True, kw_only=True, tag="set_leds"):
    """Holds the LEDs at these levels, and reports what the camera sees."""

    levels: tuple[Level, Level, Level, Level, Level, Level]
    seconds: LitSeconds = 10.0


class LedsOff(Maintenance[Nothing, Lighting], frozen=True, kw_only=True, tag="leds_off"):
    """Puts the LEDs out. Unlike the others, it ends a task that is under way."""

    seconds: LitSeconds = 10.0


class SweepLeds(Maintenance[SweepStep, Sweep], frozen=True, kw_only=True, tag="sweep_leds"):
    """Lights each LED in turn, and reports what the camera sees."""

    level: Level = 16
    seconds: LitSeconds = 30.0


class WatchSensors(
    Maintenance[SensorChange, SensorChange], frozen=True, kw_only=True, tag="watch_sensors"
):
    """Reports the position sensors, and each change."""

    seconds: Annotated[float, Meta(gt=0, le=300)] = 30.0


class CaptureFrame(Maintenance[Guidance, Captured], frozen=True, kw_only=True, tag="capture_frame"):
    """Waits for a finger, and returns its picture and the recogniser's stages."""

    wait: bool = True
    record: bool = False
    seconds: Annotated[float, Meta(gt=0, le=300)] = 30.0


class LiveView(Maintenance[LivePicture, LiveFrame], frozen=True, kw_only=True, tag="live_view"):
    """Keeps the exposure right, and reports a small picture with its brightness and quality."""

    seconds: LitSeconds = 30.0


Inspection = SetLeds | LedsOff | SweepLeds | WatchSensors | CaptureFrame | LiveView
Task = Calibrate | Inspection
