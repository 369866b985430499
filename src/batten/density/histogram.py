"""Counts in bins that are even on some scale, and the Poisson P-spline through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from batten.common import Array, Indices
from batten.density.scale import Scale
from batten.density.smoother import Smoother, SplineProblem
from batten.density.spline import Spline
from batten.families import Poisson, ResponseFacts

MOST_BINS = {1: 100_000, 2: 1_000}  # along each axis, in one dimension and in two
MODEST = 5000  # points, below which the defaults distrust any rough minimum of AIC

_LEAST_LAMBDA = 1e-7  # for each point
_POINTS_PER_DIMENSION = 8
_WIGGLY = 6.5  # dimensions, at which a second opinion is worth its time
_CALMING, _CALM_START = 1.7, (7.0,)
_DROP = 3
_NEIGHBOURS = 9
_BELL = np.exp(-(np.linspace(-3, 3, 2 * _NEIGHBOURS + 1) ** 2) / 2)
_HEADROOM = 0.7  # above the highest neighbouring centre, in logs


class Counts(Poisson):
    """Counts whose rows are neighbouring bins."""

    def start(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        """A small count says less than its neighbours do. Their mean saves a sweep or two."""
        own, inner = y * weights, slice(_NEIGHBOURS, -_NEIGHBOURS)
        near = np.convolve(own, _BELL)[inner] / np.convolve(weights, _BELL)[inner] * weights
        noise = 3 * np.sqrt(own + 1)
        counts = near.clip(own - noise, own + noise) + 0.01 * min(facts.mean, 1)
        return np.array([np.log(counts / weights)])

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return 0.0  # a density reports no likelihood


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
    def places(self) -> Array:
        """The counted edges along the scale, on which the domain runs from 0 to 1."""
        lower, upper = self.scale.range
        return (self.scale.forward(self.counted) - lower) / (upper - lower)

    @cached_property
    def centres(self) -> Array:
        """Of the counted bins, along the scale."""
        return (self.places[:-1] + self.places[1:]) / 2

    @property
    def exposures(self) -> Array:
        """The size of each counted bin, in even bins."""
        return (self.places[1:] - self.places[:-1]) * self.bins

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
    def exposures(self) -> Array:
        return reduce(np.multiply.outer, [axis.exposures for axis in self.axes]).ravel()

    def smoothed(
        self, smoother: Smoother, nseg: tuple[int, ...], wary: bool, starts: tuple[float, ...] = ()
    ) -> "Smoothed":
        """A `wary` fit second-guesses AIC. `starts` are those of the search for λ."""
        # A polynomial that the penalty leaves free would fall for ever between too few bins.
        occupied = min(len(set(places.tolist())) for places in self.counts.nonzero())
        if occupied < smoother.penalty_order:
            smoother = smoother._replace(penalty_order=occupied)
        total = float(self.counts.sum())
        if wary:  # beside a jump to zero AIC lowers λ without end, and the fit never settles
            lowest, highest = smoother.bounds
            lowest = min(max(_LEAST_LAMBDA * total, lowest), highest)
            smoother = smoother._replace(bounds=(lowest, highest))
        points, exposures = [axis.centres for axis in self.axes], self.exposures
        if len(points) > 1:
            points = list(map(np.ravel, np.meshgrid(*points, indexing="ij")))
        problem = SplineProblem(smoother, points, self.counts.ravel() / exposures, exposures, nseg)
        spline = problem.solved(starts=starts)
        return Smoothed(self, _guarded(problem, spline, total) if wary else spline)


def _guarded(problem: SplineProblem, spline: Spline, total: float) -> Spline:
    """AIC's choice, but for two ways in which it is known to go wrong."""
    wiggles = spline.ED - problem.smoother.penalty_order**spline.coef.ndim
    # On a handful of points it gives each its own peak.
    if wiggles > total / _POINTS_PER_DIMENSION:
        return problem.solved(2.5 + 10 / total, _CALM_START)
    # It often has a second minimum, barely lower than the first, whose wiggles are noise.
    is_suspect = wiggles > _WIGGLY and (total < MODEST or spline.is_busy)
    if is_suspect and spline.ED - problem.likely_dimension(_CALMING, _CALM_START) > _DROP:
        calmer = problem.solved(_CALMING, _CALM_START)
        drop, rise = spline.ED - calmer.ED, calmer.deviance - spline.deviance
        if drop > _DROP and rise < 2 * problem.smoother.dispersion * _CALMING * drop:
            return calmer
    return spline


@dataclass(frozen=True, eq=False)
class Smoothed:
    """The log of the expected count in an even bin, with each axis running from 0 to 1.

    The counts hold the spline only at the bins' centres. After a long empty stretch it can climb
    so steeply that half a bin further on it would take all the probability, so it has a ceiling.
    """

    histogram: Histogram
    spline: Spline

    def at(self, points: Any) -> Array:
        return np.minimum(self.spline.at(points), self._ceiling[self._bins(points)])

    def on_grid(self, lines: Sequence[Array]) -> Array:
        if len(lines) == 1:
            return self.at(lines)
        return np.minimum(self.spline.on_grid(lines), self._ceiling[np.ix_(*self._bins(lines))])

    @property
    def may_reach_ceiling(self) -> bool:
        """Along its first axis."""
        axis = self.histogram.axes[0]
        return bool(self.spline.steepest * axis.exposures.max() / axis.bins / 2 > _HEADROOM)

    def _bins(self, points: Any) -> tuple[Indices, ...]:
        pairs = zip(self.histogram.axes, points, strict=True)
        return tuple(axis.places[1:-1].searchsorted(u, "right") for axis, u in pairs)

    @cached_property
    def _ceiling(self) -> Array:
        logs = self.spline.on_grid([axis.centres for axis in self.histogram.axes])
        for _ in range(logs.ndim):  # the highest of three neighbours, along each axis in turn
            padded = np.concatenate([logs[:1], logs, logs[-1:]])
            logs = np.maximum(np.maximum(padded[:-2], padded[2:]), logs).T
        return logs + _HEADROOM
