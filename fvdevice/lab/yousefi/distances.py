"""The three distances between descriptors: (n, bins) and (m, bins) in, (n, m) out."""

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist

from fvdevice.lab.arrays import Floats

_ZERO, _TINY = np.float32(0), np.float32(1e-30)


def euclidean(probes: Floats, references: Floats) -> Floats:
    """Equation 3.37."""
    return np.asarray(cdist(probes, references))


def chi_square(probes: Floats, references: Floats) -> Floats:
    """Equation 3.38. A bin that is empty in both adds nothing."""
    return np.asarray(_chi_square(np.asarray(probes, "f4"), np.asarray(references, "f4")))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _chi_square(probes, references):  # type: ignore[no-untyped-def]
    out = np.empty((len(probes), len(references)), np.float32)
    for r in range(len(references)):
        for p in range(len(probes)):
            x, y, total = probes[p], references[r], _ZERO
            for i in range(len(x)):
                total += (x[i] - y[i]) ** 2 / max(x[i] + y[i], _TINY)
            out[p, r] = total / 2
    return out


def earth_movers(probes: Floats, references: Floats) -> Floats:
    """Equation 3.39, between descriptors scaled to unit mass.

    The thesis names no ground distance. It is min(|i - j|, 2) here: the next bin is much the same
    thing, but bins further apart are different cells or moments, however far. The optimum is
    then exact in one pass: move all that can go to a neighbour for 1, and the rest for 2.
    """
    first, second = (
        np.asarray(rows / np.sum(rows, axis=1, keepdims=True).clip(_TINY), "f4")
        for rows in (probes, references)
    )
    return np.asarray(_earth_movers(first, np.ascontiguousarray(second.T)))


@njit(cache=True, nogil=True, fastmath=True)
def _earth_movers(probes, bins):  # type: ignore[no-untyped-def]
    """The references lie bin by bin, so that the inner loop runs across them and vectorises."""
    out = np.zeros((len(probes), bins.shape[1]), np.float32)
    for p in range(len(probes)):
        cost, left_over = out[p], np.zeros(bins.shape[1], np.float32)
        for i in range(len(bins)):
            x, y = probes[p, i], bins[i]
            for r in range(len(y)):
                surplus = x - y[r]
                # The bin before can give what this one lacks, or take what it has to spare.
                moved = min(max(left_over[r], min(-surplus, _ZERO)), max(-surplus, _ZERO))
                cost[r] += abs(surplus) - abs(moved)
                left_over[r] = surplus + moved
    return out
