"""Dempster-Shafer fusion of the four FVCodes (section 5.2).

For a pair of pictures the frame of discernment is {same finger, different fingers}. The chapter
leaves its masses and its improved rule to another paper: the masses are `MassModel`'s, and the rule
is Dempster's own. No code is ever certain, so the conflict never reaches 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import expit

from fvdevice.lab.arrays import Bools, Floats
from fvdevice.lab.metrics import Trials
from fvdevice.lab.yang.codes import FVCodes, cosine_distance


@dataclass(frozen=True)
class Mass:
    """A mass function (equation 14), for any number of pairs at once."""

    same: Floats
    different: Floats

    @property
    def either(self) -> Floats:
        return 1 - self.same - self.different

    @property
    def belief(self) -> Floats:
        """In "same finger" (equation 18)."""
        return self.same

    @property
    def plausibility(self) -> Floats:
        """Of "same finger" (equation 18)."""
        return 1 - self.different

    @property
    def accepted(self) -> Bools:
        """The chapter's decision, for a fused mass."""
        return self.belief >= ENOUGH_BELIEF


def combine(a: Mass, b: Mass) -> Mass:
    """Dempster's rule (equations 15 and 16)."""
    agreement = 1 - (a.same * b.different + a.different * b.same)
    return Mass(
        (a.same * (b.same + b.either) + a.either * b.same) / agreement,
        (a.different * (b.different + b.either) + a.either * b.different) / agreement,
    )


@dataclass(frozen=True)
class MassModel:
    """How one code's distance becomes a mass: a logistic curve, discounted by its reliability."""

    midpoint: float
    spread: float
    reliability: float

    @classmethod
    def fit(cls, true_distances: Floats, false_distances: Floats) -> "MassModel":
        """The curve of two normal distributions with their variance pooled."""
        near, far = float(true_distances.mean()), float(false_distances.mean())
        variance = float(true_distances.var() + false_distances.var()) / 2
        eer = Trials.of(-true_distances, -false_distances).eer()
        return cls((near + far) / 2, variance / (far - near), min(1 - 2 * eer, 0.99))

    def mass(self, distance: Floats) -> Mass:
        chance = expit((self.midpoint - distance.astype(np.float64)) / self.spread)
        return Mass(self.reliability * chance, self.reliability * (1 - chance))


# In the order of FVCodes. Fitted by benchmarks/fusion.py on FV-USM, whose people are in neither
# set that the fusion is measured on; so was the belief at which the two errors are equal.
MASS_MODELS = (
    MassModel(0.0621, 0.00541, 0.892),
    MassModel(0.0558, 0.00445, 0.895),
    MassModel(0.1371, 0.01341, 0.693),
    MassModel(0.1432, 0.01346, 0.624),
)
ENOUGH_BELIEF = 0.054


def fuse(
    probes: Sequence[FVCodes],
    references: Sequence[FVCodes],
    models: Sequence[MassModel] = MASS_MODELS,
) -> Mass:
    """(probes, references): the four codes' evidence combined (equation 17)."""
    masses = (
        model.mass(
            cosine_distance(np.array([p[i] for p in probes]), np.array([r[i] for r in references]))
        )
        for i, model in enumerate(models)
    )
    return reduce(combine, masses)


def fused_scores(probes: Sequence[FVCodes], references: Sequence[FVCodes]) -> Floats:
    """(probes, references): halfway from belief to plausibility, the two bounds on the chance."""
    mass = fuse(probes, references)
    return (mass.belief + mass.plausibility) / 2
