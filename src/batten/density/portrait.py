"""What a column is like: where its weight lies, whether it is rounded, and any repeated value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from batten.common import Array, Mask
from batten.density.points import Margin
from batten.density.spline import Range

_CELLS = 4096
_HEAVIEST_CELL = 1 / 256
_MOST_PASSES = 6
_QUANTILES = 128
_LEVELS = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
_FEW, _COMMON = 6, 10  # points
_FEWEST_VALUES, _UNEVEN = 30, 2.7
_COPIED = 1.3  # fewer copies than this do no harm
_MEDIAN_OF_SQUARED_NORMAL = 0.455


@dataclass(frozen=True)
class Portrait:
    """Occupied cells, each holding either a single value or little of the weight."""

    lowest: Array
    highest: Array
    weights: Array

    @classmethod
    def of(cls, margin: Margin) -> Self:
        if margin.size <= _CELLS:
            edges = np.concatenate([margin.values(), margin.extent[1:]])
        else:
            edges = np.linspace(*margin.extent, _CELLS + 1)
        for _ in range(_MOST_PASSES):
            cells = margin.cells(edges)
            occupied = (cells.lowest <= cells.highest).nonzero()[0]
            lowest, highest, weights = (part[occupied] for part in cells)
            total = weights.sum()
            heaviest = min(max(_HEAVIEST_CELL * total, 16), total / 32)
            heavy = (weights > heaviest) & (lowest < highest)
            if not np.count_nonzero(heavy):
                break
            parts = (2 + _CELLS * weights[heavy] / weights[heavy].sum()).astype(int)
            finer = map(np.linspace, lowest[heavy], highest[heavy], parts)
            edges = np.append(np.unique(np.concatenate([lowest, *finer])), highest[-1])
        return cls(lowest, highest, weights)

    @cached_property
    def step(self) -> float:
        """The spacing of rounded values, or 0 if they are not rounded."""
        if not self._has_repeats:
            return 0.0
        gaps, support = self._gaps, np.minimum(self.weights[1:], self.weights[:-1])
        # The smallest gap would do, but for a few values that escaped the rounding.
        for guess in np.quantile(gaps, [0.5, 0], weights=support, method="inverted_cdf"):
            steps = (gaps / guess).round()
            fits = (abs(gaps / guess - steps) < 0.02) & (steps > 0) & (steps < 1e4)
            # Where values are common a step skips none, as it would after a change of units.
            skips = (steps > 1) & (support >= _COMMON)
            if support @ fits >= 0.9 * support.sum() and support @ skips < 0.3 * support.sum():
                return float(gaps[fits].sum() / steps[fits].sum())
        return 0.0

    @cached_property
    def grain(self) -> float:
        """The step, or the usual gap between values that repeat though they are uneven."""
        if self.step or not self._has_repeats:
            return self.step
        is_tied = self._is_single.all() and np.median(self.weights) > 2
        return float(np.median(self._gaps)) if is_tied and not self._is_scattered else 0.0

    @cached_property
    def heaping(self) -> float:
        """The variance between neighbouring values, in Poisson variances, if it is large.

        People favour round numbers, units get converted, and rows get copied. None of these is a
        feature of the density.
        """
        if not self._has_repeats:
            return 1.0
        counts, least = self.weights, 25  # fewer values could be a true peak
        if self.grain and not self.step:
            counts, least = counts * self.grain / np.gradient(self.lowest), 12
        counts = counts[(self.weights >= _COMMON) & self._is_single]
        clumping = self._copies + float(((self._towers - self.spikes) ** 2).sum() / self.count)
        if not self.grain or len(counts) < least:
            return clumping
        # Roots of Poisson counts have variance 1/4, and a fourth difference multiplies it by 70.
        ratio = np.median(np.diff(np.sqrt(counts), 4) ** 2) / (70 / 4 * _MEDIAN_OF_SQUARED_NORMAL)
        return max(clumping, float(ratio) if ratio > 3 else 1.0)

    @cached_property
    def spikes(self) -> Array:
        """The few towers that stand out among any others. Many alike are heaping instead."""
        if not self._has_repeats:
            return np.zeros(len(self.weights))
        fourth = np.sort(np.append(self._towers, np.zeros(3)))[-4]
        return np.where(self._towers > 5 * fourth, self._towers, 0)

    @cached_property
    def _towers(self) -> Array:
        """In each cell, the weight by which one repeated value towers over its neighbours."""
        weights, total = self.weights, self.weights.sum()
        least = max(min(20, total / 4), total / 200, 4)
        adjacent = self._gaps < (1.5 * self.step or np.inf)
        beside = np.maximum(
            np.append(0, weights[:-1] * adjacent), np.append(weights[1:] * adjacent, 0)
        )
        towers = weights > 4 * beside + least
        return np.where(towers & self._is_single, weights - np.maximum(beside, 1), 0)

    @cached_property
    def count(self) -> float:
        """The number of points that are not in spikes."""
        return float(self._unspiked.sum())

    @cached_property
    def quantiles(self) -> Array:
        """Evenly spaced ones of those points, with rounded values spread over their step."""
        weights = self._unspiked
        after, wanted = weights.cumsum(), _LEVELS * self.count
        cells = after.searchsorted(wanted)
        highest, left = self.highest[cells], (after[cells] - wanted) / weights[cells]
        widths = highest - self.lowest[cells] + self.step
        return np.asarray(highest + self.step / 2 - left * widths)

    def peak(self, domain: Range) -> float:
        """The density of the densest tenth, or next to an end, against an even spread."""
        quantiles, span = self.quantiles, int(_QUANTILES * min(max(15 / self.count, 0.1), 0.6))
        spans = quantiles[span:] - quantiles[:-span]
        steps = [min(spans[spans > 0].tolist(), default=0) / span]
        if (few := span // 3) * self.count > 10 * _QUANTILES:
            steps += [(quantiles[few] - domain[0]) / few, (domain[1] - quantiles[-1 - few]) / few]
        least = min([step for step in steps if step > 0], default=np.inf)
        return float((domain[1] - domain[0]) / _QUANTILES / least)

    def commonest(self, centre: float, reach: float) -> float:
        """The largest share that one value has of the points within `reach` of `centre`."""
        near = (self.highest >= centre - reach) & (self.lowest <= centre + reach)
        repeats = self._unspiked[near & self._is_single]
        return float(repeats.max(initial=0) / self._unspiked[near].sum())

    def crowding(self, domain: Range) -> Array:
        """About how far from each end of the domain the first few points lie."""
        weights, found = self._unspiked, []
        for gaps, order in (self.highest - domain[0], 1), (domain[1] - self.lowest, -1):
            within = weights[::order].cumsum()
            cell = min(int(within.searchsorted(_FEW)), len(within) - 1)
            # Inside a cell, allow for a pole as sharp as 1 / √x.
            found.append(gaps[::order][cell] * min(_FEW / within[cell], 1) ** 2)
        return np.array(found)

    def snapped(self, edges: Array) -> Array:
        """Edges moved to halfway between rounded values, the outer two outwards."""
        if not self.step:
            return self._between_values(edges)
        origin = self.lowest[self.weights.argmax()]
        places = (edges - origin) / self.step
        firsts = np.append(np.ceil(places[:-1] - 1e-6), np.floor(places[-1] + 1e-6) + 1)
        moved = origin + (firsts - 0.5) * self.step
        moved[[0, -1]] = min(moved[0], self.lowest[0]), max(moved[-1], self.highest[-1])
        return np.asarray(moved)

    def _between_values(self, edges: Array) -> Array:
        """Each uneven value reaches halfway to the next, but not far into a wide gap."""
        gaps = np.pad(self._gaps, 1, constant_values=self.grain)
        reach = np.minimum(gaps / 2, 3 * self.grain)
        starts, stops = self.lowest - reach[:-1], self.lowest + reach[1:]
        stops[:-1] = np.where(reach < gaps / 2, np.append(0, stops), np.append(starts, 0))[1:-1]
        nearest = (starts.searchsorted(edges, "right") - 1).clip(min=0)
        within = (starts[nearest] <= edges) & (edges < stops[nearest])
        moved = np.where(edges <= self.lowest[nearest], starts[nearest], stops[nearest])
        return np.append(np.where(within, moved, edges)[:-1], max(edges[-1], stops[-1]))

    @cached_property
    def _is_single(self) -> Mask:
        """Which cells hold one value."""
        return np.asarray(self.lowest == self.highest)

    @cached_property
    def _unspiked(self) -> Array:
        return self.weights - self.spikes

    @cached_property
    def _has_repeats(self) -> bool:
        return bool(np.count_nonzero(self._is_single & (self.weights > 1.5)))

    @property
    def _copies(self) -> float:
        """How many times a point's value was given, where that is much more than once."""
        if not self._is_scattered:
            return 1.0
        # A few favourite values say nothing about the others.
        counts = np.sort(self.weights[self._is_single & (self._towers == 0)])[:-3]
        mean = float(counts @ counts / counts.sum()) if len(counts) else 1.0
        return mean if mean > _COPIED else 1.0

    @cached_property
    def _is_scattered(self) -> bool:
        """Whether the values lie as random draws do, so that a repeat is a copy and no new draw.

        For a quarter of draws, one neighbour is over 7 times as far as the other. On a grid it is
        at most twice as far, where the units were changed.
        """
        singles = self._is_single[1:-1]
        if self.step or np.count_nonzero(singles) < _FEWEST_VALUES:
            return False
        ratios = abs(np.diff(np.log(self._gaps)))[singles]
        return bool(np.quantile(ratios, 0.75) > np.log(_UNEVEN))

    @cached_property
    def _gaps(self) -> Array:
        return self.lowest[1:] - self.highest[:-1]
