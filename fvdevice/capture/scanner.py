"""The scanner thread: owns the camera and the board, and reports what happens at them."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from random import SystemRandom
from typing import get_args

from fvdevice.access import events
from fvdevice.api.maintenance import Calibrate, Task
from fvdevice.capture.burst import Burst
from fvdevice.capture.calibration.file import NO_SHADOW, UnusableCalibration, load_calibration
from fvdevice.capture.calibration.procedure import calibrate
from fvdevice.capture.camera_watch import CameraWatch
from fvdevice.capture.frame_feed import FrameFeed
from fvdevice.capture.lit_camera import Interrupted, LitCamera
from fvdevice.capture.optics import Optics
from fvdevice.capture.placements import LIFT_S, Placements
from fvdevice.capture.pulse import take_pulse
from fvdevice.capture.scan import Scan, prepare
from fvdevice.capture.sensor_watch import SensorWatch
from fvdevice.capture.tasks import Tasks
from fvdevice.config import Config
from fvdevice.errors import Problem, Refused
from fvdevice.hardware.board import DARK, Board, Lamp
from fvdevice.hardware.camera import Camera
from fvdevice.hardware.faults import HardwareFault
from fvdevice.reasons import DEFECT_WARNINGS, CameraFault, HealthWarning, Hint
from fvdevice.vein.sample import Poor, Sample

POLL_S = 0.004
REOPEN_S = 0.5
THAW_S = 30.0  # between tries at opening a frozen camera afresh


@dataclass(frozen=True)
class _Scan:
    placement: int


@dataclass(frozen=True)
class _Pulse(_Scan):
    pass


@dataclass(frozen=True)
class _Job:
    number: int
    task: Task


class Scanner:
    """`run` is the thread's body. The other methods are for other threads, and never block."""

    def __init__(
        self,
        config: Config,
        open_camera: Callable[[], Camera],
        open_board: Callable[[], Board],
        report: Callable[[events.ScannerEvent], None],
    ) -> None:
        self.beat = time.monotonic()
        self._config, self._report = config, report
        self._open_camera, self._open_board = open_camera, open_board
        self._board: Board | None = None
        self._optics = Optics.assumed(config.camera)
        self._ever_calibrated = False
        self._placements = Placements()
        self._sensor_watch, self._camera_watch = SensorWatch(), CameraWatch()
        self._queue: queue.SimpleQueue[_Scan | _Job] = queue.SimpleQueue()
        self._in_hand: _Scan | _Job | None = None
        self._stopping = threading.Event()
        self._cancelled: set[int] = set()
        self._lamp: deque[Lamp] = deque(maxlen=1)
        self._findings: list[HealthWarning] = []  # of the last calibration, until the next
        self._health: events.HardwareUp | events.HardwareDown | None = None
        self._burst: Burst | None = None  # of the finger that is there
        self._self_check = events.SelfCheck()

    def scan(self, placement: int) -> None:
        self._queue.put(_Scan(placement))

    def take_pulse(self, placement: int) -> None:
        """Of the finger whose sample was the last to be reported."""
        self._queue.put(_Pulse(placement))

    def maintain(self, job: int, task: Task) -> None:
        self._queue.put(_Job(job, task))

    def cancel(self, job: int) -> None:
        self._cancelled.add(job)

    def show(self, lamp: Lamp) -> None:
        self._lamp.append(lamp)

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            self.beat = time.monotonic()
            try:
                with ExitStack() as opened, suppress(Interrupted):
                    self._serve(*self._open(opened))
            except HardwareFault as fault:
                self._fail(fault)
            self._stopping.wait(REOPEN_S)
        self._close_board()

    def _open(self, opened: ExitStack) -> tuple[LitCamera, Camera]:
        """The board stays open if it can: opening resets a Nano, which forgets its on-time."""
        self._darken()
        if self._board:
            self._board.require_rested()
        device = opened.enter_context(closing(self._open_camera()))
        board = self._board = self._board or self._open_board()
        feed = opened.enter_context(closing(FrameFeed(device, self._config.camera.fps)))
        opened.callback(self._darken)  # first, since a stalled camera is slow to let go
        camera = LitCamera(self._config.camera, feed, board, lambda: self._poll(board))
        self._placements.begin(board.sensors(), time.monotonic())
        time.sleep(LIFT_S)  # so that it is not ready before it can know that it is empty
        while not camera.frames():
            time.sleep(POLL_S)
        self._adopt_calibration(board, device)
        return camera, device

    def _serve(self, camera: LitCamera, device: Camera) -> None:
        """Returns when the camera should be opened afresh."""
        thaw_at = time.monotonic() + THAW_S
        while True:
            camera.poll()
            camera.frames()
            if self._placements.empty and self._queue.empty():
                self._burst = None
                self._camera_watch.look(camera, device.controls)
                if self._camera_watch.fault and self.beat > thaw_at:
                    return camera.poll()
            try:
                work = self._in_hand = self._queue.get(timeout=POLL_S)
            except queue.Empty:
                continue
            if isinstance(work, _Pulse):
                self._take_pulse(camera, work.placement)
            elif isinstance(work, _Scan):
                self._scan(camera, work.placement)
            else:
                self._report(events.TaskEnded(work.number, self._maintain(camera, device, work)))
            self._in_hand = None

    def _scan(self, camera: LitCamera, placement: int) -> None:
        scan = Scan(camera, self._optics, SystemRandom(), self._placements.rests_since)
        result: Sample | Poor
        try:
            self._raise_if_cancelled()
            result = scan.run()
            camera.frames()
        except Interrupted:
            result = scan.abandoned()
            camera.light(DARK)
        except HardwareFault:
            if (result := scan.abandoned()).hint != "hold_still":  # pulling a plug is no way out
                self._report(events.Scanned(placement, result, self.beat))
            self._report(events.Tried(None, scan.reports()))
            raise
        seen_at = scan.tries[-1].burst.last.shot.light.since if scan.tries else self.beat
        self._burst = scan.tries[-1].burst if isinstance(result, Sample) else None
        self._report(events.Scanned(placement, result, seen_at))
        hint = result.hint if isinstance(result, Poor) else result.weakness
        self._report(events.Tried(hint, scan.reports()))
        self._camera_watch.scanned(scan.tries, hint, calibrated=bool(self._optics.timing))
        self._sensor_watch.scanned(saw_finger=any(not each.flaw for each in scan.tries[-1:]))

    def _take_pulse(self, camera: LitCamera, placement: int) -> None:
        hint: Hint | None = "hold_still"
        try:
            self._raise_if_cancelled()
            if self._burst:
                found = take_pulse(camera, self._burst)
                camera.poll()
                hint = found if self._placements.rests_since() < self.beat else hint
        except Interrupted:
            camera.light(DARK)
        self._report(events.Pulsed(placement, hint, self.beat))

    def _maintain(
        self, camera: LitCamera, device: Camera, job: _Job
    ) -> Mapping[str, object] | Problem:
        def progress(data: Mapping[str, object]) -> None:
            self._report(events.TaskProgress(job.number, data))

        result: Mapping[str, object] | Problem
        try:
            self._raise_if_cancelled()
            if isinstance(job.task, Calibrate):
                result = calibrated = calibrate(self._config, camera, device.controls(), progress)
                found = {finding["reason"] for finding in calibrated["findings"]}
                self._findings = [DEFECT_WARNINGS[d] for d in DEFECT_WARNINGS if d in found]
                if calibrated["saved"]:
                    self._camera_watch.recalibrated()
            else:
                rests_since = self._placements.rests_since
                tasks = Tasks(self._config, camera, self._optics, rests_since, progress)
                result = tasks.perform(job.task)
        except Interrupted:
            result = Refused("cancelled", "The task was called off. Run it again.")
        except HardwareFault:
            raise
        except Problem as problem:
            result = problem
        camera.light(DARK)
        self._adopt_calibration(camera.board, device)
        self._cancelled.discard(job.number)
        return result

    def _poll(self, board: Board) -> None:
        """What has to go on during any wait."""
        sensors, in_task = board.sensors(), isinstance(self._in_hand, _Job)
        self.beat = time.monotonic()
        news = self._placements.follow(sensors, self.beat)
        if in_task:
            self._sensor_watch.excuse()
        self._sensor_watch.follow(sensors, self._placements.empty, self.beat)
        self._report_self_check()
        for event in news:
            if isinstance(event, events.Seated):
                self._sensor_watch.seated()
            if not (in_task and isinstance(event, events.Seated)):
                self._report(event)
        if self._lamp:
            board.lamp(self._lamp.pop())
        self._raise_if_cancelled()

    def _report_self_check(self) -> None:
        sensors, camera = self._sensor_watch, self._camera_watch
        advice = sensors.advice() | camera.advice(self.beat)
        if self._ever_calibrated and not self._optics.shadow:  # else `not_calibrated` says so
            advice["prints_not_checked"] = NO_SHADOW
        check = events.SelfCheck(sensors.fault(self.beat) or camera.fault, advice, camera.controls)
        if check != self._self_check:
            self._self_check = check
            self._report(check)

    def _raise_if_cancelled(self) -> None:
        work = self._in_hand
        if (
            self._stopping.is_set()
            or (isinstance(work, _Scan) and work.placement != self._placements.present)
            or (isinstance(work, _Job) and work.number in self._cancelled)
        ):
            raise Interrupted

    def _adopt_calibration(self, board: Board, device: Camera) -> None:
        warnings, controls = list(self._findings), {}
        try:
            calibration = load_calibration(self._config, board.info.serial)
            self._optics, controls = Optics.measured(calibration), calibration.controls
            warnings += [DEFECT_WARNINGS[defect] for defect in calibration.defects]
        except UnusableCalibration as refusal:
            self._optics = Optics.assumed(self._config.camera)
            warnings.append(refusal.reason)
        self._ever_calibrated = "not_calibrated" not in warnings
        prepare(self._optics)
        self._camera_watch.expect(controls, device.controls())
        self._report_self_check()
        serial, firmware = board.info.serial, board.info.firmware
        self._announce(events.HardwareUp(serial, firmware, tuple(dict.fromkeys(warnings))))

    def _darken(self) -> None:
        try:
            if self._board:
                self._board.light(DARK)
                self._board.lamp(Lamp.OFF)
        except HardwareFault:
            self._close_board()

    def _close_board(self) -> None:
        board, self._board = self._board, None
        if board:
            board.close()

    def _fail(self, fault: HardwareFault) -> None:
        abandoned, self._in_hand = [self._in_hand], None
        while not self._queue.empty():
            abandoned.append(self._queue.get())
        for work in abandoned:
            if isinstance(work, _Job):
                self._report(events.TaskEnded(work.number, fault))
        self._announce(events.HardwareDown(fault.reason, fault.message))
        if fault.reason not in (*get_args(CameraFault), "board_resting"):
            self._close_board()

    def _announce(self, health: events.HardwareUp | events.HardwareDown) -> None:
        if health != self._health:
            self._health = health
            self._report(health)
