"""Time the store, and how long bulk work holds up a verdict's audit record.

    python -m benchmarks.store [PEOPLE]

Each person has one synthetic finger of three samples. The default is 10,000 people. What release
0.1.0 wrote is timed with a fifth of them, since each finger there must meet all the others.
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.population import STRANGERS, fill
from fvdevice.people.changes import Remove
from fvdevice.store.audit import new_event
from fvdevice.store.retention import prune
from harness.store import Bench, enrol, synthetic


def newcomers(count):
    return [enrol(f"extra-{n}", packed=synthetic(STRANGERS + n)) for n in range(count)]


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
    store, extras = old.store, newcomers(99)
    fill(store, people)
    print(f"{people} people: {old.paths[0].stat().st_size / 1e6:.0f} MB")
    for name, action, times in [
        ("everyone's codes", lambda _: sum(1 for _ in store.codes(0)), 5),
        ("list everyone", lambda _: store.people(), 9),
        ("ask for changes, when there are none", lambda _: old.census.catch_up(), 999),
        ("audit record", lambda _: store.record("verdict", "scanner"), 99),
        ("enrol", lambda n: old.do(extras[n]), 99),
        ("remove", lambda n: old.do(Remove(f"extra-{n}")), 99),
    ]:
        print(f"{name}: {median_ms(action, times):.3g} ms")

    file, secret = folder / "backup", {"FVDEVICE_PASSPHRASE": "for the benchmark"}
    beside_verdicts("backup", store, command(old, "backup", file, **secret))
    beside_verdicts("restore", new.store, command(new, "restore", file, **secret))

    old.sql("DELETE FROM audit")  # nothing written after a record that is kept may be pruned
    store.audit.add(
        new_event("verdict", "scanner", "user-1", "", {}, 1e9 + n) for n in range(100_000)
    )
    store.scrub(deleted=True)
    beside_verdicts("export 100,000 records", store, command(old, "audit", "--csv", folder / "csv"))
    beside_verdicts("prune 100,000 records", store, lambda: prune(store, old.config.audit))

    fill((earlier := Bench(folder / "earlier")).store, people // 5, compared=False)
    command(earlier, "backup", file := folder / "earlier-backup", **secret)()
    for name in "doctor, first after an upgrade", "doctor, again":
        beside_verdicts(name, earlier.store, lambda: earlier.run("doctor"))
    spare = Bench(folder / "spare")
    beside_verdicts("restore from 0.1.0", spare.store, command(spare, "restore", file, **secret))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
