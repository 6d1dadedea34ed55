"""The technician's tasks other than calibration. None of them identifies anyone."""

import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from random import SystemRandom

import cv2
import numpy as np

from fvdevice.api import maintenance
from fvdevice.capture.exposure import TARGET, Reading, correct, meter
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import even_light
from fvdevice.capture.optics import Floats, Levels, View, grey, png
from fvdevice.capture.scan import FIRST_LEVEL, scan
from fvdevice.errors import Refused
from fvdevice.hardware.board import DARK, LEDS
from fvdevice.vein.frame import Unusable
from fvdevice.vein.sample import Poor, Sample, stages, take_sample

_SWEEP_STEP_S = 0.4  # long enough to be seen through a telephone's camera
_THUMBNAIL_PX = 72

Report = Callable[[Mapping[str, object]], None]


def perform(
    camera: LitCamera, task: maintenance.Inspection, progress: Report
) -> Mapping[str, object]:
    # A little early, so that a task ends by itself and is not cut off at its deadline.
    end = time.monotonic() + task.seconds - min(0.5, task.seconds / 4)
    match task:
        case maintenance.SetLeds():
            return _hold(camera, progress, task.levels, end)
        case maintenance.LedsOff():
            return maintenance.Lighting(levels=list(camera.light(DARK).levels))
        case maintenance.SweepLeds():
            return _sweep(camera, progress, task.level)
        case maintenance.WatchSensors():
            return _watch_sensors(camera, progress, end)
        case maintenance.CaptureFrame():
            return _capture(camera, progress, task.wait, end)
        case maintenance.LiveView():
            return _live(camera, progress, end)


def _hold(camera: LitCamera, progress: Report, levels: Levels, end: float) -> maintenance.Exposure:
    floor = _floor(camera)
    setting = camera.light(levels, camera.period_s)
    while True:
        view = camera.optics.view(camera.collect(setting).pixels, floor)
        record = _exposure(setting.levels, _meter(camera, view))
        if time.monotonic() >= end:
            return record
        progress(record)
        camera.pause(min(_SWEEP_STEP_S, end - time.monotonic()))


def _sweep(camera: LitCamera, progress: Report, level: int) -> maintenance.Sweep:
    floor = _floor(camera)
    steps: list[maintenance.SweepStep] = []
    for led in range(LEDS):
        setting = camera.light(tuple(level * (other == led) for other in range(LEDS)))
        camera.pause(_SWEEP_STEP_S)
        view = camera.optics.view(camera.collect(setting).pixels, floor)
        steps.append({"led": led, **_exposure(setting.levels, _meter(camera, view))})
        progress(steps[-1])
    return {"steps": steps}


def _watch_sensors(camera: LitCamera, progress: Report, end: float) -> maintenance.SensorChange:
    last = None
    while True:
        sensors = camera.board.sensors()
        base, tip, changes = sensors.base, sensors.tip, sensors.changes
        record = maintenance.SensorChange(base=base, tip=tip, changes=changes)
        if sensors != last:
            progress(record)
        if time.monotonic() >= end:
            return record
        last = sensors
        camera.wait()


def _capture(camera: LitCamera, progress: Report, wait: bool, end: float) -> maintenance.Captured:
    if wait:
        progress(maintenance.Guidance(text="Place a finger on the scanner."))
        if not camera.await_sensors(lambda closed: closed == 2, end - time.monotonic() - 1):
            message = "No finger came. Place one, or use --now to go without the sensors."
            raise Refused("no_finger", message)
    burst, result = scan(camera, SystemRandom())
    pictures = {"raw": burst.last.pixels, "picture": burst.develop()}
    try:
        pictures |= stages(pictures["picture"])
    except Unusable as error:
        result = result if isinstance(result, Poor) else Poor(error.hint)
    return {
        **_exposure(burst.last.levels, meter(burst.optics, burst.last.view, burst.finger)),
        **_quality(result),
        "pictures": {name: b64encode(png(picture)).decode() for name, picture in pictures.items()},
    }


def _live(camera: LitCamera, progress: Report, end: float) -> maintenance.LiveFrame:
    optics, levels = camera.optics, even_light(FIRST_LEVEL)
    while True:
        # Unlit each time: stray light changes as a finger comes and goes.
        unlit = camera.shoot(DARK, camera.period_s).pixels
        lit = camera.shoot(levels, camera.period_s).pixels
        view = optics.view(lit, optics.small(grey(unlit)))
        reading, sensors = _meter(camera, view), camera.board.sensors()
        record: maintenance.LiveFrame = {
            **_exposure(levels, reading),
            **_quality(take_sample(optics.develop(lit, unlit, levels))),
            "base": sensors.base,
            "tip": sensors.tip,
        }
        if time.monotonic() >= end:
            return record
        scale = _THUMBNAIL_PX / max(view.light.shape)
        small = cv2.resize(view.light, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        progress({**record, "thumbnail": np.minimum(small, 255).astype(int).tolist()})
        better = correct(optics, levels, reading, camera.board.info.max_level) or levels
        levels = better if any(better) else even_light(1)


def _floor(camera: LitCamera) -> Floats:
    return camera.optics.small(grey(camera.shoot(DARK, camera.period_s).pixels))


def _meter(camera: LitCamera, view: View) -> Reading:
    return meter(camera.optics, view, camera.optics.find_finger(view))


def _exposure(levels: Levels, reading: Reading) -> maintenance.Exposure:
    zones = np.minimum(reading.zones, 255).round(1).tolist()
    clipped = round(reading.clipped, 4)
    return {"levels": list(levels), "zones": zones, "target": TARGET, "clipped": clipped}


def _quality(result: Sample | Poor) -> maintenance.Quality:
    if isinstance(result, Poor):
        return {"quality": None, "hint": result.hint}
    return {"quality": round(float(result.quality), 3), "hint": None}
