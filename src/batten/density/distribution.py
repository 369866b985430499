"""The exponential of a spline as a distribution, on the scale where its bins are even."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from numpy.polynomial.legendre import leggauss

from batten.common import Array
from batten.density.histogram import Smoothed

_NODES, _WEIGHTS = leggauss(4)
_CURVE_CELLS, _SURFACE_CELLS = 12_800, 320
_RISE = 0.1  # the most that a curve's log may change within a cell, if there are enough
_MOST_STEPS = 30


def _quadrature(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Gauss's nodes and weights, a row for each interval."""
    halves = (stops - starts)[:, None] / 2
    return starts[:, None] + halves * (1 + _NODES), halves * _WEIGHTS


@dataclass(frozen=True, eq=False)
class Curve:
    """On [0, 1]: the smooth part, and in each even bin a flat share for any spike."""

    smoothed: Smoothed
    spikes: Array  # each bin's probability beyond the smooth part's

    def logpdf(self, points: Array) -> Array:
        if not self.spikes.any():
            return self.log_smooth(points)
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp(self.log_smooth(points), np.log(self._flat(points[0]))))

    def log_smooth(self, points: Array) -> Array:
        return self.smoothed.at(points) - self._cells[0]

    def cdf(self, u: Array) -> Array:
        cell = (self._edges.searchsorted(u, "right") - 1).clip(0, len(self._edges) - 2)
        return np.where(u < 1, self._below[cell] + self._mass(self._edges[cell], u), 1).clip(0, 1)

    def quantile(self, p: Array) -> Array:
        cell = (self._below.searchsorted(p) - 1).clip(0, len(self._edges) - 2)
        start, stop, wanted = self._edges[cell], self._edges[cell + 1], p - self._below[cell]
        u = np.interp(p, self._below, self._edges).clip(start, stop)
        # The step that follows so small an excess squares it.
        small = 1e-9 * p + 1e-5 * (self._below[cell + 1] - self._below[cell])
        for _ in range(_MOST_STEPS):  # Newton's method, within the cell
            excess = self._mass(start, u) - wanted
            u = (u - excess / np.maximum(np.exp(self.logpdf(u[None])), 1e-300)).clip(start, stop)
            if (abs(excess) <= small).all():
                break
        return np.where((p == 0) | (p == 1), p, u)

    def log_se(self, u: Array) -> Array:
        """Of the smooth part, allowing for its being normalised."""
        rows = self.smoothed.spline.basis(0, u) - self._mean_basis
        variance = np.vecdot(rows @ self.smoothed.spline.covariance, rows)
        return np.asarray(np.sqrt(variance.clip(min=0)))

    @cached_property
    def _edges(self) -> Array:
        """Of cells so short that Gauss's rule is exact to rounding. None holds a knot or a jump."""
        smoothed, bins = self.smoothed, len(self.spikes)
        cells = min(smoothed.spline.steepest / _RISE + 1, _CURVE_CELLS)
        cells = _CURVE_CELLS if smoothed.may_reach_ceiling else cells  # which makes corners
        counts = smoothed.spline.nseg[0], bins * ceil(cells / bins)
        return np.unique(np.concatenate([np.arange(count + 1) / count for count in counts]))

    @cached_property
    def _cells(self) -> tuple[float, Array, Array]:
        """The log of what normalises the smooth part, each cell's nodes, and their probability."""
        nodes, weights = _quadrature(self._edges[:-1], self._edges[1:])
        logs = self.smoothed.at([nodes.ravel()])
        highest = logs.max()
        masses = np.exp(logs - highest).reshape(nodes.shape) * weights
        total = masses.sum() / (1 - self.spikes.sum())
        return float(highest + np.log(total)), nodes, masses / total

    @cached_property
    def _below(self) -> Array:
        flat = self._flat_mass(self._edges[:-1], self._edges[1:])
        return np.append(0, (self._cells[2].sum(axis=1) + flat).cumsum())

    @cached_property
    def _mean_basis(self) -> Array:
        _, nodes, masses = self._cells
        pairs = zip(nodes.T, masses.T, strict=True)
        totals = sum(mass @ self.smoothed.spline.basis(0, u) for u, mass in pairs)
        return np.asarray(totals / masses.sum())

    def _mass(self, starts: Array, stops: Array) -> Array:
        nodes, weights = _quadrature(starts, stops)
        smooth = np.exp(self.log_smooth(nodes.reshape(1, -1))).reshape(nodes.shape)
        return np.asarray(np.vecdot(smooth, weights) + self._flat_mass(starts, stops))

    def _flat_mass(self, starts: Array, stops: Array) -> Array:
        return self._flat((starts + stops) / 2) * (stops - starts)

    def _flat(self, u: Array) -> Array:
        bins = len(self.spikes)
        return bins * self.spikes.take((u * bins).astype(int), mode="clip")


@dataclass(frozen=True, eq=False)
class Surface:
    """On the unit square."""

    smoothed: Smoothed

    def logpdf(self, points: Array) -> Array:
        return self.smoothed.at(points) - self._cells[0]

    def draw(self, uniforms: Array) -> Array:
        """One row of uniform numbers picks a small cell, and two more a place in it."""
        cells = self._cells[1][:-1].searchsorted(uniforms[0], "right")
        return np.asarray((np.divmod(cells, _SURFACE_CELLS) + uniforms[1:]) / _SURFACE_CELLS)

    @cached_property
    def _cells(self) -> tuple[float, Array]:
        """The log of the integral, and the cumulative probability of the cells."""
        edges = np.linspace(0, 1, _SURFACE_CELLS + 1)
        nodes, weights = _quadrature(edges[:-1], edges[1:])
        logs = self.smoothed.on_grid([nodes.ravel()] * 2)
        heights = np.exp(logs - logs.max()).reshape(nodes.shape * 2)
        below = np.einsum("aibj,i,j->ab", heights, weights[0], weights[0]).cumsum()
        return float(logs.max() + np.log(below[-1])), below / below[-1]
