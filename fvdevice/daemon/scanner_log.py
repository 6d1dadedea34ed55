"""The scanner's recent doings, for a support bundle. It holds figures and words, and no names."""

import time
from collections import deque
from dataclasses import asdict
from typing import Any

from fvdevice.access.events import HardwareDown, HardwareUp, ScannerEvent, SelfCheck, Tried
from fvdevice.api.results import Diagnosis

_KEPT = 200  # of scans, and as many of the rest


class ScannerLog:
    def __init__(self) -> None:
        self._controls: dict[str, int] = {}
        self._scans: deque[dict[str, Any]] = deque(maxlen=_KEPT)
        self._changes: deque[dict[str, Any]] = deque(maxlen=_KEPT)

    def hear(self, event: ScannerEvent) -> None:
        entry = {"time": round(time.time(), 3), "event": type(event).__name__}
        match event:
            case Tried():
                self._scans.append(entry | asdict(event))
            case HardwareUp() | HardwareDown() | SelfCheck():
                self._changes.append(entry | asdict(event))
                self._controls = event.controls if isinstance(event, SelfCheck) else self._controls

    def diagnosis(self) -> Diagnosis:
        log = sorted([*self._scans, *self._changes], key=lambda entry: entry["time"])
        return {"controls": self._controls, "log": log}
