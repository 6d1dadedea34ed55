"""Examines a unit, and gives a remedy for whatever is wrong. It takes nothing from a daemon."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from firmware_protocol.messages import FIRMWARE
from fvdevice.api.client import Client
from fvdevice.api.requests import Status
from fvdevice.api.results import DaemonStatus
from fvdevice.capture.calibration.file import NO_SHADOW, load_calibration
from fvdevice.config import Config, load_config
from fvdevice.errors import Problem, Refused, Unavailable
from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.provision import checks, people_checks
from fvdevice.provision.checks import Caution
from fvdevice.reasons import (
    DEFECT_WARNINGS,
    BoardFault,
    CameraFault,
    Circumstance,
    Defect,
    Fault,
    HealthWarning,
    PictureFault,
    Reason,
    SensorFault,
)
from fvdevice.store.census import StoreCensus
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store

_START_S = 5.0
_SITE_LAG_S = 10
_TIMED_FRAMES = 10
_CAMERA_FAULTS = get_args(CameraFault) + get_args(PictureFault)
_BOARD_FAULTS = get_args(BoardFault) + get_args(SensorFault)


@dataclass(frozen=True)
class Finding:
    check: str
    result: Literal["ok", "warning", "failed"]
    reason: Reason | None
    message: str


def examine(
    path: Path | None,
    connect: Callable[[], Client],
    progress: Callable[[int], None] = lambda remaining: None,
) -> Iterator[Finding]:
    """`path` is the configuration's. Findings come as they are made.

    `progress` is told how many people are still to be compared for duplicates.
    """
    try:
        config = load_config(path)
    except Problem as problem:
        yield Finding("configuration", "failed", problem.reason, problem.message)
        return
    yield Finding("configuration", "ok", None, f"Scanner {config.device}, door {config.door}.")
    yield _find("permissions", lambda: checks.permissions(config))
    yield _find("keys", lambda: checks.keys(config))
    unit = _Unit(config, connect)
    yield _find("store", lambda: checks.store(config))
    with suppress(StoreFault), Store.of(config) as store:  # if it fails, the last line has said so
        census = StoreCensus(store)
        yield _find("people", lambda: people_checks.records(store))
        yield _find("duplicates", lambda: people_checks.duplicates(store, census, progress))
        yield _find("risk", lambda: people_checks.risk(store, census, config))
    daemon = _find("daemon", unit.daemon)  # only now, as one may have started during those
    with suppress(StoreFault), Store.of(config) as store:
        yield _find("clock", lambda: unit.unless_warned("clock_wrong", people_checks.clock(store)))
        yield _find(
            "audit",
            lambda: unit.unless_warned("housekeeping_failed", people_checks.audit(store, config)),
        )
    yield daemon
    for check in (unit.ports, unit.camera, unit.board, unit.firmware, unit.calibration):
        yield _find(check.__name__, check)


def _find(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", None, check())
    except Problem as problem:
        result: Any = "warning" if isinstance(problem, Caution) else "failed"
        return Finding(name, result, problem.reason, problem.message)
    except OSError as error:
        remedy = "Run as root, with sudo" if isinstance(error, PermissionError) else "Put it back"
        return Finding(name, "failed", "file_error", f"{error}. {remedy}.")


def _require_none(defects: list[Defect], checks_prints: bool) -> None:
    if defects:
        message = f"The last try found {', '.join(defects)}. Mend that, and calibrate again."
        raise Refused(defects[0], message if checks_prints else f"{message} {NO_SHADOW}")


@dataclass
class _Unit:
    """Checks that build on each other, in order. Each says what it found, or raises a Problem."""

    config: Config
    connect: Callable[[], Client]
    status: DaemonStatus | None = None  # from a running daemon
    serial: str | None = None
    version: str | None = None

    def daemon(self) -> str:
        try:
            status = self.status = self._ask()
        except Unavailable as problem:
            raise Caution(problem.reason, problem.message) from problem
        for fault, message in status["faults"].items():
            if fault not in _CAMERA_FAULTS + _BOARD_FAULTS:
                raise Refused(fault, message)
        if status["fault"] == "starting":
            raise Refused("starting", "Not ready. Look at its log.")
        names = status["device"], status["door"], status["simulated"]
        if names != (self.config.device, self.config.door, self.config.simulated):
            raise Refused("restart_needed", "It runs on an earlier configuration. Restart it.")
        for warning, advice in status["advice"].items():
            if warning in ("maintenance", "many_failures"):
                raise Caution(warning, advice)
        if status["site_stale_s"] is not None and status["site_stale_s"] > _SITE_LAG_S:
            raise Caution(
                "site_behind",
                "It is not keeping up with the site, and will stop matching if that goes on. "
                "See `fvdevice site status`.",
            )
        return f"Running, with {status['fingers']} fingers."

    def unless_warned(self, warning: HealthWarning, all_well: str) -> str:
        if self.status and (advice := self.status["advice"].get(warning)):
            raise Refused(warning, advice)
        return all_well

    def ports(self) -> str:
        return "The daemon is listening." if self.status else checks.ports(self.config)

    def camera(self) -> str:
        if self.status:
            working = self.unless_warned("clean_window", self._from_daemon(_CAMERA_FAULTS))
            return self._with_caution(working, *get_args(Circumstance))
        if self.config.simulated:
            return "Simulated: it exists only while the daemon runs."
        from fvdevice.hardware.v4l2 import V4l2Camera  # OpenCV is slow to import

        settings = self.config.camera
        with closing(V4l2Camera(settings)) as camera:
            first, *_, last = [camera.read().exposed_at for _ in range(_TIMED_FRAMES + 1)]
        fps = _TIMED_FRAMES / max(last - first, 1e-3)
        if fps < 0.8 * settings.fps:
            raise Caution(
                "camera_slow",
                f"It gives {fps:.0f} frames a second, not {settings.fps}. Shorten "
                "camera.exposure_us, or give it a USB port of its own.",
            )
        return f"{settings.width_px}x{settings.height_px} {settings.format}, {fps:.0f} a second."

    def board(self) -> str:
        if self.status:
            self.serial, self.version = self.status["board_serial"], self.status["firmware"]
            working = self._from_daemon(_BOARD_FAULTS)
            return self.unless_warned(
                "chattering_sensor", self.unless_warned("dead_sensor", working)
            )
        if self.config.simulated:
            return "Simulated: it exists only while the daemon runs."
        with closing(SerialBoard(self.config.board.port)) as board:
            self.serial, self.version = board.info.serial, board.info.firmware
            sensors = board.sensors()
        if closed := [name for name in ("base", "tip") if getattr(sensors, name)]:
            raise Refused(
                "stuck_sensor",
                f"A sensor is closed ({' and '.join(closed)}). If no finger is on the scanner, "
                "free the switch or mend its wire.",
            )
        return f"Board {self.serial} answers."

    def firmware(self) -> str:
        if self.version is None:
            if self.config.simulated:
                return "Simulated."
            raise Caution("not_checked", "Not known until the board answers.")
        expected = ".".join(map(str, FIRMWARE))
        if self.version != expected:
            raise Caution(
                "firmware_differs",
                f"The board has {self.version}, and this release comes with {expected}. Stop the "
                "service and run `fvdevice firmware flash`.",
            )
        return f"Version {expected}."

    def calibration(self) -> str:
        warnings = self.status["warnings"] if self.status else []
        found = [defect for defect, warning in DEFECT_WARNINGS.items() if warning in warnings]
        _require_none(found, checks_prints="prints_not_checked" not in warnings)
        self.unless_warned("controls_changed", self.unless_warned("calibration_stale", ""))
        try:
            calibration = load_calibration(self.config, self.serial)
        except Refused as refusal:
            # The defaults describe the simulator, and are only a guess at a real scanner.
            if refusal.reason == "not_calibrated" and self.config.simulated:
                raise Caution(refusal.reason, refusal.message) from refusal
            raise
        _require_none(calibration.defects, checks_prints=bool(calibration.shadow))
        if not calibration.shadow:
            raise Caution("prints_not_checked", NO_SHADOW)
        return f"Made at {calibration.made_at}."

    def _with_caution(self, all_well: str, *warnings: HealthWarning) -> str:
        for warning in warnings:
            if self.status and (advice := self.status["advice"].get(warning)):
                raise Caution(warning, advice)
        return all_well

    def _ask(self) -> DaemonStatus:
        """Gives a daemon that has only just started the time to open its hardware."""
        client, deadline = self.connect(), time.monotonic() + _START_S
        while True:
            status = client.request(Status(), patience_s=3)
            if status["board_serial"] or status["message"] or time.monotonic() > deadline:
                return status
            time.sleep(0.1)

    def _from_daemon(self, faults: tuple[Fault, ...]) -> str:
        assert self.status
        for fault in faults:
            if message := self.status["faults"].get(fault):
                raise Unavailable(fault, message)
        if not self.status["board_serial"]:
            raise Caution("not_checked", "Not known until the daemon's other fault is mended.")
        return "Working, says the daemon."
