"""A real daemon on a simulated scanner, driven as its users drive it."""

import json
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from fvdevice.api.client import Client
from fvdevice.api.requests import Enroll, ListUsers, Status
from fvdevice.provision.initialise import initialise
from fvdevice.sim.pictures import synthetic_picture
from fvdevice.sim.unit import SimulatedUnit

NO_LOCKOUT = "lockout: {free_failures: 1000000}"


@cache
def picture(seed, placement=3):
    """A synthetic finger as a PNG file. `Unit.enrol` uses placements 0 to 2."""
    return synthetic_picture(seed, placement)


def wait_for(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def fvdevice(*words, **options):
    command = [sys.executable, "-m", "fvdevice", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    return Ran(done.returncode, done.stdout, done.stderr)


class Unit(SimulatedUnit):
    """`with Unit(folder) as unit: unit.start()`. `settings` is added to its configuration."""

    def __init__(self, folder, settings=NO_LOCKOUT):
        path = initialise(folder, simulated=True)
        path.write_text(f"{path.read_text()}\n{settings}\n")
        super().__init__(path)

    def cli(self, *words, **options):
        return fvdevice("--config", self.config_path, "--json", *words, **options)

    def client(self, key_name):
        return Client.from_config(self.config, key_name)

    def status(self):
        return self.admin.request(Status())

    def enrol(self, user, seed, finger="right-index", **options):
        images = tuple(picture(seed, placement) for placement in range(3))
        return self.admin.request(Enroll(user, finger, images, **options))

    def present(self, seed, placement=3):
        """Returns `outcome`, `user` and `reason`."""
        with self.visitor() as visitor:
            return visitor.present(picture(seed, placement))

    def who(self, seed, placement=3):
        """The user who gets in, or else the reason."""
        seen = self.present(seed, placement)
        return seen["user"] or seen["reason"]

    def doctor(self):
        """The findings that are not ok, by check."""
        checks = self.cli("doctor").lines[0]["checks"]
        return {each["check"]: each for each in checks if each["result"] != "ok"}

    def people(self):
        return {person["user"]: person for person in self.admin.request(ListUsers())["users"]}

    @contextmanager
    def full_disk(self):
        """For the daemon alone: it can write to no file."""
        unlimited = resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
        try:
            yield
        finally:
            resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, unlimited)

    def stop(self, *, kill=False):
        self.daemon.kill() if kill else self.daemon.terminate()
        return self.daemon.wait(30)

    def log(self):
        return self.log_path.read_text()
