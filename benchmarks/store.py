"""Time the store, and how long bulk work holds up a verdict's audit record.

    python -m benchmarks.store [PEOPLE]

Each person has one synthetic finger of three samples. The default is 10,000 people.
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from msgspec import structs

from fvdevice.people.changes import Enrol, Remove, changed
from fvdevice.people.records import Entry, Record
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.store.audit import new_event
from fvdevice.vein.sample import take_sample
from harness.store import Bench


@cache
def finger():
    return [take_sample(synthetic_finger(1, placement)).pack() for placement in range(3)]


def enrol(user):
    return Enrol(user, "right-index", finger())


def fill(store, people):
    for start in range(0, people, 100):
        users = [f"user-{n}" for n in range(start, min(start + 100, people))]
        store.merge([changed(Record(Entry(user)), enrol(user)) for user in users])


def median_ms(action, times):
    spans = []
    for number in range(times):
        started = time.perf_counter()
        action(number)
        spans.append(time.perf_counter() - started)
    return statistics.median(spans) * 1000


def beside_verdicts(name, store, work):
    """Runs the work while doing, fifty times a second, all that a verdict asks of the store."""
    waits, started = [], time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            before = time.perf_counter()
            store.person("user-1")
            store.record("verdict", "scanner", "user-1", outcome="match")
            waits.append((time.perf_counter() - before) * 1000)
            time.sleep(0.02)
    waits.sort()
    print(
        f"{name}: {time.perf_counter() - started:.1f} s; a verdict waited "
        f"{waits[len(waits) // 2]:.1f} ms (median), {waits[len(waits) * 99 // 100]:.0f} ms (99th "
        f"percentile), {waits[-1]:.0f} ms (longest)"
    )
    return running.result()


def command(bench, *words, **environment):
    def run():
        status, lines = bench.run(*words, **environment)
        assert status == 0, lines
        return lines

    return run


def main(folder, people):
    old, new = Bench(folder / "old"), Bench(folder / "new")
    store = old.store
    fill(store, people)
    print(f"{people} people: {old.paths[0].stat().st_size / 1e6:.0f} MB")
    for name, action, times in [
        ("everyone's codes", lambda _: sum(1 for _ in store.changes(0)[1]), 5),
        ("list everyone", lambda _: store.people(), 9),
        ("ask for changes, when there are none", lambda _: store.changes(people), 999),
        ("audit record", lambda _: store.record("verdict", "scanner"), 99),
        ("enrol", lambda n: old.do(enrol(f"extra-{n}")), 99),
        ("remove", lambda n: old.do(Remove(f"extra-{n}")), 99),
    ]:
        print(f"{name}: {median_ms(action, times):.3g} ms")

    file, secret = folder / "backup", {"FVDEVICE_PASSPHRASE": "for the benchmark"}
    beside_verdicts("backup", store, command(old, "backup", file, **secret))
    beside_verdicts("restore", new.store, command(new, "restore", file, **secret))

    old.sql("DELETE FROM audit")  # nothing written after a record that is kept may be pruned
    events = (new_event("verdict", "scanner", "user-1", "", {}) for _ in range(100_000))
    store.audit.add(structs.replace(event, time=1e9 + n) for n, event in enumerate(events))
    store.scrub()
    beside_verdicts("export 100,000 records", store, command(old, "audit", "--csv", folder / "csv"))
    beside_verdicts("prune 100,000 records", store, lambda: store.prune(90))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
