"""The entry point for densities."""

from numbers import Real
from typing import Any

import numpy as np

from batten.common import warn
from batten.data import serial_blas
from batten.density.choice import Chooser
from batten.density.histogram import MOST_BINS, Counts, Histogram, Smoothed
from batten.density.points import Points, open_points
from batten.density.result import DensityResult
from batten.density.smoother import MOST_COEFFICIENTS, Smoother, checked_range, require_whole
from batten.density.spline import Range

_SURFACE_SEGMENTS = (10, 20)


def density_estimate(
    x: Any,
    bins: Any = None,
    xl: Any = None,
    xr: Any = None,
    nseg: Any = None,
    degree: int = 3,
    penalty_order: int = 3,
    lambda_: float | None = None,
    lambda_bounds: tuple[float, float] = (1e-6, 1e6),
    *,
    domain: Any = None,
    weights: Any = None,
    column: Any = None,
) -> DensityResult:
    """Estimate a density in one or two dimensions, by a Poisson P-spline through a histogram.

    Parameters
    ----------
    x
        An array of shape (n,) or (n, 2), or any data that `gam` takes. A file may be larger than
        memory.
    bins, nseg
        The numbers of bins and of spline segments. Unset, they are 100 and 20 where that resolves
        the data, and otherwise adapt, with unequal bins for heavy tails. Given, they are used as
        given, on equal bins.
    xl, xr, domain
        Bounds outside which the density is zero, by default the range of the data; ``domain`` is
        ``(xl, xr)``. Values outside are counted in ``n_outside`` and left out, with a warning.
    degree, penalty_order
        Of the B-splines, and of the differences that are penalised. On equal bins, order d keeps
        the histogram's moments up to order d − 1: by default, its mean and variance.
    lambda_
        The weight of the penalty. Unset, it minimises AIC within ``lambda_bounds``, guarded
        against wiggles that are only noise unless ``bins`` or ``nseg`` is given. Given, nothing
        adapts.
    weights
        A column's name or an array. Whole numbers are counts of repeated values. Any others are
        relative, and the sample counts as (Σw)² / Σw² points.
    column
        The name of the column to use, or a list of two names.

    In two dimensions ``bins``, ``nseg``, ``xl`` and ``xr`` are one value or a pair. Missing values
    are left out, with a warning. Empty, constant or infinite input raises ``ValueError``.

    Examples
    --------
    >>> density = density_estimate("trips.parquet", column="minutes", xl=0)
    >>> density.pdf([5, 10]), density.quantile(0.99), density.plot()
    """
    lambdas = _lambda_range(lambda_bounds)
    smoother = Smoother(Counts(), degree, penalty_order, lambda_, lambdas).checked()
    reader, chunks, names = open_points(x, column, weights)
    size = len(names)
    if domain is not None:
        if xl is not None or xr is not None or np.shape(np.array(domain, object))[:1] != (2,):
            raise ValueError("Give either domain=(xl, xr), or xl and xr.")
        xl, xr = domain
    bounds = list(map(checked_range, _each("xl", xl, size), _each("xr", xr, size)))
    all_bins, all_nseg = _each("bins", bins, size), _each("nseg", nseg, size)
    for name, given, least, most in (
        ("bins", all_bins, 2, MOST_BINS[size]),
        ("nseg", all_nseg, 1, MOST_COEFFICIENTS),
    ):
        for value in given:
            if value is not None:
                require_whole(name, value, least, most)

    points = Points.of(reader, chunks, bounds, names)
    choosers = list(map(Chooser, points.margins, [smoother] * size, all_bins, all_nseg))
    with serial_blas():
        if size == 1:
            smoothed, spikes = choosers[0].best().smoothed, choosers[0].spikes
        else:
            smoothed, spikes = _surface(points, choosers, smoother), np.empty((2, 0))
    if not smoothed.spline.converged:
        warn(
            "The fit did not converge, as can happen where the density jumps to zero. Put xl or "
            "xr at the jump, or raise the lower end of lambda_bounds."
        )
    return DensityResult(smoothed, spikes, points.n_outside)


def _surface(points: Points, choosers: list[Chooser], smoother: Smoother) -> Smoothed:
    """Each column keeps the scale of its own density, whose detail sets the resolution."""
    axes, segments = [], []
    for chooser in choosers:
        alone = chooser.best().smoothed
        adapts = smoother.lambda_ is None
        nseg = chooser.nseg or int(np.clip(1.5 * alone.spline.ED * adapts, *_SURFACE_SEGMENTS))
        axes.append(chooser.axis(alone.histogram.axes[0].scale, chooser.bins or 4 * nseg))
        segments.append(nseg)
    histogram = Histogram(tuple(axes), points.counts([axis.counted for axis in axes]))
    dispersion = max(chooser.dispersion for chooser in choosers)
    wary = all(chooser.is_wary for chooser in choosers)
    return histogram.smoothed(smoother._replace(dispersion=dispersion), tuple(segments), wary)


def _each(name: str, value: Any, size: int) -> list[Any]:
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value] * size
    if len(values) != size:
        raise ValueError(f"{name} must be one number{' or a pair' * (size > 1)}, not {value!r}.")
    return values


def _lambda_range(bounds: Any) -> Range:
    is_pair = np.shape(bounds) == (2,) and all(isinstance(bound, Real) for bound in bounds)
    if not (is_pair and 0 < bounds[0] <= bounds[1] and bounds[0] < np.inf):
        raise ValueError(f"lambda_bounds must be two positive numbers in order, not {bounds!r}.")
    return float(bounds[0]), float(bounds[1])
