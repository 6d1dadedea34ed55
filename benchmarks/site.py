"""Time a site: joining it, the cost of a change, and how soon followers have a change.

    python -m benchmarks.site [FINGERS [FOLLOWERS]]

The defaults are 10,000 synthetic fingers of three samples, and 100 followers. It starts its own
PostgreSQL on loopback, with TLS. A follower is the daemon's own `Directory` with its own store
and connection; they are spread over four processes, and start from a directory of ten people.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.population import fill
from benchmarks.store import beside_verdicts, command, median_ms, newcomers
from fvdevice.people.changes import Remove, Update
from fvdevice.site.directory import Directory
from harness.postgres import PASSWORD, Postgres
from harness.site import Site, join
from harness.store import Bench
from harness.unit import wait_for

PROCESSES = 4
REMOVALS = 10


def time_changes(bench, fingers):
    with Directory(bench.store, bench.config, bench.census) as directory:
        users = [change.user for change in newcomers(51)]
        costs = {
            name: median_ms(lambda n, changes=changes: directory.write(changes[n], "b", ""), 51)
            for name, changes in [
                ("enrol", newcomers(51)),
                ("disable", [Update(user, enabled=False) for user in users]),
                ("remove", [Remove(user) for user in users]),
            ]
        }
    print(f"With {fingers} fingers:", ", ".join(f"{k} {ms:.1f} ms" for k, ms in costs.items()))


def large_site(site, fingers):
    first, second = site.benches("first"), site.benches("second")
    fill(first.store, fingers)
    site.join(sleeper := site.benches("sleeper"))
    options = site.url, "--key", site.key, "--ca", site.postgres.ca
    for name, bench in [("Bring along", first), ("Take in", second)]:
        work = command(bench, "site", "join", *options, PGPASSWORD=PASSWORD)
        [said] = beside_verdicts(f"{name} {fingers} fingers", bench.store, work)
        assert said["people"] == fingers
    with Directory(sleeper.store, sleeper.config, sleeper.census):
        beside_verdicts(
            f"Catch up on {fingers} fingers, in the verdicts' own process",
            sleeper.store,
            lambda: wait_for(lambda: sleeper.store.revision() == fingers, 600),
        )
    time_changes(first, fingers)


def follow(folder, url, key, count, pipe):
    """Reports, for each user named, when each of its stores had lost them, and the CPU time."""
    with ExitStack() as stack:
        benches = [Bench(Path(f"{folder}-{n}")) for n in range(count)]
        for bench in benches:
            join(url, key, bench)
            stack.enter_context(Directory(bench.store, bench.config, bench.census))
        pipe.send("following")
        for user in iter(pipe.recv, None):
            times, waiting, cpu_s = [], benches, time.process_time()
            while waiting:
                time.sleep(0.025)
                still = [bench for bench in waiting if bench.store.person(user)]
                times += [time.monotonic()] * (len(waiting) - len(still))
                waiting = still
            pipe.send((times, time.process_time() - cpu_s))


def many_followers(site, folder, followers):
    admin = site.benches("admin")
    fill(admin.store, REMOVALS)
    site.join(admin)
    time_changes(admin, REMOVALS)
    context, pipes, processes = multiprocessing.get_context("spawn"), [], []
    for n in range(PROCESSES):
        ours, theirs = context.Pipe()
        share = len(range(n, followers, PROCESSES))
        arguments = folder / f"follower-{n}", site.url, site.key, share, theirs
        processes.append(context.Process(target=follow, args=arguments, daemon=True))
        processes[-1].start()
        pipes.append(ours)
        ours.recv()
    delays, cpu_s = [], 0.0
    with Directory(admin.store, admin.config, admin.census) as directory:
        wait_for(lambda: directory.staleness_s() < 1)
        for user in admin.users():
            time.sleep(1.03)  # to fall at another point of the followers' cycle each time
            started = time.monotonic()
            directory.write(Remove(user), "benchmark", "")
            for pipe in pipes:
                pipe.send(user)
            for times, used_s in (pipe.recv() for pipe in pipes):
                delays += [(at - started) * 1000 for at in times]
                cpu_s += used_s
    for pipe, process in zip(pipes, processes, strict=True):
        pipe.send(None)
        process.join()
    print(
        f"{REMOVALS} removals reach {followers} followers in {statistics.median(delays):.0f} ms "
        f"(median), {max(delays):.0f} ms (longest); together they use "
        f"{cpu_s / REMOVALS * 1000:.0f} ms of CPU time meanwhile"
    )


def main(folder, fingers=10_000, followers=100):
    def benches(name):
        return Bench(folder / name)

    with Postgres(f"max_connections={followers + 20}") as postgres:
        many_followers(Site(postgres, benches, folder / "small.key"), folder, followers)
        large_site(Site(postgres, benches, folder / "large.key"), fingers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
