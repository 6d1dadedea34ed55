"""The calibration procedure: try the sensors, measure through a diffuser, save if all is well."""

import math
import time
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

import cv2
import numpy as np

from fvdevice.api import maintenance
from fvdevice.api.maintenance import Calibrated, CalibrationStep, Finding, Measurements, Step, Trial
from fvdevice.capture.calibration import diagnosis
from fvdevice.capture.calibration.diagnosis import finding
from fvdevice.capture.calibration.file import (
    Calibration,
    UnusableCalibration,
    camera_settings,
    load_calibration,
    save_calibration,
)
from fvdevice.capture.exposure import TARGET, correct, meter
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import even_light
from fvdevice.capture.optics import (
    CLIPPED,
    DARK_SCALE,
    PATTERN_SCALE,
    STRIPS,
    ZONES,
    Floats,
    Levels,
    Optics,
    grey,
    linear,
    png,
)
from fvdevice.capture.scan import FIRST_LEVEL
from fvdevice.config import Config
from fvdevice.errors import Unavailable
from fvdevice.hardware.board import DARK, LEDS
from fvdevice.reasons import Defect
from fvdevice.vein.pictures import tip_to_right

STEPS: dict[Step, str] = {
    "clear": "Take everything off the scanner.",
    "diffuser": "Lay the diffuser on the window, so that it closes both sensors.",
    "dark": "Keep it still. Measuring the dark frame.",
    "delay": "Measuring the camera's delay.",
    "window": "Measuring the window.",
    "leds": "Measuring each LED.",
    "trial": "Trying the result.",
}
CLEAR_S, DIFFUSER_S, SECOND_SENSOR_S = 5.0, 15.0, 3.0
_LONGEST_DELAY = 2.5  # frames, either way
_SWITCHES = 16
_AVERAGED = 12

_NOT_LIVE = finding(
    "not_live",
    "The picture does not follow the LEDs. Check their supply, that camera.device is this "
    "scanner's camera, and that no screen or recording has been put in its way.",
)


class _Found(Exception):
    """Its arguments are findings that leave nothing more worth measuring."""


def calibrate(
    config: Config, camera: LitCamera, progress: Callable[[CalibrationStep], None]
) -> Calibrated:
    """Changes `camera.optics` as it goes, so the caller must load the calibration afterwards."""

    def begin(step: Step) -> None:
        number = list(STEPS).index(step)
        progress({"step": step, "text": STEPS[step], "done": number, "total": len(STEPS)})

    started, previous = time.monotonic(), _previous(config, camera)
    measured: Measurements = {}
    findings: list[Finding] = []
    try:
        _try_sensors(camera, begin)
        calibration = _measure(config, camera, begin, measured)
        save_calibration(config, calibration)
    except _Found as found:
        findings += found.args
    except OSError as error:
        message = f"Cannot save the calibration: {error}. Make room; the old one is kept."
        raise Unavailable("calibration_not_saved", message) from error
    ok, seconds = not findings, round(time.monotonic() - started, 1)
    return {"ok": ok, "seconds": seconds, "previous": previous, "findings": findings, **measured}


def _previous(config: Config, camera: LitCamera) -> maintenance.PreviousCalibration:
    try:
        made_at = load_calibration(config, camera.board.info.serial).made_at
    except UnusableCalibration as refusal:
        return {"status": refusal.reason}
    return {"status": "calibrated", "made_at": made_at}


def _try_sensors(camera: LitCamera, begin: Callable[[Step], None]) -> None:
    def wrong(closed: bool, reason: Defect, trouble: str) -> list[Finding]:
        sensors = camera.board.sensors()
        return [
            finding(reason, f"The {name} sensor {trouble}. Check its lever and its wire.", name)
            for name, state in (("base", sensors.base), ("tip", sensors.tip))
            if state != closed
        ]

    begin("clear")
    if not camera.await_sensors(lambda closed: closed == 0, CLEAR_S):
        raise _Found(*wrong(False, "stuck_sensor", "stays closed with nothing on it"))
    begin("diffuser")
    if not camera.await_sensors(lambda closed: closed > 0, DIFFUSER_S):
        message = "Neither sensor closed. Have the diffuser ready, or try `fvdevice sensors`."
        raise _Found(finding("no_diffuser", message))
    if not camera.await_sensors(lambda closed: closed == 2, SECOND_SENSOR_S):
        raise _Found(*wrong(True, "dead_sensor", "stays open under the diffuser"))
    camera.pause(0.5)  # for the hand to steady


