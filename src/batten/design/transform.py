"""The block-diagonal map T from a design's coefficients to raw ones, applied to sums."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.design.bordered import Bordered
from batten.design.layout import Layout
from batten.design.term import Placed, repeated_product

_SMALL_BLOCK = 3_000  # entries: up to here, one product with zeros in it is quicker than several


class _Block(NamedTuple):
    raw: slice
    columns: slice
    matrix: Array
    repeats: int


class Transform:
    """X = raw rows @ T. On a tail, T is the identity."""

    def __init__(self, layout: Layout, placed: Iterable[Placed]) -> None:
        self._layout, self._raw_head = layout, layout.size - layout.tail
        self._blocks = _merged(
            _Block(raw, columns, term.transform, term.repeats)
            for term, raw, columns in sorted(placed, key=lambda own: own.raw.start)
            if raw.start < self._raw_head
        )
        self._head = self._blocks[-1].columns.stop if self._blocks else 0
        self._tail = slice(self._raw_head, layout.size)

    def to_raw(self, coefficients: Array) -> Array:
        """T @ coefficients, padded as the layout pads, for a vector or a matrix."""
        raw = _to_raw(self._blocks, coefficients, self._layout.padded_size)
        if self._layout.tail:
            raw[self._tail] = coefficients[self._head :]
        return raw

    def from_raw(self, sums: Array) -> Array:
        """Tᵀ @ sums, for a vector or a matrix."""
        head = _from_raw(self._blocks, sums, self._head)
        return np.concatenate([head, sums[self._tail]]) if self._layout.tail else head

    def gram(self, halves: Array) -> Bordered:
        """XᵀWX, from the raw matrix that rows have added their products to."""
        half = _from_raw(self._blocks, halves.T, self._head).T
        dense = _from_raw(self._blocks, half, self._head)
        if not self._layout.tail:
            return Bordered(dense + dense.T, np.empty((0, self._head)), np.empty(0))
        diagonal = 2 * halves[self._layout.tail_diagonal]
        return Bordered(dense + dense.T, np.ascontiguousarray(half[self._tail]), diagonal)

    def spread(self, matrix: Bordered) -> Array:
        """T A Tᵀ as a raw matrix, for `Rows.quadratic`. A tail that A lacks is zero."""
        width = self._layout.last_column + 1
        half = _to_raw(self._blocks, matrix.dense, width)
        raw = _to_raw(self._blocks, half.T, self._layout.padded_size)
        if matrix.tail.size:
            raw[self._tail] = _to_raw(self._blocks, matrix.border.T, width).T
            raw[self._layout.tail_diagonal] = matrix.tail
        return raw


def _merged(blocks: Iterable[_Block]) -> list[_Block]:
    """With small neighbours as one. Raw columns between them get rows of zeros."""
    merged: list[_Block] = []
    for block in blocks:
        if merged and (last := merged[-1]).repeats == block.repeats == 1:
            raw = slice(last.raw.start, block.raw.stop)
            columns = slice(last.columns.start, block.columns.stop)
            height, width = raw.stop - raw.start, columns.stop - columns.start
            if height * max(width, 1) <= _SMALL_BLOCK:
                both, before = np.zeros((height, width)), last.matrix.shape[1]
                both[: len(last.matrix), :before] = last.matrix
                both[height - len(block.matrix) :, before:] = block.matrix
                merged[-1] = _Block(raw, columns, both, 1)
                continue
        merged.append(block)
    return merged


def _to_raw(blocks: Sequence[_Block], coefficients: Array, size: int) -> Array:
    result = np.zeros((size, *coefficients.shape[1:]))
    for raw, columns, matrix, repeats in blocks:
        result[raw] = repeated_product(matrix, repeats, coefficients[columns])
    return result


def _from_raw(blocks: Sequence[_Block], sums: Array, size: int) -> Array:
    if len(blocks) == 1:
        return repeated_product(blocks[0].matrix.T, blocks[0].repeats, sums[blocks[0].raw])
    result = np.empty((size, *sums.shape[1:]))
    for raw, columns, matrix, repeats in blocks:
        result[columns] = repeated_product(matrix.T, repeats, sums[raw])
    return result
