"""A support bundle: what someone far away needs to mend a scanner, and nothing about people.

Every field is chosen by name. Only the calibration is copied whole, and it holds no veins.
"""

import io
import json
import platform
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version

import msgspec

from fvdevice.api.client import Client
from fvdevice.api.requests import Diagnose, Status
from fvdevice.capture.calibration.file import calibration_path
from fvdevice.config import Config
from fvdevice.errors import Problem, Unavailable
from fvdevice.store.audit import Filter
from fvdevice.store.store import Store

_LIBRARIES = ("fvdevice", "numpy", "numba", "opencv-python-headless", "pyserial", "simplejpeg")
_SETTINGS = ("simulated", "camera", "board", "matching", "lockout")
_STATUS = ("ready", "fault", "warnings", "board_serial", "firmware")
_FAULTS = 500


def bundle(config: Config, connect: Callable[[], Client]) -> tuple[bytes, list[str]]:
    """The ZIP file, and why each part that it lacks is missing."""
    system = {"system": platform.platform(), "python": platform.python_version()}
    parts: dict[str, object] = {
        "versions": system | {name: version(name) for name in _LIBRARIES},
        "settings": {name: msgspec.to_builtins(getattr(config, name)) for name in _SETTINGS},
    }
    missing = []
    try:
        _ask_daemon(config, connect, parts)
    except Problem as problem:
        missing.append(f"the daemon's state and log ({problem.reason})")
    try:
        parts["faults"] = _faults(config)
    except Problem as problem:
        missing.append(f"past faults ({problem.reason})")
    parts["missing"] = missing
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(f"{name}.json", json.dumps(part, indent=1))
        with suppress(FileNotFoundError):
            archive.writestr("calibration.json", calibration_path(config).read_bytes())
    return file.getvalue(), missing


def _ask_daemon(config: Config, connect: Callable[[], Client], parts: dict[str, object]) -> None:
    try:
        client = connect()
        status = dict(client.request(Status(), patience_s=3))
        parts |= {"status": {name: status[name] for name in _STATUS}, **client.request(Diagnose())}
    except Unavailable:
        if not config.simulated:
            from fvdevice.hardware.video_node import VideoNode

            with suppress(Unavailable), closing(VideoNode(config.camera.device)) as node:
                parts["controls"] = node.controls()
        raise


def _faults(config: Config) -> list[dict[str, object]]:
    """From the audit log, which outlasts a restart."""
    with Store.of(config) as store:
        events = [
            event
            for kind in ("fault", "recovered")
            for event in store.audit.search(Filter(kind=kind), last=_FAULTS)
        ]
    events.sort(key=lambda event: event.time)
    return [{"time": event.time, "event": event.kind, "reason": event.why} for event in events]
