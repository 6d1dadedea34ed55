"""The technician's tasks other than calibration. None of them identifies anyone."""

import math
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import SystemRandom

import cv2
import numpy as np

from fvdevice.api import maintenance
from fvdevice.capture.burst import Burst
from fvdevice.capture.exposure import TARGET, Reading, correct, meter
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import even_light
from fvdevice.capture.optics import Optics, View
from fvdevice.capture.recording import Recorder
from fvdevice.capture.scan import FIRST_LEVEL, SLOW, Scan
from fvdevice.capture.timing import Levels, Timing
from fvdevice.config import Config
from fvdevice.errors import Refused
from fvdevice.hardware.board import DARK, LEDS
from fvdevice.hardware.camera import Frame
from fvdevice.vein.frame import Unusable
from fvdevice.vein.pictures import png
from fvdevice.vein.sample import Poor, Sample, stages, take_sample

_SWEEP_STEP_S = 0.4  # long enough to be seen through a telephone's camera
_CAPTURE_S = 4.0
_THUMBNAIL_PX = 72


@dataclass
class Tasks:
    config: Config
    camera: LitCamera
    optics: Optics
    rests_since: Callable[[], float]
    progress: Callable[[Mapping[str, object]], None]

    def perform(self, task: maintenance.Inspection) -> Mapping[str, object]:
        # A little early, so that a task ends by itself and is not cut off at its deadline.
        end = self.camera.now() + task.seconds - min(0.5, task.seconds / 4)
        self.camera.timing = self.optics.timing or Timing.cautious(self.config.camera, SLOW.delay_s)
        match task:
            case maintenance.SetLeds():
                return self._hold(task.levels, end)
            case maintenance.LedsOff():
                return maintenance.Lighting(levels=list(self.camera.light(DARK).levels))
            case maintenance.SweepLeds():
                return self._sweep(task.level)
            case maintenance.WatchSensors():
                return self._watch_sensors(end)
            case maintenance.CaptureFrame():
                return self._capture(task, end)
            case maintenance.LiveView():
                return self._live(end)

    def _hold(self, levels: Levels, end: float) -> maintenance.Exposure:
        camera = self.camera
        unlit, shot = camera.shoot(DARK).frame, camera.shoot(levels)
        while True:
            record = _exposure(shot.light.levels, self._meter(self._view(shot.frame, unlit)))
            if camera.now() >= end:
                return record
            self.progress(record)
            camera.pause(min(_SWEEP_STEP_S, end - camera.now()))
            shot = camera.latest() or shot

    def _sweep(self, level: int) -> maintenance.Sweep:
        unlit = self.camera.shoot(DARK).frame
        steps: list[maintenance.SweepStep] = []
        for led in range(LEDS):
            light = self.camera.light(tuple(level * (other == led) for other in range(LEDS)))
            self.camera.pause(_SWEEP_STEP_S)
            view = self._view(self.camera.collect(light).frame, unlit)
            steps.append({"led": led, **_exposure(light.levels, self._meter(view))})
            self.progress(steps[-1])
        return {"steps": steps}

    def _watch_sensors(self, end: float) -> maintenance.SensorChange:
        last = None
        while True:
            sensors = self.camera.board.sensors()
            base, tip, changes = sensors.base, sensors.tip, sensors.changes
            record = maintenance.SensorChange(base=base, tip=tip, changes=changes)
            if sensors != last:
                self.progress(record)
            if self.camera.now() >= end:
                return record
            last = sensors
            self.camera.wait()

    def _capture(self, task: maintenance.CaptureFrame, end: float) -> maintenance.Captured:
        camera = self.camera
        rests_since = self.rests_since if task.wait else _always
        with Recorder(camera) as recorder:
            if task.wait:
                self.progress(maintenance.Guidance(text="Place a finger on the scanner."))
                camera.await_sensors(lambda closed: closed == 2, end - camera.now() - 1)
            recorder.keep_frames()
            scan = Scan(camera, self.optics, SystemRandom(), rests_since)
            result = scan.run(float(np.clip(end - camera.now() - 1, 0.5, _CAPTURE_S)))
        if not scan.tries:
            message = (
                "No finger came and stayed. Place one, or use --now to go without the sensors."
            )
            raise Refused("no_finger", message)
        burst = scan.tries[-1].burst
        pictures = {"raw": burst.last.shot.frame.pixels, "picture": burst.develop()}
        try:
            pictures |= stages(pictures["picture"])
        except Unusable as error:
            result = result if isinstance(result, Poor) else Poor(error.hint)
        files = {name: b64encode(png(picture)).decode() for name, picture in pictures.items()}
        recording = recorder.save(self.config, scan.tries) if task.record else None
        return {
            **_exposure(burst.last.levels, meter(burst.optics, burst.last.view, burst.finger)),
            **_quality(result),
            "pictures": files,
            "recording": b64encode(recording).decode() if recording else None,
        }

    def _live(self, end: float) -> maintenance.LiveFrame:
        camera, levels = self.camera, even_light(FIRST_LEVEL)
        while True:
            # Unlit each time: outside light changes as a finger comes and goes.
            unlit, lit = camera.shoot(DARK), camera.shoot(levels)
            burst = Burst.begin(self.optics, SLOW, camera.timing, unlit, lit).with_correction(lit)
            view = burst.last.view
            reading, sensors = meter(self.optics, view, burst.finger), camera.board.sensors()
            record: maintenance.LiveFrame = {
                **_exposure(levels, reading),
                **_quality(take_sample(burst.develop())),
                "base": sensors.base,
                "tip": sensors.tip,
            }
            if camera.now() >= end:
                return record
            scale = _THUMBNAIL_PX / max(view.light.shape)
            small = cv2.resize(view.light, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            self.progress({**record, "thumbnail": np.minimum(small, 255).astype(int).tolist()})
            better = correct(self.optics, levels, reading, camera.board.info.max_level) or levels
            levels = better if any(better) else even_light(1)

    def _view(self, lit: Frame, unlit: Frame) -> View:
        same_depth = Frame(unlit.pixels, unlit.exposed_at, lit.bits)
        return self.optics.view(lit, self.optics.small(self.optics.light(same_depth)))

    def _meter(self, view: View) -> Reading:
        return meter(self.optics, view, self.optics.find_finger(view))


def _always() -> float:
    return -math.inf


def _exposure(levels: Levels, reading: Reading) -> maintenance.Exposure:
    zones = np.minimum(reading.zones, 255).round(1).tolist()
    clipped = round(reading.clipped, 4)
    return {"levels": list(levels), "zones": zones, "target": TARGET, "clipped": clipped}


def _quality(result: Sample | Poor) -> maintenance.Quality:
    if isinstance(result, Poor):
        return {"quality": None, "hint": result.hint}
    return {"quality": round(float(result.quality), 3), "hint": None}
