"""Work that nobody waits for, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from fvdevice.config import AuditConfig
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.learning import forget_added_samples
from fvdevice.errors import Problem
from fvdevice.store.database import BREATH_S
from fvdevice.store.membership import mark_membership
from fvdevice.store.retention import prune, remember_retention
from fvdevice.store.store import Store
from fvdevice.store.tails import decade_of, measure_tails, remembered_tails

_TICK_S = 2.0
_HOUR_S = 3600.0

log = logging.getLogger(__name__)


class Housekeeping:
    """While entered, does each chore when it is due, and tries one that failed at each tick."""

    def __init__(self, store: Store, identifier: Identifier, config: AuditConfig) -> None:
        self._store, self._config = store, config
        self._fingers, self._matcher = identifier.fingers, identifier.matcher
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="housekeeping", daemon=True)
        self._noted = 0, 0  # the opening and the revision that the revocations have reached
        self._measured = 0, 0  # likewise for the tails
        self._failures: dict[str, str] = {}

    @property
    def failure(self) -> str | None:
        return " ".join(list(self._failures.values())) or None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        chores = {
            "Recalling the gallery's tail": (self._recall_tails, float("inf")),
            "Deleting added samples": (self._forget_added_samples, _HOUR_S),
            "Noting the retention": (self._remember_retention, float("inf")),
            "Writing revocations.db": (self._note_revocations, 0),
            "Pruning the audit log": (self._prune, _HOUR_S),
            "Measuring the gallery's tail": (self._measure_tails, 60),
            "Reading the pictures": (self._inspect, 24 * _HOUR_S),
        }
        due = dict.fromkeys(chores, 0.0)
        while not self._stopping.is_set():
            for name, (chore, every_s) in chores.items():
                if time.monotonic() >= due[name] and self._attempt(name, chore):
                    due[name] = time.monotonic() + every_s
            self._stopping.wait(_TICK_S)

    def _attempt(self, name: str, chore: Callable[[], None]) -> bool:
        try:
            chore()
        except Exception as error:  # the thread must outlive it, and say so
            if name not in self._failures:
                log.error("%s failed: %s", name, error, exc_info=not isinstance(error, Problem))
            self._failures[name] = f"{name} failed: {error}"
            return False
        self._failures.pop(name, None)
        return True

    def _recall_tails(self) -> None:
        self._matcher.decade = decade_of(remembered_tails(self._store).values())

    def _measure_tails(self) -> None:
        if (reached := (self._store.opening(), self._store.revision())) != self._measured:
            with suppress(InterruptedError):
                tails = measure_tails(self._store, self._fingers, self._pause)
                self._matcher.decade, self._measured = decade_of(tails), reached

    def _pause(self) -> None:
        if self._stopping.wait(BREATH_S):
            raise InterruptedError

    def _forget_added_samples(self) -> None:
        if not self._fingers.adapting:
            forget_added_samples(self._store)

    def _remember_retention(self) -> None:
        remember_retention(self._store, self._config)

    def _note_revocations(self) -> None:
        """Each writer does so too, but may have been killed, or been of an earlier release."""
        mark_membership(self._store)
        reached, (opening, since) = (self._store.opening(), self._store.revision()), self._noted
        since = since if reached[0] == opening else 0
        self._store.note_revocations(self._store.entries(since) if reached != self._noted else [])
        self._noted = reached

    def _prune(self) -> None:
        if deleted := prune(self._store, self._config, self._stopping.is_set):
            log.info("Deleted %d expired audit records.", deleted)

    def _inspect(self) -> None:
        for entry in self._store.entries():
            if self._stopping.wait(BREATH_S):
                return
            self._fingers.inspect(entry.user)
