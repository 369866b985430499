"""The parts of a thin plate regression spline (Wood 2003) that any number of variables shares."""

from itertools import product
from math import factorial, gamma, pi

import numpy as np
from scipy.spatial.distance import cdist

from batten.common import Array, Indices
from batten.smooths.factors import complement

MAX_CENTRES = 2000


def radial(points: Array, centres: Array, order: int) -> Array:
    """Green's function η of the penalty, at each point's distance from each centre."""
    variables = points.shape[1]
    half = variables // 2
    squares: Array = cdist(points, centres, "sqeuclidean")
    if variables % 2:
        values = np.sqrt(squares)
        constant = gamma(variables / 2 - order) / 4**order
    else:
        values = squares + np.finfo(float).tiny
        np.log(values, out=values)
        constant = (-1) ** (order + 1 + half) / (4**order * factorial(order - half))
    for _ in range(order - half - variables % 2):
        values *= squares
    values *= constant / (pi ** (variables / 2) * factorial(order - 1))
    return values


def monomials(points: Array, order: int) -> Array:
    """The polynomials of degree below `order`, which have no penalty. The constant is first."""
    if points.shape[1] == 1:
        return points ** np.arange(order)
    columns = []
    for powers in product(range(order), repeat=points.shape[1]):
        if sum(powers) < order:
            factors = np.repeat(np.arange(len(powers)), powers[::-1])
            columns.append(points[:, factors].prod(axis=1))
    return np.array(columns).T


def leading(eigenvalues: Array, count: int) -> Indices:
    """Which of the ascending eigenvalues are the `count` largest in size."""
    return np.sort(np.argsort(np.abs(eigenvalues))[-count:])


def orthogonal_mixtures(vectors: Array, polynomials: Array) -> Array:
    """Orthonormal combinations of the eigenvectors that are orthogonal to the polynomials.

    With eigenvalues in ascending order, these reflections give the columns that mgcv has.
    """
    return complement(vectors.T @ polynomials)[:, ::-1]
