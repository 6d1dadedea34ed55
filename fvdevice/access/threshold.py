"""From the risk that an operator accepts to the score that a door demands.

A placement is compared with everyone, so its runners-up show what strangers score against this
very picture, in this very gallery. A match must stand out from them. More pictures can only push
the runners-up higher, so nobody's enrolment lowers the threshold for anyone else.
"""

import math
from collections.abc import Sequence
from statistics import fmean

# The share of strangers above a score falls tenfold with each DECADE of score. On the large sets
# that took 0.016 to 0.02; docs/recogniser.md has the counts.
DECADE = 0.02
BASE = 0.24  # puts the line for one comparison above the false pairs of every set
RUNNERS_UP = 8  # fingers
LEAD = 0.015  # likewise puts the line for a stranger's lead over that many runners-up
FEW_SAMPLES = 100  # up to here the runners-up are no real tail, and may ask too little

_RANK = 5  # of the lead that a fit rests on: a finger under two ids spoils the first two
_DOUBT = 0.4  # decades: two standard errors of that lead


def prior_threshold(risk: float, samples: int) -> float:
    """The score that a stranger reaches with chance `risk`, against any of `samples` templates."""
    return BASE + DECADE * (_decades(risk) + math.log10(max(samples, 1)))


def threshold(
    risk: float, samples: int, runners_up: Sequence[float], decade: float = DECADE
) -> float:
    """`runners_up` are the scores of other people's fingers, best first."""
    cautious = prior_threshold(risk, min(samples, FEW_SAMPLES))
    if len(runners_up) < RUNNERS_UP:
        return cautious
    return max(cautious, strangers_level(runners_up) + LEAD + decade * _decades(risk))


def strangers_level(runners_up: Sequence[float]) -> float:
    return fmean(runners_up[:RUNNERS_UP])


def fitted_decade(leads: Sequence[float]) -> float:
    """The least DECADE that explains how far these strangers' best scores led their runners-up."""
    lead = sorted(leads)[-_RANK]
    return min((lead - LEAD) / (math.log10(len(leads) / _RANK) + _DOUBT), 2 * DECADE)


def _decades(risk: float) -> float:
    if not 0 < risk < 1:
        raise ValueError(f"A risk is a chance between 0 and 1, not {risk}.")
    return -math.log10(risk)
