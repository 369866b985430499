"""Choosing the scale and the resolution for one column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.density.histogram import Axis, Histogram
from batten.density.points import Margin
from batten.density.portrait import Portrait
from batten.density.scale import Scale, focused
from batten.density.spline import Range, Smoother, Spline

BINS, SEGMENTS = 100, 20
_REFINEMENTS = (1, 2, 4, 8)
_FINE = 32  # cells to a bin, for judging a fit

# Candidates are compared by deviance plus these prices, so that the plainest wins a near tie.
_PRICE_OF_DIMENSION = 2.5
_PRICE_OF_DOUBLING = 2.0
_PRICE_OF_FOCUS = 6.0

_PEAKED = 6.0  # the densest tenth of the points against an even spread; a normal's is 2 to 4
_HOPELESS = 200.0  # the same, past which equal bins are not worth a try
_BUSY = 0.6  # the share of its coefficients past which a fit may want more
_MISFIT = 2.0  # in standard deviations of Pearson's statistic


class Candidate(NamedTuple):
    histogram: Histogram
    spline: Spline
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
        equal = Scale(*self._domain)
        if self.bins or self.nseg or self.portrait is None:
            return min(self._ladder(equal), key=_cost)
        portrait, (lower, upper) = self.portrait, self._domain
        tenth = len(portrait.quantiles) // 10
        densest = (portrait.quantiles[tenth:] - portrait.quantiles[:-tenth]).min()
        spread = (upper - lower) / 10
        found = list(self._ladder(equal)) if spread < _HOPELESS * densest else []
        if len(found) != 1 or spread > _PEAKED * densest:
            for scale in dict.fromkeys(
                focused(self._domain, portrait.quantiles, portrait.step, portrait.count)
            ):
                found += self._ladder(scale)
        return min(found, key=_cost)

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
        return np.array([self.portrait.lowest, self.portrait.spikes])[:, self.portrait.spikes > 0]

    def axis(self, scale: Scale, bins: int) -> Axis:
        edges = scale.edges(bins)
        return self._axis(scale, bins, self._counted(edges))

    def _axis(self, scale: Scale, bins: int, counted: Array) -> Axis:
        counted = np.unique(counted)
        return Axis(self.margin.name, scale, bins if scale.foci else len(counted) - 1, counted)

    def _counted(self, edges: Array) -> Array:
        if self.portrait is None or not self.portrait.step:
            return edges
        # A count at a bound has a whole step to itself; a measurement rounded there had half.
        snapped = self.portrait.snapped(edges)
        return snapped if self.portrait.step == 1 else snapped.clip(*self.margin.bounds)

    @cached_property
    def _domain(self) -> Range:
        (least, most), (lower, upper) = self.margin.extent, self.margin.bounds
        step = self.portrait.step if self.portrait else 0.0
        room = step / 2 if most - least < step * BINS * _REFINEMENTS[-1] else 0.0
        return least - room if np.isinf(lower) else lower, most + room if np.isinf(upper) else upper

    def _ladder(self, scale: Scale) -> Iterator[Candidate]:
        """Finer and finer fits on one scale, until one resolves the data."""
        base = self.bins or max(BINS, 5 * (self.nseg or 0) if self.portrait else 0)
        counted = self._counted(scale.edges(base * _FINE))
        counts = self.margin.cells(counted).weights
        counts -= np.histogram(self.spikes[0], counted, weights=self.spikes[1])[0]

        def histogram(merged: int) -> Histogram:
            edges, totals = counted[::merged], counts.reshape(-1, merged).sum(axis=1)
            axis = self._axis(scale, len(totals), edges)
            return Histogram((axis,), totals[np.diff(edges) > 0].clip(min=0))

        fine, is_fixed = histogram(1), self.nseg or self.smoother.lambda_ is not None
        for refinement in _REFINEMENTS:
            coarse = histogram(_FINE if self.bins else _FINE // refinement)
            nseg = self.nseg or SEGMENTS * refinement
            spline = coarse.smoothed(self.smoother, (nseg,))
            candidate = _judged(coarse, spline, fine, refinement)
            yield candidate
            if is_fixed or candidate.resolved or nseg >= len(coarse.counts):
                return


def _cost(candidate: Candidate) -> float:
    return candidate.cost


def _judged(histogram: Histogram, spline: Spline, fine: Histogram, refinement: int) -> Candidate:
    """By the likelihood of the points themselves, which is comparable between scales."""
    (axis,), counts = fine.axes, fine.counts
    logs = spline.at([axis.centres]) + np.log(axis.exposures)
    logs -= logs.max()
    logs -= np.log(np.exp(logs).sum())
    cost = -2 * counts @ (logs - np.log(np.diff(axis.counted)))
    cost += _PRICE_OF_DIMENSION * spline.ED + _PRICE_OF_DOUBLING * np.log2(refinement)
    cost += _PRICE_OF_FOCUS * len(axis.scale.foci)
    expected = counts.sum() * np.exp(logs)
    misfit = max(_misfit(counts, expected, k * spline.nseg[0], spline.ED) for k in (3, 12))
    resolved = spline.ED < _BUSY * spline.coef.size and misfit < _MISFIT
    return Candidate(histogram, spline, float(cost), resolved)


def _misfit(counts: Array, expected: Array, groups: int, dimension: float) -> float:
    """Pearson's statistic, as a normal deviate, on about so many groups of cells."""
    starts = np.arange(0, len(counts), max(len(counts) // groups, 1))
    counts, expected = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    spread = np.maximum(expected, 1)  # so that one point in an empty tail proves nothing
    freedom = max((expected / spread).sum() - dimension, 1)
    statistic = ((counts - expected) ** 2 / spread).sum()
    return float((np.cbrt(statistic / freedom) - 1) * np.sqrt(4.5 * freedom))
