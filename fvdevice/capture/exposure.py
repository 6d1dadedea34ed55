"""From one picture under known light, the LED levels that will expose the finger well.

Light adds: a zone's brightness is the finger's transmission there times the sum of what each LED
sends it. One picture gives the four transmissions, and the levels are then a small linear system.
"""

from dataclasses import dataclass

import numpy as np

from fvdevice.capture.optics import ZONES, Mask, Optics, View
from fvdevice.capture.timing import Levels
from fvdevice.capture.tone import CLIPPED, Floats

TARGET = 90.0  # grey levels: leaves room for the joints and the rim, which are far brighter
CLOSE_ENOUGH = 0.11
WORTH_A_FRAME = 0.4  # a further correction costs a tenth of a second
MOST_CLIPPED = 0.03
_PEAK = CLIPPED - 20
_LOWEST_TARGET = 0.6 * TARGET  # past this, a patch of glare costs less than a dark finger


@dataclass(frozen=True, eq=False)
class Reading:
    """The finger's brightness in one view. The arrays are (ZONES,)."""

    zones: Floats
    targets: Floats
    clipped: float  # share of the finger


def meter(optics: Optics, view: View, finger: Mask) -> Reading:
    zones, targets = np.zeros(ZONES), np.full(ZONES, TARGET)
    for zone, columns in enumerate(optics.columns(ZONES)):
        inside = finger[:, columns]
        light = view.light[:, columns][inside]
        if light.size:
            # Clipping hides how bright a zone is, so assume the more, the more of it clips.
            zones[zone] = light.mean() * (1 + 2 * view.clipped[:, columns][inside].mean() ** 2)
            rank = int(0.985 * light.size)
            room = np.maximum(_PEAK - view.unlit[:, columns][inside], 1)
            fill = max(float(np.partition(light / room, rank)[rank]), 1 / _PEAK)
            lowest = _LOWEST_TARGET * room.mean() / _PEAK
            targets[zone] = np.clip(light.mean() / fill, lowest, TARGET)
    return Reading(zones, targets, float((view.clipped & finger).sum() / max(finger.sum(), 1)))


def correct(
    optics: Optics, levels: Levels, reading: Reading, max_level: int, again: bool = False
) -> Levels | None:
    """Better levels than those that gave `reading`, or None if there is little to gain."""
    response = optics.response
    sent = np.maximum(response @ levels, 1e-6)
    better = solve(response, sent * reading.targets / np.maximum(reading.zones, 0.5), max_level)
    change = np.abs(response @ better / sent - 1).max()
    enough = WORTH_A_FRAME if again and reading.clipped < MOST_CLIPPED else CLOSE_ENOUGH
    return better if change > enough else None


def solve(response: Floats, wanted: Floats, max_level: int) -> Levels:
    """Levels that send each zone the light `wanted`, unless that zone's LED is at a limit.

    This is projected Gauss-Seidel. Least squares would share one LED's shortfall among the zones
    that could have been right. The auxiliary pair makes up what the main array lacks.
    """
    main, auxiliary = response[:, :ZONES].tolist(), response[:, ZONES:].sum(axis=1).tolist()
    goals, levels, boost = wanted.tolist(), [0.0] * ZONES, 0.0

    def lacking(zone: int) -> float:
        sent = sum(share * level for share, level in zip(main[zone], levels, strict=True))
        return float(goals[zone] - sent - auxiliary[zone] * boost)

    for _ in range(20):
        for zone in range(ZONES):
            levels[zone] = min(max(levels[zone] + lacking(zone) / main[zone][zone], 0), max_level)
        if boost or max(levels) == max_level:
            boost = min(max(boost + sum(map(lacking, range(ZONES))) / sum(auxiliary), 0), max_level)
    return tuple(round(level) for level in [*levels, boost, boost])
