"""Coordinates for a smooth in which it is constrained and all its penalties are diagonal.

Diagonal penalties are what keep the engine small: S is a vector, log|S|₊ is a sum of logarithms,
and a huge λ costs no accuracy.
"""

import numpy as np
from scipy import linalg

from batten.common import Array
from batten.smooths import Penalty


def restricted(penalty: Penalty, subspace: Array) -> Penalty:
    return Penalty(penalty.contrasts @ subspace, penalty.weights)


def diagonalise(penalty: Penalty) -> tuple[Array, Array]:
    """Coordinates (k, k), and each penalty's diagonal in them, (m, k).

    The unpenalised coordinates come last. They are orthonormal and orthogonal to the others,
    which is what ML and `select` are defined by.
    """
    contrasts, weights = penalty.contrasts, penalty.weights
    rank, size = contrasts.shape
    diagonals = np.zeros((len(weights), size))
    if not rank or not size:
        return np.eye(size), diagonals[:0]
    if len(weights) == 1:
        _, roots, directions = np.linalg.svd(np.sqrt(weights.T) * contrasts)
        diagonals[0, : len(roots)] = roots**2
        return directions.T, diagonals
    if rank <= size:  # the contrasts themselves can be the coefficients
        q, r = np.linalg.qr(contrasts.T, "complete")
        diagonals[:, :rank] = weights
        return np.hstack([linalg.solve_triangular(r[:rank], q.T[:rank]).T, q[:, rank:]]), diagonals
    return _diagonalise_full_rank(contrasts, weights)


def _diagonalise_full_rank(contrasts: Array, weights: Array) -> tuple[Array, Array]:
    """Whiten the sum, then diagonalise the first: exact for two penalties, close for more."""
    balanced = (weights / weights.max(axis=1, keepdims=True)).sum(axis=0)
    q, r = np.linalg.qr(np.sqrt(balanced)[:, None] * contrasts)
    shares = weights / balanced
    rotation = np.linalg.eigh((q.T * shares[0]) @ q)[1]
    diagonals = shares @ (q @ rotation) ** 2
    diagonals[diagonals < np.finfo(float).eps * diagonals.max(axis=1, keepdims=True)] = 0
    return linalg.solve_triangular(r, rotation), diagonals
