"""Factorisations straight from LAPACK. At a basis's size, NumPy's wrappers take longer than it."""

import numpy as np
from scipy.linalg import lapack

from batten.common import Array

_BLOCK = 64  # columns of workspace, without which LAPACK takes its slow way


def cholesky(matrix: Array) -> Array:
    """The lower factor; LinAlgError unless the matrix is positive definite."""
    factor: Array
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError
    return factor


def triangle(tall: Array) -> Array:
    """R, of the QR decomposition."""
    size = tall.shape[1]
    packed: Array = lapack.dgeqrf(tall, _BLOCK * size)[0]
    return packed[:size] * (np.arange(size) >= np.arange(size)[:, None])


def complement(tall: Array) -> Array:
    """Orthonormal columns that span all vectors orthogonal to these, by a reflection for each."""
    packed, factors, *_ = lapack.dgeqrf(tall.reshape(len(tall), -1))
    others = np.eye(len(packed), len(packed) - len(factors), -len(factors))
    return np.asarray(lapack.dormqr("L", "N", packed, factors, others, _BLOCK * len(packed))[0])
