"""Cubic splines whose coefficients are their values at the knots: cr, cs and cc."""

from dataclasses import replace

import numpy as np
from scipy.linalg.blas import dtrsm

from batten.common import Array, warn
from batten.smooths.basis import DEFAULT_SIZE, Basis, Request
from batten.smooths.bsplines import BSplines
from batten.smooths.factors import cholesky
from batten.smooths.knots import (
    covers,
    cycle,
    full_knots,
    periodic_splines,
    quantile_knots,
    require_cover,
    require_increasing,
    straight_line,
)
from batten.smooths.penalties import cyclic_sum_of_squares, sum_of_squares, with_shrinkage


def cubic(request: Request) -> Basis:
    return natural_cubic(_natural_knots(request))


def shrinking_cubic(request: Request) -> Basis:
    knots = _natural_knots(request)
    line_and_level = np.array([knots - knots.mean(), np.ones(len(knots))])
    line_and_level /= np.linalg.norm(line_and_level, axis=1, keepdims=True)
    return with_shrinkage(natural_cubic(knots), line_and_level, np.array([0.1, 0.01]))


def cyclic_cubic(request: Request) -> Basis:
    """It has k knots, of which the last is the first again, and so k - 1 coefficients."""
    lower, upper, values = cycle(_with_ends_round_values(request))
    if len(values) <= 2:
        return straight_line(request.label, values, upper - lower)
    knots = full_knots(request, 0)
    if knots is None:
        count = min(max(request.k or DEFAULT_SIZE, 4), len(values) + 1)
        knots = quantile_knots(values, count, lower, upper)
    coefficients, root = _interpolate(np.diff(knots), cyclic=True)
    coordinates = coefficients.take(np.arange(-1, len(knots) + 1), axis=0, mode="wrap")
    return Basis(periodic_splines(knots, 3), coordinates, cyclic_sum_of_squares(root))


def natural_cubic(knots: Array) -> Basis:
    """The natural cubic splines that are 1 at one knot and 0 at the others."""
    lower, upper, size = float(knots[0]), float(knots[-1]), len(knots)
    gaps = np.zeros(size)
    gaps[:-1] = knots[1:] - knots[:-1]
    coefficients, root = _interpolate(gaps, cyclic=False)
    coordinates = np.zeros((size + 2, size))
    coordinates[0, 0], coordinates[1:-1], coordinates[-1, -1] = 1, coefficients, 1
    splines = BSplines(knots.take(np.arange(-3, size + 3), mode="clip"), 3, lower, upper)
    return Basis(splines, coordinates, sum_of_squares(root))


def _interpolate(after: Array, cyclic: bool) -> tuple[Array, Array]:
    """From values at knots to the B-spline coefficient at each knot, and to a root of ∫f″².

    `after` is the gap after each knot: zero after the last, unless it leads round to the first.
    The second derivatives γ at the knots solve Bγ = Dβ, and the integral is γᵀBγ (Green and
    Silverman 1994, section 2.1). The coefficients follow by de Boor and Fix's formula.
    """
    size = len(after)
    previous, following = np.arange(-1, size - 1), np.arange(1 - size, 1)
    free = slice(None) if cyclic else slice(1, -1)  # elsewhere γ is zero
    before, after, here = after[previous, None], after[:, None], np.eye(size)
    if not cyclic:
        previous[0], following[-1] = 0, -1
    ahead, behind = here[following], here[previous]
    span = before + after

    band = (2 * span * here + after * ahead + before * behind)[free, free] / 6
    bends = (ahead - here)[free] / after[free] + (behind - here)[free] / before[free]
    factor = cholesky(band)
    root = dtrsm(1.0, factor, bends, lower=True)
    second = np.zeros((size, size))
    second[free] = dtrsm(1.0, factor, root, lower=True, trans_a=True)

    # The slopes from the two sides are equal. Weighted by their gaps, a tiny gap does no harm.
    twice = 2 * second
    curving = before**2 * (twice + second[previous]) - after**2 * (twice + second[following])
    slope = (ahead - behind + curving / 6) / span
    return here + (after - before) / 3 * slope - before * after / 6 * second, root


def _natural_knots(request: Request) -> Array:
    if (knots := full_knots(request, 0)) is not None:
        require_increasing(request.label, knots)
        return knots
    values = request.values
    ends = values if request.knots is None else request.knots
    require_cover(request, ends[0], ends[-1])
    count = min(max(request.k or DEFAULT_SIZE, 3), len(values))
    return quantile_knots(values, count, ends[0], ends[-1])


def _with_ends_round_values(request: Request) -> Request:
    """As in mgcv, two knots that leave out some of the values are moved to take them in."""
    knots, values = request.knots, request.values
    if request.period or knots is None or len(knots) > 2 or covers(knots[0], knots[1], values):
        return request
    ends = np.array([min(knots[0], values[0]), max(knots[1], values[-1])])
    warn(
        f"{request.label} has values outside its knots, so its cycle now runs from "
        f"{ends[0]:.10g} to {ends[1]:.10g}. To wrap them round instead, give period=."
    )
    return replace(request, knots=ends)
