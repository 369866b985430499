"""Thin plate regression splines (Wood 2003): tp and ts. Unpenalised columns come last."""

from math import comb

import numpy as np

from batten.common import warn
from batten.smooths.basis import Basis, Request
from batten.smooths.penalties import with_shrinkage
from batten.smooths.radial import MAX_CENTRES
from batten.smooths.thin_plate_curve import thin_plate_curve
from batten.smooths.thin_plate_surface import thin_plate_surface

DEFAULT_SIZES = (10, 30, 110)
_DEFAULT_ORDERS = (2, 2, 3)
_MAX_ORDER = 5


def thin_plate(request: Request) -> Basis:
    """m is the order of the penalised derivatives. k or more knots stand in for the values."""
    label, values, knots = request.label, request.values, request.knots
    variables = 1 if values.ndim == 1 else values.shape[1]
    if len(request.m) > 1 or not all(0 <= order <= _MAX_ORDER for order in request.m):
        raise ValueError(f"{label}: m is {request.m}. Give one number, at most {_MAX_ORDER}.")
    usual = _DEFAULT_ORDERS[variables - 1]
    order = request.m[0] if request.m and 2 * request.m[0] > variables else usual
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


def shrinking_thin_plate(request: Request) -> Basis:
    basis = thin_plate(request)
    null_space = np.eye(basis.size)[len(basis.penalty.contrasts) :]
    return with_shrinkage(basis, null_space, np.full(len(null_space), 0.1))


def _polynomials(order: int, variables: int) -> int:
    return comb(order + variables - 1, variables)
