"""Counts in bins that are even on some scale, and the Poisson P-spline through them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from batten.common import Array
from batten.density.scale import Scale
from batten.density.spline import Smoother, Spline

_POINTS_PER_DIMENSION = 8
_SPARSE_GAMMA = 2.5


@dataclass(frozen=True, eq=False)
class Axis:
    """`bins` even bins on a scale, and the edges that points were counted between.

    For rounded values the two differ: each counted bin holds whole steps.
    """

    name: str
    scale: Scale
    bins: int
    counted: Array

    @cached_property
    def edges(self) -> Array:
        return self.scale.edges(self.bins)

    @cached_property
    def centres(self) -> Array:
        """Of the counted bins, on the scale."""
        places = self.scale.forward(self.counted)
        return (places[:-1] + places[1:]) / 2

    @cached_property
    def exposures(self) -> Array:
        """The size of each counted bin on the scale, in even bins."""
        lower, upper = self.scale.range
        return np.diff(self.scale.forward(self.counted)) * (self.bins / (upper - lower))

    def to_unit(self, x: Array) -> Array:
        """From 0 to 1 along the scale. A point outside goes to the nearer end."""
        lower, upper = self.scale.range
        return ((self.scale.forward(x) - lower) / (upper - lower)).clip(0, 1)

    def from_unit(self, u: Array) -> Array:
        scale, (lower, upper) = self.scale, self.scale.range
        x = scale.backward(lower + u * (upper - lower)).clip(scale.lower, scale.upper)
        return np.select([u == 0, u == 1], [scale.lower, scale.upper], x)

    def log_slope(self, x: Array) -> Array:
        """Of `to_unit`, and so −∞ outside."""
        lower, upper = self.scale.range
        inside = x.clip(self.scale.lower, self.scale.upper)
        return np.where(x == inside, np.log(self.scale.slope(inside) / (upper - lower)), -np.inf)


@dataclass(frozen=True, eq=False)
class Histogram:
    axes: tuple[Axis, ...]
    counts: Array  # without the spikes

    @property
    def centres(self) -> list[Array]:
        return [a.ravel() for a in np.meshgrid(*(a.centres for a in self.axes), indexing="ij")]

    @property
    def exposures(self) -> Array:
        return reduce(np.multiply.outer, [axis.exposures for axis in self.axes]).ravel()

    def smoothed(self, smoother: Smoother, nseg: tuple[int, ...]) -> Spline:
        """The log of the expected count in an even bin."""
        # A polynomial that the penalty leaves free would fall for ever between too few bins.
        occupied = min(len(np.unique(places)) for places in self.counts.nonzero())
        smoother = replace(smoother, penalty_order=min(smoother.penalty_order, occupied))
        exposures, ranges = self.exposures, tuple(axis.scale.range for axis in self.axes)
        rows = self.centres, self.counts.ravel() / exposures, exposures, ranges, nseg
        spline = smoother.fit(*rows)
        # On a handful of points AIC is apt to give each its own peak.
        most = smoother.penalty_order ** len(nseg) + self.counts.sum() / _POINTS_PER_DIMENSION
        if smoother.lambda_ is None and most < spline.ED:
            return replace(smoother, gamma=_SPARSE_GAMMA).fit(*rows)
        return spline
