"""Rows of the raw model matrix. How they are stored is private to this file and `layout`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from types import ModuleType
from typing import Any, Protocol, Self

import numpy as np

from batten.common import Array, Indices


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


@dataclass(frozen=True)
class DenseRows:
    values: Array
    span: slice  # the raw columns that `values` holds

    def times(self, vector: Array) -> Array:
        return self.values @ vector[self.span]

    def add_transposed(self, total: Array, vector: Array) -> None:
        total[self.span] += vector @ self.values

    def add_products(self, total: Array, weights: Array, other: "DenseRows") -> None:
        halved = weights / 2 if other is self else weights
        if other is self and weights.min(initial=0) >= 0:
            left = right = self.values * np.sqrt(halved)[:, None]  # half the work for BLAS
        else:
            left, right = self.values * halved[:, None], other.values
        total[self.span, other.span] += left.T @ right

    def quadratic(self, matrix: Array, other: "DenseRows") -> Array:
        result: Array = np.vecdot(self.values @ matrix[self.span, other.span], other.values)
        return result

    def less_previous(self, shares: Array) -> "DenseRows":
        return DenseRows(self.values[1:] - shares[:, None] * self.values[:-1], self.span)


@dataclass(frozen=True)
class CompactRows:
    """A few runs of four values in each row, as `kernels` describes."""

    starts: Indices
    values: Array
    full: int

    def times(self, vector: Array) -> Array:
        result = np.empty(self.starts.shape[1])
        kernels().times(self.starts, self.values, vector, result)
        return result

    def add_transposed(self, total: Array, vector: Array) -> None:
        vector = np.ascontiguousarray(vector)
        kernels().add_transposed(self.starts, self.values, self.full, vector, total)

    def add_products(self, total: Array, weights: Array, other: "CompactRows") -> None:
        kernels().add_products(*self._paired_with(other), np.ascontiguousarray(weights), total)

    def quadratic(self, matrix: Array, other: "CompactRows") -> Array:
        result = np.empty(self.starts.shape[1])
        kernels().quadratic(*self._paired_with(other), matrix, result)
        return result

    def less_previous(self, shares: Array) -> "CompactRows":
        starts = np.stack([self.starts[:, 1:], self.starts[:, :-1]], axis=1)
        values = np.stack([self.values[:, 1:], -shares[:, None] * self.values[:, :-1]], axis=1)
        shape = 2 * len(self.starts), len(shares)
        return CompactRows(starts.reshape(shape), values.reshape(*shape, 4), 2 * self.full)

    def _paired_with(self, other: "CompactRows") -> tuple[Any, ...]:
        return self.starts, self.values, self.full, other.starts, other.values, other is self


@dataclass(frozen=True)
class ModelRows:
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
