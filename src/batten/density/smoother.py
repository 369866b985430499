"""Fitting a P-spline with the engine."""

from functools import lru_cache
from math import prod, sqrt
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from batten.common import Array, dot
from batten.data import Column, LocalBatches, Numbers
from batten.density.spline import Range, Spline, unit_splines
from batten.design import Frame, LoneSmooth
from batten.engine import Criterion, Problem, Smoothing, Sweeper, choose_criterion, freedom, observe
from batten.families import Family, ResponseFacts
from batten.formula import Variable, column_variable
from batten.smooths import Basis, Penalty

MOST_COEFFICIENTS = 2_500
_MOST_ORDER = 9
_VARIABLES = column_variable("0"), column_variable("1")


class Smoother(NamedTuple):
    """How to fit a spline. Without `lambda_`, λ minimises AIC, or GCV if the scale is unknown."""

    family: Family
    degree: int
    penalty_order: int
    lambda_: float | None
    bounds: Range = (0.0, np.inf)
    dispersion: float = 1.0  # of the data, against the family's

    def checked(self) -> Self:
        require_whole("degree", self.degree, 0, _MOST_ORDER)
        require_whole("penalty_order", self.penalty_order, 1, _MOST_ORDER)
        held = self.lambda_
        if held is not None and not (isinstance(held, Real) and 0 <= held < np.inf):
            raise ValueError(
                f"lambda_ must be a finite number from 0 up, or None to choose it, not {held!r}."
            )
        return self

    def criterion(self, caution: float = 1.0) -> Criterion:
        """`caution` multiplies the cost of a dimension."""
        method = "GCV" if self.family.has_scale else "AIC"
        return choose_criterion(method, self.family, self.dispersion * caution)


class SplineProblem:
    """Some data, opened once for any number of searches. Points are on [0, 1], a row for each."""

    @np.errstate(all="ignore")
    def __init__(
        self, smoother: Smoother, points: Any, y: Array, weights: Array, nseg: tuple[int, ...]
    ) -> None:
        self.smoother = smoother
        family, degree, order, lambda_, bounds, _ = smoother
        self._shape = shape = tuple([count + degree for count in nseg])
        if min(shape) <= order or prod(shape) > MOST_COEFFICIENTS:
            raise ValueError(
                f"nseg + degree gives {' × '.join(map(str, shape))} B-splines. There must be more "
                f"than penalty_order, {order}, and at most {MOST_COEFFICIENTS:,}."
            )
        columns: dict[Variable, Column] = dict(zip(_VARIABLES, map(Numbers, points), strict=False))
        frames = LocalBatches.of([Frame(columns, len(y), y=Numbers(y), weights=weights)])
        plan, facts = _plan(nseg, degree, order), _facts(y, weights)
        sweeper = Sweeper(*observe(frames, plan.layout, len(y), not family.quadratic))
        held = None if lambda_ is None else np.full(len(nseg), float(lambda_))
        smoothing = Smoothing(smoother.criterion(), held, bounds)
        family = family.prepared(facts)
        self._problem = Problem.of(plan, family, facts, sweeper, smoothing, family.constant(facts))
        self._latest = self._problem.opening

    @np.errstate(all="ignore")
    def likely_dimension(self, caution: float, starts: tuple[float, ...]) -> float:
        """About the ED that `solved` would give, from the latest sums and so with no sweep."""
        search = self._problem.search(self.smoother.criterion(caution), starts)
        return freedom(search.glance(self._latest).profile)

    @np.errstate(all="ignore")
    def solved(self, caution: float = 1.0, starts: tuple[float, ...] = ()) -> Spline:
        """`starts` are as in `Criterion.starts`, whose place they take."""
        smoother, design = self.smoother, self._problem.design
        search = self._problem.search(smoother.criterion(caution), starts)
        solution = search.solved()
        point = search.reweighted(solution)
        profile, self._latest = point.profile, point.sums
        deviance = 2 * max(profile.plain_loss, 0.0)
        dimension, variance = freedom(profile), smoother.dispersion
        if smoother.family.has_scale:
            variance *= deviance / max(point.sums.rows - dimension, 1e-10)

        def of_splines(coefficients: Array) -> Array:
            """B-splines sum to one, so the intercept joins each of their coefficients."""
            raw = design.transform.to_raw(coefficients)
            return np.asarray(raw[design.layout.spans[1]] + raw[0])

        root, held = of_splines(profile.inverse.root()), smoother.lambda_
        size = len(self._shape)
        return Spline(
            ((0.0, 1.0),) * size,
            smoother.degree,
            smoother.penalty_order,
            of_splines(profile.coefficients).reshape(self._shape),
            variance * dot(root, root.T),
            tuple(np.exp(point.x).tolist()) if held is None else (float(held),) * size,
            dimension,
            deviance,
            solution.converged,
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


def _facts(y: Array, weights: Array) -> ResponseFacts:
    shares = weights / weights.sum()
    mean = float(dot(y, shares))
    sd = sqrt(dot((y - mean) ** 2, shares))
    return ResponseFacts("y", len(y), mean, sd, float(y[y.argmin()]), float(y[y.argmax()]))


def _unit_basis(nseg: int, degree: int, order: int) -> Basis:
    splines = unit_splines(nseg, degree)
    identity = np.eye(splines.size)
    differences = np.diff(identity, order, axis=0)
    return Basis(splines, identity, Penalty(differences, np.ones((1, len(differences)))))


@lru_cache(16)
def _plan(nseg: tuple[int, ...], degree: int, order: int) -> LoneSmooth:
    return LoneSmooth.of({_VARIABLES[j]: _unit_basis(n, degree, order) for j, n in enumerate(nseg)})
