"""Builds the daemon from its parts, and runs it until a signal comes."""

import fcntl
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from fvdevice.access.events import ScannerEvent
from fvdevice.access.lockout import Lockout
from fvdevice.access.matcher import warm_up
from fvdevice.access.state import State
from fvdevice.api.simulation import SimAction, SimStatus
from fvdevice.capture.scanner import Scanner
from fvdevice.config import Config
from fvdevice.daemon.health import HealthMonitor
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.inbox import Inbox
from fvdevice.daemon.metrics import Metrics
from fvdevice.daemon.pending import PendingRequests
from fvdevice.daemon.people_admin import PeopleAdmin
from fvdevice.daemon.publisher import Publisher
from fvdevice.daemon.server import Server
from fvdevice.daemon.service import FAILURES, Service
from fvdevice.daemon.supervision import Supervisor, forbid_core_dumps
from fvdevice.errors import Unavailable
from fvdevice.hardware.board import Board
from fvdevice.hardware.camera import Camera
from fvdevice.site.directory import Directory
from fvdevice.store.store import Store

_SCANNER_PATIENCE_S = 10.0  # opening a board waits for its bootloader
_HOUSEKEEPING_S = 3600.0

log = logging.getLogger(__name__)


@contextmanager
def sole_daemon(config: Config) -> Iterator[None]:
    """Without this, a second daemon would silently take over the first one's ipc sockets."""
    try:
        folder = os.open(config.state_dir, os.O_RDONLY)
    except FileNotFoundError as error:
        message = f"{config.state_dir} is missing. Check state_dir, or run `fvdevice init`."
        raise Unavailable("store_missing", message) from error
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            message = f"A daemon already runs on {config.state_dir}. Stop it first."
            raise Unavailable("already_running", message) from error
        yield
    finally:
        os.close(folder)


def run_daemon(
    config: Config,
    open_camera: Callable[[], Camera],
    open_board: Callable[[], Board],
    simulate: Callable[[SimAction], SimStatus] | None = None,
) -> None:
    """Call it on the main thread, inside `sole_daemon`."""
    forbid_core_dumps()
    stopping: list[int] = []
    supervisor = Supervisor()
    inbox: Inbox[ScannerEvent] = Inbox()
    scanner = Scanner(config, open_camera, open_board, inbox.put)
    with ExitStack() as parts:
        store = parts.enter_context(Store.of(config))
        directory = parts.enter_context(Directory(store, config))
        metrics = Metrics(config.metrics)
        identifier = Identifier(store, config.matching.risk)
        health = HealthMonitor(config, store, directory, identifier, metrics)
        supervisor.still_starting()
        warm_up()
        directory.await_first_look()
        health.people_fault(supervisor.still_starting)
        server = parts.enter_context(closing(Server(config, inbox.fd)))
        admin = PeopleAdmin(store, directory, identifier)
        pending = parts.enter_context(closing(PendingRequests(server, store, admin, inbox.put)))
        pending.simulate = simulate
        # No clock can be trusted across a restart, so a wait that was under way starts over.
        lockout = Lockout(config.lockout, int(store.recall(FAILURES) or 0), time.monotonic())
        publisher = Publisher(server, store, metrics)
        service = Service(
            State(lockout), inbox, server, scanner, store, identifier, health, pending, publisher
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: stopping.append(number))
        thread = threading.Thread(target=scanner.run, name="scanner", daemon=True)
        thread.start()
        parts.callback(thread.join, _SCANNER_PATIENCE_S)
        parts.callback(scanner.stop)
        log.info(
            "Serving %s at the door %s: %d fingers.", config.device, config.door, identifier.fingers
        )
        supervisor.notify("READY=1")
        fed_at, tidied_at = 0.0, -_HOUSEKEEPING_S
        while not stopping:
            service.turn()
            now = time.monotonic()
            if not thread.is_alive():
                raise Unavailable("scanner_died", "The scanner thread died. See the log above.")
            if now - fed_at > 1 and now - scanner.beat < _SCANNER_PATIENCE_S:
                fed_at = now
                supervisor.notify(f"WATCHDOG=1\nSTATUS={service.state.fault or 'ready'}")
            if now - tidied_at > _HOUSEKEEPING_S:
                tidied_at = now
                pending.hand_over(0, lambda: admin.tidy(config.audit.keep_days))
        supervisor.notify("STOPPING=1")
    log.info("Stopped, with the LEDs dark.")
