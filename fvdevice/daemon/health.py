"""Whether the people on record can be relied on, and how the unit is otherwise."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from fvdevice.access.events import Complaint, HardwareDown, HardwareUp, SelfCheck
from fvdevice.access.state import Maintaining, State
from fvdevice.api.results import DaemonStatus, Wellbeing
from fvdevice.config import Config
from fvdevice.daemon.housekeeping import Housekeeping
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.metrics import Metrics
from fvdevice.people.admission import Today
from fvdevice.reasons import Fault, HealthWarning
from fvdevice.site.directory import Directory
from fvdevice.store import retention
from fvdevice.store.audit import Event, new_event
from fvdevice.store.clock import Reading, doubt_event, read_clock, save_timeline
from fvdevice.store.faults import StoreFault
from fvdevice.store.membership import LOST_MEMBERSHIP, has_lost_membership
from fvdevice.store.store import Store

_RETRY_S = 2.0
_UNKNOWN_AGE_S = 1e9
_MOST_UNAUDITED = 1000
_AUDIT_PATIENCE_S = 0.2  # or the daemon could not say that the store is locked

log = logging.getLogger(__name__)


class HealthMonitor:
    def __init__(
        self,
        config: Config,
        store: Store,
        directory: Directory,
        identifier: Identifier,
        housekeeping: Housekeeping,
        metrics: Metrics,
    ) -> None:
        self._config = config
        self._store = store
        self._directory = directory
        self._identifier = identifier
        self._housekeeping = housekeeping
        self._metrics = metrics
        self._hardware: HardwareUp | HardwareDown | None = None
        self._self_check = SelfCheck()
        self._fault: Complaint | None = None  # of the store or the site
        self._retry_at = -math.inf
        self._stale_s: float | None = None
        self._clock: Reading | None = None
        self._saved_day: Today | None = None
        self._retention: str | None = None
        self._unaudited: deque[Event] = deque(maxlen=_MOST_UNAUDITED)
        self.store_down = False

    def people_fault(self, still_working: Callable[[], None] = lambda: None) -> Fault | None:
        """Brings the gallery up to date, or says why nobody can be matched."""
        if time.monotonic() >= self._retry_at:
            try:
                self._identifier.refresh(still_working)
                self._watch_clock()
                self._retention = retention.shortened(self._store, self._config.audit)
                self._stale_s = self._directory.staleness_s()
                if self._fault and self.store_down:  # only a write shows that there is room
                    self._audit(new_event("recovered", "scanner", None, self._fault.reason, {}))
                    log.info("Recovered from %s.", self._fault.reason)
                    self._fault = None
                self._audit()
                self.store_down = False
                self._note(self._staleness())
            except StoreFault as fault:
                self.store_failed(fault)
        return self._fault.reason if self._fault else None

    def store_failed(self, fault: StoreFault) -> None:
        self._retry_at, self.store_down = time.monotonic() + _RETRY_S, True
        self._note(Complaint(fault.reason, fault.message))

    def hardware(self, event: HardwareUp | HardwareDown) -> None:
        before, self._hardware = self._hardware, event
        self._changed(*(e if isinstance(e, HardwareDown) else None for e in (before, event)))
        if isinstance(event, HardwareUp):
            log.info("Camera and board %s are up. %s", event.board_serial, " ".join(event.warnings))

    def self_check(self, check: SelfCheck) -> None:
        before, self._self_check = self._self_check, check
        self._changed(before.fault, check.fault)
        for warning in check.advice.keys() - before.advice.keys():
            log.warning("%s: %s", warning, check.advice[warning])
        for warning in before.advice.keys() - check.advice.keys():
            log.info("The warning %s has ended.", warning)

    def audit_when_possible(self, event: Event) -> None:
        """For what must go on while the store is down. The log has it meanwhile."""
        self._unaudited.append(event)
        with suppress(StoreFault):
            self._audit()
        if self._unaudited:
            log.warning("Not yet audited: %s (%s) by %s", event.kind, event.why, event.actor)

    def wellbeing(self, state: State) -> Wellbeing:
        warnings = list(self._hardware.warnings if isinstance(self._hardware, HardwareUp) else ())
        warnings += self._advice(state)
        ready = state.fault is None and "maintenance" not in warnings
        stale_s = self._stale_s
        self._metrics.ready.set(ready)
        self._metrics.fingers.set(len(self._identifier.fingers.gallery))
        return {
            "ready": ready,
            "fault": state.fault,
            "warnings": warnings,
            "site_stale_s": None if stale_s is None else round(min(stale_s, _UNKNOWN_AGE_S)),
        }

    def status(self, state: State, now: float) -> DaemonStatus:
        hardware = self._hardware
        found = self._fault, hardware, self._self_check.fault
        faults = {each.reason: each.message for each in found if isinstance(each, Complaint)}
        board = hardware if isinstance(hardware, HardwareUp) else None
        return {
            **self.wellbeing(state),
            "message": next(iter(faults.values()), None),
            "faults": faults,
            "advice": self._advice(state),
            "fingers": len(self._identifier.fingers.gallery),
            "device": self._config.device,
            "door": self._config.door,
            "simulated": self._config.simulated,
            "board_serial": board.board_serial if board else None,
            "firmware": board.firmware if board else None,
            "wait_s": math.ceil(state.lockout.wait_s(now)),
        }

    def _advice(self, state: State) -> dict[HealthWarning, str]:
        advice: dict[HealthWarning, str | None] = {
            "clock_wrong": self._clock.complaint if self._clock else None,
            "retention_shortened": self._retention,
            "housekeeping_failed": None if self.store_down else self._housekeeping.failure,
            **self._self_check.advice,
        }
        if site := self._directory.problem:
            advice[cast(HealthWarning, site.reason)] = site.message
        if self._identifier.fingers.flaws:
            advice["bad_records"] = "Someone's record has a flaw. See `fvdevice users list`."
        if self._identifier.matcher.window_dirty:
            advice["clean_window"] = "Marks on the window show in every scan. Clean it."
        if state.lockout.risk_share(time.monotonic()) < 1:
            advice["many_failures"] = (
                "Many placements have failed lately, so the scanner demands better matches. "
                "See `fvdevice audit --kind verdict --since 24h`."
            )
        if isinstance(state.job, Maintaining):
            advice["maintenance"] = "A technician's task is running. It ends by itself."
        return {warning: message for warning, message in advice.items() if message}

    def _watch_clock(self) -> None:
        before, clock = self._clock, read_clock(self._store)
        if clock.doubt and not (before and before.doubt):
            log.error("%s", clock.complaint)
            self._unaudited.append(doubt_event(clock))
        elif before and before.doubt and not clock.doubt:
            log.info("The clock is credible again.")
        self._clock = clock
        # Once a day has been seen, no restart and no clock may take the scanner back before it.
        if clock.today != self._saved_day:
            save_timeline(self._store, patience_s=_AUDIT_PATIENCE_S)
            self._saved_day = clock.today

    def _staleness(self) -> Complaint | None:
        if has_lost_membership(self._store):
            return Complaint("site_stale", LOST_MEMBERSHIP)
        if (self._stale_s or 0) <= self._config.site.max_stale_hours * 3600:
            return None
        cause = self._directory.problem or "See `fvdevice site status`."
        message = f"This copy of the site's directory may have missed a removal. {cause}"
        return Complaint("site_stale", message)

    def _note(self, fault: Complaint | None) -> None:
        before, self._fault = self._fault, fault
        self._changed(before, fault)

    def _changed(self, before: Complaint | None, fault: Complaint | None) -> None:
        if (before and before.reason) == (fault and fault.reason):
            return
        if fault:
            log.error("Out of order (%s): %s", fault.reason, fault.message)
            self._metrics.faults.labels(fault.reason).inc()
            self._unaudited.append(new_event("fault", "scanner", None, fault.reason, {}))
        elif before:
            log.info("Recovered from %s.", before.reason)
            self._unaudited.append(new_event("recovered", "scanner", None, before.reason, {}))
        with suppress(StoreFault):  # the store may be the very fault
            self._audit()

    def _audit(self, *events: Event) -> None:
        if events or self._unaudited:
            self._store.audit.add([*self._unaudited, *events], _AUDIT_PATIENCE_S)
            self._unaudited.clear()
