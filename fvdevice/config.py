"""Every setting, with its default and its range. `configs/fvdevice.yaml` explains each."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from fvdevice.errors import BadInput
from fvdevice.settings_file import read_settings

DEFAULT_PATH = Path("/etc/fvdevice/fvdevice.yaml")
DEFAULT_RISK = 1e-5

Tip = Literal["right", "left", "up", "down"]


class CameraConfig(Struct, frozen=True):
    device: str = "/dev/fvdevice-camera"
    width_px: Annotated[int, Meta(ge=160, le=4096)] = 640
    height_px: Annotated[int, Meta(ge=120, le=4096)] = 480
    fps: Annotated[int, Meta(ge=5, le=240)] = 30
    format: Literal["GREY", "YUYV", "MJPG", "Y10", "Y16"] = "YUYV"
    exposure_us: Annotated[int, Meta(ge=100, le=200_000)] | None = 10_000
    gain: Annotated[int, Meta(ge=0, le=65_535)] | None = None
    focus: Annotated[int, Meta(ge=0, le=65_535)] | None = None
    tip: Tip = "right"

    @property
    def exposure_s(self) -> float:
        """At its longest, if it is not set."""
        return self.exposure_us / 1e6 if self.exposure_us else 1 / self.fps


class BoardConfig(Struct, frozen=True):
    port: str = "/dev/fvdevice-board"


class MatchingConfig(Struct, frozen=True):
    risk: Annotated[float, Meta(ge=1e-9, le=1e-2)] = DEFAULT_RISK
    adapt: bool = False
    pulse: bool = False


class LockoutConfig(Struct, frozen=True):
    free_failures: Annotated[int, Meta(ge=1, le=1_000_000)] = 5
    max_wait_s: Annotated[float, Meta(ge=1, le=300)] = 30.0


class SocketsConfig(Struct, frozen=True):
    requests: str = "tcp://127.0.0.1:7450"
    verdicts: str = "tcp://127.0.0.1:7451"
    prompts: str = "tcp://127.0.0.1:7452"


class AuditConfig(Struct, frozen=True):
    keep_days: Annotated[int, Meta(ge=1, le=3650)] = 90


class MetricsConfig(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None


class SiteConfig(Struct, frozen=True):
    max_stale_hours: Annotated[float, Meta(ge=0.0001, le=720)] = 24.0


class ScreenConfig(Struct, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65_535)] = 7480
    texts: Path | None = None


class OsdpConfig(Struct, frozen=True):
    port: str = "/dev/fvdevice-osdp"
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    address: Annotated[int, Meta(ge=0, le=126)] = 0
    secure_channel: bool = True
    format: Literal["H10301", "H10306", "H10304", "H10302"] = "H10301"
    facility_code: Annotated[int, Meta(ge=0, le=65_535)] = 0
    duress_facility_code: Annotated[int, Meta(ge=0, le=65_535)] | None = None


class Config(Struct, frozen=True):
    device: str = "scanner"
    door: str = "front"
    simulated: bool = False
    state_dir: Path = Path("state")
    keys_dir: Path = Path("keys")
    camera: CameraConfig = CameraConfig()
    board: BoardConfig = BoardConfig()
    matching: MatchingConfig = MatchingConfig()
    lockout: LockoutConfig = LockoutConfig()
    sockets: SocketsConfig = SocketsConfig()
    audit: AuditConfig = AuditConfig()
    metrics: MetricsConfig = MetricsConfig()
    site: SiteConfig = SiteConfig()
    screen: ScreenConfig = ScreenConfig()
    osdp: OsdpConfig = OsdpConfig()

    @property
    def store_path(self) -> Path:
        return self.state_dir / "store.db"

    def secret(self, name: str) -> Path:
        """A key file: the credential of that name if systemd passed one, else in `keys_dir`."""
        credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", self.keys_dir), name)
        return credential if credential.exists() else self.keys_dir / name


def load_config(path: Path | None = None) -> Config:
    """Reads `path`, else $FVDEVICE_CONFIG, else the kiosk's file."""
    path = path or Path(os.environ.get("FVDEVICE_CONFIG") or DEFAULT_PATH)
    if not os.path.lexists(path):
        raise BadInput(
            "no_configuration",
            f"There is no configuration at {path}. Name one with --config or FVDEVICE_CONFIG, "
            "or make one with `fvdevice init DIR`.",
        )
    config = read_settings(path, Config)
    folder = path.absolute().parent
    addresses = [
        f"ipc://{folder / address.removeprefix('ipc://')}" if "ipc://" in address else address
        for address in structs.astuple(config.sockets)
    ]
    return structs.replace(
        config,
        state_dir=folder / config.state_dir,
        keys_dir=folder / config.keys_dir,
        sockets=SocketsConfig(*addresses),
    )


def shipped(name: Literal["configs", "docs", "systemd"]) -> Path:
    """A folder that lies inside the installed package, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
