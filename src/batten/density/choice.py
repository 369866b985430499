"""Choosing the scale and the resolution for one column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import inf, isinf, log

import numpy as np

from batten.common import Array
from batten.density.foci import focused, on_needles
from batten.density.histogram import MODEST, Axis, Histogram
from batten.density.judging import Candidate, judged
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

_WITHIN_REACH = 0.1  # the cost for each point that a finer fit might still make up
_STALLED = 2.0  # a gain in cost too small to be worth another doubling
_GROSS = 6.0  # a misfit so large that the scales left behind get another chance

_PEAKED = 6.0  # a normal sample's peak is 2 to 4
_TAILED = 4.0  # beyond log n, which is about an exponential sample's peak
_SIMPLE, _CLOSE = 6.5, 1.0  # in dimensions, and in misfit
_SHARPER = 1.3  # the least by which another scale must narrow some bins
_HOPELESS = 50.0  # a peak past which equal bins are not worth a try


@dataclass(frozen=True)
class Chooser:
    """`bins` and `nseg` are as the user gave them."""

    margin: Margin
    smoother: Smoother
    bins: int | None
    nseg: int | None

    def best(self) -> Candidate:
        """Tries scales, then refines the promising ones in step, until a fit resolves the data."""
        latest: dict[Iterator[Candidate], Candidate] = {}
        for scales, suffices in self._rounds():
            latest |= {ladder: next(ladder) for ladder in map(self._ladder, scales)}
            best = min(latest.values(), key=_cost)
            if suffices(best):
                break
        ladders = list(latest)
        while latest and not best.resolved:
            reach = _WITHIN_REACH * (100 + best.smoothed.histogram.counts.sum())
            hoped = {ladder: fit.cost - min(fit.hope, reach) for ladder, fit in latest.items()}
            close = [ladder for ladder, cost in hoped.items() if cost < best.cost]
            latest = {ladder: fit for ladder in close if (fit := next(ladder, None))}
            best = min([best, *latest.values()], key=_cost)
        # Segments too coarse for the peaks say little about a scale, so the wrong one may have led.
        return min([best, *chain(*ladders)], key=_cost) if best.misfit > _GROSS else best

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

    def _rounds(self) -> Iterator[tuple[list[Scale], Callable[[Candidate], bool]]]:
        """Scales to try, and what the best fit so far must be to leave no others worth a try."""
        portrait, domain, equal = self.portrait, self._domain, [Scale(*self._domain)]
        # No scale improves on a bin for each possible value.
        if not portrait or self.nseg or domain[1] - domain[0] <= (BINS + 1.5) * portrait.step:
            yield equal, _is_resolved
            return
        peak = portrait.peak(domain)
        is_moderate = peak < max(log(portrait.count) + _TAILED, _PEAKED)
        if is_moderate:
            yield equal, _is_resolved if peak < _PEAKED else _is_plain
        scales = focused(domain, portrait, peak >= _HOPELESS)
        yield [own for own in scales if not is_moderate or own.sharpening > _SHARPER], _is_resolved
        yield on_needles(domain, portrait), _is_resolved
        if not is_moderate and peak < _HOPELESS:
            yield equal, _is_resolved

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
        smoother, previous = self.smoother._replace(dispersion=self.dispersion), inf
        for refinement in _REFINEMENTS:
            coarse = histogram(_FINE if self.bins else _FINE // refinement)
            nseg = self.nseg or SEGMENTS * refinement
            # With about a coefficient for each value, a close fit would swing wildly between them.
            if not is_fixed and nseg / 2 < len(fine.counts) < 1.5 * nseg:
                nseg = 2 * len(fine.counts)
            # One search from the smooth side will do for a first look at a modest sample, as
            # what it misses shows as misfit, and for a large one's detail, which is plain to see.
            is_once = self.is_wary and (counts.sum() < MODEST) == (refinement == 1)
            starts = (_SMOOTH_START,) if is_once else ()
            smoothed = coarse.smoothed(smoother, (nseg,), self.is_wary, starts)
            candidate = judged(smoothed, fine, refinement, self.dispersion)
            if refinement > 2:  # by now each doubling gains much less than the one before
                candidate = candidate._replace(hope=(previous - candidate.cost) / 2 - _STALLED)
            yield candidate
            has_room = 2 * nseg * _BINS_TO_A_SEGMENT <= (self.bins or len(fine.counts))
            if is_fixed or candidate.resolved or not has_room:
                return
            previous = candidate.cost


def _is_resolved(candidate: Candidate) -> bool:
    return candidate.resolved


def _is_plain(candidate: Candidate) -> bool:
    return candidate.misfit < _CLOSE and candidate.smoothed.spline.ED < _SIMPLE


def _cost(candidate: Candidate) -> float:
    return candidate.cost
