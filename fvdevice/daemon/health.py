"""Whether the people on record can be relied on, and how the unit is otherwise."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fvdevice.access.events import HardwareDown, HardwareUp
from fvdevice.access.state import Maintaining, State
from fvdevice.config import Config
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.metrics import Metrics
from fvdevice.errors import Problem, Unavailable
from fvdevice.site.directory import Directory
from fvdevice.store.audit import new_event
from fvdevice.store.faults import StoreFault
from fvdevice.store.store import Store

_RETRY_S = 2.0
_UNKNOWN_AGE_S = 1e9

log = logging.getLogger(__name__)


class HealthMonitor:
    def __init__(
        self,
        config: Config,
        store: Store,
        directory: Directory,
        identifier: Identifier,
        metrics: Metrics,
    ) -> None:
        self._config = config
        self._store = store
        self._directory = directory
        self._identifier = identifier
        self._metrics = metrics
        self._hardware: HardwareUp | HardwareDown | None = None
        self._trouble: Problem | None = None
        self._retry_at = -math.inf

    def people_fault(self, still_working: Callable[[], None] = lambda: None) -> str | None:
        """Brings the gallery up to date, or says why nobody can be matched."""
        if time.monotonic() >= self._retry_at:
            try:
                self._identifier.refresh(still_working)
                if isinstance(self._trouble, StoreFault):  # only a write shows that there is room
                    self._audit("recovered", self._trouble.reason)
                self._note(self._staleness())
            except StoreFault as fault:
                self.store_failed(fault)
        return self._trouble.reason if self._trouble else None

    @property
    def store_down(self) -> bool:
        return isinstance(self._trouble, StoreFault)

    def store_failed(self, fault: StoreFault) -> None:
        self._retry_at = time.monotonic() + _RETRY_S
        self._note(fault)

    def hardware(self, event: HardwareUp | HardwareDown) -> None:
        self._hardware = event
        if isinstance(event, HardwareDown):
            self._fault_began(event.reason, event.message)
        else:
            log.info("Camera and board %s are up. %s", event.board_serial, " ".join(event.warnings))

    def health(self, state: State) -> dict[str, Any]:
        """The fields of a `Health` message."""
        warnings = self._hardware.warnings if isinstance(self._hardware, HardwareUp) else ()
        warnings += (site.reason,) if (site := self._directory.problem) else ()
        warnings += ("clean_window",) * self._identifier.window_dirty
        warnings += ("maintenance",) * isinstance(state.job, Maintaining)
        ready = state.fault is None and "maintenance" not in warnings
        stale_s = self._directory.staleness_s()
        self._metrics.ready.set(ready)
        self._metrics.fingers.set(self._identifier.fingers)
        return {
            "ready": ready,
            "fault": state.fault,
            "warnings": warnings,
            "site_stale_s": None if stale_s is None else round(min(stale_s, _UNKNOWN_AGE_S)),
        }

    def status(self, state: State, now: float) -> dict[str, Any]:
        hardware = self._hardware
        cause = self._trouble or (hardware if isinstance(hardware, HardwareDown) else None)
        board = hardware if isinstance(hardware, HardwareUp) else None
        return self.health(state) | {
            "message": cause and cause.message,
            "fingers": self._identifier.fingers,
            "device": self._config.device,
            "door": self._config.door,
            "simulated": self._config.simulated,
            "board_serial": board and board.board_serial,
            "firmware": board and board.firmware,
            "wait_s": math.ceil(state.lockout.wait_s(now)),
        }

    def _staleness(self) -> Problem | None:
        if (self._directory.staleness_s() or 0) <= self._config.site.max_stale_hours * 3600:
            return None
        return Unavailable(
            "site_stale",
            "This copy of the site's directory may have missed a removal. "
            f"{self._directory.problem or 'See `fvdevice site status`.'}",
        )

    def _note(self, trouble: Problem | None) -> None:
        if trouble and (self._trouble is None or trouble.reason != self._trouble.reason):
            self._fault_began(trouble.reason, trouble.message)
        elif self._trouble and not trouble:
            log.info("Recovered from %s.", self._trouble.reason)
        self._trouble = trouble

    def _fault_began(self, reason: str, message: str) -> None:
        log.error("Out of order (%s): %s", reason, message)
        self._metrics.faults.labels(reason).inc()
        with suppress(StoreFault):  # the store may be the very fault
            self._audit("fault", reason)

    def _audit(self, kind: str, reason: str) -> None:
        """Hardly waits for a locked store, or the daemon could not say that it is locked."""
        self._store.audit.add([new_event(kind, "scanner", None, reason, {})], patience_s=0.2)
