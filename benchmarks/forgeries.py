"""Prints and pulses on simulated scanners that are drawn at random, and then calibrated.

    FVDEVICE_SDUMLA=... python -m benchmarks.forgeries prints [SCANNERS] [PLACEMENTS]
    python -m benchmarks.forgeries pulse PULSE.csv [SCANNERS]

A line of PULSE.csv is `live` or `fake`, and 150 grey levels about a mean that is taken for 100. The
lines of each kind are cut into ten blocks, and the check was tuned on the odd ones.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from benchmarks.scanners import FIRST_SEED, both_states, outcome, over, people
from fvdevice.capture.heartbeat import RATE, beat
from fvdevice.sim.fakes import printed
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import Sample

DISTURBANCES = {
    "no pulse": {},
    "wavering sun": {"sun": 10, "sun_flicker": 0.02},
    "a lamp that throbs": {"sun": 10, "sun_flicker": 0.02, "rhythm_hz": 1.2},
    "a lamp on the mains": {"sun": 10, "sun_flicker": 0.3, "rhythm_hz": 119},
    "supply ripple": {"ripple": 0.03, "rhythm_hz": 121},
    "a supply that throbs": {"ripple": 0.004, "rhythm_hz": 1.2},
    "a wiggle": {"wiggle_mm": 0.15, "rhythm_hz": 1.2},
}


def place_prints(seed, placements):
    """Each finger scatters light by 2 to 7 mm, whatever the technician's did."""
    *_, scanner = both_states(seed)
    rng, probes, tally = np.random.default_rng(seed), people()[1], Counter()
    tally["scanners", "checked" if scanner.optics.shadow else "unchecked"] += 1
    for number in rng.choice(len(probes), placements, replace=False):
        user, picture = probes[number]
        finger = scanner.finger(picture, 2 ** rng.uniform(-0.7, 0.7))
        things = {kind: printed(finger.picture, kind, rng) for kind in ("paper", "film")}
        for kind, thing in {
            **things,
            "finger": replace(finger, scatter_mm=rng.uniform(2, 7)),
        }.items():
            tally[kind, outcome(scanner.present(thing), user)] += 1
    return tally


def prints(scanners=200, placements=2):
    people()
    tally = sum(over(partial(place_prints, placements=int(placements)), int(scanners)), Counter())
    for key, count in sorted(tally.items()):
        print(*key, count)


def wait_s(scanner, thing):
    """Infinite if it is refused."""
    passed = isinstance(scanner.present(thing), Sample) and scanner.take_pulse() is None
    return scanner.took_s if passed else np.inf


def take_pulses(seed, traces, scanners):
    *_, scanner = both_states(seed, width_px=320, height_px=240)
    finger, waits = scanner.finger(synthetic_finger(seed, 1)), defaultdict(list)
    usual = scanner.filming.settings
    where = "in wavering sun" if usual.sun and usual.sun_flicker else "in steady light"
    for kind, trace in traces[seed - FIRST_SEED :: scanners]:
        waits[f"{kind}, {where}"].append(wait_s(scanner, replace(finger, pulse=trace)))
    for name, settings in DISTURBANCES.items():
        scanner.filming.settings = structs.replace(usual, **settings)
        waits[name].append(wait_s(scanner, finger))
    return waits


def pulse(file, scanners=40):
    lines, traces = [line.split(",") for line in Path(file).read_text().split()], []
    for kind in ("live", "fake"):
        own = [tuple(map(float, values)) for label, *values in lines if label == kind]
        blocks = ("set aside" if n * 10 // len(own) % 2 else "tuned on" for n in range(len(own)))
        traces += [(f"{block}: {kind}", trace) for block, trace in zip(blocks, own, strict=True)]
    waits = defaultdict(list)
    for name, trace in traces:
        looks = range(61, 136, 6)  # as a scanner would, from a third of a second on
        evident = (n / RATE for n in looks if beat(np.array(trace[10 : 10 + n])).evident)
        waits[f"{name}, the trace alone"].append(next(evident, np.inf))
    for each in over(partial(take_pulses, traces=traces, scanners=int(scanners)), int(scanners)):
        for name, spans_s in each.items():
            waits[name] += spans_s
    for name, spans_s in sorted(waits.items()):
        passed = np.isfinite(spans_s).sum()
        print(f"{name}: {passed} of {len(spans_s)} pass; median wait {np.median(spans_s):.1f} s")


if __name__ == "__main__":
    {"prints": prints, "pulse": pulse}[sys.argv[1]](*sys.argv[2:])
