"""Symmetric matrices that end in a diagonal block, as a large random effect's do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from batten.common import Array, Mask, diagonal_of


@dataclass(frozen=True)
class Bordered:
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
            return vectors @ self.dense
        head, rest = np.split(vectors, [len(self.dense)], axis=-1)
        parts = head @ self.dense + rest @ self.border, head @ self.border.T + rest * self.tail
        return np.concatenate(parts, axis=-1)

    def scaled(self, factor: float) -> "Bordered":
        return Bordered(self.dense * factor, self.border * factor, self.tail * factor)

    def entrywise(self, other: "Bordered") -> "Bordered":
        return Bordered(
            self.dense * other.dense, self.border * other.border, self.tail * other.tail
        )

    def masked(self, keep: Mask) -> "Bordered":
        """Zero in the other rows and columns of the dense part."""
        head = keep[: len(self.dense)]
        return Bordered(self.dense * np.outer(head, head), self.border * head, self.tail)

    def inverse(self, added: Array) -> "Inverse":
        """The inverse of this plus diag(added); LinAlgError unless that is positive definite."""
        p = len(self.dense)
        schur, tail = self.dense.copy(), self.tail + added[p:]
        diagonal_of(schur)[:] += added[:p]
        coupling = self.border
        if tail.size:
            if tail.min() <= 0:
                raise np.linalg.LinAlgError
            coupling = self.border / tail[:, None]
            schur -= self.border.T @ coupling
        cholesky, failed = lapack.dpotrf(schur.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        return Inverse(cholesky, coupling, tail)


@dataclass(frozen=True)
class Inverse:
    """V = diag(0, 1 / tail) + [I, -couplingᵀ]ᵀ (choleskyᵀ cholesky)⁻¹ [I, -couplingᵀ].

    Everything but `root` and `whole` costs time linear in the length of the tail.
    """

    cholesky: Array  # upper triangular, of the dense part once the tail is eliminated
    coupling: Array  # (q, p)
    tail: Array  # (q,)

    @property
    def log_determinant(self) -> float:
        """Of the matrix that was inverted."""
        return float(2 * np.log(self.cholesky.diagonal()).sum() + np.log(self.tail).sum())

    def times(self, vectors: Array) -> Array:
        """The product with one vector, or with each row of a matrix."""
        p = len(self.cholesky)
        if not self.tail.size:
            return self._solve(vectors)
        head = self._solve(vectors[..., :p] - vectors[..., p:] @ self.coupling)
        return np.concatenate([head, vectors[..., p:] / self.tail - head @ self.coupling.T], -1)

    @cached_property
    def entries(self) -> Bordered:
        """V without the covariances between levels of the tail, which no single row needs."""
        upper = lapack.dpotri(self.cholesky)[0] if len(self.cholesky) else self.cholesky
        dense = upper + upper.T
        diagonal_of(dense)[:] = upper.diagonal()
        if not self.tail.size:
            return Bordered(dense, self.coupling, self.tail)
        border = -self.coupling @ dense
        return Bordered(dense, border, 1 / self.tail - np.vecdot(border, self.coupling))

    def sandwich(self, filling: Array) -> Bordered:
        """The same entries of V diag(filling) V."""
        v, p = self.entries, len(self.cholesky)
        head, rest = filling[:p], filling[p:]
        dense = (v.dense * head) @ v.dense
        if not self.tail.size:
            return Bordered(dense, v.border, v.tail)
        dense += (v.border.T * rest) @ v.border
        own = (rest / self.tail)[:, None] * v.border
        border = own - self.coupling @ dense
        return Bordered(dense, border, rest / self.tail**2 - np.vecdot(border + own, self.coupling))

    def root(self) -> Array:
        """U, with a column for each dense coefficient, such that V = diag(0, 1 / tail) + U Uᵀ."""
        head = lapack.dtrtri(self.cholesky)[0] if len(self.cholesky) else self.cholesky
        return np.vstack([head, -self.coupling @ head])

    def whole(self) -> Array:
        root = self.root()
        whole: Array = root @ root.T
        in_tail = np.arange(len(self.cholesky), len(whole))
        whole[in_tail, in_tail] += 1 / self.tail
        return whole

    def _solve(self, vectors: Array) -> Array:
        return lapack.dpotrs(self.cholesky, vectors.T)[0].T if vectors.size else vectors
