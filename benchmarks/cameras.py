"""From both sensors closing to the verdict, in real time, on cameras that are drawn at random.

    python -m benchmarks.cameras [CAMERAS] [PLACEMENTS]

Each has its own daemon, 30 frames a second and a readout of 30 ms. Its synthetic finger lies still.
All else is drawn as for `benchmarks.scanners`, the sun too.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from msgspec import json

from benchmarks.scanners import FIRST_SEED, STATES
from harness.random_scanners import random_scanner
from harness.unit import Unit, picture


def main(cameras=10, placements=5):
    spans_ms = {(state, sunny): [] for state in STATES for sunny in (False, True)}
    for seed in range(FIRST_SEED, FIRST_SEED + cameras):
        camera, _, settings = random_scanner(seed)
        with (
            tempfile.TemporaryDirectory() as folder,
            Unit(Path(folder), f"camera: {json.encode(camera).decode()}") as unit,
        ):
            unit.start()
            unit.enrol("user", 1)
            unit.control.set(**settings | {"readout_ms": 30, "settle_ms": 0})
            for state in STATES:
                if state == "calibrated":
                    unit.cli("calibrate")
                with unit.visitor() as visitor:
                    seen = [visitor.present(picture(1, 3 + n)) for n in range(placements)]
                assert all(each["user"] for each in seen), seen
                spans_ms[state, bool(settings["sun"])] += [each["latency_ms"] for each in seen]
    for state in STATES:
        shade, sun = spans_ms[state, False], spans_ms[state, True]
        for where, spans in ("all", shade + sun), ("in the shade", shade), ("in the sun", sun):
            median, p90 = np.percentile(spans, [50, 90])
            print(f"{state}, {where}: median {median:.0f} ms, 90th {p90:.0f} ms, of {len(spans)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
