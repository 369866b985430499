"""How good a fit is, by the likelihood of the points themselves, which any scale can be given."""

from math import cbrt, inf, log2, sqrt
from typing import NamedTuple

import numpy as np

from batten.common import Array, dot
from batten.density.histogram import Histogram, Smoothed

# Candidates are compared by deviance plus these prices, so that the plainest wins a near tie.
_PRICE_OF_DIMENSION = 2.5
_PRICE_OF_DOUBLING = 2.0
_PRICE_OF_FOCUS = 6.0

_MISFIT = 3.0  # in standard deviations of Pearson's statistic
_SCARCE = 150  # points for each dimension
_FULL = 0.8  # dimensions for each coefficient


class Candidate(NamedTuple):
    smoothed: Smoothed
    cost: float
    misfit: float
    resolved: bool  # whether more segments have nothing to add
    hope: float = inf  # the most by which they might lower the cost


def judged(smoothed: Smoothed, fine: Histogram, refinement: int, dispersion: float) -> Candidate:
    """Against a `fine` histogram on the same scale."""
    (axis,), counts, spline = fine.axes, fine.counts / dispersion, smoothed.spline
    logs = smoothed.at([axis.centres]) + np.log(axis.exposures)
    logs -= logs.max()
    shares = np.exp(logs)
    total, points = float(shares.sum()), float(counts.sum())
    cost = -2 * dot(counts, logs - np.log(total * (axis.counted[1:] - axis.counted[:-1])))
    cost += _PRICE_OF_DIMENSION * spline.ED + _PRICE_OF_DOUBLING * log2(refinement)
    cost += _PRICE_OF_FOCUS * len(axis.scale.foci)
    expected = points / total * shares
    misfit = max(_misfit(counts, expected, k * spline.nseg[0], spline.ED) for k in (3, 12))
    # A busy fit may want more segments, unless it is close and has few points to spend on them.
    has_room = _FULL * spline.coef.size > spline.ED
    is_enough = has_room and misfit < _MISFIT / 2 and points < _SCARCE * spline.ED
    resolved = misfit < _MISFIT and (is_enough or not spline.is_busy)
    return Candidate(smoothed, float(cost), misfit, resolved)


def _misfit(counts: Array, expected: Array, groups: int, dimension: float) -> float:
    """Pearson's statistic, as a normal deviate, on about so many groups of cells."""
    starts = np.arange(0, len(counts), max(len(counts) // groups, 1))
    counts, expected = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    weights = 1 / np.maximum(expected, 1)  # so that one point in an empty tail proves nothing
    freedom = max(float(dot(expected, weights)) - dimension, 1)
    statistic = float(dot((counts - expected) ** 2, weights))
    return (cbrt(statistic / freedom) - 1) * sqrt(4.5 * freedom)
