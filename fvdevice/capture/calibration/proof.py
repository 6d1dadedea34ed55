"""Tries a calibration as a scan would use it, so that none is saved that could not match."""

from dataclasses import replace
from random import SystemRandom

import cv2
import numpy as np

from fvdevice.api.maintenance import Finding, Proof, Trial
from fvdevice.capture.burst import Burst
from fvdevice.capture.calibration import diagnosis
from fvdevice.capture.calibration.camera import frames_under
from fvdevice.capture.calibration.diagnosis import finding
from fvdevice.capture.calibration.limits import LEAST_EXPOSURE, MOST_NOISE
from fvdevice.capture.exposure import TARGET, correct, meter
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import even_light
from fvdevice.capture.optics import Optics
from fvdevice.capture.photograph import photograph
from fvdevice.capture.scan import FIRST_LEVEL, QUICK, level_after
from fvdevice.capture.tone import Floats
from fvdevice.vein.frame import WIDTH_PX
from fvdevice.vein.pictures import tip_to_right

_CHECKS = 5


def trial(camera: LitCamera, optics: Optics, dark: Floats) -> Trial:
    """How well one correction exposes the diffuser, with what `optics` knows."""
    levels, unlit = even_light(FIRST_LEVEL), optics.tone.light(dark)
    view = optics.view(camera.shoot(levels).frame, optics.small(unlit))
    area = diagnosis.lit_area(view.light)
    reading = meter(optics, view, area)
    levels = correct(optics, levels, reading, camera.board.info.max_level) or levels
    light = np.mean([optics.tone.light(f) for f in frames_under(camera, levels, 4)], axis=0) - unlit
    zones = meter(optics, replace(view, light=optics.small(light)), area).zones
    picture = tip_to_right(light / optics.pattern, optics.tip)
    timing = optics.timing
    return {
        "tip": optics.tip,
        "window": [round(edge, 2) for edge in optics.window],
        "exposure_ms": [round(1000 * s, 1) for s in (timing.opens_s, timing.closes_s)]
        if timing
        else [],
        "readout_ms": round(1000 * timing.readout_s, 1) if timing else None,
        "black": round(float(dark.mean()), 1) if timing else None,
        "gamma": _gamma(optics, float(dark.mean())),
        "levels": list(levels),
        "zones": zones.round(1).tolist(),
        "zone_error": round(float(np.abs(zones / TARGET - 1).max()), 3),
        "marks": round(diagnosis.contrast(*diagnosis.marks(picture)), 4),
    }


def prove(camera: LitCamera, optics: Optics) -> tuple[Proof, list[Finding]]:
    """Scans the diffuser a few times, with the light check of a scan's first try."""
    level, passed = FIRST_LEVEL, 0
    for _ in range(_CHECKS):
        burst, figures = photograph(camera, optics, QUICK, level, SystemRandom())
        level, passed = level_after(burst), passed + (figures.chance <= figures.allowed)
    exposure = float(meter(optics, burst.last.view, burst.finger).zones.min()) / TARGET
    noise = _noise(camera, burst)
    findings = []
    if exposure < LEAST_EXPOSURE:
        message = (
            f"The LEDs reach only {exposure:.0%} of the brightness that a picture needs. Raise "
            "camera.exposure_us or camera.gain."
        )
        findings.append(finding("too_dark", message))
    elif noise > MOST_NOISE:
        message = (
            f"The picture has {noise:.1%} of noise, which would hide veins. Lower camera.gain, "
            "raise camera.exposure_us, or use another camera.format."
        )
        findings.append(finding("noisy_picture", message))
    elif passed <= _CHECKS / 2:
        findings.append(diagnosis.NOT_LIVE)
    proof = Proof(passed=passed, checks=_CHECKS, exposure=round(exposure, 2), noise=round(noise, 4))
    return proof, findings


def _noise(camera: LitCamera, burst: Burst) -> float:
    """From two pictures at the recogniser's size, as a share of their brightness."""
    optics, last = burst.optics, burst.last
    pictures = [
        optics.develop(shot.frame, burst.black, last.levels, 1).astype(np.float32)
        for shot in (last.shot, camera.shoot(last.levels))
    ]
    size = WIDTH_PX, round(WIDTH_PX * pictures[0].shape[0] / pictures[0].shape[1])
    a, b = (cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures)
    where = cv2.resize(burst.finger.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
    return float((a - b)[where].std() / np.sqrt(2) / max(a[where].mean(), 1))


def _gamma(optics: Optics, black: float) -> float:
    """The power that is nearest to the tone curve in its middle."""
    greys = black + np.array([0, 0.3, 0.6]) * (255 - black)
    floor, low, high = optics.tone.light(greys)
    return round(float(np.log2((high - floor) / max(low - floor, 1e-3))), 2)
