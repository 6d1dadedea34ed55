"""A store in a folder, with made-up or synthetic fingers, and the command line aimed at it."""

import os
import random
import sqlite3
import subprocess
import time
from contextlib import closing
from functools import cache

from fvdevice.config import load_config
from fvdevice.people.changes import Enrol
from fvdevice.people.records import Entry, Finger, Person, Record
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.store.audit import Filter
from fvdevice.store.census import StoreCensus
from fvdevice.store.migration import code_version
from fvdevice.store.store import Store
from fvdevice.store.writing import write_alone
from fvdevice.vein.sample import take_sample
from harness.unit import fvdevice


def samples(seed, count=3):
    """Noise, which is like no finger at all."""
    generator = random.Random(seed)
    return [(generator.randbytes(2048), generator.randbytes(12_000)) for _ in range(count)]


@cache
def synthetic(seed, first=0):
    """Three real samples of a synthetic finger."""
    return [take_sample(synthetic_finger(seed, first + n)).pack() for n in range(3)]


def enrol(user, finger="right-index", packed=None, **options):
    """With no samples given, of noise, which replaces any finger of that name."""
    if packed is None:
        packed, options = samples(f"{user} {finger}"), {"replace": True} | options
    return Enrol(user, finger, packed, code_version(), time.time(), **options)


def unchecked(user, packed, *, compared=False, **facts):
    """A new person's record that has passed no rule, as an earlier release could write it."""
    fingers = {"right-index": Finger(False, len(packed), time.time(), compared=compared)}
    entry = Entry(user).then(Person(user, fingers=fingers, **facts))
    return Record(entry, {"right-index": packed}, code_version())


class Bench:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.config_path = folder / "fvdevice.yaml"
        self.config_path.write_text(f"device: {folder.name}\nkeys_dir: .\n")
        self.config = load_config(self.config_path)
        self.paths = self.config.store_path, self.config.secret("store.key")
        self.store = Store.create(*self.paths)
        self.census = StoreCensus(self.store)

    def do(self, *changes):
        """Returns the last one's draft."""
        return [write_alone(self.store, self.census, c, "tester", "testing") for c in changes][-1]

    def users(self):
        return [person.user for person in self.store.people()]

    def events(self, **wanted):
        return list(self.store.audit.search(Filter(**wanted)))

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.paths[0], isolation_level=None)) as connection:
            return connection.execute(query, values).fetchall()

    def bytes_on_disk(self, *files):
        # In another process: closing a file drops every lock that this one has on it.
        return subprocess.check_output(["cat", *(files or self.config.state_dir.iterdir())])

    def run(self, *words, **environment):
        """The exit status, and the JSON that was printed."""
        ran = self.run_plain(*words, "--json", **environment)
        return ran.status, ran.lines

    def run_plain(self, *words, **environment):
        environment = {**os.environ, "FVDEVICE_CONFIG": str(self.config_path), **environment}
        ran = fvdevice(*words, env=environment, stdin=subprocess.DEVNULL)
        assert "Traceback" not in ran.err, ran.err
        return ran