def _measure(
    config: Config, camera: LitCamera, begin: Callable[[Step], None], measured: Measurements
) -> Calibration:
    before, sensors = camera.optics, camera.board.sensors()
    assumed = Optics.assumed(config.camera)
    camera.optics = replace(assumed, opens_s=-_LONGEST_DELAY * camera.period_s)

    begin("dark")
    dark = _average(camera, DARK)
    level = _choose_level(camera, dark)
    begin("delay")
    opens_s, closes_s = _time_camera(camera, level, dark)
    camera.optics = timed = replace(assumed, opens_s=opens_s, closes_s=closes_s)

    begin("window")
    flat = _average(camera, even_light(level)) - dark
    single = grey(camera.shoot(even_light(level)).pixels) - dark
    gamma = _gamma(camera, level, flat, dark)

    begin("leds")
    lights = []
    for led in range(LEDS):
        light = _average(camera, tuple(level * (other == led) for other in range(LEDS)), 2) - dark
        lights.append(linear(np.asarray(cv2.blur(light, (5, 5))), gamma) + 1e-3)
    if not diagnosis.adds_up(lights, linear(flat, gamma)):
        raise _Found(_NOT_LIVE)
    tip = diagnosis.direction(lights, range(ZONES))
    optics = replace(timed, tip=tip)
    area = diagnosis.lit_area(optics.small(flat))
    optics = replace(optics, window=diagnosis.bounds(area))
    profiles = [optics.means(optics.small(light), area, STRIPS) / level for light in lights]
    pattern, _ = diagnosis.marks(flat)
    measured["profiles"] = np.round(profiles, 3).tolist()
    shown = np.clip(128 + 2000 * (optics.small(pattern) - 1), 0, 255).astype(np.uint8)

    # The shadow of a faulty LED would pass for dirt.
    findings = diagnosis.faulty_leds(lights) or diagnosis.spoiled_window(flat, single)
    findings += diagnosis.stray_light(dark)
    if findings and diagnosis.is_finger(flat, tip):
        message = "That looks like a finger, and none may be saved here. Use a clean diffuser."
        raise _Found(finding("not_a_diffuser", message))
    measured["window_png"] = b64encode(png(shown)).decode()
    if camera.board.sensors() != sensors:
        raise _Found(finding("diffuser_moved", "The diffuser moved. Keep it still, and try again."))
    if findings:
        raise _Found(*findings)

    calibration = Calibration(
        made_at=datetime.now(UTC).isoformat(timespec="seconds"),
        board_serial=camera.board.info.serial,
        camera=camera_settings(config.camera),
        tip=tip,
        window=optics.window,
        opens_s=opens_s,
        closes_s=closes_s,
        gamma=gamma,
        profiles=np.maximum(profiles, 1e-4).tolist(),
        dark_png=png((dark * DARK_SCALE).astype(np.uint16)),
        pattern_png=png((np.clip(pattern, 0.8, 1.25) * PATTERN_SCALE).astype(np.uint16)),
    )
    begin("trial")
    measured["before"] = _trial(camera, before, level, dark)
    measured["after"] = _trial(camera, Optics.measured(calibration), level, dark)
    return calibration


def _average(camera: LitCamera, levels: Levels, count: int = _AVERAGED) -> Floats:
    setting = camera.light(levels)
    frame = camera.collect(setting)
    total = grey(frame.pixels)
    for _ in range(count - 1):
        frame = camera.collect(setting, after=frame)
        total += grey(frame.pixels)
    return total / count


