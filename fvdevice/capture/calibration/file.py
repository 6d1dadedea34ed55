"""The calibration file. It imports no NumPy, so that `doctor` can check it quickly."""

import zlib
from pathlib import Path

import msgspec

from fvdevice.config import CameraConfig, Config, Tip
from fvdevice.durable import write_durably
from fvdevice.errors import BadInput, Refused
from fvdevice.reasons import Defect, Uncalibrated

FORMAT = 2
DARK_SCALE, PATTERN_SCALE = 256, 32768  # how the two pictures are kept in 16 bits
NO_SHADOW = (
    "This scanner cannot tell a print from flesh. Run `fvdevice calibrate`, and mend what it "
    "finds. It needs the shadow bar in front of the auxiliary LEDs, as docs/hardware.md shows."
)
_REMEDY = "Run `fvdevice calibrate`. Until then, a printed finger would get in."


class UnusableCalibration(Refused):
    reason: Uncalibrated


class SavedShadow(msgspec.Struct, frozen=True):
    """How sharply the bar's shadow shows. See `capture.flesh`."""

    column: int
    sheet: float
    flesh: float | None  # None if no finger came
    sides: list[float]  # (STRIPS,): the auxiliary pair's light in a finger, over the four zones'


class Calibration(msgspec.Struct, frozen=True):
    """What was measured on one scanner, with a plain diffuser where the finger goes."""

    made_at: str
    board_serial: str
    camera: str  # the settings that the rest depends on
    tip: Tip
    window: tuple[float, float, float, float]  # left, right, top, bottom: 0 to 1, tip to the right
    opens_s: float  # a frame's first row sees light from this long after its timestamp...
    closes_s: float  # ...and its last row until this long after
    profiles: list[list[float]]  # (LEDS, STRIPS): the light for each level of each LED
    readout_s: float = 0.0
    bits: int = 8
    tone: list[tuple[float, float]] = []  # grey levels from black upwards, each with its light
    dark_png: bytes | None = None  # grey levels
    pattern_png: bytes | None = None
    shadow: SavedShadow | None = None  # None if this build cannot tell a sheet from flesh
    controls: dict[str, int] = {}
    defects: list[Defect] = []  # what was wrong, so that some of this was not measured


class _File(msgspec.Struct):
    format: int
    crc32: int = 0
    calibration: msgspec.Raw = msgspec.Raw()


def camera_settings(camera: CameraConfig) -> str:
    return (
        f"{camera.width_px}x{camera.height_px} {camera.format} at {camera.fps} fps, "
        f"exposure {camera.exposure_us} us, gain {camera.gain}"
    )


def load_calibration(config: Config, board_serial: str | None = None) -> Calibration:
    """Raises UnusableCalibration unless it suits this camera and, if one is named, this board."""
    calibration = _read(calibration_path(config))
    if calibration.camera != camera_settings(config.camera):
        raise UnusableCalibration(
            "calibration_other_camera",
            f"The calibration was made with other camera settings ({calibration.camera}). "
            + _REMEDY,
        )
    if board_serial not in (None, calibration.board_serial):
        raise UnusableCalibration(
            "calibration_other_board",
            f"The calibration was made for board {calibration.board_serial}, and this is board "
            f"{board_serial}. {_REMEDY}",
        )
    return calibration


def save_calibration(config: Config, calibration: Calibration) -> None:
    """Replaces the file in one step: a power cut leaves the old calibration or the new."""
    body = msgspec.json.encode(calibration)
    saved = _File(FORMAT, zlib.crc32(body), msgspec.Raw(body))
    write_durably(calibration_path(config), msgspec.json.encode(saved))


def calibration_path(config: Config) -> Path:
    return config.state_dir / "calibration.json"


def _read(path: Path) -> Calibration:
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
        if file.format > FORMAT:
            message = f"{path} comes from a later release of fvdevice. {_REMEDY}"
            raise UnusableCalibration("calibration_newer", message)
        if zlib.crc32(memoryview(file.calibration)) != file.crc32:
            raise ValueError("its checksum is wrong")
        fields = msgspec.json.decode(file.calibration, type=dict[str, object])
        if file.format == 1:
            from fvdevice.capture.calibration.migration import from_format_1

            fields = from_format_1(fields)
        return msgspec.convert(fields, Calibration)
    except FileNotFoundError as error:
        message = f"This scanner has not been calibrated, and runs on defaults. {_REMEDY}"
        raise UnusableCalibration("not_calibrated", message) from error
    except (OSError, ValueError, LookupError, BadInput, msgspec.DecodeError) as error:
        message = f"Cannot use {path}: {error}. {_REMEDY}"
        raise UnusableCalibration("calibration_damaged", message) from error
