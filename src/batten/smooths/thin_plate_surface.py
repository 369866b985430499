"""The thin plate regression spline of two or three variables."""

import heapq
from dataclasses import dataclass
from functools import partial
from math import comb, exp

import numpy as np
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial.distance import cdist

from batten.common import Array
from batten.smooths.basis import Basis
from batten.smooths.factors import cholesky
from batten.smooths.penalties import sum_of_squares
from batten.smooths.radial import MAX_CENTRES, leading, monomials, orthogonal_mixtures, radial

_CENTRES_PER_FUNCTION = 6
_MIN_CENTRES = 100
_POINTS_PER_LANCZOS_VECTOR = 8  # with fewer, a full decomposition is quicker
_SLAB = 2**15  # distances worked on at once, so that they stay in cache
_FLAT = 1e-12
_COMPLEX_STEP = 1e-100  # which differentiates a polynomial to the last digit


@dataclass(frozen=True)
class ThinPlates:
    """Sums of radial functions about the centres, and then the unpenalised polynomials."""

    origin: Array
    centres: Array  # less the origin
    loadings: Array  # (centres, sums)
    order: int

    @property
    def size(self) -> int:
        return int(self.loadings.shape[1]) + comb(self.order + len(self.origin) - 1, self.order - 1)

    def values(self, x: Array, derivative: int = 0) -> Array:
        if derivative:
            raise ValueError("Derivatives are given only for a smooth of one variable.")
        points, (centres, sums) = x - self.origin, self.loadings.shape
        values = np.empty((len(x), self.size))
        for slab in _slabs(len(x), centres):
            values[slab, :sums] = radial(points[slab], self.centres, self.order) @ self.loadings
        values[:, sums:] = monomials(points, self.order)
        return values

    def slopes(self, x: Array, axis: int) -> Array:
        """At squared distance s, a radial function is c·s^q, times log s in an even dimension."""
        points, dimension = x - self.origin, len(self.origin)
        q, unit = self.order - dimension / 2, np.eye(1, dimension, axis)
        c = radial(exp(1 / 2) * unit, 0 * unit, self.order) / exp(q)
        s = cdist(points, self.centres, "sqeuclidean") + np.finfo(float).tiny
        in_s = c * s ** (q - 1) * (q if dimension % 2 else q * np.log(s) + 1)
        slopes = 2 * in_s * (points[:, [axis]] - self.centres[:, axis])
        polynomials = monomials(points + 1j * _COMPLEX_STEP * unit, self.order).imag / _COMPLEX_STEP
        return np.hstack([slopes @ self.loadings, polynomials])


def thin_plate_surface(label: str, values: Array, k: int, order: int) -> Basis:
    origin = values.mean(axis=0)
    centres = values - origin
    counts: Array = np.ones(len(values))
    if len(values) > MAX_CENTRES:
        centres, counts = _clusters(centres, max(_CENTRES_PER_FUNCTION * k, _MIN_CENTRES))
    # A centre stands for `counts` values, in the eigenproblem and in the mean squares.
    roots = np.sqrt(counts)[:, None]
    polynomials = roots * monomials(centres, order)
    lengths = np.linalg.norm(polynomials, axis=0)
    if not lengths.all() or np.linalg.cond(polynomials / lengths) > 1 / _FLAT:
        raise ValueError(
            f"{label}: one variable is constant or follows from the others, so the points do not "
            "span a surface. Drop that variable, or use te()."
        )
    eigenvalues, vectors = _eigenpairs(_lower_kernel(centres, roots, order), k)
    mixtures = orthogonal_mixtures(vectors, polynomials)
    wiggles = eigenvalues[:, None] * mixtures
    try:
        root = cholesky(mixtures.T @ wiggles).T
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{label}: the points are too unevenly spread for a thin plate, which measures all its "
            "variables in one unit. Lower k, or use te()."
        ) from None
    scales = np.sqrt(len(values)) / np.append(np.linalg.norm(wiggles, axis=0), lengths)
    contrasts = np.pad(root, ((0, 0), (0, len(lengths)))) * scales
    functions = ThinPlates(origin, centres, roots * vectors @ mixtures, order)
    return Basis(functions, np.diag(scales), sum_of_squares(contrasts))


def _lower_kernel(centres: Array, roots: Array, order: int) -> Array:
    """The weighted radial functions between the centres. Only the lower triangle counts."""
    kernel = np.zeros((len(centres), len(centres)))
    for slab in _slabs(len(centres), len(centres)):
        before = slice(slab.stop)
        values = radial(centres[slab], centres[before], order)
        np.multiply(values, roots[slab] * roots[before].T, out=kernel[slab, before])
    return kernel


def _slabs(points: int, centres: int) -> list[slice]:
    step = max(_SLAB // centres, 32)
    return [slice(start, start + step) for start in range(0, points, step)]


def _eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The leading ones, from the lower triangle."""
    if len(matrix) < _POINTS_PER_LANCZOS_VECTOR * count:
        eigenvalues, vectors = np.linalg.eigh(matrix)
    else:
        # A start with no symmetry, or a grid's odd eigenvectors would be missed.
        start = np.random.default_rng(0).normal(size=len(matrix))
        product = LinearOperator(matrix.shape, partial(dsymv, 1.0, matrix.T), dtype=float)
        eigenvalues, vectors = eigsh(product, count, v0=start, tol=1e-10)
    kept = leading(eigenvalues, count)
    return eigenvalues[kept], vectors[:, kept]


def _clusters(points: Array, count: int) -> tuple[Array, Array]:
    """The means and sizes of `count` cells, made by halving the most scattered one each time."""

    def cell(members: Array, serial: int) -> tuple[float, int, int, Array]:
        scatter = members.var(axis=1) * members.shape[1]
        return -scatter.sum(), serial, int(scatter.argmax()), members

    cells = [cell(points.T.copy(), 0)]
    while len(cells) < count and cells[0][0] < 0:
        _, _, axis, members = heapq.heappop(cells)
        along = members[axis]
        low = (along <= along.mean()) & (along < along.max()) | (along == along.min())
        serial = 2 * len(cells) + 1
        heapq.heappush(cells, cell(members.compress(low, axis=1), serial))
        heapq.heappush(cells, cell(members.compress(~low, axis=1), serial + 1))
    means = np.array([members.mean(axis=1) for *_, members in cells])
    return means, np.array([members.shape[1] for *_, members in cells], float)