def _choose_level(camera: LitCamera, dark: Floats) -> int:
    """An even light that is bright and does not clip."""
    level = FIRST_LEVEL
    for _ in range(5):
        lit = _average(camera, even_light(level), 1)
        if np.abs(lit - dark).max() < 1e-3 and dark.std() > 0:
            message = "The camera sends one picture again and again. Replug it, or replace it."
            raise _Found(finding("frozen_camera", message))
        peak, added = np.percentile(lit[::4, ::4], 99), np.percentile((lit - dark)[::4, ::4], 99)
        room = 0.75 * CLIPPED - (peak - added)
        factor = 0.4 if peak >= CLIPPED else room / max(added, 1)
        better = int(np.clip(level * factor, 3, camera.board.info.max_level))
        if 0.8 < factor < 1.2 or better == level:
            break
        level = better
    if added < 20:  # a glowing screen and blinding daylight look alike from here
        raise _Found(_NOT_LIVE, *diagnosis.stray_light(dark))
    if peak >= CLIPPED:
        message = "The lowest light clips the picture. Lower camera.exposure_us or camera.gain."
        raise _Found(finding("too_bright", message))
    return level


def _time_camera(camera: LitCamera, level: int, dark: Floats) -> tuple[float, float]:
    """Switches the light at every phase of the camera's rhythm, and sees which frames notice."""
    floor, near_s = dark.mean(), _LONGEST_DELAY * camera.period_s
    span = _average(camera, even_light(level), 1).mean() - floor
    start, switches, brightness = time.monotonic(), [], {}
    for number in range(_SWITCHES):
        held, setting = camera.present, camera.light(even_light(level) if number % 2 else DARK)
        if held.since + near_s < setting.sent <= held.until:  # or a busy host let the light go out
            switches.append(diagnosis.Switch(any(setting.levels), setting.sent, setting.since))
        due = start + (number + 1) * (2 * near_s + camera.period_s / _SWITCHES)
        camera.pause(max(due - time.monotonic(), 1.8 * near_s))
        for frame in camera.frames():
            if frame.exposed_at not in brightness:
                brightness[frame.exposed_at] = float((grey(frame.pixels).mean() - floor) / span)
    bounds = diagnosis.exposure_span(switches, brightness, near_s)
    if bounds is None:
        raise _Found(_NOT_LIVE)
    return bounds


def _gamma(camera: LitCamera, level: int, flat: Floats, dark: Floats) -> float:
    area, dim = diagnosis.lit_area(flat), round(level / 3)
    ratio = (_average(camera, even_light(dim), 2) - dark)[area].mean() / flat[area].mean()
    slope = math.log(max(ratio, 1e-3)) / math.log(dim / level)
    if not 0.3 < slope < 1.5:
        raise _Found(_NOT_LIVE)
    return 1.0 if abs(slope - 1) < 0.05 else round(1 / slope, 2)


def _trial(camera: LitCamera, optics: Optics, level: int, dark: Floats) -> Trial:
    """How well one correction exposes the diffuser, with what `optics` knows."""
    levels, floor = even_light(level // 2), optics.small(dark)
    view = optics.view(camera.shoot(levels).pixels, floor)
    area = diagnosis.lit_area(view.light)
    levels = (
        correct(optics, levels, meter(optics, view, area), camera.board.info.max_level) or levels
    )
    lit = _average(camera, levels, 4)
    zones = meter(optics, optics.view(lit.round().astype(np.uint8), floor), area).zones
    picture = tip_to_right((lit - dark) / optics.pattern, optics.tip)
    return {
        "tip": optics.tip,
        "window": [round(edge, 2) for edge in optics.window],
        "exposure_ms": [round(optics.opens_s * 1000, 1), round(optics.closes_s * 1000, 1)],
        "gamma": optics.gamma,
        "levels": list(levels),
        "zones": zones.round(1).tolist(),
        "zone_error": round(float(np.abs(zones / TARGET - 1).max()), 3),
        "marks": round(diagnosis.contrast(*diagnosis.marks(picture)), 4),
    }
