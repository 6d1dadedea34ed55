"""Many scans at once, to try the exposure loop and the light check."""

from collections import Counter
from random import Random
from unittest.mock import patch

import numpy as np

from fvdevice.capture import scan
from fvdevice.capture.exposure import TARGET
from fvdevice.capture.optics import ZONES
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import DARK
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.scene import Build
from fvdevice.vein.outline import finger_mask
from harness.instant_camera import MAX_LEVEL, InstantCamera

SMALL = CameraConfig(width_px=320, height_px=240)


def hard_case(rng):
    """A finger's transmission, and a scanner with LEDs up to 30% off and some stray light."""
    build = Build(
        gains=tuple(rng.uniform(0.7, 1.3, 6)),
        spill=rng.uniform(0.42, 0.65),
        stray_level=rng.uniform(0, 8),
    )
    return 8 ** rng.uniform(-0.5, 0.5), build


def convergence(placements=1000):
    """The share of placements well exposed after at most one correction, and after two.

    It is judged on the frame, over the outline found in the original, against the plain target.
    """
    camera, shares = InstantCamera(SMALL), {}
    for corrections in (1, 2):
        rng, good = np.random.default_rng(1), 0
        for seed in range(placements):
            finger = synthetic_finger(seed, seed)
            transmission, build = hard_case(rng)
            camera.place(camera.scene.fit(finger) * transmission, build)
            with patch.object(scan, "MOST_CORRECTIONS", corrections):
                burst, _ = scan.photograph(camera, Random(seed), scan.FIRST_LEVEL, scan.QUICK)
            good += _well_exposed(
                burst.last, camera.collect(camera.light(DARK)).pixels, finger_mask(finger)
            )
        shares[f"within {corrections}"] = good / placements
    return shares


def _well_exposed(frame, unlit, mask):
    light = frame.pixels.astype(float) - unlit
    zones = zip(np.hsplit(light, ZONES), np.hsplit(mask, ZONES), strict=True)
    errors = [part[inside].mean() / TARGET - 1 for part, inside in zones]
    on_target = all(
        abs(error) <= 0.15 or level == (0 if error > 0 else MAX_LEVEL)
        for error, level in zip(errors, frame.levels, strict=False)
    )
    return on_target and (frame.pixels[mask] == 255).mean() < 0.01


def replay(recordings=100, plays=100):
    """Whole tries against a recording of a true one that keeps perfect step with the LEDs."""
    camera, rng, passes = (
        InstantCamera(CameraConfig(width_px=160, height_px=120)),
        Random(4),
        Counter(),
    )
    for seed in range(recordings):
        finger = camera.scene.fit(synthetic_finger(seed))
        for name, profile in (("quick", scan.QUICK), ("careful", scan.CAREFUL)):
            camera.place(finger)
            scan.photograph(camera, rng, scan.FIRST_LEVEL, profile)
            tape = camera.lit
            for _ in range(plays):
                camera.place(finger, film=replaying(finger, tape))
                passes[name] += not scan.photograph(camera, rng, scan.FIRST_LEVEL, profile)[1]
    return {"plays of each": recordings * plays, **{f"{k} passed": n for k, n in passes.items()}}


def replaying(finger, tape):
    return lambda frame, _: (finger, tape[min(frame, len(tape) - 1)])
