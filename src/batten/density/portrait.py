"""What a column is like: where its weight lies, whether it is rounded, and any repeated value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from batten.common import Array
from batten.density.points import Cells, Margin

_CELLS = 4096
_HEAVIEST_CELL = 1 / 256
_MOST_PASSES = 6
_QUANTILES = 128


@dataclass(frozen=True)
class Portrait:
    """Occupied cells, each holding either a single value or little of the weight."""

    lowest: Array
    highest: Array
    weights: Array

    @classmethod
    def of(cls, margin: Margin) -> Self:
        edges = np.linspace(*margin.extent, _CELLS + 1)
        for _ in range(_MOST_PASSES):
            cells = margin.cells(edges)
            lowest, highest, weights = (part[cells.lowest <= cells.highest] for part in cells)
            total = weights.sum()
            heavy = (weights > max(_HEAVIEST_CELL * total, 16)) | (weights > total / 32)
            heavy &= lowest < highest
            if not heavy.any():
                break
            parts = (2 + _CELLS * weights[heavy] / weights[heavy].sum()).astype(int)
            finer = map(np.linspace, lowest[heavy], highest[heavy], parts)
            edges = np.append(np.unique(np.concatenate([lowest, *finer])), highest[-1])
        return cls(lowest, highest, weights)

    @cached_property
    def step(self) -> float:
        """The spacing of rounded values, or 0 if they are not rounded."""
        if not ((self.lowest == self.highest) & (self.weights > 1.5)).any():
            return 0.0
        gaps = self.lowest[1:] - self.highest[:-1]
        support = np.minimum(self.weights[1:], self.weights[:-1])
        # The smallest gap would do, but for a few values that escaped the rounding.
        for guess in np.quantile(gaps, [0.5, 0], weights=support, method="inverted_cdf"):
            steps = (gaps / guess).round()
            fits = (abs(gaps / guess - steps) < 0.02) & (steps > 0) & (steps < 1e4)
            if support[fits].sum() >= 0.9 * support.sum():
                return float(gaps[fits].sum() / steps[fits].sum())
        return 0.0

    @cached_property
    def spikes(self) -> Array:
        """In each cell, the weight by which one repeated value towers over its neighbours."""
        weights, total = self.weights, self.weights.sum()
        adjacent = self.lowest[1:] - self.highest[:-1] < (1.5 * self.step or np.inf)
        beside = np.maximum(
            np.append(0, weights[:-1] * adjacent), np.append(weights[1:] * adjacent, 0)
        )
        towers = weights > 4 * beside + max(min(20, total / 4), total / 200, 4)
        return np.where(towers & (self.lowest == self.highest), weights - np.maximum(beside, 1), 0)

    @cached_property
    def count(self) -> float:
        """The number of points that are not in spikes."""
        return float(self.weights.sum() - self.spikes.sum())

    @cached_property
    def quantiles(self) -> Array:
        """Evenly spaced ones of those points, with rounded values spread over their step."""
        after = (self.weights - self.spikes).cumsum()
        levels = np.append(0, after.repeat(2)[:-1])
        values = np.column_stack([self.lowest - self.step / 2, self.highest + self.step / 2])
        wanted = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * self.count
        return np.asarray(np.interp(wanted, levels, values.ravel()))

    def snapped(self, edges: Array) -> Array:
        """Edges moved to halfway between rounded values, the outer two outwards."""
        if not self.step:
            return edges
        origin = self.lowest[self.weights.argmax()]
        places = (edges - origin) / self.step
        firsts = np.append(np.ceil(places[:-1] - 1e-6), np.floor(places[-1] + 1e-6) + 1)
        moved = origin + (firsts - 0.5) * self.step
        moved[[0, -1]] = min(moved[0], self.lowest[0]), max(moved[-1], self.highest[-1])
        return np.asarray(moved)
