"""Least squares under linear inequalities, which is all that a shape asks of the engine."""

from collections.abc import Callable

import numpy as np

from batten.common import Array
from batten.design import Inverse

Solver = Callable[[Array], Array]


def constrained(free: Array, inverse: Inverse, constraints: Array) -> tuple[Array, Solver]:
    """The nearest β to `free` with A β ≥ 0, and the inverse for moves that keep active rows at 0.

    With V = U Uᵀ, the dual is a least squares problem in non-negative multipliers.
    """
    if not len(constraints) or (constraints @ free >= 0).all():
        return free, inverse.times
    from scipy.linalg import orth, solve_triangular
    from scipy.optimize import nnls

    p, root = len(inverse.cholesky), inverse.root()
    normals = (constraints[:, :p] @ root[:p]).T
    normals /= np.maximum(np.linalg.norm(normals, axis=0), np.finfo(float).tiny)
    whitened = solve_triangular(root[:p], free[:p])
    multipliers = nnls(normals, -whitened, maxiter=30 * len(constraints))[0]
    blocked = root @ orth(normals[:, multipliers > 0])

    def solve(vectors: Array) -> Array:
        held: Array = vectors @ blocked @ blocked.T
        return inverse.times(vectors) - held

    return free + root @ (normals @ multipliers), solve
