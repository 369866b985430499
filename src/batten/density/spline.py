"""Eilers and Marx's P-spline in one or two variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from batten.common import Array
from batten.smooths import BSplines, Combined

Range = tuple[float, float]

_BUSY = 0.6


@dataclass(frozen=True, eq=False)
class Spline:
    """A fitted sum of B-splines on even knots. Points are a row for each variable."""

    ranges: tuple[Range, ...]
    degree: int
    penalty_order: int
    coef: Array  # an axis for each variable
    covariance: Array
    lambdas: tuple[float, ...]
    ED: float
    deviance: float
    converged: bool

    @property
    def nseg(self) -> tuple[int, ...]:
        return tuple(size - self.degree for size in self.coef.shape)

    @property
    def is_busy(self) -> bool:
        """Whether it uses so many of its coefficients that it may want more."""
        return _BUSY * self.coef.size < self.ED

    @property
    def steepest(self) -> float:
        """The most that it can change along the whole of its first variable, at its top slope."""
        return float(abs(self.coef[1:] - self.coef[:-1]).max()) * self.nseg[0]

    def at(self, points: Any, derivative: int = 0) -> Array:
        """The linear predictor. A derivative is in the first variable."""
        if self.coef.ndim > 1:
            return np.asarray(
                np.vecdot(self.basis(0, points[0]) @ self.coef, self.basis(1, points[1]))
            )
        lower, upper = self.ranges[0]
        values = self._curve.values((points[0] - lower) / (upper - lower), derivative)[:, 0]
        return values / (upper - lower) ** derivative if derivative else values

    def on_grid(self, lines: Sequence[Array]) -> Array:
        """At every combination of one value from each line."""
        if self.coef.ndim == 1:
            return self.at(lines)
        return self.basis(0, lines[0]) @ self.coef @ self.basis(1, lines[1]).T

    def basis(self, variable: int, x: Array) -> Array:
        lower, upper = self.ranges[variable]
        return self._splines(variable).values((x - lower) / (upper - lower))

    @cached_property
    def _curve(self) -> Combined:
        return Combined(self._splines(0), self.coef[:, None])

    def _splines(self, variable: int) -> BSplines:
        return unit_splines(self.nseg[variable], self.degree)


@lru_cache(32)
def unit_splines(nseg: int, degree: int) -> BSplines:
    return BSplines(np.arange(-degree, nseg + degree + 1) / nseg, degree, 0.0, 1.0)
