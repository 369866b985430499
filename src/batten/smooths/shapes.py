"""Linear constraints that give a spline a shape."""

from collections.abc import Sequence

import numpy as np

from batten.common import Array
from batten.smooths.basis import Basis
from batten.smooths.bsplines import BSplines

_SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
_ROUNDING = 1e-9


def shape_constraints(basis: Basis, shapes: Sequence[str]) -> Array:
    """Rows A of unit length, such that A @ β ≥ 0 gives the shapes at every x.

    B-splines are never negative, so the slope has the sign that its coefficients share, and rises
    if they do.
    """
    signs = dict(_SHAPES[shape] for shape in shapes)  # of each derivative
    if not isinstance(basis.functions, BSplines) or basis.functions.cyclic:
        raise ValueError(
            "A shape needs a smooth of one variable that is not cyclic. "
            "Drop shape=, or use a basis such as 'ps'."
        )
    _, slopes = basis.functions.derivative(basis.coordinates)
    # A natural spline has no curvature at its ends, where two coefficients are therefore the same.
    changes = np.linalg.norm(np.diff(slopes, axis=0), axis=1)
    slopes = slopes[np.append(True, changes > _ROUNDING * np.linalg.norm(slopes[1:], axis=1))]

    rising, bending = signs.get(1, 0), signs.get(2, 0)
    # A slope that changes one way has its sign everywhere if it does at one end.
    deciding = slopes[[0 if rising == bending else -1]] if bending else slopes
    rows = np.vstack([rising * deciding, bending * np.diff(slopes, axis=0)])
    lengths = np.linalg.norm(rows, axis=1)
    unit: Array = rows[lengths > 0] / lengths[lengths > 0, None]
    return unit
