"""From both sensors closing to the verdict at a subscriber, and the daemon's cost when idle.

    python -m benchmarks.latency [PEOPLE] [PLACEMENTS]

Synthetic fingers on the default simulated scanner, calibrated, with every check on. One placement
in five is a stranger's. The idle figure includes the simulator, in the same process.
"""

import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.population import STRANGERS, populated
from fvdevice.sim.pictures import synthetic_picture


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main(people=10_000, placements=100):
    generator, spans_ms, tally = random.Random(0), [], Counter()
    with populated(people) as unit:
        unit.start()
        assert unit.cli("calibrate").status == 0
        with unit.visitor() as visitor:
            for _ in range(placements):
                seed = generator.randrange(people) + STRANGERS * (generator.random() < 0.2)
                picture = synthetic_picture(seed, generator.randrange(3, 100))
                time.sleep(generator.uniform(0.1, 0.2))  # any phase of the camera's frame
                seen = visitor.present(picture)
                assert seen["user"] in (None, f"user-{seed}")
                spans_ms.append(seen["latency_ms"])
                tally["stranger" if seed >= STRANGERS else "enrolled", seen["reason"]] += 1
        before = cpu_s(unit.daemon.pid)
        time.sleep(20)
        idle = (cpu_s(unit.daemon.pid) - before) / 20
    median, p99, longest = np.percentile(spans_ms, [50, 99, 100])
    print(f"{people} fingers: median {median:.0f} ms, 99th {p99:.0f} ms, longest {longest:.0f} ms")
    print(f"{dict(tally)}\nidle: {idle:.1%} of a core")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
