"""The thin plate regression spline of one variable, as a natural spline on a few knots.

Its basis is the leading eigenvectors of E = η(|xᵢ - xⱼ|) over the values. They are smooth, so with
N the interpolation from some knots to the values, E ≈ N E₀ Nᵀ for E₀ over the knots alone. That
leaves a small eigenproblem, and is exact when every value is a knot.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg.blas import dtrsm

from batten.common import Array, evenly_ranked
from batten.smooths.basis import Basis
from batten.smooths.bsplines import BSplines
from batten.smooths.cubic import natural_cubic
from batten.smooths.factors import cholesky, triangle
from batten.smooths.knots import apart, quantile_knots
from batten.smooths.penalties import derivative_root, sum_of_squares
from batten.smooths.radial import MAX_CENTRES, leading, monomials, orthogonal_mixtures, radial

_KNOTS_PER_FUNCTION = 4
_MIN_KNOTS = 40
_VALUES_PER_FUNCTION = 50
_CLOSEST_KNOTS = 1e-6
_LEAST_EIGENVALUE = 1e-15  # as a share of the largest; below it, eigenvectors are rounding error


class _Interpolation(NamedTuple):
    """Natural splines that are given by their values at the knots."""

    knots: Array
    splines: BSplines
    coordinates: Array
    root: Array  # of the penalty
    gram: Array  # NᵀN


def thin_plate_curve(values: Array, k: int, order: int) -> Basis:
    if len(values) > MAX_CENTRES:
        # mgcv draws so many at random. Fewer, evenly spaced by rank, come as near to its fit as
        # two of its own draws come to each other.
        values = evenly_ranked(values, min(_VALUES_PER_FUNCTION * max(k, 10), MAX_CENTRES))
    mean = values.sum() / len(values)
    count = max(_KNOTS_PER_FUNCTION * k, _MIN_KNOTS)
    knots = _resolving_knots(values, count if order > 1 else 5 * count)  # lines need more
    try:
        space = _interpolation(knots, values, order)
        wiggles = _eigenfunctions(space, mean, k, order)
    except np.linalg.LinAlgError:
        # Values so uneven that the eigenvectors are lost get a knot for each function instead.
        knots = quantile_knots(values, k, values[0], values[-1])
        order = min(order, len(knots))
        space = _interpolation(knots, values, order)
        wiggles = np.eye(len(knots), len(knots) - order, -(order // 2))
    at_knots = np.concatenate([wiggles, monomials(knots[:, None] - mean, order)], axis=1)
    at_knots /= np.sqrt(np.vecdot(at_knots.T @ space.gram, at_knots.T) / len(values))
    rank = wiggles.shape[1]
    contrasts = np.zeros((rank, rank + order))
    contrasts[:, :rank] = triangle(space.root @ at_knots[:, :rank])
    return Basis(space.splines, space.coordinates @ at_knots, sum_of_squares(contrasts))


def _eigenfunctions(space: _Interpolation, mean: float, k: int, order: int) -> Array:
    """The penalised functions' values at the knots."""
    if len(space.knots) < k:
        raise np.linalg.LinAlgError
    points = ((space.knots - mean) / (space.knots[-1] - space.knots[0]))[:, None]
    factor = cholesky(space.gram)
    eigenvalues, vectors = np.linalg.eigh(factor.T @ radial(points, points, order) @ factor)
    kept = leading(eigenvalues, k)
    eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
    if min(sizes := abs(eigenvalues).tolist()) < _LEAST_EIGENVALUE * max(sizes):
        raise np.linalg.LinAlgError
    mixtures = orthogonal_mixtures(vectors, factor.T @ monomials(points, order))
    wiggles: Array = dtrsm(1.0, factor, vectors * eigenvalues @ mixtures, lower=True, trans_a=True)
    return wiggles


def _resolving_knots(values: Array, count: int) -> Array:
    """About `count` of the values, spread as the eigenvectors' zeros are: by density^(1/4)."""
    if len(values) > count:
        roots = np.sqrt(values[2:] - values[:-2])
        shares = roots * np.sqrt(roots)
        # An isolated value can take only one knot, and passes the rest of its share to the others.
        inner = count - 2
        step = (np.sort(shares).cumsum()[-inner:] / np.arange(1, inner + 1)).min()
        chosen = np.minimum(shares, step).cumsum().searchsorted((np.arange(inner) + 0.5) * step)
        values = np.concatenate([values[:1], values[chosen + 1], values[-1:]])
    return apart(values, _CLOSEST_KNOTS)


def _interpolation(knots: Array, values: Array, order: int) -> _Interpolation:
    if order == 2:
        cubic = natural_cubic(knots)
        assert isinstance(cubic.functions, BSplines)
        splines, coordinates, root = cubic.functions, cubic.coordinates, cubic.penalty.contrasts
    else:
        degree, identity = 2 * order - 1, np.eye(len(knots))
        flat = [(derivative, 0 * knots) for derivative in range(order, degree)] or None
        unit = (knots - knots[0]) / (knots[-1] - knots[0])
        coordinates = make_interp_spline(unit, identity, degree, bc_type=(flat, flat)).c
        splines = BSplines(np.pad(knots, degree, "edge"), degree, float(knots[0]), float(knots[-1]))
        root = derivative_root(splines, order) @ coordinates
    gram = coordinates.T @ splines.gram(values) @ coordinates
    return _Interpolation(knots, splines, coordinates, root, gram)
