"""Error rates from a matrix of scores. Higher is more alike, and NaN is always refused."""

from dataclasses import dataclass

import numpy as np

from fvdevice.lab.arrays import Bools, Floats, Ints

RANKS = 10
RESAMPLES = 500
FEWEST_PEOPLE_TO_RESAMPLE = 5


@dataclass(frozen=True)
class Trials:
    """The scores of true and of false pairs, rising, with -inf for a pair that has none."""

    true: Floats
    false: Floats

    @classmethod
    def of(cls, true: Floats, false: Floats) -> "Trials":
        return cls(np.sort(_refused_lowest(true)), np.sort(_refused_lowest(false)))

    @classmethod
    def of_matrix(cls, scores: Floats, fingers: Ints) -> "Trials":
        """Each pair of different pictures, once."""
        true, false = pair_masks(fingers)
        return cls.of(scores[true], scores[false])

    def rates(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """FMR and FNMR, were a score at or above each threshold accepted."""
        fmr = 1 - np.searchsorted(self.false, thresholds) / len(self.false)
        return fmr, np.searchsorted(self.true, thresholds) / len(self.true)

    def eer(self) -> float:
        """The rate at which FMR and FNMR cross."""
        # FNMR changes only on passing a true score, so these thresholds hold every corner.
        corners = np.unique([self.true, _just_above(self.true)])
        return _crossing(*self.rates(corners[corners > -np.inf]))

    def strictest(self, fmr: Floats) -> Floats:
        """The lowest thresholds whose FMR is no more than each of these."""
        allowed = np.minimum(np.asarray(fmr * len(self.false) + 1e-6, int), len(self.false) - 1)
        return _just_above(self.false[-1 - allowed])

    def fnmr_at(self, fmr: float) -> float | None:
        """None if there are too few false pairs to see so low an FMR."""
        if fmr * len(self.false) < 1 - 1e-6:
            return None
        return float(self.rates(self.strictest(np.array([fmr])))[1][0])

    def sweep(self, points: int) -> Floats:
        """Rising thresholds, at FMRs evenly spaced in logarithm from 1 until none passes."""
        return np.unique(self.strictest(np.geomspace(1, 0.5 / len(self.false), points)))

    def extrapolated_threshold(self, fmr: float) -> float | None:
        """The threshold for an FMR too low to see, were the top 1% of false scores exponential."""
        top = self.false[-max(len(self.false) // 100, 10) :]
        top = top[top > -np.inf]
        if not top.size:
            return None
        reach = (top.mean() - top[0]) * np.log(len(top) / len(self.false) / fmr)
        return float(top[0] + reach)


def pair_masks(fingers: Ints) -> tuple[Bools, Bools]:
    """(n, n) each: the true pairs and the false ones, above the diagonal."""
    same = fingers[:, None] == fingers
    return np.triu(same, 1), np.triu(~same, 1)


def eer_interval(
    scores: Floats, fingers: Ints, people: Ints, thresholds: Floats, rng: np.random.Generator
) -> tuple[float, float] | None:
    """A 95% interval, by drawing people with replacement: one person's pairs are not independent.

    A pair within one person counts as often as that person is drawn, and a pair between two as
    the product. `thresholds` rise, and the EER is interpolated between them.
    """
    count = int(people.max()) + 1
    if count < FEWEST_PEOPLE_TO_RESAMPLE:
        return None
    drawn = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(np.float32)
    whose = people[:, None] * count + people
    true, false = (
        _weighted_passes(scores[pairs], whose[pairs], thresholds, drawn)
        for pairs in pair_masks(fingers)
    )
    eers = [
        _crossing(f[1:] / f[0], 1 - t[1:] / t[0])
        for t, f in zip(true.T, false.T, strict=True)
        if t[0] and f[0]
    ]
    low, high = np.quantile(eers, [0.025, 0.975])
    return float(low), float(high)


def _weighted_passes(scores: Floats, whose: Ints, thresholds: Floats, drawn: Floats) -> Floats:
    """(1 + thresholds, resamples): the weight of all pairs, then of those that pass each."""
    count = drawn.shape[1]
    scores, totals = _refused_lowest(scores), []
    for threshold in (-np.inf, *thresholds):
        passing = scores >= threshold
        scores, whose = scores[passing], whose[passing]
        between = np.bincount(whose, minlength=count * count).astype("f4").reshape(count, count)
        within = between.diagonal().copy()
        np.fill_diagonal(between, 0)
        totals.append(((drawn @ between + within) * drawn).sum(axis=1))
    return np.array(totals)


def _crossing(fmr: Floats, fnmr: Floats) -> float:
    """Where a falling FMR meets a rising FNMR, joining the points by straight lines."""
    return float(np.interp(0, fnmr - fmr, fnmr))


def leave_one_out(scores: Floats, fingers: Ints) -> Floats:
    """The cumulative match curve with each picture in turn sought among all the others."""
    others = scores.copy()
    np.fill_diagonal(others, np.nan)
    has_mate = np.bincount(fingers)[fingers] > 1
    return _cumulative_matches(others[has_mate], fingers[has_mate], fingers)


def split(scores: Floats, fingers: Ints) -> Floats:
    """The curve with each finger's last third sought among the rest: 10 to 5, if it has 15."""
    sizes = np.bincount(fingers)[fingers]
    place = np.arange(len(fingers)) - np.searchsorted(fingers, fingers)
    probe = place >= np.round(sizes * 2 / 3)
    return _cumulative_matches(scores[np.ix_(probe, ~probe)], fingers[probe], fingers[~probe])


def _cumulative_matches(scores: Floats, probes: Ints, gallery: Ints) -> Floats:
    """(RANKS,): the share of probes whose finger is among the best k. A tie counts against."""
    starts = np.flatnonzero(np.diff(gallery, prepend=-1))
    best = np.fmax.reduceat(scores, starts, axis=1)
    own = best[np.arange(len(probes)), probes]
    rank = np.where(np.isnan(own), np.inf, (best >= own[:, None]).sum(axis=1))
    return np.asarray((rank[:, None] <= np.arange(1, RANKS + 1)).mean(axis=0))


def _refused_lowest(scores: Floats) -> Floats:
    return np.where(np.isnan(scores), -np.inf, scores)


def _just_above(scores: Floats) -> Floats:
    return np.nextafter(scores, np.inf)
