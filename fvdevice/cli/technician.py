"""`calibrate`, `leds`, `sensors`, `capture` and `live`: the daemon's maintenance mode."""

import os
import sys
from base64 import b64decode
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fvdevice.cli.common import (
    OutputFile,
    client,
    command,
    configuration,
    emit,
    group,
    key_option,
    say,
    wants_json,
)
from fvdevice.errors import BadInput, Problem

if TYPE_CHECKING:
    from fvdevice.api import maintenance
    from fvdevice.api.requests import Maintenance, P, R


def _seconds(default: int, most: int) -> Callable[..., Any]:
    kind = click.IntRange(1, most)
    return click.option(
        "--seconds", default=default, show_default=True, type=kind, help="How long."
    )


def _run(task: "Maintenance[P, R]", on_progress: Callable[["P"], object] = lambda _: None) -> "R":
    return client("technician").request(task, on_progress)


@command
@key_option
@click.option(
    "--report",
    metavar="OUT.html",
    type=OutputFile(),
    help="Write a page with plots, whether or not all is well.",
)
def calibrate(report: Path | None) -> None:
    """Measure the scanner, name what is wrong with it, and save the result.

    Have the diffuser at hand: a strip of white opal plastic that covers the window. After it, you
    place a finger, whose veins are not kept. It takes about half a minute and asks no questions.
    If it finds a fault, it saves only what it could measure, and the exit status is 1. On a
    simulated scanner it lays the diffuser and the finger itself.

    \b
    Examples:
      fvdevice calibrate
      fvdevice calibrate --report calibration.html
    """
    from fvdevice.api.maintenance import Calibrate, CalibrationStep
    from fvdevice.capture.calibration.report import as_page, as_text, unfinished_page
    from fvdevice.durable import write_output
    from fvdevice.sim.control import SimControl

    def leave_unfinished(why: str, device: str = "this scanner") -> None:
        if report:
            write_output(report, unfinished_page(why, device).encode(), 0o644)

    leave_unfinished("It could not start, or it was interrupted. Run it again.")
    config = configuration()
    with ExitStack() as afterwards:

        def guide(progress: CalibrationStep) -> None:
            say(f"[{progress['done'] + 1}/{progress['total']}] {progress['text']}")
            if config.simulated and progress["step"] == "clear":
                SimControl(config).lift()
            if config.simulated and progress["step"] == "diffuser":
                SimControl(config).place_diffuser()
                afterwards.callback(SimControl(config).lift)
            if config.simulated and progress["step"] == "finger":
                from fvdevice.sim.pictures import new_pose, turned

                SimControl(config).place(turned(new_pose(0), "right", config.camera.tip))

        try:
            result = _run(Calibrate(), guide)
        except Problem as problem:
            leave_unfinished(problem.message, config.device)
            raise
    emit(_without(result, "window_png"), as_text(result))
    if report:
        write_output(report, as_page(result, config.device).encode(), 0o644)
    sys.exit(not result["ok"])


@group
def leds() -> None:
    """Light the LEDs by hand, and see what the camera sees.

    LEDs 0 to 3 lie from the base of the finger to its tip; 4 and 5 are the auxiliary pair.
    Infrared is invisible: do not look into them.

    \b
    Examples:
      fvdevice leds set 40
      fvdevice leds sweep
      fvdevice leds off
    """


@leds.command("set")
@key_option
@click.argument("levels", nargs=-1, required=True, type=click.IntRange(0, 255))
@_seconds(10, 55)
def set_leds(levels: tuple[int, ...], seconds: int) -> None:
    """Hold the LEDs at one level for all zones, at four levels, or at all six.

    \b
    Examples:
      fvdevice leds set 40
      fvdevice leds set 0 80 0 0 --seconds 30
    """
    from fvdevice.api.maintenance import SetLeds

    if len(levels) not in (1, 4, 6):
        raise click.UsageError("Give one level, four (the zones) or six.")
    six: Any = (*(levels * 4 if len(levels) == 1 else levels), 0, 0)[:6]
    _emit_exposure(_run(SetLeds(levels=six, seconds=seconds), _emit_exposure))


@leds.command()
@key_option
@click.option(
    "--level", default=16, show_default=True, type=click.IntRange(1, 255), help="Of each LED."
)
def sweep(level: int) -> None:
    """Light each LED in turn. The bright zone should move from base to tip.

    \b
    Example:
      fvdevice leds sweep --level 60
    """
    from fvdevice.api.maintenance import SweepLeds

    _run(SweepLeds(level=level), _emit_exposure)


