"""A scan as the hardware gave it, in a ZIP file: every frame, the light, and the sensors."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Self

import msgspec
from msgspec import Struct

from fvdevice.api.maintenance import TryReport
from fvdevice.capture.burst import ScanProfile
from fvdevice.capture.calibration.file import Calibration, UnusableCalibration, load_calibration
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.timing import LightSetting, Timing
from fvdevice.capture.tries import Try
from fvdevice.config import CameraConfig, Config
from fvdevice.hardware.board import Sensors
from fvdevice.hardware.camera import Frame
from fvdevice.vein.pictures import png

FORMAT = 1
INDEX = "scan.json"
MOST_BYTES = 80_000_000  # of pixels. Later frames are left out
_LEAD_S = 0.5
_FOR_EVER = 1e12  # JSON has no infinity


class RecordedFrame(Struct):
    file: str
    exposed_at: float
    bits: int


class RecordedTry(Struct):
    """What each setting of the light was for."""

    profile: ScanProfile
    timing: Timing
    unlit: LightSetting
    even: LightSetting
    challenges: list[LightSetting]
    corrections: list[LightSetting]
    report: TryReport  # by the release that made the recording


class Recording(Struct):
    """Times are in seconds on the scanner's monotonic clock."""

    format: int
    release: str
    camera: CameraConfig
    calibration: Calibration | None
    frames: list[RecordedFrame]
    lights: list[LightSetting]
    sensors: list[tuple[float, Sensors]]
    tries: list[RecordedTry]


class Recorder:
    """Listens in on a camera's waits while its `with` block lasts."""

    def __init__(self, camera: LitCamera) -> None:
        self._camera, self._poll = camera, camera.poll
        self._frames: list[Frame] = []
        self._keep_from = _FOR_EVER
        self._lights: list[LightSetting] = []
        self._sensors: list[tuple[float, Sensors]] = []

    def __enter__(self) -> Self:
        self._camera.poll = self._listen
        return self

    def __exit__(self, *_: object) -> None:
        self._camera.poll = self._poll

    def keep_frames(self) -> None:
        self._keep_from = self._camera.now() - _LEAD_S

    def save(self, config: Config, tries: Sequence[Try]) -> bytes:
        try:
            calibration = load_calibration(config, self._camera.board.info.serial)
        except UnusableCalibration:
            calibration = None
        frames = [
            RecordedFrame(f"frames/{number:03}.png", frame.exposed_at, frame.bits)
            for number, frame in enumerate(self._frames)
        ]
        lights, recorded = list(map(_finite, self._lights)), list(map(_recorded, tries))
        index = Recording(
            FORMAT,
            version("fvdevice"),
            config.camera,
            calibration,
            frames,
            lights,
            self._sensors,
            recorded,
        )
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr(INDEX, msgspec.json.encode(index, enc_hook=float))
            for entry, frame in zip(frames, self._frames, strict=True):
                archive.writestr(entry.file, png(frame.pixels))
        return file.getvalue()

    def _listen(self) -> None:
        self._poll()
        camera, sensors = self._camera, self._camera.board.sensors()
        if not self._sensors or sensors != self._sensors[-1][1]:
            self._sensors.append((camera.now(), sensors))
        if not self._lights or camera.present is not self._lights[-1]:
            self._lights.append(camera.present)
        for frame in camera.frames():
            room = (len(self._frames) + 1) * frame.pixels.nbytes <= MOST_BYTES
            if frame.exposed_at > self._keep_from and room:
                self._frames.append(frame)
                self._keep_from = frame.exposed_at


def _recorded(attempt: Try) -> RecordedTry:
    burst = attempt.burst
    return RecordedTry(
        burst.profile,
        burst.timing,
        _finite(burst.unlit.light),
        _finite(burst.even.shot.light),
        [_finite(each.shot.light) for each in burst.challenges],
        [_finite(each.shot.light) for each in burst.corrections],
        attempt.report(),
    )


def _finite(light: LightSetting) -> LightSetting:
    sent, since = max(light.sent, -_FOR_EVER), max(light.since, -_FOR_EVER)
    return replace(light, sent=sent, since=since, until=min(light.until, _FOR_EVER))
