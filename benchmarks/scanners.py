"""Real fingers and forgeries on simulated scanners that are drawn at random.

    FVDEVICE_SDUMLA=... python -m benchmarks.scanners fingers [SCANNERS] [PLACEMENTS]
    python -m benchmarks.scanners forgeries [SCANNERS] [PLAYS]

Each scanner is tried before and after `calibrate`, by a virtual clock. The scanners from seed
10,000 on, and every second person of SDUMLA from the second, were not used to tune the scan.
"""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from msgspec import structs

from fvdevice.access.matcher import Match
from fvdevice.capture.scan import QUICK, UNCALIBRATED
from fvdevice.lab.dataset import find_dataset
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.sample import Sample, take_sample
from harness.enrolled import Enrolled
from harness.random_scanners import random_scanner
from harness.virtual_scanner import VirtualScanner

FIRST_SEED = 10_000
STATES = ("never calibrated", "calibrated")


@cache
def people():
    """A matcher that holds samples 1 to 3 from their files, and the other samples."""
    dataset, fingers = find_dataset(Path(os.environ["FVDEVICE_SDUMLA"])), {}
    unseen = sorted({Path(path).parts[0] for path in dataset.paths})[1::2]
    for path, finger in zip(dataset.paths, dataset.fingers, strict=True):
        if Path(path).parts[0] in unseen:
            fingers.setdefault(str(finger), []).append(read_picture(dataset.folder / path))
    matcher = Enrolled()
    for user, pictures in fingers.items():
        matcher.enrol(user, map(take_sample, pictures[:3]))
    return matcher, [(user, each) for user, pictures in fingers.items() for each in pictures[3:]]


def outcome(result, user):
    decision = people()[0].decide(result) if isinstance(result, Sample) else result
    if isinstance(decision, Match):
        return "let in" if decision.user == user else "LET IN AS ANOTHER"
    return getattr(decision, "hint", None) or decision.reason


def both_states(seed, **changes):
    """The scanner, never calibrated and then calibrated."""
    camera, build, settings = random_scanner(seed)
    scanner = VirtualScanner(structs.replace(camera, **changes), build, seed, **settings)
    yield scanner
    scanner.findings = [found["reason"] for found in scanner.calibrate()["findings"]]
    yield scanner


def place_fingers(seed, placements):
    """Thick and thin: each lets through from 0.6 to 1.6 times the light of its picture."""
    rng, probes = np.random.default_rng(seed), people()[1]
    chosen = [probes[n] for n in rng.choice(len(probes), placements, replace=False)]
    tallies = [Counter(outcome(take_sample(picture), user) for user, picture in chosen)]
    for scanner in both_states(seed):
        things = [scanner.finger(each, 2 ** rng.uniform(-0.7, 0.7)) for _, each in chosen]
        results = map(scanner.present, things)
        tallies.append(Counter(map(outcome, results, (user for user, _ in chosen))))
    return tallies, " ".join(scanner.findings) or "ok"


def fingers(scanners=200, placements=15):
    people()
    results = over(partial(place_fingers, placements=placements), scanners)
    files, *through = zip(*(tallies for tallies, _ in results), strict=True)
    print("calibrate:", dict(Counter(found for _, found in results)))
    print("from files:", dict(sum(files, Counter())))
    worst = set()
    for state, tallies in zip(STATES, through, strict=True):
        lost = [a["let in"] - b["let in"] for a, b in zip(files, tallies, strict=True)]
        print(f"{state}: {dict(sum(tallies, Counter()))}")
        print(f"  points lost: {100 * np.mean(lost) / placements:.2f} overall")
        print(f"  scanners by placements lost, of {placements}: {sorted(Counter(lost).items())}")
        worst |= {*(FIRST_SEED + np.argsort(lost, kind="stable")[-3:]).tolist()}
    with ProcessPoolExecutor() as pool:  # so few placements cannot tell bad luck from a bad scanner
        again = pool.map(partial(place_fingers, placements=100), sorted(worst))
        for seed, (tallies, _) in zip(sorted(worst), again, strict=True):
            print(
                f"scanner {seed}, of 100 from files and in each state:",
                [t["let in"] for t in tallies],
            )


def play_forgeries(seed, plays):
    """A recording of a true scan that keeps perfect step with the LEDs, and two cruder ones."""
    tally = Counter()
    for state, scanner in zip(STATES, both_states(seed, width_px=160, height_px=120), strict=True):
        filming, thing = scanner.filming, scanner.finger(synthetic_finger(seed, 1))
        filming.settings = structs.replace(filming.settings, settle_ms=0, bounce_ms=0)
        first = QUICK if scanner.optics.timing else UNCALIBRATED
        scanner.photograph(thing, first)
        scanner.replay(scanner.lit)
        for _ in range(plays):
            tally[
                state, "replayed, first try", not scanner.photograph(thing, first)[1].failure
            ] += 1
        for _ in range(plays // 10):
            tally[state, "replayed", isinstance(scanner.present(thing), Sample)] += 1
        scanner.shown = lambda levels: levels
        for name, switch in ("frozen", filming.freeze), ("glowing", partial(glow, filming)):
            switch(True)
            tally[state, name, isinstance(scanner.present(thing), Sample)] += 1
            switch(False)
    return tally


def glow(filming, on):
    filming.glowing = on


def forgeries(scanners=100, plays=30):
    tally = sum(over(partial(play_forgeries, plays=plays), scanners), Counter())
    for state, kind in dict.fromkeys(key[:2] for key in tally):
        passed, failed = tally[state, kind, True], tally[state, kind, False]
        print(f"{state}, {kind}: {passed} of {passed + failed} pass")


def over(work, scanners):
    cv2.setNumThreads(1)
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, range(FIRST_SEED, FIRST_SEED + scanners)))


if __name__ == "__main__":
    {"fingers": fingers, "forgeries": forgeries}[sys.argv[1]](*map(int, sys.argv[2:]))
