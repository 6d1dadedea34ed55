"""Builds the daemon from its parts, and runs it until a signal comes."""

import fcntl
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from fvdevice.access.events import ScannerEvent
from fvdevice.access.lockout import Lockout
from fvdevice.access.matcher import warm_up
from fvdevice.access.state import State
from fvdevice.api.simulation import SimAction, SimStatus
from fvdevice.capture.scanner import Scanner
from fvdevice.config import Config
from fvdevice.daemon.health import HealthMonitor
from fvdevice.daemon.housekeeping import Housekeeping
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.inbox import Inbox
from fvdevice.daemon.metrics import Metrics
from fvdevice.daemon.pending import PendingRequests, not_simulated
from fvdevice.daemon.people_admin import PeopleAdmin
from fvdevice.daemon.publisher import Publisher
from fvdevice.daemon.server import Server
from fvdevice.daemon.service import Service
from fvdevice.daemon.supervision import Supervisor, forbid_core_dumps
from fvdevice.errors import Unavailable
from fvdevice.hardware.board import Board
from fvdevice.hardware.camera import Camera
from fvdevice.site.directory import Directory
from fvdevice.store.census import StoreCensus
from fvdevice.store.faults import StoreFault
from fvdevice.store.memory import FAILURES, FAILURES_LATELY
from fvdevice.store.store import Store

_SCANNER_PATIENCE_S = 10.0  # opening a board waits for its bootloader
_LAST_REPLIES_MS = 100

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
    simulate: Callable[[SimAction], SimStatus] = not_simulated,
) -> None:
    """Call it on the main thread, inside `sole_daemon`."""
    forbid_core_dumps()
    stopping: list[int] = []
    supervisor = Supervisor()
    inbox: Inbox[ScannerEvent] = Inbox()
    scanner = Scanner(config, open_camera, open_board, inbox.put)
    with ExitStack() as parts:
        # Not opened yet: with a store that is to be mended, the daemon runs and says so.
        store = parts.enter_context(Store(config.store_path, config.secret("store.key")))
        census, metrics = StoreCensus(store), Metrics(config.metrics)
        directory = parts.enter_context(Directory(store, config, census))
        identifier = Identifier(store, census, config.matching)
        housekeeping = Housekeeping(store, identifier, config.audit)
        health = HealthMonitor(config, store, directory, identifier, housekeeping, metrics)
        supervisor.still_starting()
        warm_up()
        directory.await_first_look()
        health.people_fault(supervisor.still_starting)
        parts.enter_context(housekeeping)
        server = Server(config, inbox.fd)
        parts.callback(server.close, _LAST_REPLIES_MS)
        admin = PeopleAdmin(store, census, directory, identifier)
        pending = PendingRequests(server, store, admin, health, simulate, inbox.put)
        state = State(_lockout(config, store), demands_pulse=config.matching.pulse)
        publisher = Publisher(server, store, metrics)
        service = Service(
            state, inbox, server, scanner, store, identifier, health, pending, publisher
        )
        parts.callback(service.finish)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: stopping.append(number))
        thread = threading.Thread(target=scanner.run, name="scanner", daemon=True)
        thread.start()
        parts.callback(thread.join, _SCANNER_PATIENCE_S)
        parts.callback(scanner.stop)
        log.info(
            "Serving %s at the door %s: %d fingers.",
            config.device,
            config.door,
            len(census.fingers.gallery),
        )
        supervisor.notify("READY=1")
        fed_at = 0.0
        while not stopping:
            service.turn()
            now = time.monotonic()
            if not thread.is_alive():
                raise Unavailable("scanner_died", "The scanner thread died. See the log above.")
            if now - fed_at > 1 and now - scanner.beat < _SCANNER_PATIENCE_S:
                fed_at = now
                supervisor.notify(f"WATCHDOG=1\nSTATUS={service.state.fault or 'ready'}")
        supervisor.notify("STOPPING=1")
    log.info("Stopped, with the LEDs dark.")


def _lockout(config: Config, store: Store) -> Lockout:
    """No clock can be trusted across a restart, so a wait that was under way starts over."""
    try:
        failures, lately = store.recall(FAILURES), store.recall(FAILURES_LATELY)
    except StoreFault:  # the door is shut anyway
        failures = lately = None
    now = time.monotonic()
    return Lockout(config.lockout, int(failures or 0), now, float(lately or 0), now)
