"""Drives two units and a site through a seeded story, and holds every step against the model.

python -m tests.model.story [STORIES [STEPS [FIRST_SEED]]]
"""

import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from datetime import date, timedelta
from itertools import count
from pathlib import Path

from harness.store import Bench
from tests.model import worker
from tests.model.model import Facts, Version, duplicates, no_wider, outcome

USERS, NAMES, CARDS = "abcd", ["left-index", "right-index"], [1, 2, 3, None]
DAY_S = 86_400
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([worker.__name__])
BOOTS = count()


class Unit:
    def __init__(self, folder):
        bench = Bench(folder)
        bench.store.close()
        self.config, self.clocks = bench.config, CONTEXT.Array("d", 2, lock=False)
        self.versions = {}  # what it holds for each id
        self.lost = {}  # what it held when its store was lost
        self.member, self.error_s = False, 0
        self.knows_the_day = self.clock_trusted = True
        self.start()

    def start(self, *, same_boot=False):
        self.boot = self.boot if same_boot else f"boot {next(BOOTS)}"
        self.pipe, theirs = CONTEXT.Pipe()
        arguments = self.config, self.clocks, self.boot, theirs
        self.process = CONTEXT.Process(target=worker.main, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        self.process.kill()
        self.process.join()

    def send(self, verb, *arguments, kill_after=None):
        self.pipe.send((verb, arguments, kill_after))

    def receive(self):
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            assert self.process.exitcode == -9, "the worker failed; see its traceback"
            self.start()
            return "killed", None

    def ask(self, verb, *arguments, kill_after=None):
        self.send(verb, *arguments, kill_after=kill_after)
        return self.receive()

    @property
    def facts(self):
        return {user: version.facts for user, version in self.versions.items()}


class Story:
    def __init__(self, seed, postgres, folder):
        self.random, self.folder, self.tally = random.Random(seed), folder, Counter()
        self.url, self.key = postgres.url(postgres.new_database()), folder / "site.key"
        self.units = [Unit(folder / name) for name in ("front", "back")]
        self.known = {}  # the product's label for a version -> the model's version
        self.restricted = {}  # a version that a limit made -> the one before it, and the limit
        self.site, self.backups, self.days = {}, [], 0
        self.journal = []  # kills depend on timing, so a failure may not come again
        founder = Unit(folder / "founder")  # so that the site is there whoever joins first
        assert founder.ask("join", self.url, self.key, False)[0] == "done"
        founder.stop()

    @property
    def today(self):
        return date.fromtimestamp(time.time() + self.days * DAY_S)

    def step(self):
        moves = {self.change: 40, self.race: 8, self.back_up: 6, self.restore: 12, self.move: 12}
        moves |= {self.set_clock: 8, self.pass_time: 6, self.lose_store: 4, self.reboot: 3}
        [move] = self.random.choices(list(moves), list(moves.values()))
        self.tally[move.__name__] += 1
        move(self.random.choice(self.units))
        for unit in self.units:
            self.check_door(unit)

    def ask(self, unit, *words, statements):
        """One time in six, the unit is killed within about that many statements."""
        doomed = self.random.random() < 1 / 6
        ending, said = unit.ask(*words, kill_after=doomed and self.random.randint(1, statements))
        self.tally["kills"] += ending == "killed"
        self.journal.append(f"{unit.config.device}: {words} {ending} {said}")
        return ending, said

    def look(self, unit, parents=lambda user: ()):
        """Returns what the unit holds now. A version not seen before follows its parents."""
        ending, (unit.member, people) = unit.ask("look")
        assert ending == "done"
        versions = {}
        for user, (label, facts) in people.items():
            facts = facts and Facts(*facts)
            if label not in self.known:
                self.known[label] = Version.after(facts, unit.versions.get(user), *parents(user))
            versions[user] = version = self.known[label]
            assert facts == version.facts, f"one version of {user} says two things"
            if version is not unit.versions.get(user):
                self.journal.append(f"  {unit.config.device} has {user} {label.hex()}: {facts}")
        return versions

    def settle(self, unit, now):
        """Takes what was found to be right as the model's state, at the site's other member too."""
        for each in self.units:
            if each is unit or (unit.member and each.member):
                assert each is unit or self.look(each) == now, "the members disagree"
                each.versions = now
        if unit.member:
            self.site = now

    def overtakes(self, one, other):
        """A restriction adds nothing to the version that it restricts and the limit that does."""
        if one.follows(other) or other not in self.restricted:
            return one.follows(other)
        base, limit = self.restricted[other]
        return self.overtakes(one, base) and (one.follows(limit) or one in self.restricted)

    def random_change(self):
        choose, user = self.random.choice, self.random.choice(USERS)
        last_day = choose([None, *(self.today + timedelta(days) for days in (-1, 0, 5, 40))])
        enrolment = choose(NAMES), choose(worker.SEEDS), choose(worker.POSES), choose([0, 0, 1])
        return choose(
            [("enrol", user, *enrolment)] * 7
            + [("remove", user, None), ("remove", user, choose([None, *NAMES]))]
            + [("update", user, {"enabled": choose([True, True, False])})] * 2
            + [("update", user, {"last_day": last_day}), ("update", user, {"card": choose(CARDS)})]
            * 2
        )

    def change(self, unit):
        change = self.random_change()
        expected = outcome(unit.facts, *change)
        ending, said = self.ask(unit, *change, statements=60)
        now = self.look(unit)
        possible = {"done": [expected], "refused": [unit.facts], "killed": [expected, unit.facts]}
        assert {u: v.facts for u, v in now.items()} in possible[ending], (change, ending, said)
        assert ending != "refused" or expected is None, (change, said)
        self.tally[f"{change[0]} {ending}"] += 1
        self.settle(unit, now)

    def race(self, _):
        """Two changes at once must end as they would one after the other."""
        if not all(unit.member for unit in self.units):
            return
        changes = [self.random_change() for _ in self.units]
        for unit, change in zip(self.units, changes, strict=True):
            unit.send(*change)
        answers = [unit.receive() for unit in self.units]
        made, orders, possible = [ending == "done" for ending, _ in answers], [(0, 1), (1, 0)], []
        for n, other in orders[:]:
            # An enrolment gives way if that very person was enrolled or removed since it began.
            overlap = changes[n][:2] == ("enrol", changes[other][1]) and made[other]
            if overlap and changes[other][0] != "update" and answers[n][1] == "changed_meanwhile":
                orders = [(other,)]
        for order in orders:
            people, done = self.units[0].facts, [False, False]
            for n in order:
                after = outcome(people, *changes[n])
                people, done[n] = after or people, after is not None
            possible.append((done, people))
        now = self.look(self.units[0])
        assert (made, {u: v.facts for u, v in now.items()}) in possible, (changes, answers)
        self.tally["races run"] += 1
        self.settle(self.units[0], now)

    def back_up(self, unit):
        path = unit.config.keys_dir / f"backup-{self.tally['back_up']}"
        if self.ask(unit, "back_up", path, statements=40)[0] == "done":
            self.backups.append((path, unit.versions, not unit.clock_trusted))

    def restore(self, unit, backup=None, revive=None):
        if not self.backups:
            return
        path, saved, misleading = backup or self.random.choice(self.backups)
        revive = revive or [self.random.choice(USERS)] * (self.random.random() < 0.2)
        ending, said = self.ask(unit, "restore", path, revive, statements=150)
        assert ending != "refused", said
        unit.clock_trusted &= not misleading  # its clock may have been ahead
        if backup and ending == "killed":  # until it has run once, the unit has no store to look at
            self.restore(unit, backup, revive)
            return
        removals = {user: lost for user, lost in unit.lost.items() if backup and not lost.facts}
        seen = set(self.known.values())
        now = self.look(unit, lambda user: [saved.get(user), removals.get(user)])
        assert unit.versions.keys() <= now.keys()
        for user, new in now.items():
            old, theirs, lost = unit.versions.get(user), saved.get(user), unit.lost.get(user)
            removed = (old and not old.facts) or (old is None and user in removals)
            if new is not old and not (removed and user in revive):
                base = self.restricted.get(old, [old])[0]
                later = theirs is not None and (theirs.follows(base) or self.overtakes(theirs, old))
                assert no_wider(new.facts, theirs.facts if later else old and old.facts), user
                if (old is None or old in self.restricted) and lost and lost.follows(theirs):
                    taken = lost is not theirs and not no_wider(new.facts, lost.facts)
                    assert not taken, f"{user} has back what was taken"
                if later and new not in seen:
                    self.restricted[new] = theirs, lost
        if ending == "done":
            fates, left_out = said
            for user in fates.get("restored", []):
                assert now[user].facts == saved[user].facts
            named = {user for fate, users in fates.items() if fate != "unchanged" for user in users}
            for user, theirs in saved.items():
                if theirs.facts and not (user in now and self.overtakes(now[user], theirs)):
                    assert user in named or user in left_out, f"{user} was left out in silence"
            self.tally["left out by a restore"] += len(left_out)
        self.settle(unit, now)

    def move(self, unit):
        """Joins the site, or now and then leaves it."""
        if unit.member:
            if self.random.random() < 0.5:
                self.ask(unit, "leave", statements=30)
                self.settle(unit, self.look(unit))
            return
        ending, said = self.ask(
            unit, "join", self.url, self.key, self.random.random() < 0.7, statements=80
        )
        now = self.look(unit, lambda user: [self.site.get(user)])
        assert ending == "killed" or unit.member == (ending == "done")
        self.tally[f"join {said if ending == 'refused' else ending}"] += 1
        if not unit.member:
            assert now == unit.versions
        for user in {*unit.versions, *self.site} if unit.member else ():
            ours, theirs, new = unit.versions.get(user), self.site.get(user), now[user]
            if new is theirs and (ending == "killed" or user in said):
                unit.lost.pop(user, None)
                continue  # given up, on purpose
            lost = unit.lost.get(user)
            only_limits = new is not ours and (new is not theirs or ours in self.restricted)
            if theirs and only_limits and lost and lost.follows(theirs):
                assert no_wider(new.facts, theirs.facts) and no_wider(new.facts, lost.facts), user
                if new not in (theirs, lost):
                    self.restricted[new] = theirs, lost
                continue  # the site hears what was taken before the store was lost
            for side in (ours, theirs):
                # Every side's latest change stands, unless the other side knew of it.
                if side and not any(
                    o and o is not side and self.overtakes(o, side) for o in (ours, theirs)
                ):
                    assert no_wider(new.facts, side.facts), user
                    assert new is side or not new.facts or not side.facts, user
        self.settle(unit, now)

    def lose_store(self, unit):
        if not (own := [each for each in self.backups if each[0].parent == unit.config.keys_dir]):
            return
        unit.stop()
        unit.config.store_path.unlink()
        self.journal.append(f"{unit.config.device} loses its store")
        for user, version in unit.versions.items():
            known = unit.lost.get(user)
            if not (known and (version in self.restricted or known.follows(version))):
                unit.lost[user] = version
        unit.versions, unit.member = {}, False
        unit.knows_the_day = unit.error_s == 0  # a new store has only the backup's word for it
        unit.start()
        self.restore(unit, self.random.choice(own))

    def reboot(self, unit):
        unit.stop()
        unit.start()
        self.tally["kills"] += 1
        assert self.look(unit) == unit.versions

    def set_clock(self, unit):
        errors_s = [-time.time() - self.days * DAY_S + 999, 3652 * DAY_S, -30 * DAY_S, -2 * DAY_S]
        unit.error_s = self.random.choice([0, 0, 0, 0, 20 * DAY_S, *errors_s])
        self.pass_time(unit, days=0)
        unit.clock_trusted = unit.error_s == 0
        if unit.error_s == 0:  # one command at most, and then nobody is kept out by the clock
            assert unit.ask("confirm_clock")[0] == "done"
            unit.knows_the_day = True

    def pass_time(self, _, days=None):
        days = self.random.choice([1, 3, 30]) if days is None else days
        self.days += days
        for unit in self.units:
            unit.stop()  # so that both of its clocks move at once, as they would
            unit.clocks[0] = self.days * DAY_S + unit.error_s
            unit.clocks[1] += days * DAY_S
            unit.start(same_boot=True)
            assert self.look(unit) == unit.versions

    def check_door(self, unit):
        assert not duplicates(unit.facts)
        for seed, user in unit.ask("present_everyone")[1].items():
            today = self.today if unit.knows_the_day else date.min
            allowed = [u for u, facts in unit.facts.items() if facts and facts.admits(seed, today)]
            assert user in (None, *allowed), f"finger {seed} got in as {user}"
            for owner in allowed:
                if unit.facts[owner].last_day is None or unit.clock_trusted:
                    assert user == owner, f"{owner} was kept out"
            self.tally["admitted" if user else "kept out"] += 1


def tell(seed, steps, postgres, folder):
    story = Story(seed, postgres, folder)
    try:
        for number in range(steps):
            try:
                story.step()
            except AssertionError as error:
                error.add_note("\n".join([*story.journal, f"In story {seed}, at step {number}."]))
                raise
    finally:
        for unit in story.units:
            unit.stop()
    return story.tally


def main(stories=100, steps=300, first=100):
    from harness.postgres import Postgres

    tally = Counter()
    with Postgres("fsync=off") as postgres:
        for seed in range(first, first + stories):
            with tempfile.TemporaryDirectory() as folder:
                tally += tell(seed, steps, postgres, Path(folder))
            print(f"Story {seed} passed.", flush=True)
    print(f"{stories} stories of {steps} steps: {dict(sorted(tally.items()))}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
