"""One P-spline through x and y, with Eilers and Marx's arguments."""

from dataclasses import dataclass, field, replace
from math import factorial
from typing import Any, Self

import numpy as np

from batten.common import Array, suggestion
from batten.data import open_source, serial_blas
from batten.density.smoother import (
    MOST_COEFFICIENTS,
    Smoother,
    SplineProblem,
    checked_range,
    require_whole,
)
from batten.density.spline import Spline
from batten.design import Reader, Response, weights_apart
from batten.families import resolve
from batten.fitting import report_missing
from batten.formula import column_variable

# The slope of the mean in the linear predictor, as a polynomial in the mean.
_SLOPES = {"gaussian": (1, 0, 0), "poisson": (0, 1, 0), "binomial": (0, 1, -1)}


@dataclass(eq=False, repr=False)
class PSpline:
    """A smooth curve through `x` and `y`: B-splines on even knots, with a difference penalty.

    Parameters
    ----------
    x, y
        Arrays of equal length. Rows with a missing value are left out, with a warning.
    nseg, degree
        The number of equal segments, and the degree of the B-splines on them.
    lambda_
        The fit minimises deviance + λ·(sum of squared differences of the coefficients). With
        None, `fit` chooses λ, by GCV for "gaussian" and by AIC otherwise, and stores it here.
    penalty_order
        The order of those differences.
    weights
        One for each row, as in `gam`. For binomial proportions, the numbers of trials.
    family
        "gaussian", "poisson" (log link) or "binomial" (logit link).

    Examples
    --------
    >>> curve = PSpline(x, y, lambda_=None).fit()
    >>> curve.predict([0.25, 0.5]), curve.derivative(0.5), curve.ED
    """

    x: Any
    y: Any
    nseg: int = 20
    degree: int = 3
    lambda_: float | None = 10.0
    penalty_order: int = 2
    weights: Any = None
    family: str = "gaussian"
    spline: Spline | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self._smoother()

    def __repr__(self) -> str:
        state = "not fitted" if self.spline is None else f"ED={self.ED:.2f}"
        return f"PSpline(nseg={self.nseg}, lambda_={self.lambda_}, family={self.family!r}, {state})"

    def fit(self, xl: float | None = None, xr: float | None = None) -> Self:
        """Fit on knots from `xl` to `xr`, by default the range of `x`, and return this object."""
        smoother, bounds = self._smoother(), checked_range(xl, xr)
        x, y = column_variable("x"), column_variable("y")
        weight, extra = weights_apart(self.weights)
        reader = Reader({x: "number"}, Response((y,), smoother.family), weight)
        (chunk,) = open_source({"x": self.x, "y": self.y}, extra).read(reader.wants)
        frame, missing = reader.frame(chunk)
        if not frame.size:
            raise ValueError("x and y are empty, or every row has a missing value or no weight.")
        report_missing(missing)
        values = frame.numbers(x)
        least, most = float(values.min()), float(values.max())
        if least == most:
            raise ValueError(f"x is constant, {least:g}, and a curve needs two or more values.")
        if least < bounds[0] or most > bounds[1]:
            raise ValueError(
                f"x runs from {least:g} to {most:g}, which xl and xr must cover. Widen them."
            )
        lower, upper = least if xl is None else bounds[0], most if xr is None else bounds[1]
        points = [(values - lower) / (upper - lower)]
        with serial_blas():
            spline = SplineProblem(smoother, points, *frame.response(), (self.nseg,)).solved()
        self.spline = replace(spline, ranges=((lower, upper),))
        self.lambda_ = self.spline.lambdas[0]
        return self

    @property
    def coef(self) -> Array:
        """The `nseg + degree` coefficients of the B-splines, on the scale of the link."""
        return self._fitted.coef.copy()

    @property
    def ED(self) -> float:
        """The effective dimension: the trace of the hat matrix."""
        return self._fitted.ED

    @property
    def deviance(self) -> float:
        """The deviance; for "gaussian", the weighted sum of squared residuals."""
        return self._fitted.deviance

    @property
    def fitted_values(self) -> Array:
        """The mean at each `x`."""
        return self.predict(self.x)

    def predict(self, x: Any) -> Array:
        """The mean at `x`. Beyond the knots, the linear predictor goes on as a straight line."""
        return self.derivative(x, 0)

    def derivative(self, x: Any, order: int = 1) -> Array:
        """The exact derivative of `predict` at `x`."""
        require_whole("order", order, 0, 20)
        at = np.asarray(x, float)
        eta = [self._fitted.at([at.ravel()], k) / factorial(k) for k in range(order + 1)]
        # Taylor coefficients of the mean follow one by one from mean′ = slope(mean) · eta′.
        constant, linear, square = _SLOPES[self.family]
        mean: list[Any] = [resolve(self.family).response(eta[0][None])]
        slope = []
        for k in range(order):
            squared = sum(mean[j] * mean[k - j] for j in range(k + 1))
            slope.append(constant * (k == 0) + linear * mean[k] + square * squared)
            mean.append(sum(slope[k - j] * (j + 1) * eta[j + 1] for j in range(k + 1)) / (k + 1))
        return np.asarray(factorial(order) * mean[order]).reshape(at.shape)[()]

    @property
    def _fitted(self) -> Spline:
        if self.spline is None:
            raise RuntimeError("This PSpline is not fitted yet. Call fit() first.")
        return self.spline

    def _smoother(self) -> Smoother:
        if self.family not in _SLOPES:
            raise ValueError(
                f"PSpline has no family {self.family!r}. {suggestion(str(self.family), _SLOPES)}"
            )
        require_whole("nseg", self.nseg, 1, MOST_COEFFICIENTS)
        return Smoother(
            resolve(self.family), self.degree, self.penalty_order, self.lambda_
        ).checked()
