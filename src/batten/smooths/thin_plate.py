"""Thin plate regression splines (Wood 2003): tp and ts. Unpenalised columns come last."""

from math import comb

import numpy as np

from batten.common import warn
from batten.smooths.basis import Basis, Request
from batten.smooths.penalties import sum_of_squares, with_shrinkage
from batten.smooths.radial import MAX_CENTRES
from batten.smooths.thin_plate_curve import thin_plate_curve
from batten.smooths.thin_plate_surface import thin_plate_surface

DEFAULT_SIZES = (10, 30, 110)
_DEFAULT_ORDERS = (2, 2, 3)
_MAX_ORDER = 5


def thin_plate(request: Request) -> Basis:
    """m is the order of the penalised derivatives. A 0 after it leaves out the polynomials."""
    order, polynomials, *_ = *request.m, None, None
    if len(request.m) > 2 or not 0 <= (order or 0) <= _MAX_ORDER:
        raise ValueError(
            f"{request.label}: m is {request.m}. Give an order of at most {_MAX_ORDER}, as in m=2, "
            "or m=c(2, 0) to leave out the unpenalised functions."
        )
    basis = _of_order(request, order or 0)
    return _without_slopes(basis) if polynomials == 0 else basis


def shrinking_thin_plate(request: Request) -> Basis:
    basis = thin_plate(request)
    null_space = np.eye(basis.size)[len(basis.penalty.contrasts) :]
    return with_shrinkage(basis, null_space, np.full(len(null_space), 0.1))


def _of_order(request: Request, order: int) -> Basis:
    """Too low an order gives the usual one. k or more knots stand in for the values."""
    label, values, knots = request.label, request.values, request.knots
    variables = 1 if values.ndim == 1 else values.shape[1]
    usual = _DEFAULT_ORDERS[variables - 1]
    order = order if 2 * order > variables else usual
    free = _polynomials(order, variables)
    k = request.k or DEFAULT_SIZES[variables - 1] + free - _polynomials(usual, variables)
    k = min(max(k, free + 1), len(values), MAX_CENTRES)
    if knots is not None and len(knots) > 2:
        if len(distinct := np.unique(knots, axis=0)) >= k:
            values = distinct
        else:
            warn(f"{label} has fewer knots than its k of {k}, so they are not used.")
    if variables == 1:
        return thin_plate_curve(values, k, min(order, k - 1))
    if k <= free:
        raise ValueError(
            f"{label} has {len(values)} distinct points, and a thin plate needs more than {free}. "
            "Use linear terms or a factor."
        )
    return thin_plate_surface(label, values, k, order)


def _without_slopes(basis: Basis) -> Basis:
    """Of the polynomials only the constant stays, since centring a smooth takes that out."""
    contrasts = basis.penalty.contrasts
    kept = slice(len(contrasts) + 1)
    return Basis(basis.functions, basis.coordinates[:, kept], sum_of_squares(contrasts[:, kept]))


def _polynomials(order: int, variables: int) -> int:
    return comb(order + variables - 1, variables)
