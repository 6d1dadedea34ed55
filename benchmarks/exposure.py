"""What the exposure loop and the light check achieve, on the simulator's optics.

    python -m benchmarks.exposure [convergence] [gain] [fidelity] [replay]

convergence  synthetic fingers whose transmission varies eightfold, uneven LEDs, stray light
gain         true placements accepted on such a scanner, against the best fixed LED level
fidelity     every SDUMLA placement through a sound simulated scanner, against its own file
replay       how often a recording of an earlier scan passes the light check

`gain` and `fidelity` read SDUMLA from $FVDEVICE_SDUMLA. Without it, `gain` uses synthetic fingers.
"""

import os
import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

from fvdevice.access.matcher import Match
from fvdevice.capture import scan
from fvdevice.capture.liveness import even_light
from fvdevice.lab.dataset import find_dataset
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.sample import Sample, take_sample
from harness.enrolled import Enrolled
from harness.instant_camera import InstantCamera
from harness.scan_trials import SMALL, convergence, hard_case, replay

FIXED_LEVELS = (16, 24, 32, 48, 64, 96)


def gain():
    """The share of true placements accepted. Nobody else may be."""
    matcher, probes = _enrol(_sdumla() or _synthetic())
    camera, rng, tally = InstantCamera(SMALL), np.random.default_rng(2), Counter()
    for user, picture in probes:
        transmission, build = hard_case(rng)
        camera.place(camera.scene.fit(picture) * transmission, build)
        results = {"exposure loop": scan.scan(camera, Random(rng.random()))[1]}
        for level in FIXED_LEVELS:
            frame = camera.collect(camera.light(even_light(level)))
            results[f"fixed at {level}"] = take_sample(frame.pixels)
        for name, result in results.items():
            tally[name] += _accepted(matcher, result, user)
    return {"placements": len(probes)} | {name: n / len(probes) for name, n in tally.items()}


def fidelity():
    """The share of samples 4 to 6 accepted, with samples 1 to 3 enrolled from their files."""
    if not (fingers := _sdumla()):
        return {"skipped": "set FVDEVICE_SDUMLA"}
    matcher, probes = _enrol(fingers)
    camera, rng, tally = InstantCamera(), Random(3), Counter()
    for user, picture in probes:
        camera.place(camera.scene.fit(picture))
        tally["through the simulator"] += _accepted(matcher, scan.scan(camera, rng)[1], user)
        tally["straight from the file"] += _accepted(matcher, take_sample(picture), user)
        tally["in three frames"] += len(camera.lit) == 3
    return {"placements": len(probes)} | {name: n / len(probes) for name, n in tally.items()}


def _sdumla():
    if not (folder := os.environ.get("FVDEVICE_SDUMLA")):
        return None
    dataset, fingers = find_dataset(Path(folder)), {}
    for path, finger in zip(dataset.paths, dataset.fingers, strict=True):
        fingers.setdefault(str(finger), []).append(read_picture(Path(folder, path)))
    return fingers


def _synthetic():
    return {str(seed): [synthetic_finger(seed, n) for n in range(6)] for seed in range(100)}


def _enrol(fingers):
    matcher, probes = Enrolled(), []
    for user, images in fingers.items():
        matcher.enrol(user, map(take_sample, images[:3]))
        probes += [(user, image) for image in images[3:]]
    return matcher, probes


def _accepted(matcher, result, user):
    decision = matcher.decide(result, None) if isinstance(result, Sample) else result
    assert not isinstance(decision, Match) or decision.user == user, "the wrong person"
    return isinstance(decision, Match)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (convergence, gain, fidelity, replay)}
    for name in sys.argv[1:] or parts:
        print(name)
        for figure, value in parts[name]().items():
            print(f"  {figure:24}", f"{value:.2%}" if isinstance(value, float) else value)
