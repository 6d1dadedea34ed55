"""The scanner thread: owns the camera and the board, and reports what happens at them."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from random import SystemRandom

from fvdevice.access import events
from fvdevice.api.maintenance import Calibrate, Task
from fvdevice.capture.calibration.file import UnusableCalibration, load_calibration
from fvdevice.capture.calibration.procedure import calibrate
from fvdevice.capture.lit_camera import Interrupted, LitCamera
from fvdevice.capture.liveness import plausible
from fvdevice.capture.optics import Optics
from fvdevice.capture.placements import Placements
from fvdevice.capture.scan import scan
from fvdevice.capture.tasks import perform
from fvdevice.config import Config
from fvdevice.errors import Problem, Refused
from fvdevice.hardware.board import DARK, Board, Lamp
from fvdevice.hardware.camera import Camera
from fvdevice.hardware.faults import HardwareFault
from fvdevice.reasons import DEFECT_WARNINGS, HealthWarning
from fvdevice.vein.sample import Poor, Sample

POLL_S = 0.008
REOPEN_S = 0.5


@dataclass(frozen=True)
class _Scan:
    placement: int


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
        self._placements = Placements()
        self._queue: queue.SimpleQueue[_Scan | _Job] = queue.SimpleQueue()
        self._in_hand: _Scan | _Job | None = None
        self._stopping = threading.Event()
        self._cancelled: set[int] = set()
        self._lamp: deque[Lamp] = deque(maxlen=1)
        self._findings: list[HealthWarning] = []  # of the last calibration, until the next
        self._health: events.HardwareUp | events.HardwareDown | None = None

    def scan(self, placement: int) -> None:
        self._queue.put(_Scan(placement))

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
                with ExitStack() as hardware, suppress(Interrupted):
                    self._serve(self._open(hardware))
            except HardwareFault as fault:
                self._fail(fault)
            self._stopping.wait(REOPEN_S)

    def _open(self, hardware: ExitStack) -> LitCamera:
        device = hardware.enter_context(closing(self._open_camera()))
        board = self._open_board()
        optics = Optics.assumed(self._config.camera)
        camera = LitCamera(
            device, board, optics, self._config.camera.fps, lambda: self._poll_board(board)
        )
        hardware.callback(camera.close)
        hardware.callback(board.close)  # first, since a stalled camera is slow to let go
        while not camera.frames():
            camera.check()
            time.sleep(POLL_S)
        self._adopt_calibration(camera)
        self._placements.forget()
        return camera

    def _serve(self, camera: LitCamera) -> None:
        while True:
            self._poll_board(camera.board)
            camera.check()
            try:
                work = self._in_hand = self._queue.get(timeout=POLL_S)
            except queue.Empty:
                continue
            if isinstance(work, _Scan):
                self._report(events.Scanned(work.placement, self._scan(camera)))
            else:
                self._report(events.TaskEnded(work.number, self._maintain(camera, work)))
            self._in_hand = None

    def _scan(self, camera: LitCamera) -> Sample | Poor:
        try:
            self._raise_if_cancelled()
            _, result = scan(camera, SystemRandom())
            if isinstance(result, Sample):
                self._poll_board(camera.board)  # is it still the same finger?
            camera.check()
        except Interrupted:
            camera.light(DARK)
            return Poor("hold_still")
        return result

    def _maintain(self, camera: LitCamera, job: _Job) -> Mapping[str, object] | Problem:
        def progress(data: Mapping[str, object]) -> None:
            self._report(events.TaskProgress(job.number, data))

        result: Mapping[str, object] | Problem
        try:
            self._raise_if_cancelled()
            if isinstance(job.task, Calibrate):
                result = calibrated = calibrate(self._config, camera, progress)
                found = {finding["reason"] for finding in calibrated["findings"]}
                self._findings = [DEFECT_WARNINGS[d] for d in DEFECT_WARNINGS if d in found]
            else:
                result = perform(camera, job.task, progress)
        except Interrupted:
            result = Refused("cancelled", "The task was called off. Run it again.")
        except HardwareFault:
            raise
        except Problem as problem:
            result = problem
        camera.light(DARK)
        self._adopt_calibration(camera)
        self._cancelled.discard(job.number)
        return result

    def _poll_board(self, board: Board) -> None:
        """What has to go on during any wait."""
        self.beat = time.monotonic()
        for event in self._placements.follow(board.sensors(), self.beat):
            if not (isinstance(event, events.Seated) and isinstance(self._in_hand, _Job)):
                self._report(event)
        if self._lamp:
            board.lamp(self._lamp.pop())
        self._raise_if_cancelled()

    def _raise_if_cancelled(self) -> None:
        work = self._in_hand
        if (
            self._stopping.is_set()
            or (isinstance(work, _Scan) and work.placement != self._placements.undisturbed)
            or (isinstance(work, _Job) and work.number in self._cancelled)
        ):
            raise Interrupted

    def _adopt_calibration(self, camera: LitCamera) -> None:
        info, warnings = camera.board.info, list(self._findings)
        try:
            camera.optics = Optics.measured(load_calibration(self._config, info.serial))
        except UnusableCalibration as refusal:
            camera.optics = Optics.assumed(self._config.camera)
            warnings.append(refusal.reason)
        for worn in (False, True):  # now, and not during the first scan
            plausible(camera.optics, worn)
        self._announce(events.HardwareUp(info.serial, info.firmware, tuple(warnings)))

    def _fail(self, fault: HardwareFault) -> None:
        abandoned, self._in_hand = [self._in_hand], None
        while not self._queue.empty():
            abandoned.append(self._queue.get())
        for work in abandoned:
            if isinstance(work, _Job):
                self._report(events.TaskEnded(work.number, fault))
        self._announce(events.HardwareDown(fault.reason, fault.message))

    def _announce(self, health: events.HardwareUp | events.HardwareDown) -> None:
        if health != self._health:
            self._health = health
            self._report(health)
