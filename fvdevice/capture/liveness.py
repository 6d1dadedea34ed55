"""Whether the frames of a scan follow this scanner's light, here and now.

A challenge gives each zone's LED a random level. Divided by a picture under even light, the finger
cancels out and the light's own shape is left. The levels that were set should explain that shape
better than nearly all those that might have been. This is a randomisation test: a recording cannot
depend on the challenge, so its rank is a matter of chance, however wrong the model of the light.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

import numpy as np

from fvdevice.capture.burst import Burst, LitFrame
from fvdevice.capture.optics import ALONG, STRIPS, ZONES, Optics
from fvdevice.capture.timing import Levels
from fvdevice.capture.tone import UNMEASURED, Floats
from fvdevice.hardware.board import LEDS

HIGHEST_RATIO = 2.4
FAINTEST = 1.5  # light that a strip needs to count as evidence
_LEAST_SHAPE = 0.1  # along the finger. A change that is more even than this is no answer
_SIDE_SHARES, _PLAINLY = (1.0, 0.75, 0.5, 0.25, 0.0), 3
_DECOYS = 20_000
_PAIRS = np.triu_indices(ZONES)


@dataclass(frozen=True, eq=False)
class Models:
    """A sample of the ways in which a scanner and a finger may turn levels into a picture."""

    shares: Floats  # (n, STRIPS, ZONES): each LED's share of each strip's light
    sides: Floats  # (n, STRIPS): the auxiliary pair's light, over that of the four zones
    powers: Floats  # (n, 1): undo the tone curve
    crushes: Floats  # (n, 1): light that is lost below black
    waverings: Floats  # (2, n, 1): outside light's change in either frame, as a share of it


@lru_cache(maxsize=4)
def plausible(optics: Optics) -> Models:
    """Where the camera is in doubt, so is the rest: an LED may have failed."""
    rng, doubted = np.random.default_rng(0), optics.tone is UNMEASURED
    n = 96
    widening = rng.uniform(0.8, 1.5, (n, 1))  # flesh spreads light
    widening[5::6] *= rng.uniform(1, 3, (n // 6, 1)) ** doubted  # and some flesh very far
    light = np.empty((n, STRIPS, ZONES))
    for led, profile in enumerate(optics.profiles[:ZONES]):
        centre = ALONG[profile.argmax()]
        light[..., led] = np.interp(centre + (ALONG - centre) / widening, ALONG, profile)
        if doubted:
            light[led :: 4 * ZONES, :, led] *= 0.1
    sides = optics.shadow.sides if optics.shadow else np.zeros(STRIPS)
    usual = np.median(sides)  # the bar's shadow is deeper in some fingers than in others
    return Models(
        light / light.sum(axis=2, keepdims=True),
        (usual + (sides - usual) * rng.uniform(0.5, 1.5, (n, 1))) * rng.uniform(0.95, 1.05, (n, 1)),
        2.3 ** rng.uniform(0, doubted, (n, 1)),
        rng.uniform(-12, 12, (n, 1)).clip(0) * doubted,
        rng.normal(0, 0.15, (2, n, 1)) * (np.arange(n)[:, None] % 3 > 0),
    )


def even_light(level: int) -> Levels:
    return (level,) * ZONES + (0,) * (LEDS - ZONES)


def challenge(level: int, rng: Random, sides: int = 0) -> Levels:
    """`sides` is the auxiliary LEDs' level, which is no part of the chance."""
    return (*(round(level * ratio) for ratio in _ratios(rng)), *(sides,) * (LEDS - ZONES))


def chance(burst: Burst, answer: LitFrame) -> float:
    """The share of all challenges that explain this answer as well as the one that was set."""
    if (forms := _errors(burst, answer)) is None:
        return 1.0
    error = (forms @ _asked(burst, answer)).min()
    as_good = np.count_nonzero((forms.astype(np.float32) @ decoys()).min(axis=0) <= error)
    return (int(as_good) + 1) / (_DECOYS + 1)


def side_light(burst: Burst) -> float:
    """The share of the auxiliary LEDs' light that came, if it was plainly less than all of it."""
    errors = []
    for share in _SIDE_SHARES:
        forms = [(_errors(burst, answer, share), answer) for answer in burst.challenges]
        each = [form @ _asked(burst, answer) for form, answer in forms if form is not None]
        errors.append(float(np.min(sum(each))))
    best = int(np.argmin(errors))
    return _SIDE_SHARES[best] if errors[0] > _PLAINLY * errors[best] else 1.0


def _asked(burst: Burst, answer: LitFrame) -> Floats:
    return _terms(np.array([answer.levels[:ZONES]]) / burst.even.levels[0])


def _errors(burst: Burst, answer: LitFrame, side_share: float = 1) -> Floats | None:
    """(models, 15): each one's squared error, as a quadratic form in the challenge."""
    optics, even, models = burst.optics, burst.even.view, plausible(burst.optics)
    usable = burst.finger & ~even.clipped & ~answer.view.clipped
    before = optics.means(even.light, usable, STRIPS)
    seen = before > FAINTEST
    before, after = before[seen], optics.means(answer.view.light, usable, STRIPS)[seen]
    if not seen.any() or np.ptp(after / before) < _LEAST_SHAPE * np.mean(after / before):
        return None
    drift_before, drift_after = models.crushes + models.waverings * burst.outside_light
    ratios = (after + drift_after).clip(0) / (before + drift_before).clip(before / 3)
    ratios **= models.powers
    weights = (1 / (models.powers * (0.5 + ratios / 2)) * before / (before + 5)) ** 2
    ratios -= side_share * models.sides[:, seen] * answer.levels[ZONES] / burst.even.levels[0]
    shares = models.shares[:, seen]
    squares = np.einsum("ns,nsa,nsb->nab", weights, shares, shares) * (2 - np.eye(ZONES))
    lines = -2 * np.einsum("ns,nsa->na", weights * ratios, shares)
    return np.column_stack([squares[:, *_PAIRS], lines, (weights * ratios**2).sum(axis=1)])


def combined(chances: Sequence[float]) -> float:
    """The chance of doing as well over several challenges, by Fisher's method."""
    product = math.prod(chances)
    series = ((-math.log(product)) ** k / math.factorial(k) for k in range(len(chances)))
    return product * sum(series) if chances else 1.0


@cache
def decoys() -> Floats:
    rng = Random(0)
    return _terms(np.array([_ratios(rng) for _ in range(_DECOYS)])).astype(np.float32)


def _ratios(rng: Random) -> list[float]:
    """Random, and far from even."""
    while True:
        ratios = [rng.uniform(0.05, HIGHEST_RATIO) for _ in range(ZONES)]
        if max(ratios) > max(3 * min(ratios), 1.2):
            return ratios


def _terms(ratios: Floats) -> Floats:
    """(15, n): the products of n challenges' ratios, the ratios, and 1."""
    return np.vstack([ratios.T[_PAIRS[0]] * ratios.T[_PAIRS[1]], ratios.T, np.ones(len(ratios))])
