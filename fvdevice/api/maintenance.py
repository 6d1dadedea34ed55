"""The technician's tasks. Each borrows the scanner for at most its `seconds`."""

from typing import Annotated, Any

from msgspec import Meta

from fvdevice.api.requests import Maintenance

Level = Annotated[int, Meta(ge=0, le=255)]
# The board allows a minute of light before it insists on a rest.
LitSeconds = Annotated[float, Meta(gt=0, le=55)]


class Calibrate(Maintenance[Any, Any], frozen=True, kw_only=True, tag="calibrate"):
    """Measures the scanner, and saves the result unless it finds something wrong."""

    seconds: Annotated[float, Meta(gt=0, le=120)] = 90.0


class SetLeds(Maintenance[Any, Any], frozen=True, kw_only=True, tag="set_leds"):
    """Holds the LEDs at these levels, and reports what the camera sees."""

    levels: tuple[Level, Level, Level, Level, Level, Level]
    seconds: LitSeconds = 10.0


class LedsOff(Maintenance[Any, Any], frozen=True, kw_only=True, tag="leds_off"):
    """Puts the LEDs out. Unlike the others, it ends a task that is under way."""

    seconds: LitSeconds = 10.0


class SweepLeds(Maintenance[Any, Any], frozen=True, kw_only=True, tag="sweep_leds"):
    """Lights each LED in turn, and reports what the camera sees."""

    level: Level = 16
    seconds: LitSeconds = 30.0


class WatchSensors(Maintenance[Any, Any], frozen=True, kw_only=True, tag="watch_sensors"):
    """Reports the position sensors, and each change."""

    seconds: Annotated[float, Meta(gt=0, le=300)] = 30.0


class CaptureFrame(Maintenance[Any, Any], frozen=True, kw_only=True, tag="capture_frame"):
    """Waits for a finger, and returns its picture and the recogniser's stages."""

    wait: bool = True
    seconds: Annotated[float, Meta(gt=0, le=300)] = 30.0


class LiveView(Maintenance[Any, Any], frozen=True, kw_only=True, tag="live_view"):
    """Keeps the exposure right, and reports a small picture with its brightness and quality."""

    seconds: LitSeconds = 30.0


Task = Calibrate | SetLeds | LedsOff | SweepLeds | WatchSensors | CaptureFrame | LiveView
