"""Measures the camera through the diffuser: its depth, its timing and its tone curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import even_light
from fvdevice.capture.optics import Mask
from fvdevice.capture.timing import LONGEST_DELAY_S, Levels, LightSetting, Timing
from fvdevice.capture.tone import CLIPPED, Floats, grey
from fvdevice.hardware.board import DARK
from fvdevice.hardware.camera import Frame

_SWITCHES = 24
_BANDS = 8
_SURE = 0.15  # a band is unchanged below this share of a change, and changed as far from 1
_LADDER = (1, 2, 3, 5, 7, 10, 14, 19, 25, 32, 40, 50, 60, 72, 86, 102, 120, 145, 175, 210, 255)


def average(camera: LitCamera, levels: Levels, count: int) -> Floats:
    """The mean grey levels of that many frames."""
    return np.asarray(np.mean(frames_under(camera, levels, count), axis=0))


def frames_under(camera: LitCamera, levels: Levels, count: int) -> list[Floats]:
    shots = [camera.shoot(levels)]
    while len(shots) < count:
        last = shots[-1]
        shots.append(camera.collect(last.light, whole=True, after=last.frame.exposed_at))
    return [grey(shot.frame.pixels, shot.frame.bits) for shot in shots]


def measure_timing(camera: LitCamera, level: int, area: Mask) -> Timing | None:
    """Switches the light at every phase of the camera's rhythm, and sees which rows notice."""
    unlit, lit = camera.shoot(DARK).frame, camera.light(even_light(level))
    cautious = camera.timing
    if not camera.find_timing(unlit, lit):
        return None
    rough, camera.timing = camera.timing, cautious
    bands = _Bands(area)
    floor, top = bands.of(unlit), bands.of(camera.collect(lit, whole=True).frame)
    span_s = camera.config.exposure_s + camera.period_s
    spacing_s = (np.ceil(2 * span_s / camera.period_s) + 1 / _SWITCHES) * camera.period_s
    start, switches, seen = camera.now(), [], {}
    for number in range(_SWITCHES):
        switches.append(camera.light(even_light(level) if number % 2 else DARK))
        last = number == _SWITCHES - 1
        camera.pause(start + (number + 1) * spacing_s + last * LONGEST_DELAY_S - camera.now())
        for frame in camera.frames():
            if frame.exposed_at not in seen:
                seen[frame.exposed_at] = (bands.of(frame) - floor) / np.maximum(top - floor, 1e-6)
    middle_s = (rough.opens_s + rough.closes_s) / 2
    return _fit_timing(switches, seen, bands.places, middle_s, spacing_s / 2, camera)


def _fit_timing(
    switches: Sequence[LightSetting],
    seen: Mapping[float, Floats],
    places: Floats,
    middle_s: float,
    near_s: float,
    camera: LitCamera,
) -> Timing | None:
    """A band that shows only the new light opened after the switch, and one that shows only the
    old closed before it. So the results are bounds, which a busy host can loosen, not falsify."""
    sent, acknowledged, changed = [], [], []
    for before, switch in pairwise(switches):
        for stamp, lit in seen.items():
            held = switch.sent - before.since > near_s and before.until >= switch.sent
            lasted = switch.until - switch.since > near_s
            away_s = switch.sent - stamp - middle_s
            alone = max(before.since - stamp - middle_s, stamp + middle_s - switch.until) < -near_s
            if held and lasted and alone and abs(away_s) < near_s:
                sent.append(switch.sent - stamp)
                acknowledged.append(switch.since - stamp)
                changed.append(np.clip(lit if any(switch.levels) else 1 - lit, 0, 1))
    shares = np.mean(changed, axis=0) if len(changed) > _SWITCHES else np.zeros(1)
    if not 0.05 < shares.min() <= shares.max() < 0.95:
        return None
    halfway = np.quantile(sent, shares)
    slope = np.polyfit(places, halfway, 1)[0] if len(places) > 2 else 0
    readout_s = float(np.clip(slope, 0, camera.period_s))
    lags, part = places * readout_s, np.array(changed)
    middle, half_s = float(np.mean(halfway - lags)), camera.config.exposure_s / 2
    early, late = np.subtract.outer(acknowledged, lags), np.subtract.outer(sent, lags)
    # A change further from the middle than any jitter could put it is outside light, wavering.
    near = np.abs(late - middle) < half_s + camera.period_s / 3
    opens = early[near & (part < 1 - _SURE)].min(initial=middle)
    closes = late[near & (part > _SURE)].max(initial=middle)
    # What is left of an exposure when a band looks changed, and the steps between the phases.
    margin_s = _SURE * 2 * half_s + camera.period_s / _SWITCHES / 2
    opens_s = min(float(opens) - margin_s, middle - half_s)
    closes_s = max(float(closes) + margin_s, middle + half_s) + readout_s
    return Timing(opens_s, closes_s, readout_s)


