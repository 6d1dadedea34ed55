"""A store in a folder, with made-up fingers, and the command line aimed at it."""

import os
import random
import sqlite3
import subprocess
from contextlib import closing

from fvdevice.store.changes import Enrol

from fvdevice.config import load_config
from fvdevice.store.audit import Filter
from fvdevice.store.store import Store
from harness.unit import fvdevice


def samples(seed, count=3):
    generator = random.Random(seed)
    return [(generator.randbytes(2048), generator.randbytes(12_000)) for _ in range(count)]


def enrol(user, finger="right-index", **options):
    return Enrol(user, finger, samples(f"{user} {finger}"), **options)


class Bench:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.config_path = folder / "fvdevice.yaml"
        self.config_path.write_text(f"device: {folder.name}\nkeys_dir: .\n")
        self.config = load_config(self.config_path)
        self.paths = self.config.store_path, self.config.secret("store.key")
        self.store = Store.create(*self.paths)

    def do(self, *changes):
        for change in changes:
            self.store.apply(change, "tester", "testing")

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
