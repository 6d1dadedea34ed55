"""Work that nobody waits for, on a thread of its own."""

import logging
import threading
from typing import Self

from fvdevice.config import AuditConfig
from fvdevice.errors import Problem
from fvdevice.store.database import BREATH_S
from fvdevice.store.fingers import Fingers
from fvdevice.store.retention import prune, remember_retention
from fvdevice.store.store import Store

EVERY_S = 3600.0
RETRY_S = 60.0
_INSPECT_EVERY = 24  # rounds

log = logging.getLogger(__name__)


class Housekeeping:
    """While entered, prunes the audit log each hour, and reads everyone's pictures each day."""

    def __init__(self, store: Store, fingers: Fingers, config: AuditConfig) -> None:
        self._store, self._fingers, self._config = store, fingers, config
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="housekeeping", daemon=True)
        self.failure: str | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        rounds = 0
        while not self._stopping.is_set():
            try:
                self._round(rounds)
                rounds, self.failure = rounds + 1, None
            except Exception as error:  # the thread must outlive it, and say so
                self.failure = f"Pruning the audit log, or reading the pictures, failed: {error}"
                log.error("%s", self.failure, exc_info=not isinstance(error, Problem))
            self._stopping.wait(RETRY_S if self.failure else EVERY_S)

    def _round(self, number: int) -> None:
        if number == 0:
            remember_retention(self._store, self._config)
        if deleted := prune(self._store, self._config, self._stopping.is_set):
            log.info("Deleted %d expired audit records.", deleted)
        for entry in self._store.entries() if number % _INSPECT_EVERY == 0 else ():
            if self._stopping.wait(BREATH_S):
                return
            self._fingers.inspect(entry.user)