@leds.command()
@key_option
def off() -> None:
    """Put the LEDs out, ending any technician's task that has them on.

    \b
    Example:
      fvdevice leds off
    """
    from fvdevice.api.maintenance import LedsOff

    _run(LedsOff())
    emit({"ok": True}, "The LEDs are off.")


@command
@key_option
@_seconds(30, 300)
def sensors(seconds: int) -> None:
    """Show the two position sensors as they change.

    \b
    Example:
      fvdevice sensors --seconds 60
    """
    from fvdevice.api.maintenance import WatchSensors

    _run(WatchSensors(seconds=seconds), lambda state: emit(state, _sensors_text(state)))


@command
@key_option
@click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path)
)
@click.option(
    "--record",
    metavar="FILE",
    type=OutputFile(),
    help="Save every frame of the scan, with its light and the sensors, for `fvdevice replay`.",
)
@click.option("--now", is_flag=True, help="Do not wait for a finger to close the sensors.")
@_seconds(30, 300)
def capture(folder: Path | None, record: Path | None, now: bool, seconds: int) -> None:
    """Save one scan's frame, and each stage of the recogniser, in a new folder.

    The pictures and a recording are biometric data, readable by you alone. Delete them when you
    are done.

    \b
    Examples:
      fvdevice capture shots
      fvdevice capture --record scan.zip
    """
    from fvdevice.api.maintenance import CaptureFrame
    from fvdevice.durable import write_output

    if not (folder or record):
        raise click.UsageError("Give a DIR for the pictures, or --record FILE, or both.")
    if folder and folder.exists() and any(folder.iterdir()):
        raise BadInput("not_empty", f"{folder} is not empty. Name a new folder.")
    if record and os.path.lexists(record):
        raise BadInput("file_exists", f"{record} exists. Name a new file.")
    os.umask(0o077)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    task = CaptureFrame(wait=not now, record=bool(record), seconds=seconds)
    result = _run(task, lambda step: say(step["text"]))
    files = {record: result["recording"]} if record and result["recording"] else {}
    if folder:
        for number, (name, picture) in enumerate(result["pictures"].items()):
            files[folder / f"{number}-{name}.png"] = picture
    for file, contents in files.items():
        write_output(file, b64decode(contents), 0o600)
    lines = [_exposure_text(result), _quality_text(result), *map(str, files)]
    shown = _without(result, "pictures", "recording")
    emit({"ok": True, **shown, "files": list(files)}, "\n".join(lines))


@command
@key_option
@_seconds(30, 55)
def live(seconds: int) -> None:
    """Show the camera's picture in the terminal, with zone brightness and quality.

    \b
    Example:
      fvdevice live --seconds 55
    """
    from rich.live import Live
    from rich.text import Text

    from fvdevice.api.maintenance import LivePicture, LiveView

    def lines(view: LivePicture) -> list[str]:
        return [_exposure_text(view), f"{_quality_text(view)}  {_sensors_text(view)}"]

    def write(view: LivePicture) -> None:
        emit(_without(view, "thumbnail"), "  ".join(lines(view)))

    def draw(view: LivePicture) -> None:
        text, rows = Text(no_wrap=True), view["thumbnail"]
        for upper, lower in zip(rows[::2], rows[1::2], strict=False):  # two pixels a character
            for a, b in zip(upper, lower, strict=True):
                text.append("▀", f"rgb({a},{a},{a}) on rgb({b},{b},{b})")
            text.append("\n")
        screen.update(text.append("\n".join(lines(view))), refresh=True)

    if wants_json() or not sys.stdout.isatty():
        _run(LiveView(seconds=seconds), write)
        return
    with Live(auto_refresh=False) as screen:
        _run(LiveView(seconds=seconds), draw)


def _without(record: Mapping[str, object], *bulky: str) -> dict[str, object]:
    return {key: value for key, value in record.items() if key not in bulky}


def _emit_exposure(record: "maintenance.Exposure") -> None:
    emit(record, _exposure_text(record))


def _exposure_text(record: "maintenance.Exposure") -> str:
    levels = " ".join(f"{level:3}" for level in record["levels"])
    zones = " ".join(f"{zone:3.0f}" for zone in record["zones"])
    aim, clipped = record["target"], record["clipped"]
    return f"LEDs {levels}  zones {zones} (aim {aim:.0f})  {clipped:.0%} clipped"


def _quality_text(record: "maintenance.Quality") -> str:
    return f"unusable: {record['hint']}" if record["hint"] else f"quality {record['quality']:.2f}"


def _sensors_text(record: "maintenance.SensorState") -> str:
    base, tip = ("closed" if closed else "open" for closed in (record["base"], record["tip"]))
    return f"base {base}  tip {tip}"
