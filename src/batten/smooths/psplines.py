"""Bases whose coefficients are those of B-splines: ps, cp, bs and ad."""

from dataclasses import replace

import numpy as np

from batten.common import Array
from batten.smooths.basis import DEFAULT_SIZE, Basis, Penalty, Request
from batten.smooths.bsplines import BSplines
from batten.smooths.knots import (
    cycle,
    full_knots,
    periodic_splines,
    quantile_knots,
    require_cover,
    require_increasing,
    straight_line,
)
from batten.smooths.penalties import (
    cyclic_sum_of_squares,
    derivative_root,
    no_penalty,
    sum_of_squares,
)

ADAPTIVE_SIZE = 40
_ADAPTIVE_PENALTIES = 5
_MAX_ORDER = 9
_WIDENING = 0.001


def p_spline(request: Request) -> Basis:
    """m is (the degree less one, the order of the differences); one number serves for both."""
    degree, order = _p_spline_orders(request)
    splines = _splines(request, degree, max(degree, order) + 1)
    identity = np.eye(splines.size)
    differences = np.diff(identity, min(order, splines.size - 1), axis=0)
    return Basis(splines, identity, sum_of_squares(differences))


def cyclic_p_spline(request: Request) -> Basis:
    degree, order = _p_spline_orders(request)
    lower, upper, values = cycle(request)
    if request.period is None:
        require_cover(request, lower, upper)
    if request.knots is None and len(values) <= 2:
        return straight_line(request.label, values, upper - lower)
    knots = full_knots(request, 1)
    if knots is None:
        size = _size(replace(request, values=values), max(degree, 2))
        knots = np.linspace(lower, upper, size + 1)
    splines = periodic_splines(knots, degree)
    identity = differences = np.eye(len(knots) - 1)
    for _ in range(order):
        differences = np.roll(differences, 1, axis=0) - differences
    penalty = cyclic_sum_of_squares(differences) if order else sum_of_squares(identity)
    return Basis(splines, identity[np.arange(splines.size) % len(identity)], penalty)


def b_spline(request: Request) -> Basis:
    """m is (the degree, the derivative that is penalised). By default they differ by one."""
    degree, order, *_ = *_orders(request), None, None
    if degree is None:
        degree = 3 if order is None else order + 1
    if order is None:
        order = degree - 1
    if degree < max(order, 1):
        raise ValueError(
            f"{request.label}: m is (degree, derivative), and the degree must be at least 1 and "
            "at least the derivative. Try m=c(3, 2)."
        )
    knots = request.knots
    if knots is not None and len(knots) == 4:
        splines = _splines_with_margins(request, knots, degree)
    else:
        splines = _splines(request, degree, degree + 1)
    if request.quantile_knots and knots is None:
        values, count = request.values, splines.size - splines.degree + 1
        splines = _extended(quantile_knots(values, count, values[0], values[-1]), splines.degree)
    root = derivative_root(splines, min(order, splines.degree))
    return Basis(splines, np.eye(splines.size), sum_of_squares(root))


def adaptive(request: Request) -> Basis:
    """A P-spline whose differences are weighted by m functions, each with its own λ."""
    k = request.k or ADAPTIVE_SIZE
    count = next((m for m in request.m if m is not None), _ADAPTIVE_PENALTIES)
    if not 0 <= count < k - 2:
        raise ValueError(
            f"{request.label}: m is the number of penalties, {count}, and must be from 0 to k - 3. "
            "Raise k or lower m."
        )
    basis = p_spline(replace(request, k=k, m=()))
    differences = basis.penalty.contrasts
    if count == 0:
        return replace(basis, penalty=no_penalty(basis.size))
    position = np.arange(1.0, len(differences) + 1)
    count = min(count, max(len(differences) - 1, 1))
    if count <= 2:
        weights = np.vander(position / basis.size, count, increasing=True)
    else:
        weights = _even_splines(1, position[-1], count, min(count - 1, 3)).values(position)
    return replace(basis, penalty=Penalty(differences, weights.T.clip(min=0)))


def _orders(request: Request) -> tuple[int | None, ...]:
    if len(request.m) > 2 or not all(0 <= (order or 0) <= _MAX_ORDER for order in request.m):
        raise ValueError(
            f"{request.label}: m is {request.m}. Give one or two numbers from 0 to {_MAX_ORDER}."
        )
    return request.m


def _p_spline_orders(request: Request) -> tuple[int, int]:
    m = [2 if order is None else order for order in _orders(request) or [None]]
    return m[0] + 1, m[-1]


def _size(request: Request, least: int) -> int:
    k = request.k or max(DEFAULT_SIZE, least)
    _require_size(request, k, least)
    return min(k, len(request.values)) if request.knots is None else k


def _require_size(request: Request, k: int, least: int) -> None:
    if k < least:
        raise ValueError(
            f"{request.label}: k is {k}, but this basis needs at least {least}. Raise k or lower m."
        )


def _splines(request: Request, degree: int, least: int) -> BSplines:
    """On the user's knots, or else on even ones. Few values lower the size, then the degree."""
    knots = full_knots(request, degree + 1)
    if knots is None:
        size = _size(request, least)
        ends = request.values if request.knots is None else request.knots
        require_cover(request, ends[0], ends[-1])
        return _even_splines(ends[0], ends[-1], size, min(degree, size - 1))
    _require_size(request, len(knots) - degree - 1, least)
    inner = knots[degree:-degree]
    require_increasing(request.label, inner)
    require_cover(request, inner[0], inner[-1])
    return BSplines(knots, degree, float(inner[0]), float(inner[-1]))


def _splines_with_margins(request: Request, knots: Array, degree: int) -> BSplines:
    """Even knots between the middle two of four, and one more piece out to each of the others."""
    require_increasing(request.label, knots)
    require_cover(request, knots[0], knots[3])
    middle = np.linspace(knots[1], knots[2], _size(request, degree + 3) - degree - 1)
    return _extended(np.concatenate([knots[:1], middle, knots[3:]]), degree)


def _even_splines(lower: float, upper: float, size: int, degree: int) -> BSplines:
    margin = _WIDENING * (upper - lower)
    return _extended(np.linspace(lower - margin, upper + margin, size - degree + 1), degree)


def _extended(inner: Array, degree: int) -> BSplines:
    lower, upper = float(inner[0]), float(inner[-1])
    steps = (upper - lower) / (len(inner) - 1) * np.arange(1, degree + 1)
    knots = np.concatenate([lower - steps[::-1], inner, upper + steps])
    return BSplines(knots, degree, lower, upper)
