"""Functions of one variable that stand in for any basis that later rows may call for."""

from dataclasses import dataclass

import numpy as np

from batten.common import Array
from batten.smooths import BSplines, Functions

_SAMPLE_WEIGHT = 100.0
_OVERHANG = 0.05  # of an end piece: this far out, its straight continuation still serves


@dataclass(frozen=True)
class Line:
    """A constant and a line, or only the constant for a variable that has no `reach` yet."""

    centre: float
    reach: float

    @property
    def size(self) -> int:
        return 1 + (self.reach > 0)

    def values(self, x: Array, derivative: int = 0) -> Array:
        return np.vander(x - self.centre, self.size, increasing=True)


def grid(values: Array, pieces: int, period: float | None) -> Functions:
    """Cubic B-splines over the sorted values, in so many pieces.

    Each knot is the roundest binary number in its stretch. So the grids of other ranges and other
    streams share their knots with this one, and sums move between them with little or no loss.
    """
    if period is not None:
        values = np.unique(np.append(values % period, [0, period]))
    lower, upper = float(values[0]), float(values[-1])
    if lower == upper:
        return Line(lower, 0.0)
    edges = _stretches(values, pieces)
    unit = 2 ** np.floor(np.log2(np.diff(edges)))
    even, other = (edges[1:] // step * step for step in (2 * unit, unit))
    inner = np.where(even > edges[:-1], even, other)
    breaks = np.unique(np.append(inner, [lower, upper]))
    knots = np.concatenate([[lower] * 3, breaks, [upper] * 3])
    return BSplines(knots, 3, lower, upper, cyclic=period is not None)


def _stretches(values: Array, count: int) -> Array:
    """Edges that are even in the sum of rank, distance and the logarithm of distance.

    The first two are how bases place their knots. The third bridges the gap to a far outlier.
    """
    ranks = np.linspace(0, 1, len(values))
    low, middle, high = np.interp([0.25, 0.5, 0.75], ranks, values)
    first, last = np.arcsinh((values[[0, -1]] - middle) / (high - low))
    logs = np.linspace(first, last, 4 * count)
    ladder = (middle + (high - low) * np.sinh(logs)).clip(values[0], values[-1])
    points = np.union1d(ladder, values[:: 1 + len(values) // (16 * count)])
    measure = np.interp(points, values, ranks) + np.interp(points, values[[0, -1]], [0, 1])
    measure += np.interp(points, ladder, np.linspace(0, 1, len(ladder)))
    return np.unique(np.interp(3 * (np.arange(count) + 0.5) / count, measure, points))


def serves(old: Functions, new: Functions) -> bool:
    """Whether the old functions are about as good as the new, so that no sums need to move."""
    if isinstance(old, Line) and isinstance(new, Line):
        return new.reach <= 2 * old.reach
    if not (isinstance(old, BSplines) and isinstance(new, BSplines)):
        return False
    ends, wanted = _breaks(old), _breaks(new)
    lower, upper = ends[[0, -1]] + _OVERHANG * (ends[[0, -1]] - ends[[1, -2]])
    is_fine = np.diff(wanted.searchsorted(ends[:-1]), append=len(wanted) - 1).max() <= 3
    return bool(is_fine and lower <= new.lower and new.upper <= upper and old.size < 1.5 * new.size)


def nearest(host: Functions, other: Functions | float, sample: Array) -> Array:
    """(host, other): the nearest that the host can come, over its own range, to each function.

    A number stands for the line that is zero there. Most weight goes to the `sample` of values,
    so that what a function does in a gap of the data cannot spoil it at the gap's edge.
    """
    if isinstance(host, BSplines):
        if isinstance(other, BSplines) and _are_same(host, other):
            return np.eye(host.size)
        ends, order = _breaks(host), host.degree + 1
        steps = np.arange((len(ends) - 1) * order + 1) / order
        points = np.interp(steps, np.arange(len(ends)), ends)
        points = np.append(points[: -1 if host.cyclic else None], sample)
        weights = np.repeat([1.0, _SAMPLE_WEIGHT], [len(points) - len(sample), len(sample)])
    else:
        assert isinstance(host, Line)
        points, weights = host.centre + host.reach * np.array([-1.0, 1.0]), np.ones(2)
    roots = np.sqrt(weights)[:, None]
    own = host.values(points) * roots
    wanted = (points - other)[:, None] if isinstance(other, float) else other.values(points)
    gram = own.T @ own
    # Pieces a few rounding errors wide have too few distinct points.
    gram += np.diag(np.finfo(float).eps * gram.diagonal() + np.finfo(float).tiny)
    return np.linalg.solve(gram, own.T @ (wanted * roots))


def _breaks(splines: BSplines) -> Array:
    return np.unique(splines.knots.clip(splines.lower, splines.upper))


def _are_same(first: BSplines, second: BSplines) -> bool:
    return first.degree == second.degree and np.array_equal(first.knots, second.knots)
