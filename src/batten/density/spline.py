"""Eilers and Marx's P-spline in one or two variables, fitted by the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from batten.common import Array, dot
from batten.data import LocalBatches, Numbers, serial_blas
from batten.design import Frame, LoneSmooth
from batten.engine import Smoothing, Sweeper, choose_criterion, fit_plan, observe
from batten.families import Family, ResponseFacts
from batten.formula import column_variable
from batten.smooths import Basis, BSplines, Combined, Penalty

Range = tuple[float, float]

MOST_COEFFICIENTS = 2_500
_MOST_ORDER = 9
_BUSY = 0.6
_VARIABLES = column_variable("0"), column_variable("1")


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
        return _unit_splines(self.nseg[variable], self.degree)


@dataclass(frozen=True)
class Smoother:
    """How to fit a spline. Without `lambda_`, λ minimises AIC, or GCV if the scale is unknown."""

    family: Family
    degree: int
    penalty_order: int
    lambda_: float | None
    bounds: Range = (0.0, np.inf)
    dispersion: float = 1.0  # of the data, against the family's
    caution: float = 1.0  # multiplies the cost of a dimension
    starts: tuple[float, ...] = ()  # of the search for λ, in place of the criterion's

    def __post_init__(self) -> None:
        require_whole("degree", self.degree, 0, _MOST_ORDER)
        require_whole("penalty_order", self.penalty_order, 1, _MOST_ORDER)
        held = self.lambda_
        if held is not None and not (isinstance(held, Real) and 0 <= held < np.inf):
            raise ValueError(
                f"lambda_ must be a finite number from 0 up, or None to choose it, not {held!r}."
            )

    def fit(
        self,
        points: Any,
        y: Array,
        weights: Array,
        ranges: tuple[Range, ...],
        nseg: tuple[int, ...],
    ) -> Spline:
        shape = tuple(count + self.degree for count in nseg)
        if min(shape) <= self.penalty_order or prod(shape) > MOST_COEFFICIENTS:
            raise ValueError(
                f"nseg + degree gives {' × '.join(map(str, shape))} B-splines. There must be more "
                f"than penalty_order, {self.penalty_order}, and at most {MOST_COEFFICIENTS:,}."
            )
        unit = [Numbers((x - a) / (b - a)) for x, (a, b) in zip(points, ranges, strict=True)]
        frame = Frame(
            dict(zip(_VARIABLES, unit, strict=False)), len(y), y=Numbers(y), weights=weights
        )
        mean = float(dot(y, weights) / weights.sum())
        sd = float(dot(y - mean, weights * (y - mean)) / weights.sum()) ** 0.5
        facts = ResponseFacts("y", len(y), mean, sd, float(y.min()), float(y.max()))
        plan, family = _plan(nseg, self.degree, self.penalty_order), self.family.prepared(facts)
        method = "GCV" if family.has_scale else "AIC"
        smoothing = Smoothing(
            choose_criterion(method, family, self.dispersion * self.caution),
            None if self.lambda_ is None else np.full(len(nseg), float(self.lambda_)),
            self.bounds,
        )
        with serial_blas():
            rows = observe(LocalBatches.of([frame]), plan.layout, len(y), not family.quadratic)
            sweeper, constant = Sweeper(*rows), family.constant(facts)
            fit = fit_plan(plan, family, facts, sweeper, smoothing, constant, starts=self.starts)
            columns = np.column_stack([fit.coefficients, fit.inverse.root()])
            raw = fit.design.transform.to_raw(columns)
            # B-splines sum to one, so the intercept joins each of their coefficients.
            columns = raw[plan.layout.spans[1]] + raw[0]
            coef, root = columns[:, 0].copy(), columns[:, 1:]
            covariance = fit.scale * self.dispersion * dot(root, root.T)
        return Spline(
            ranges,
            self.degree,
            self.penalty_order,
            coef.reshape(shape),
            covariance,
            tuple(fit.smoothing_params.tolist()),
            fit.edf,
            fit.totals.deviance,
            fit.converged,
        )


def require_whole(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def checked_range(lower: Any, upper: Any) -> Range:
    """Bounds as a user gave them. One that is not given is infinite."""
    for name, bound in (("xl", lower), ("xr", upper)):
        if bound is not None and not (isinstance(bound, Real) and np.isfinite(float(bound))):
            raise ValueError(f"{name} must be a finite number or None, not {bound!r}.")
    bounds = -np.inf if lower is None else float(lower), np.inf if upper is None else float(upper)
    if bounds[0] >= bounds[1]:
        raise ValueError(
            f"The bounds are in the wrong order: xl, {lower}, must be less than xr, {upper}."
        )
    return bounds


@lru_cache(32)
def _unit_splines(nseg: int, degree: int) -> BSplines:
    return BSplines(np.arange(-degree, nseg + degree + 1) / nseg, degree, 0.0, 1.0)


def _unit_basis(nseg: int, degree: int, order: int) -> Basis:
    splines = _unit_splines(nseg, degree)
    identity = np.eye(splines.size)
    differences = np.diff(identity, order, axis=0)
    return Basis(splines, identity, Penalty(differences, np.ones((1, len(differences)))))


@lru_cache(16)
def _plan(nseg: tuple[int, ...], degree: int, order: int) -> LoneSmooth:
    return LoneSmooth.of({_VARIABLES[j]: _unit_basis(n, degree, order) for j, n in enumerate(nseg)})
