"""Rows of the raw model matrix. How they are stored is private to this file and `builder`."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from types import ModuleType
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from batten.common import Array, Indices, dot

RUN = 4  # neighbouring columns, as many as a cubic spline has at one point


class Rows(Protocol):
    """Vectors and matrices given to rows are raw: see `Layout.vector` and `Layout.matrix`."""

    def times(self, vector: Array) -> Array:
        """X @ vector."""

    def add_transposed(self, total: Array, vector: Array) -> None:
        """Add Xᵀ @ vector."""

    def add_products(self, total: Array, weights: Array, other: Any) -> None:
        """Add XᵀWZ, or half of it if Z is X, so that `total` plus its transpose is the whole."""

    def quadratic(self, matrix: Array, other: Any) -> Array:
        """diag(X A Zᵀ)."""

    def less_previous(self, shares: Array) -> Self:
        """Every row but the first, less its share of the row before."""


class DenseRows(NamedTuple):
    values: Array  # Xᵀ
    span: slice  # the raw columns that `values` holds

    def times(self, vector: Array) -> Array:
        return dot(vector[self.span], self.values)

    def add_transposed(self, total: Array, vector: Array) -> None:
        total[self.span] += dot(self.values, vector)

    def add_products(self, total: Array, weights: Array, other: "DenseRows") -> None:
        halved = weights / 2 if other is self else weights
        if other is self and not np.count_nonzero(weights < 0):
            left = right = self.values * np.sqrt(halved)  # half the work for BLAS
        else:
            left, right = self.values * halved, other.values
        total[self.span, other.span] += dot(left, right.T)

    def quadratic(self, matrix: Array, other: "DenseRows") -> Array:
        half = matrix[self.span, other.span] @ other.values
        return np.asarray(np.einsum("an,an->n", self.values, half))

    def less_previous(self, shares: Array) -> "DenseRows":
        return DenseRows(self.values[:, 1:] - shares * self.values[:, :-1], self.span)


class CompactRows(NamedTuple):
    """A few runs of four values and a few single ones in each row, as `kernels` describes."""

    starts: Indices
    fours: Array
    columns: Indices
    ones: Array

    def times(self, vector: Array) -> Array:
        result = np.empty(self.ones.shape[1])
        kernels().times(*self, vector, result)
        return result

    def add_transposed(self, total: Array, vector: Array) -> None:
        kernels().add_transposed(*self, np.ascontiguousarray(vector), total)

    def add_products(self, total: Array, weights: Array, other: "CompactRows") -> None:
        for pair in self._pairs(other):
            kernels().add_products(*pair, other is self, np.ascontiguousarray(weights), total)

    def quadratic(self, matrix: Array, other: "CompactRows") -> Array:
        result = np.zeros(self.ones.shape[1])
        for pair in self._pairs(other):
            kernels().add_quadratic(*pair, other is self, matrix, result)
        return 2 * result if other is self else result

    def less_previous(self, shares: Array) -> "CompactRows":
        return CompactRows(
            np.concatenate([self.starts[:, 1:], self.starts[:, :-1]]),
            np.concatenate([self.fours[:, 1:], -shares[:, None] * self.fours[:, :-1]]),
            np.concatenate([self.columns[:, 1:], self.columns[:, :-1]]),
            np.concatenate([self.ones[:, 1:], -shares * self.ones[:, :-1]]),
        )

    def _pairs(self, other: "CompactRows") -> Iterator[tuple[Any, Any]]:
        """The kernels leave out these runs with the other's singles, which symmetry turns round."""
        yield tuple(self), tuple(other)
        if other is not self:
            no_runs, no_singles = (
                (self.starts[:0], self.fours[:0]),
                (self.columns[:0], self.ones[:0]),
            )
            yield (*no_runs, other.columns, other.ones), (self.starts, self.fours, *no_singles)


class ModelRows(NamedTuple):
    """The same operations over all K predictors."""

    predictors: tuple[Rows, ...]
    offset: Array | None  # (K, n)

    def eta(self, coefficients: Array) -> Array:
        """(K, n)."""
        eta = np.array([rows.times(coefficients) for rows in self.predictors])
        return eta if self.offset is None else eta + self.offset

    def add_transposed(self, total: Array, vectors: Array) -> None:
        for rows, vector in zip(self.predictors, vectors, strict=True):
            rows.add_transposed(total, vector)

    def add_products(self, total: Array, weights: Array) -> None:
        for a, b in self._pairs():
            self.predictors[a].add_products(total, weights[a, b], self.predictors[b])

    def quadratic(self, matrix: Array) -> Array:
        """(K, K, n): each row's X A Xᵀ."""
        rows, order = self.predictors, range(len(self.predictors))
        upper = {(a, b): rows[a].quadratic(matrix, rows[b]) for a, b in self._pairs()}
        return np.array([[upper[min(a, b), max(a, b)] for b in order] for a in order])

    def less_previous(self, shares: Array) -> "ModelRows":
        offset = None if self.offset is None else self.offset[:, 1:] - shares * self.offset[:, :-1]
        return ModelRows(tuple(rows.less_previous(shares) for rows in self.predictors), offset)

    def _pairs(self) -> Iterator[tuple[int, int]]:
        return combinations_with_replacement(range(len(self.predictors)), 2)


def kernels() -> ModuleType:
    """The compiled code, loaded on first use so that small fits never wait for it."""
    from batten.design import kernels

    return kernels
