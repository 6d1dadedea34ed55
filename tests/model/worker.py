"""A unit as a process that can be killed: the daemon's own parts, with no camera and no sockets.

Its store, its site and its codes are real. Its clocks are the story's to set.
"""

import logging
import os
import signal
import threading
import time
from functools import cache
from itertools import count

from fvdevice.access.matcher import warm_up
from fvdevice.api import requests as rq
from fvdevice.daemon.health import HealthMonitor
from fvdevice.daemon.housekeeping import Housekeeping
from fvdevice.daemon.identifier import Identifier
from fvdevice.daemon.metrics import Metrics
from fvdevice.daemon.people_admin import Asker, PeopleAdmin
from fvdevice.errors import Problem
from fvdevice.people.admission import Admitted
from fvdevice.provision.restore import restore
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.site import directory, joining, link, member
from fvdevice.store import backup_file, database, moments
from fvdevice.store.backup import back_up
from fvdevice.store.census import StoreCensus
from fvdevice.store.store import Store
from fvdevice.vein.sample import take_sample
from harness.site import join

SEEDS, POSES = range(1, 6), (0, 3)
PASSPHRASE = "a long passphrase"

# Made once, in the process that the workers are forked from.
warm_up()
SAMPLES = {s: [take_sample(synthetic_finger(s, n)) for n in range(7)] for s in SEEDS}
SEED_OF = {sample.template.to_bytes(): s for s in SEEDS for sample in SAMPLES[s]}


class Worker:
    def __init__(self, config, clocks, boot):
        self.config, self.clocks, self.statements_left = config, clocks, None
        self._replace_clocks(boot)
        self._count_statements()
        directory.POLL_S = 0.01
        backup_file._sealer = cache(lambda *_: backup_file.Sealer(bytes(32)))  # scrypt takes 0.4 s
        logging.disable()
        self.store = Store(config.store_path, config.secret("store.key"))
        census = StoreCensus(self.store)
        self.directory = directory.Directory(self.store, config, census).__enter__()
        self.identifier = Identifier(self.store, census, config.matching)
        self.admin = PeopleAdmin(self.store, census, self.directory, self.identifier)
        self.housekeeping = Housekeeping(self.store, self.identifier, config.audit)
        parts = self.identifier, self.housekeeping
        self.health = HealthMonitor(
            config, self.store, self.directory, *parts, Metrics(config.metrics)
        )

    def _replace_clocks(self, boot):
        wall, uptime = time.time, time.clock_gettime
        time.time = lambda: wall() + self.clocks[0]
        time.clock_gettime = lambda which: uptime(which) + self.clocks[1]
        moments._boot = lambda: boot

    def _count_statements(self):
        """So that a kill can fall before any statement, to SQLite or to PostgreSQL."""

        def tick(*_):
            if self.statements_left and next(self.statements_left) == 0:
                os.kill(os.getpid(), signal.SIGKILL)

        def connect(database, plain=database.Database._connect):
            (connection := plain(database)).set_trace_callback(tick)
            return connection

        def run(*arguments, plain=link.Link.run, **options):
            tick()
            return plain(*arguments, **options)

        database.Database._connect, link.Link.run = connect, run

    def serve(self, pipe):
        for verb, arguments, kill_after in iter(pipe.recv, None):
            self.statements_left = kill_after and count(kill_after, -1)
            try:
                answer = "done", getattr(self, verb)(*arguments)
            except Problem as problem:
                answer = "refused", problem.reason
            self.statements_left = None
            pipe.send(answer)

    def _ask(self, request):
        return self.admin.handle(request, Asker("story", threading.Event()))

    def enrol(self, user, finger, seed, pose, replace):
        request, asker = rq.Enroll(user, finger, replace=replace), Asker("story", threading.Event())
        samples = SAMPLES[seed][pose : pose + 3]
        self.admin.enrol(request, asker, self.admin.begin(request), samples)

    def remove(self, user, finger):
        self._ask(rq.RemoveUser(user, finger))

    def update(self, user, fields):
        self._ask(rq.UpdateUser(user, **fields))

    def confirm_clock(self):
        self._ask(rq.ConfirmWallClock())

    def back_up(self, path):
        back_up(self.store, self.config, path, PASSPHRASE, "story")

    def restore(self, path, revive):
        report = restore(self.config, path, PASSPHRASE, "story", revive=revive, without_site=True)
        if report.stopped_by:
            raise report.stopped_by
        return dict(report.users), [conflict.user for conflict in report.conflicts]

    def join(self, url, key, give_way):
        try:
            joined = join(url, key, self)
        except joining.Clash as clash:
            if not give_way:
                raise
            joined = join(url, key, self, use_site=clash.users)
            return clash.users
        assert not joined.unfinished
        return []

    def leave(self):
        member.leave(self.store, self.config, "story")

    def look(self):
        """Catches up with the site. Returns whether it has one, and each id's version and facts."""
        for _ in range(2):  # the first look may have begun before the last change
            since = time.monotonic()
            while (self.directory.staleness_s() or 0) > time.monotonic() - since:
                assert time.monotonic() - since < 30, self.directory.problem
                time.sleep(0.003)
        with self.directory._my_turn(-1) as follower:
            while follower and follower.step():
                pass
        assert self.health.people_fault() is None
        self.housekeeping._note_revocations()
        people = {}
        for entry in self.store.entries():
            person, samples = entry.person, self.store.read(entry.user).samples
            fingers = {name: SEED_OF[pairs[0][0]] for name, pairs in samples.items()}
            facts = person and (person.enabled, person.last_day, person.card, fingers)
            people[entry.user] = entry.version, facts
        return bool(follower), people

    def present_everyone(self):
        found = {s: self.identifier.identify(SAMPLES[s][6], None) for s in SEEDS}
        return {s: each.user if isinstance(each, Admitted) else None for s, each in found.items()}


def main(config, clocks, boot, pipe):
    Worker(config, clocks, boot).serve(pipe)
