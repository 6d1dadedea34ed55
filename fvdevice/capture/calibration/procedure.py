"""The calibration procedure: try the sensors, measure through a diffuser, prove it, and save."""

from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import structs

from fvdevice.api.maintenance import Calibrated, CalibrationStep, Finding, Step
from fvdevice.capture.calibration import diagnosis
from fvdevice.capture.calibration.diagnosis import Found, finding
from fvdevice.capture.calibration.file import (
    UnusableCalibration,
    load_calibration,
    save_calibration,
)
from fvdevice.capture.calibration.measuring import Measuring
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.config import Config
from fvdevice.errors import Unavailable
from fvdevice.reasons import DEFECT_WARNINGS, Defect

STEPS: dict[Step, str] = {
    "clear": "Take everything off the scanner.",
    "diffuser": "Lay the diffuser on the window, so that it closes both sensors.",
    "dark": "Keep it still. Measuring the dark frame.",
    "delay": "Measuring the camera's timing.",
    "tone": "Measuring its tone curve.",
    "window": "Measuring the window.",
    "leds": "Measuring each LED.",
    "trial": "Proving the result.",
    "shadow": "Measuring the shadow that tells a print from flesh.",
    "finger": "Take the diffuser off, and place your finger. Its veins are not kept.",
}
CLEAR_S, DIFFUSER_S, SECOND_SENSOR_S = 5.0, 15.0, 5.0
_STEADY_S = 0.5
_CHATTER_EDGES = 20


def calibrate(
    config: Config,
    camera: LitCamera,
    controls: dict[str, int],
    progress: Callable[[CalibrationStep], None],
) -> Calibrated:
    """With a defect it still saves what that left sound, and keeps the rest as it was."""

    def begin(step: Step) -> None:
        number = list(STEPS).index(step)
        progress({"step": step, "text": STEPS[step], "done": number, "total": len(STEPS)})

    started, made_at = camera.now(), datetime.now(UTC).isoformat(timespec="seconds")
    result: Calibrated = {
        "ok": False,
        "saved": False,
        "made_at": made_at,
        "seconds": 0,
        "previous": {"status": "not_calibrated"},
        "findings": [],
    }
    previous = None
    try:
        previous = load_calibration(config, camera.board.info.serial)
        result["previous"] = {"status": "calibrated", "made_at": previous.made_at}
    except UnusableCalibration as refusal:
        result["previous"] = {"status": refusal.reason}
    findings = result["findings"]
    try:
        _try_sensors(camera, begin)
        calibration = Measuring(camera, previous, begin, result).run()
        defects = [d for d in DEFECT_WARNINGS if any(d == found["reason"] for found in findings)]
        stamped = structs.replace(calibration, made_at=made_at, controls=controls, defects=defects)
        save_calibration(config, stamped)
        result["saved"] = True
    except Found as found:
        findings += found.args
    except OSError as error:
        message = f"Cannot save the calibration: {error}. Make room; the old one is kept."
        raise Unavailable("calibration_not_saved", message) from error
    result["ok"], result["seconds"] = not findings, round(float(camera.now() - started), 1)
    return result


def _try_sensors(camera: LitCamera, begin: Callable[[Step], None]) -> None:
    def wrong(closed: bool, reason: Defect, trouble: str) -> list[Finding]:
        sensors = camera.board.sensors()
        return [
            finding(reason, f"The {name} sensor {trouble}. Check its lever and its wire.", name)
            for name, state in (("base", sensors.base), ("tip", sensors.tip))
            if state != closed
        ] or [diagnosis.MOVED]

    def steady(closed: int, seconds: float) -> bool:
        """Whether that many sensors came to be closed in time, and stayed so."""
        deadline, changes = camera.now() + seconds, camera.board.sensors().changes
        while camera.now() < deadline:
            camera.await_sensors(lambda count: count == closed, deadline - camera.now())
            if not camera.await_sensors(lambda count: count != closed, _STEADY_S):
                return True
        if camera.board.sensors().changes > changes + _CHATTER_EDGES:
            message = "A sensor keeps opening and closing. Find it with `fvdevice sensors`."
            raise Found(finding("chattering_sensor", message))
        return False

    begin("clear")
    if not steady(0, CLEAR_S):
        raise Found(*wrong(False, "stuck_sensor", "stays closed with nothing on it"))
    begin("diffuser")
    if not camera.await_sensors(lambda closed: closed > 0, DIFFUSER_S):
        message = "Neither sensor closed. Have the diffuser ready, or try `fvdevice sensors`."
        raise Found(finding("no_diffuser", message))
    if not steady(2, SECOND_SENSOR_S):
        raise Found(*wrong(True, "dead_sensor", "stays open under the diffuser"))
