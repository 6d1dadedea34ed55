"""Time from starting the daemon until it is ready, and its memory, by the size of the gallery.

    python -m benchmarks.startup [PEOPLE...]

Synthetic fingers of three samples. 100,000 people need 6 GB of temporary disk space.
"""

import statistics
import sys
import time

from benchmarks.population import memory_mb, populated


def main(sizes):
    for people in sizes:
        with populated(people) as unit:
            spans = []
            for _ in range(3):
                started = time.monotonic()
                assert unit.start()["fingers"] == people
                spans.append(time.monotonic() - started)
                unit.present(1)
                peak_mb = memory_mb(unit.daemon.pid, "VmHWM")
                unit.stop()
        print(f"{people:7} fingers: ready in {statistics.median(spans):.1f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [10, 10_000, 100_000])
