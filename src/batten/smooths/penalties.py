"""Ways to make and combine penalties, always from roots: squaring would lose the small ones."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.polynomial.legendre import leggauss

from batten.common import Array
from batten.smooths.basis import Basis, Penalty
from batten.smooths.bsplines import BSplines
from batten.smooths.factors import cholesky, triangle


def no_penalty(size: int) -> Penalty:
    return Penalty(np.zeros((0, size)), np.zeros((0, 0)))


def sum_of_squares(contrasts: Array) -> Penalty:
    return Penalty(contrasts, np.ones((1, len(contrasts))))


def cyclic_sum_of_squares(root: Array) -> Penalty:
    """From a square root that is zero for constants, and so has one row too many."""
    return sum_of_squares(triangle(root)[:-1])


def derivative_root(splines: BSplines, order: int) -> Array:
    """R with |Rβ|² the integral, over the splines' range, of the squared derivative."""
    coefficients: Array = np.eye(splines.size)
    for _ in range(order):
        splines, coefficients = splines.derivative(coefficients)
    # Gauss points are taken within each piece, where a large offset in x costs no digits.
    width = splines.degree + 1
    _, origins, starts, polynomials = splines.pieces
    nodes, weights = leggauss(width)
    halves = np.diff(origins[1:])[:, None] / 2
    powers = (halves * (nodes + 1))[..., None] ** np.arange(width)
    local = powers @ polynomials[1:-1, :width, :width] * np.sqrt(halves * weights)[..., None]
    columns = starts[1:-1, None] + np.arange(width)
    gram = np.zeros((splines.size, splines.size))
    np.add.at(gram, (columns[:, :, None], columns[:, None, :]), local.mT @ local)
    return cholesky(gram).T @ coefficients


def with_shrinkage(basis: Basis, null_space: Array, fractions: Array) -> Basis:
    """Penalise the orthonormal rows `null_space` too, by `fractions` of the least eigenvalue."""
    contrasts = basis.penalty.contrasts
    if not len(contrasts):
        return basis
    # As the largest of the inverse, the least is accurate however small it is.
    least = 1 / np.linalg.norm(np.linalg.inv(triangle(contrasts.T)), 2)
    added = least * np.sqrt(fractions)[:, None] * null_space
    return Basis(basis.functions, basis.coordinates, sum_of_squares(np.vstack([contrasts, added])))


def tensor_penalty(penalties: Sequence[Penalty]) -> Penalty:
    """I ⊗ … ⊗ Sⱼ ⊗ … ⊗ I for each margin j that has a penalty. The first margin is slowest."""
    vectors, spectra = [], []
    for penalty in penalties:
        if len(penalty.weights) > 1:
            raise ValueError(
                "A basis with several penalties, such as 'ad', cannot be a margin of a tensor "
                "product. Use 'cr' or 'ps' there."
            )
        root = np.sqrt(penalty.weights.sum(axis=0))[:, None] * penalty.contrasts
        _, singular, directions = np.linalg.svd(root)
        vectors.append(directions)
        spectra.append(np.pad(singular**2, (0, len(directions) - len(singular))))
    weights = np.reshape(np.meshgrid(*spectra, indexing="ij"), (len(spectra), -1))
    penalised = weights.any(axis=0)
    return Penalty(reduce(np.kron, vectors)[penalised], weights[weights.any(axis=1)][:, penalised])