class _Bands:
    """Bands of rows that cross the lit area."""

    def __init__(self, area: Mask) -> None:
        rows = np.flatnonzero(area.mean(axis=1) > area.mean(axis=1).max() / 2)
        self._rows = np.linspace(rows[0] + 2, rows[-1] - 2, _BANDS).astype(int)
        self._area = area[self._rows]
        self.places = self._rows / len(area)

    def of(self, frame: Frame) -> Floats:
        return np.asarray((frame.pixels[self._rows] * self._area).mean(axis=1))


@dataclass(frozen=True)
class Response:
    """How one patch of the diffuser answers to even light."""

    points: list[tuple[float, float]]  # as in `Calibration.tone`
    per_level: float  # the light for one level of the LEDs
    crushed: float  # light that does not show above black


def measure_tone(camera: LitCamera, flat: Floats, area: Mask) -> Response | None:
    """Steps the light up from none to the most. `flat` is the diffuser under even light."""
    smooth = cv2.blur(flat, (15, 15))
    low, high = np.percentile(smooth[area], [70, 80])
    patch = area & (smooth >= low) & (smooth <= high)
    most = camera.board.info.max_level
    levels = [0, *sorted({min(level, most) for level in _LADDER})]
    lights, greys = [], []
    for level in levels:
        lights.append(camera.light_next(even_light(level)))
        if len(lights) > 2:  # the oldest has come by now, and would soon be forgotten
            greys.append(_mean(camera, lights[-3], patch))
    greys += [_mean(camera, light, patch) for light in lights[-2:]]
    return _fit_tone(np.array(levels), np.array(greys))


def _mean(camera: LitCamera, light: LightSetting, patch: Mask) -> float:
    frame = camera.collect(light).frame
    return float(grey(frame.pixels[patch], frame.bits).mean())


def _fit_tone(levels: Floats, greys: Floats) -> Response | None:
    """None unless more light gives a lighter picture, in several steps."""
    span = greys.max() - greys[0]
    if span < 20 or (np.maximum.accumulate(greys) - greys).max() > span / 4:
        return None
    greys = np.maximum.accumulate(greys)
    first = int(np.flatnonzero(greys > greys[0] + 0.5)[0]) - 1
    last = int(np.flatnonzero(greys >= greys[-1] - 0.02 * span)[0])
    rising = [n for n in range(first, last + 1) if n == first or greys[n] > greys[n - 1] + 0.25]
    if len(rising) < 4:
        return None
    xs, ys = greys[rising], levels[rising].astype(float)
    slope = (ys[-2] - ys[-3]) / (xs[-2] - xs[-3])
    if last == len(levels) - 1:  # the LEDs could not make it clip, so go on to where it may
        white = max(235.0, xs[-1] + 1)
        xs, ys = np.append(xs, white), np.append(ys, ys[-1] + slope * (white - xs[-1]))
    else:  # it clipped somewhere within the last step
        ys[-1] = min(ys[-1], ys[-2] + 1.5 * slope * (xs[-1] - xs[-2]))
    per_level = CLIPPED / float(np.interp(xs[-1] - 0.025 * (xs[-1] - xs[0]), xs, ys))
    crushed, ys[0] = float(ys[0] * per_level), 0
    points = np.column_stack([xs, ys * per_level]).round(3)
    return Response(list(map(tuple, points.tolist())), per_level, crushed)
