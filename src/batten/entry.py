"""The main entry point."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from batten.data import open_source
from batten.design import apart, weights_apart
from batten.families import Family, resolve
from batten.fitting import fit_source, progress_bar, specify
from batten.formula import mentioned
from batten.model import GAM


def gam(
    formula: str | Sequence[Any],
    data: Any,
    y: Any = None,
    *,
    family: str | Family = "gaussian",
    link: str | None = None,
    method: str = "REML",
    basis: str | None = None,
    weights: Any = None,
    knots: Mapping[Any, Any] | None = None,
    select: bool = False,
    gamma: float = 1.0,
    smoothing_params: Any = None,
    rho: float | None = None,
    series: str | int | None = None,
    progress: bool | None = None,
) -> GAM:
    """Fit a generalized additive model.

    Parameters
    ----------
    formula
        Text as in R's mgcv, such as ``"y ~ g + s(x) + te(a, b)"``; a list of texts, one for each
        linear predictor; or a list of terms. With ``y`` given, it has no left side.
    data
        A pandas, Polars, Arrow or Dask table; a mapping of columns; an array; a path or glob of
        CSV or Parquet files; or a function that returns an iterator of chunks.
    y
        The response, if it is not in ``data``.
    family, link
        A name such as ``"poisson"``, or an instance from ``batten.families``.
    method
        How smoothing parameters are chosen: ``"REML"``, ``"ML"``, ``"GCV"`` or ``"AIC"``.
    basis
        The ``bs`` of terms that name none. Unset: ``tp`` for ``s``, ``cr`` for tensor margins.
    weights
        A column's name or an array. A row of weight 0 is the same as no row.
    knots
        ``{column: values}``. Two values give the ends of the range, or of the cycle.
    select
        Penalise null spaces too, so that a smooth can shrink to nothing.
    gamma
        Multiplies the cost of a degree of freedom; above 1 gives smoother fits.
    smoothing_params
        One λ for each penalty, held fixed. The fit minimises deviance + Σ λ·βᵀSβ.
    rho, series
        AR(1) residuals in row order, starting afresh wherever the column ``series`` changes.
    progress
        Unset: a bar on a terminal or in a notebook, once the fit has run for two seconds.

    Rows with a missing value in a used column are left out, with a warning. Faults in the data or
    the formula raise ``ValueError``.
    """
    (response, y_columns), (weight, weight_columns) = apart(y), weights_apart(weights)
    named = chain(mentioned(formula), (n for n in (y, weights, series) if isinstance(n, str)))
    source = open_source(data, y_columns | weight_columns).spelt_as(named)
    specification = specify(
        formula,
        source.names,
        resolve(family, link),
        response=response,
        weights=weight,
        method=method,
        basis=basis,
        knots=knots,
        select=select,
        gamma=gamma,
        smoothing_params=smoothing_params,
        rho=rho,
        series=series,
    )
    with progress_bar(progress) as after_pass:
        fit = fit_source(specification, source, after_pass)
    return GAM(
        specification.formula.text, fit, specification.inputs(source.names, source.positional)
    )
