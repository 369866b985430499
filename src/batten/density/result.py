"""A fitted density."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from batten import storage
from batten.common import Array, tail_share
from batten.data import in_parallel
from batten.density.distribution import Curve, Surface
from batten.density.histogram import Axis, Smoothed
from batten.density.pspline import PSpline
from batten.density.smoother import require_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BLOCK = 8192
_MOST_DRAWS = 10**9


@dataclass(frozen=True, eq=False, repr=False)
class DensityResult:
    """A distribution, as `density_estimate` returns it. It is immutable and holds no raw points.

    Its functions take a number or an array of any shape, and give NaN for NaN. In two dimensions
    points have shape (..., 2); `grid`, `bin_width` and `lambda_` are pairs; and `density[i, j]`
    belongs to `grid[0][i]` and `grid[1][j]`.
    """

    smoothed: Smoothed
    spikes: Array  # a row of much repeated values, and a row of their counts
    n_outside: int

    def __repr__(self) -> str:
        names = ", ".join(repr(axis.name) for axis in self._axes)
        bins = "×".join(str(axis.bins) for axis in self._axes)
        return f"DensityResult({names}, bins={bins}, ED={self.smoothed.spline.ED:.2f})"

    @property
    def grid(self) -> Any:
        """The midpoints of the bins."""
        return _one_or_pair([(axis.edges[:-1] + axis.edges[1:]) / 2 for axis in self._axes])

    @property
    def bin_width(self) -> Any:
        """A number, or an array where the bins are unequal."""
        return _one_or_pair(self._widths)

    @property
    def domain(self) -> Any:
        """`(xl, xr)`, outside which the density is zero."""
        ends = zip(*[(a.scale.lower, a.scale.upper) for a in self._axes], strict=True)
        return tuple(_one_or_pair(list(end)) for end in ends)

    @property
    def mu(self) -> Array:
        """The fitted count in each bin."""
        middles = [(np.arange(axis.bins) + 0.5) / axis.bins for axis in self._axes]
        logs = self.smoothed.on_grid(middles)
        smooth = np.exp(logs - logs.max())
        return np.asarray(
            smooth * (self.smoothed.histogram.counts.sum() / smooth.sum()) + self._spiked
        )

    @property
    def density(self) -> Array:
        """Each bin's share of `mu`, over its width."""
        mu, (first, *others) = self.mu, self._widths
        return np.asarray((mu.T / (mu.sum() * first)).T / prod(others))

    @property
    def lambda_(self) -> Any:
        """The weight of the penalty."""
        return _one_or_pair(list(self.smoothed.spline.lambdas))

    @property
    def pspline(self) -> Any:
        """The `PSpline` through the counts, on the scale where the bins are equal.

        In two dimensions, the tensor product, with its `coef`, `ED` and `deviance`.
        """
        spline, exposures = self.smoothed.spline, self.smoothed.histogram.exposures
        if len(self._axes) > 1:
            return spline
        if np.allclose(exposures, 1):
            exposures = np.ones(len(exposures))
        lower, upper = self._axes[0].scale.range
        x, y = (
            lower + (upper - lower) * self._axes[0].centres,
            self.smoothed.histogram.counts / exposures,
        )
        spline = replace(spline, ranges=((lower, upper),))
        settings = spline.nseg[0], spline.degree, self.lambda_, spline.penalty_order
        return PSpline(x, y, *settings, exposures, "poisson", spline=spline)

    def pdf(self, x: Any) -> Array:
        """The density at `x`: zero outside the domain, and with integral 1."""
        return np.exp(self.logpdf(x))

    def logpdf(self, x: Any) -> Array:
        """The log of the density at `x`, which stays accurate where `pdf` underflows."""
        return self._at(x, self._logpdf)

    def cdf(self, x: Any) -> Array:
        """The probability of a value at or below `x`. One dimension only."""
        curve = self._curve("cdf")
        return self._at(x, lambda points: curve.cdf(self._unit(points)[0]))

    def quantile(self, p: Any) -> Array:
        """The inverse of `cdf`, for `p` from 0 to 1. One dimension only."""
        curve, levels = self._curve("quantile"), np.asarray(p, float)
        if (bad := (levels < 0) | (levels > 1)).any():
            raise ValueError(f"p must lie between 0 and 1, not {levels[bad][0]:g}.")
        return self._at(levels, lambda points: self._axes[0].from_unit(curve.quantile(points[0])))

    def sample(self, n: int, seed: Any = None) -> Array:
        """`n` random draws, (n,) or (n, 2). `seed` is a number or a NumPy `Generator`."""
        require_whole("n", n, 0, _MOST_DRAWS)
        random = np.random.default_rng(seed)
        if isinstance(self._law, Curve):
            return self.quantile(random.random(n))
        places = zip(self._axes, self._law.draw(random.random((3, n))), strict=True)
        return np.column_stack([axis.from_unit(u) for axis, u in places])

    def confidence_intervals(self, x: Any, level: float = 0.95) -> Array:
        """Pointwise limits for the density at `x`, of shape (n, 2). One dimension only."""
        curve = self._curve("confidence_intervals")
        x, z = np.atleast_1d(np.asarray(x, float)), -ndtri(tail_share(level))
        (axis,), logs = self._axes, self.logpdf(x)
        reach = z * self._at(x, lambda points: curve.log_se(self._unit(points)[0]))
        # In a long empty stretch the log is all but unknown, yet one bin's count still limits it.
        one_point = np.exp(axis.log_slope(x)) * axis.bins / self._total
        most = (np.exp(logs / 2) + z * np.sqrt(one_point)) ** 2
        with np.errstate(over="ignore"):
            return np.stack([np.exp(logs - reach), np.minimum(np.exp(logs + reach), most)], -1)

    def plot(self) -> "Figure":
        """A Matplotlib figure of the density over its histogram. It is not shown."""
        from batten.density.drawing import draw

        return draw(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result for `batten.load`. An old file is replaced only by a complete one."""
        storage.save(self, path)

    @property
    def _axes(self) -> tuple[Axis, ...]:
        return self.smoothed.histogram.axes

    @property
    def _widths(self) -> list[Any]:
        return [
            a.edges[1:] - a.edges[:-1] if a.scale.foci else (a.scale.upper - a.scale.lower) / a.bins
            for a in self._axes
        ]

    @property
    def _spiked(self) -> Array:
        """The spikes' count in each bin. A surface has none."""
        if not self.spikes.size:
            return np.zeros([axis.bins for axis in self._axes])
        return np.histogram(self.spikes[0], self._axes[0].edges, weights=self.spikes[1])[0]

    @property
    def _total(self) -> float:
        return float(self.smoothed.histogram.counts.sum() + self.spikes[1].sum())

    @cached_property
    def _law(self) -> Curve | Surface:
        if len(self._axes) > 1:
            return Surface(self.smoothed)
        return Curve(self.smoothed, self._spiked / self._total)

    def _curve(self, method: str) -> Curve:
        if not isinstance(self._law, Curve):
            raise ValueError(f"{method} needs one dimension. Estimate the density of one column.")
        return self._law

    def _unit(self, points: Array) -> Array:
        return np.array([axis.to_unit(x) for axis, x in zip(self._axes, points, strict=True)])

    def _logpdf(self, points: Array) -> Array:
        slopes = sum(axis.log_slope(x) for axis, x in zip(self._axes, points, strict=True))
        return np.asarray(self._law.logpdf(self._unit(points)) + slopes)

    def _at(self, x: Any, function: Callable[[Array], Array]) -> Array:
        """Apply a function of a row for each dimension, to blocks that stay in cache."""
        given, size = np.asarray(x, float), len(self._axes)
        if size > 1 and given.shape[-1:] != (size,):
            raise ValueError(f"Points in two dimensions have shape (n, 2), not {given.shape}.")
        points = given.reshape(-1, size)
        values, known = np.full(len(points), np.nan), np.flatnonzero(~np.isnan(points).any(axis=1))
        blocks = [known[start : start + _BLOCK] for start in range(0, len(known), _BLOCK)]
        found = in_parallel(lambda rows: function(points[rows].T), blocks)
        for rows, block in zip(blocks, found, strict=True):
            values[rows] = block
        return values.reshape(given.shape[:-1] if size > 1 else given.shape)[()]


def _one_or_pair(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)
