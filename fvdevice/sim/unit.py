"""A simulated unit's daemon as a child process, for the demo, the tests and the benchmarks."""

import subprocess
import sys
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, Self

from fvdevice.api.client import Client
from fvdevice.api.door import Door
from fvdevice.api.requests import Status
from fvdevice.api.results import DaemonStatus
from fvdevice.config import load_config
from fvdevice.errors import Unavailable
from fvdevice.sim.control import SimControl
from fvdevice.sim.placing import Visitor, visiting

_START_S = 180  # the very first start compiles the recogniser


class SimulatedUnit:
    """Leaving its `with` block ends every process that it started."""

    def __init__(self, config_path: Path) -> None:
        self.config_path = config_path
        self.config = load_config(config_path)
        self.log_path = config_path.with_name("daemon.log")
        self.admin = Client.from_config(self.config, "admin")
        self.control = SimControl(self.config)
        self._children: list[subprocess.Popen[str]] = []

    def spawn(self, *words: object, stdout: IO[str] | int | None = None) -> subprocess.Popen[str]:
        """Starts `fvdevice WORDS...` on this unit. Its standard error goes to the log."""
        command = [sys.executable, "-m", "fvdevice", "--config", self.config_path, *words]
        with self.log_path.open("a") as log:
            child = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=log, text=True)
        self._children.append(child)
        return child

    def start(self, *, ready: bool = True) -> DaemonStatus:
        """Starts the daemon, and waits until it is ready or, failing that, answers."""
        self.daemon = self.spawn("run")
        deadline = time.monotonic() + _START_S
        while self.daemon.poll() is None and time.monotonic() < deadline:
            with suppress(Unavailable):
                status = self.admin.request(Status())
                if status["ready"] or not ready:
                    return status
            time.sleep(0.02)
        raise Unavailable("no_daemon", f"The daemon did not start:\n{self.log_path.read_text()}")

    def visitor(self) -> AbstractContextManager[Visitor]:
        return visiting(self.control)

    def door(self) -> Door:
        return Door(
            Client.from_config(self.config, "door"), self.config.door, accept_simulated=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.terminate()
        for child in self._children:
            with child:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(5)
                child.kill()
