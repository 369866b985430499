"""Symmetric matrices that end in a diagonal block, as a large random effect's do."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from batten.common import Array, Mask, diagonal_of, dot


class Bordered(NamedTuple):
    """[[dense, borderᵀ], [border, diag(tail)]]. Most models have no border and no tail."""

    dense: Array  # (p, p)
    border: Array  # (q, p)
    tail: Array  # (q,)

    def diagonal(self) -> Array:
        head = self.dense.diagonal()
        return np.concatenate([head, self.tail]) if self.tail.size else head

    def times(self, vectors: Array) -> Array:
        """The product with one vector, or with each row of a matrix."""
        if not self.tail.size:
            return dot(vectors, self.dense)
        p = len(self.dense)
        head, rest = vectors[..., :p], vectors[..., p:]
        parts = head @ self.dense + rest @ self.border, head @ self.border.T + rest * self.tail
        return np.concatenate(parts, axis=-1)

    def scaled(self, factor: float) -> "Bordered":
        return Bordered(self.dense * factor, self.border * factor, self.tail * factor)

    def less(self, other: "Bordered") -> "Bordered":
        if not self.tail.size:
            return Bordered(self.dense - other.dense, self.border, self.tail)
        return Bordered(
            self.dense - other.dense, self.border - other.border, self.tail - other.tail
        )

    def traces(self, other: "Bordered", diagonals: Array) -> Array:
        """tr(this · Dᵢ · other · Dⱼ) for each pair of the diagonal matrices in these rows."""
        if not self.tail.size:
            return dot(dot(diagonals, self.dense * other.dense), diagonals.T)
        both = Bordered(
            self.dense * other.dense, self.border * other.border, self.tail * other.tail
        )
        return both.times(diagonals) @ diagonals.T

    def masked(self, keep: Mask) -> "Bordered":
        """Zero in the other rows and columns of the dense part."""
        head = keep[: len(self.dense)]
        return Bordered(self.dense * np.outer(head, head), self.border * head, self.tail)

    def inverse(self, added: Array) -> "Inverse":
        """The inverse of this plus diag(added); LinAlgError unless that is positive definite."""
        p, schur, coupling, tail = len(self.dense), self.dense.copy(), self.border, self.tail
        diagonal_of(schur)[:] += added[:p]
        if tail.size:
            if (tail := tail + added[p:]).min() <= 0:
                raise np.linalg.LinAlgError
            coupling = self.border / tail[:, None]
            schur -= self.border.T @ coupling
        cholesky, failed = lapack.dpotrf(schur.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        upper = lapack.dpotri(cholesky)[0] if p else cholesky
        dense = upper + upper.T
        diagonal_of(dense)[:] = upper.diagonal()
        if not tail.size:
            return Inverse(cholesky, coupling, tail, Bordered(dense, coupling, tail))
        border = coupling @ -dense
        entries = Bordered(dense, border, 1 / tail - np.vecdot(border, coupling))
        return Inverse(cholesky, coupling, tail, entries)


class Inverse(NamedTuple):
    """V = diag(0, 1 / tail) + [I, -couplingᵀ]ᵀ (choleskyᵀ cholesky)⁻¹ [I, -couplingᵀ].

    Everything but `root` and `whole` costs time linear in the length of the tail.
    """

    cholesky: Array  # upper triangular, of the dense part once the tail is eliminated
    coupling: Array  # (q, p)
    tail: Array  # (q,)
    entries: Bordered  # V without the covariances between the tail's levels, which no row needs

    @property
    def log_determinant(self) -> float:
        """Of the matrix that was inverted."""
        head = 2 * np.log(self.cholesky.diagonal()).sum()
        return float(head + np.log(self.tail).sum() if self.tail.size else head)

    def times(self, vectors: Array) -> Array:
        """The product with one vector, or with each row of a matrix."""
        if not self.tail.size:
            return self._solve(vectors)
        p = len(self.cholesky)
        head = self._solve(vectors[..., :p] - vectors[..., p:] @ self.coupling)
        return np.concatenate([head, vectors[..., p:] / self.tail - head @ self.coupling.T], -1)

    def sandwich(self, filling: Array) -> Bordered:
        """The same entries of V diag(filling) V, for a filling that is never negative."""
        v, p = self.entries, len(self.cholesky)
        half, rest = v.dense * np.sqrt(filling[:p]), filling[p:]
        dense = dot(half, half.T)
        if not self.tail.size:
            return Bordered(dense, v.border, v.tail)
        dense += (v.border.T * rest) @ v.border
        own = (rest / self.tail)[:, None] * v.border
        border = own - self.coupling @ dense
        return Bordered(dense, border, rest / self.tail**2 - np.vecdot(border + own, self.coupling))

    def root(self) -> Array:
        """U, with a column for each dense coefficient, such that V = diag(0, 1 / tail) + U Uᵀ."""
        head = lapack.dtrtri(self.cholesky)[0] if len(self.cholesky) else self.cholesky
        return np.vstack([head, -self.coupling @ head]) if self.tail.size else head

    def whole(self) -> Array:
        root = self.root()
        whole: Array = root @ root.T
        in_tail = np.arange(len(self.cholesky), len(whole))
        whole[in_tail, in_tail] += 1 / self.tail
        return whole

    def _solve(self, vectors: Array) -> Array:
        return lapack.dpotrs(self.cholesky, vectors.T)[0].T if vectors.size else vectors
