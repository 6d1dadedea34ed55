"""Whether a scanner is good enough for a door, judged on all the pairs of its pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log
from typing import Literal

import numpy as np

from fvdevice.access.state import SAMPLES_NEEDED
from fvdevice.access.tail import SIZES
from fvdevice.access.threshold import (
    DECADE,
    RUNNERS_UP,
    fitted_decade,
    strangers_level,
    threshold,
)
from fvdevice.config import DEFAULT_RISK
from fvdevice.lab.arrays import Floats, Ints

MOST_REFUSED = 0.03  # of true placements, at the first try
DOUBT = 0.05
FEWEST_FINGERS = ceil(log(DOUBT) / log(1 - MOST_REFUSED))  # with which no refusal at all shows it

Answer = Literal["meets it", "misses it", "too few pictures to tell"]


@dataclass(frozen=True)
class Target:
    risk: float = DEFAULT_RISK
    people: int = 100  # with a finger each


USUAL = Target()


@dataclass(frozen=True)
class Judgement:
    answer: Answer
    risk: float
    people: int  # the target's, or the folder's fingers if those are more
    placements: int
    refused: int
    fingers_tried: int
    strangers: int
    strangers_admitted: int


def judge(scores: Floats, fingers: Ints, target: Target) -> Judgement:
    """Each picture is placed as its own finger, with three others of that enrolled, and then as a
    stranger to all the other fingers. A finger's pictures are alike, so it counts as one trial."""
    count, own = int(fingers.max()) + 1, [np.flatnonzero(fingers == f) for f in np.unique(fingers)]
    known = np.nan_to_num(scores)
    others = _best_by_finger(known, fingers, [places[:SAMPLES_NEEDED] for places in own])
    samples = sum(min(len(places), SAMPLES_NEEDED) for places in own)
    risk, decade = target.risk * min(count / target.people, 1), _decade(others, own)
    tried = [(at, places[places != at]) for places in own if len(places) > 1 for at in places]
    refused = sum(
        known[at, mates[:SAMPLES_NEEDED]].max() < threshold(risk, samples, others[at], decade)
        for at, mates in tried
    )
    admitted = sum(best >= threshold(risk, samples, rest, decade) for best, *rest in others)
    trials = sum(len(places) > 1 for places in own)
    failures = refused / len(tried) * trials
    answer: Answer = "too few pictures to tell"
    if _at_most(ceil(failures - 1e-9), trials, MOST_REFUSED) < DOUBT:
        answer = "meets it"
    too_many_refused = 1 - _at_most(int(failures) - 1, trials, MOST_REFUSED) < DOUBT
    if too_many_refused or 1 - _at_most(admitted - 1, count, risk) < DOUBT:
        answer = "misses it"
    people = max(count, target.people)
    return Judgement(
        answer, target.risk, people, len(tried), int(refused), trials, len(others), int(admitted)
    )


def usual_threshold(scores: Floats, fingers: Ints) -> float:
    """The median of what a door with default settings, and every picture enrolled, would demand."""
    own = [np.flatnonzero(fingers == f) for f in np.unique(fingers)]
    usable = ~np.isnan(scores.diagonal())
    others = _best_by_finger(np.nan_to_num(scores), fingers, own)
    decade, samples = _decade(others, own), int(usable.sum())
    bars = [threshold(DEFAULT_RISK, samples, others[at], decade) for at in np.flatnonzero(usable)]
    return float(np.median(bars))


def _best_by_finger(scores: Floats, fingers: Ints, enrolled: Sequence[Ints]) -> list[list[float]]:
    """For each picture, its best scores against other fingers, best first."""
    by_finger = np.column_stack([scores[:, places].max(axis=1) for places in enrolled])
    by_finger[np.arange(len(fingers)), fingers] = -1
    best: list[list[float]] = np.sort(by_finger)[:, :0:-1][:, : RUNNERS_UP + 1].tolist()
    return best


def _decade(others: list[list[float]], own: Sequence[Ints]) -> float:
    if len(own) < SIZES[0]:
        return DECADE
    leads = [best - strangers_level(rest) for best, *rest in (others[places[0]] for places in own)]
    return max(DECADE, fitted_decade(leads))


def _at_most(failures: int, trials: int, rate: float) -> float:
    """The chance of so few failures or fewer."""
    term = (1 - rate) ** trials
    total = 0.0
    for k in range(min(failures, trials) + 1):
        total += term
        term *= (trials - k) / (k + 1) * rate / (1 - rate)
    return total
