"""Choosing the scale and the resolution for one column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import cbrt, isinf, log, log2, sqrt
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.density.foci import focused
from batten.density.histogram import MODEST, Axis, Histogram, Smoothed
from batten.density.points import Margin
from batten.density.portrait import Portrait
from batten.density.scale import Scale
from batten.density.smoother import Smoother
from batten.density.spline import Range

BINS, SEGMENTS = 100, 20
_REFINEMENTS = (1, 2, 4, 8)
_BINS_TO_A_SEGMENT = 3  # at least, or a fit would trace the rounding of the values
_FINE = 8  # cells to a bin, for judging a fit
_SMOOTH_START = 4.0  # in log λ, as in `Criterion.starts`

# Candidates are compared by deviance plus these prices, so that the plainest wins a near tie.
_PRICE_OF_DIMENSION = 2.5
_PRICE_OF_DOUBLING = 2.0
_PRICE_OF_FOCUS = 6.0

_WITHIN_REACH = 0.1  # the cost for each point that a finer fit might still make up

_PEAKED = 6.0  # a normal sample's peak is 2 to 4
_TAILED = 4.0  # beyond log n, which is about an exponential sample's peak
_SIMPLE = 6.5  # dimensions
_SHARPER = 1.3  # the least by which another scale must narrow some bins
_HOPELESS = 50.0  # a peak past which equal bins are not worth a try
_SCARCE, _FULL = 150, 0.8
_MISFIT = 3.0  # in standard deviations of Pearson's statistic


class Candidate(NamedTuple):
    smoothed: Smoothed
    cost: float
    resolved: bool


@dataclass(frozen=True)
class Chooser:
    """`bins` and `nseg` are as the user gave them."""

    margin: Margin
    smoother: Smoother
    bins: int | None
    nseg: int | None

    def best(self) -> Candidate:
        """Refines all promising scales in step, until the best fit so far resolves the data."""
        equal = self._ladder(Scale(*self._domain))
        portrait, (lower, upper) = self.portrait, self._domain
        # No scale improves on a bin for each possible value.
        is_free = portrait and not self.nseg and upper - lower > (BINS + 1.5) * portrait.step
        peak = portrait.peak(self._domain) if portrait and is_free else 0.0
        is_moderate = not (portrait and peak) or peak < max(log(portrait.count) + _TAILED, _PEAKED)
        latest = {equal: next(equal)} if is_moderate else {}
        if portrait and peak and not (latest and _suffices(latest[equal], peak)):
            scales = focused(self._domain, portrait, peak >= _HOPELESS)
            ladders = [self._ladder(s) for s in scales if not latest or s.sharpening > _SHARPER]
            latest |= {ladder: next(ladder) for ladder in ladders}
            if not (is_moderate or peak >= _HOPELESS or min(latest.values(), key=_cost).resolved):
                latest[equal] = next(equal)
        best = min(latest.values(), key=_cost)
        while latest and not best.resolved:
            reach = best.cost + _WITHIN_REACH * (100 + best.smoothed.histogram.counts.sum())
            close = [ladder for ladder, fit in latest.items() if fit.cost < reach]
            latest = {ladder: fit for ladder in close if (fit := next(ladder, None))}
            best = min([best, *latest.values()], key=_cost)
        return best

    @cached_property
    def portrait(self) -> Portrait | None:
        """None where the user asked for the classical estimator."""
        adapts = self.bins is None and self.smoother.lambda_ is None
        return Portrait.of(self.margin) if adapts else None

    @cached_property
    def spikes(self) -> Array:
        """A row of much repeated values, and one of their counts. No spline could follow them."""
        if self.portrait is None:
            return np.empty((2, 0))
        cells = self.portrait.spikes.nonzero()[0]
        return np.array([self.portrait.lowest[cells], self.portrait.spikes[cells]])

    @property
    def is_wary(self) -> bool:
        """Whether all is left to the defaults, which may overrule AIC."""
        return self.bins is None and self.nseg is None and self.smoother.lambda_ is None

    @cached_property
    def dispersion(self) -> float:
        """How much noisier the counts are than Poisson's, from uneven weights and from heaping."""
        return self.margin.dispersion * (self.portrait.heaping if self.portrait else 1.0)

    def axis(self, scale: Scale, bins: int) -> Axis:
        edges = scale.edges(bins)
        return self._axis(scale, bins, self._counted(edges))

    def _axis(self, scale: Scale, bins: int, counted: Array) -> Axis:
        counted = counted[np.concatenate([[True], counted[1:] > counted[:-1]])]  # each edge once
        if self.portrait and self.portrait.step and not scale.foci:
            bins = len(counted) - 1  # at most one for each possible value
        return Axis(self.margin.name, scale, bins, counted)

    def _counted(self, edges: Array) -> Array:
        if self.portrait is None or not self.portrait.grain:
            return edges
        # A count at a bound has a whole step to itself; a measurement rounded there had half.
        snapped = self.portrait.snapped(edges)
        return snapped if self.portrait.step == 1 else snapped.clip(*self.margin.bounds)

    @cached_property
    def _domain(self) -> Range:
        (least, most), (lower, upper) = self.margin.extent, self.margin.bounds
        step = self.portrait.step if self.portrait else 0.0
        room = step / 2 if most - least < step * BINS * _REFINEMENTS[-1] else 0.0
        return least - room if isinf(lower) else lower, most + room if isinf(upper) else upper

    def _ladder(self, scale: Scale) -> Iterator[Candidate]:
        """Finer and finer fits on one scale, until one resolves the data."""
        base = self.bins or max(BINS, 5 * (self.nseg or 0) if self.portrait else 0)
        counted = self._counted(scale.edges(base * _FINE))
        counts = self.margin.counts(counted)
        if self.spikes.size:
            counts -= np.histogram(self.spikes[0], counted, weights=self.spikes[1])[0]

        def histogram(merged: int) -> Histogram:
            edges = counted[::merged]
            totals = np.add.reduceat(counts, np.arange(0, len(counts), merged))
            axis = self._axis(scale, len(totals), edges)
            return Histogram((axis,), np.maximum(totals[edges[1:] > edges[:-1]], 0))

        fine, is_fixed = histogram(1), self.nseg or self.smoother.lambda_ is not None
        smoother, previous = self.smoother._replace(dispersion=self.dispersion), np.inf
        is_modest = self.is_wary and counts.sum() < MODEST
        for refinement in _REFINEMENTS:
            coarse = histogram(_FINE if self.bins else _FINE // refinement)
            nseg = self.nseg or SEGMENTS * refinement
            # With about a coefficient for each value, a close fit would swing wildly between them.
            if not is_fixed and nseg / 2 < len(fine.counts) < 1.5 * nseg:
                nseg = 2 * len(fine.counts)
            # One search from the smooth side will do: what it misses shows as misfit.
            starts = (_SMOOTH_START + log2(refinement),) if is_modest else ()
            smoothed = coarse.smoothed(smoother, (nseg,), self.is_wary, starts)
            candidate = _judged(smoothed, fine, refinement, self.dispersion)
            yield candidate
            has_room = 2 * nseg * _BINS_TO_A_SEGMENT <= (self.bins or len(fine.counts))
            has_stalled = refinement > 2 and candidate.cost > previous
            if is_fixed or candidate.resolved or has_stalled or not has_room:
                return
            previous = candidate.cost


def _cost(candidate: Candidate) -> float:
    return candidate.cost


def _suffices(equal: Candidate, peak: float) -> bool:
    """Whether a fit on equal bins leaves no other scale worth a try."""
    return equal.resolved and (peak <= _PEAKED or equal.smoothed.spline.ED < _SIMPLE)


def _judged(smoothed: Smoothed, fine: Histogram, refinement: int, dispersion: float) -> Candidate:
    """By the likelihood of the points themselves, which is comparable between scales."""
    (axis,), counts, spline = fine.axes, fine.counts / dispersion, smoothed.spline
    logs = smoothed.at([axis.centres]) + np.log(axis.exposures)
    logs -= logs.max()
    logs -= np.log(np.exp(logs).sum())
    cost = -2 * counts @ (logs - np.log(axis.counted[1:] - axis.counted[:-1]))
    cost += _PRICE_OF_DIMENSION * spline.ED + _PRICE_OF_DOUBLING * log2(refinement)
    cost += _PRICE_OF_FOCUS * len(axis.scale.foci)
    expected = counts.sum() * np.exp(logs)
    misfit = max(_misfit(counts, expected, k * spline.nseg[0], spline.ED) for k in (3, 12))
    # More segments gain nothing on a close fit that has few points for each dimension.
    is_scarce = counts.sum() < _SCARCE * spline.ED
    is_spent = is_scarce and misfit < _MISFIT / 2 and _FULL * spline.coef.size > spline.ED
    resolved = misfit < _MISFIT and (is_spent or not spline.is_busy)
    return Candidate(smoothed, float(cost), resolved)


def _misfit(counts: Array, expected: Array, groups: int, dimension: float) -> float:
    """Pearson's statistic, as a normal deviate, on about so many groups of cells."""
    starts = np.arange(0, len(counts), max(len(counts) // groups, 1))
    counts, expected = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    spread = np.maximum(expected, 1)  # so that one point in an empty tail proves nothing
    freedom = max((expected / spread).sum() - dimension, 1)
    statistic = ((counts - expected) ** 2 / spread).sum()
    return (cbrt(statistic / freedom) - 1) * sqrt(4.5 * freedom)
