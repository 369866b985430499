"""The raw model matrix: blocks of B-splines and indicators, before any constraint.

Sums are taken in this space, where a row has only a few values that are not zero.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from batten.common import Array, Indices
from batten.design.bordered import Bordered
from batten.design.frame import Frame
from batten.design.rows import CompactRows, DenseRows, ModelRows, Rows, kernels
from batten.formula import Variable
from batten.smooths import BSplines, Functions

RUN = 4
SMALL_ROWS = 2_000
_PIECE_ROWS = 30_000
_MOST_PIECE_BYTES = 64 * 2**20
_SMALL_WORK = 5e8  # rows × columns², about 20 ms of BLAS
_PAIR_COST = 80  # a pair of runs costs as much as this many entries of a dense product


@dataclass(frozen=True)
class Curve:
    """Functions of one or more numeric variables."""

    variables: tuple[Variable, ...]
    functions: Functions

    @property
    def width(self) -> int:
        """How many neighbouring functions can be other than zero at one point."""
        if isinstance(self.functions, BSplines) and self._is_cubic:
            return self.functions.degree + 1
        return self.functions.size

    def dense(self, frame: Frame) -> Array:
        return self.functions.values(frame.points(self.variables))

    def write(self, frame: Frame, starts: Indices, values: Array) -> None:
        """Fill in each row's first function, and `width` or more values from that one on."""
        if isinstance(self.functions, BSplines) and self._is_cubic:
            x = np.ascontiguousarray(self.functions.wrapped(frame.points(self.variables)))
            kernels().splines(x, *self.functions.pieces, starts, values)
        else:
            starts[:], values[:, self.width :] = 0, 0
            values[:, : self.width] = self.dense(frame)

    @property
    def _is_cubic(self) -> bool:
        return isinstance(self.functions, BSplines) and self.functions.degree < RUN


@dataclass(frozen=True)
class Block:
    """The row-wise Kronecker product of indicators, then curves, times numeric variables."""

    predictor: int | None  # None for a block that is only summed, to centre another
    factors: tuple[tuple[Variable, int], ...] = ()  # each with its number of levels
    curves: tuple[Curve, ...] = ()
    multipliers: tuple[tuple[Variable, float], ...] = ()  # each less a shift

    @cached_property
    def size(self) -> int:
        return prod(n for _, n in self.factors) * prod(c.functions.size for c in self.curves)

    @cached_property
    def runs(self) -> int:
        widths = [curve.width for curve in self.curves]
        return prod(widths[:-1]) * -(-widths[-1] // RUN) if widths else 0

    @property
    def variables(self) -> list[Variable]:
        plain = [variable for variable, _ in (*self.factors, *self.multipliers)]
        return plain + [variable for curve in self.curves for variable in curve.variables]

    def dense(self, frame: Frame) -> Array:
        """(n, size)."""
        cell, scale = self._cell(frame)
        margins = [curve.dense(frame) for curve in self.curves]
        values = margins[0] if margins else np.ones((frame.size, 1))
        for margin in margins[1:]:
            product = values[:, :, None] * margin[:, None, :]
            values = product.reshape(frame.size, values.shape[1] * margin.shape[1])
        if scale is not None:
            values = values * scale[:, None]
        if cell is None:
            return values
        spread = np.zeros((frame.size, self.size // values.shape[1], values.shape[1]))
        spread[np.arange(frame.size), cell] = values
        return spread.reshape(frame.size, self.size)

    def write(self, frame: Frame, starts: Indices, values: Array) -> None:
        """Fill in this block's runs, with starts that count from the block's own."""
        cell, scale = self._cell(frame)
        if len(self.curves) == self.runs == 1:
            self.curves[0].write(frame, starts[0], values[0])
        else:
            self._write_product(frame, starts, values)
        if cell is not None:
            starts += cell * prod(curve.functions.size for curve in self.curves)
        if scale is not None:
            values *= scale[:, None]

    def single(self, frame: Frame) -> tuple[Indices | int, Array | float]:
        """The one column and value in each row of a block without curves."""
        cell, scale = self._cell(frame)
        return 0 if cell is None else cell, 1.0 if scale is None else scale

    def _write_product(self, frame: Frame, starts: Indices, values: Array) -> None:
        n = frame.size
        leading, scales = np.zeros((1, n), np.int32), np.ones((1, n))
        for curve in self.curves:
            first, local = np.empty(n, np.int32), np.empty((n, -(-curve.width // RUN) * RUN))
            curve.write(frame, first, local)
            last = curve is self.curves[-1]
            steps = np.arange(0, curve.width, RUN if last else 1, dtype=np.int32)
            leading = (leading * curve.functions.size + first)[:, None] + steps[:, None]
            leading = leading.reshape(len(scales) * len(steps), n)
            if not last:
                scales = (scales[:, None] * local.T[: curve.width]).reshape(leading.shape)
        starts[:] = leading
        shape = len(scales), len(steps), n, RUN
        runs = local.reshape(n, len(steps), RUN)
        np.einsum("an,nbr->abnr", scales, runs, out=values.reshape(shape))

    def _cell(self, frame: Frame) -> tuple[Indices | None, Array | None]:
        """Each row's combination of levels, and the number that multiplies its values."""
        cell: Indices | None = None
        scale: Array | None = None
        for variable, levels in self.factors:
            codes = frame.codes(variable)
            if codes.min(initial=0) < 0:  # a level of a random effect that the fit never saw
                scale = (codes >= 0) * (1.0 if scale is None else scale)
                codes = np.maximum(codes, 0)
            cell = codes if cell is None else cell * levels + codes
        for variable, shift in self.multipliers:
            values = frame.numbers(variable) - shift
            scale = values if scale is None else scale * values
        return cell, scale


@dataclass(frozen=True)
class Layout:
    """Blocks side by side, each predictor's together.

    With a `tail`, the last block is a random effect of the first predictor. A row touches one of
    its columns, so its own products are a diagonal, and a raw matrix has no columns for it.
    """

    blocks: tuple[Block, ...]
    offsets: tuple[tuple[Variable, ...], ...]  # for each predictor
    tail: int = 0

    @cached_property
    def spans(self) -> list[slice]:
        ends = list(accumulate(block.size for block in self.blocks))
        return [slice(end - b.size, end) for b, end in zip(self.blocks, ends, strict=True)]

    @cached_property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @cached_property
    def runs(self) -> int:
        return sum(block.runs for block in self.blocks)

    @cached_property
    def singles(self) -> int:
        return sum(not block.curves for block in self.blocks)

    def vector(self) -> Array:
        """A raw vector of zeros, padded for the kernels."""
        return np.zeros(self.size + RUN)

    def intercepts(self, constant: Array) -> Array:
        """The raw vector that gives each predictor with an intercept its `constant`."""
        vector = self.vector()
        for block, span in zip(self.blocks, self.spans, strict=True):
            if not block.variables:
                vector[span] = constant[block.predictor]
        return vector

    def matrix(self) -> Array:
        """A raw matrix of zeros. The diagonal of row i is in column `min(i, last_column)`."""
        return np.zeros((self.size + RUN, self.last_column + 1))

    def symmetric(self, halves: Array) -> Bordered:
        """The whole of a raw matrix that rows have added their products to."""
        head = self.size - self.tail
        dense, border = halves[:head, :head], halves[head : self.size, :head]
        return Bordered(dense + dense.T, border.copy(), 2 * halves[self.tail_diagonal])

    def halved(self, whole: Bordered) -> Array:
        """The reverse of `symmetric`."""
        halves, head = self.matrix(), self.size - self.tail
        halves[:head, :head], halves[head : self.size, :head] = whole.dense / 2, whole.border
        halves[self.tail_diagonal] = whole.tail / 2
        return halves

    @property
    def tail_diagonal(self) -> tuple[Indices, Indices]:
        rows = np.arange(self.size - self.tail, self.size)
        return rows, np.minimum(rows, self.last_column)

    @property
    def last_column(self) -> int:
        return self.size - self.tail + RUN - 1

    def is_dense(self, rows: int) -> bool:
        """Whether plain BLAS serves this many rows better than the kernels would."""
        small = rows <= SMALL_ROWS and rows * self.size**2 <= _SMALL_WORK
        parts = self.runs + self.singles / 2
        crowded = parts > 2 * RUN and self.size**2 < _PAIR_COST * parts**2 / 2
        return not self.tail and (small or crowded)

    @property
    def is_costly(self) -> bool:
        """Whether rows take much longer to work out than to read back."""
        return any(curve.width > RUN for block in self.blocks for curve in block.curves)

    @property
    def piece_rows(self) -> int:
        """Few enough rows to stay in cache, but enough to be worth a raw matrix of their own."""
        worth = self.size * self.last_column // (2 * self.runs + self.singles + 1)
        return max(_PIECE_ROWS, min(worth, _MOST_PIECE_BYTES // self.row_bytes(_PIECE_ROWS)))

    def row_bytes(self, rows: int) -> int:
        compact = (4 + 8 * RUN) * self.runs + (4 + 8) * self.singles
        return 8 + (8 * self.size if self.is_dense(rows) else compact)

    def rows(self, frame: Frame, only: Collection[int] | None = None) -> ModelRows:
        """With `only`, the blocks at other positions count as zero."""
        predictors = tuple(self._rows(frame, k, only) for k in range(len(self.offsets)))
        if not any(self.offsets):
            return ModelRows(predictors, None)
        offsets = [sum(map(frame.numbers, own), np.zeros(frame.size)) for own in self.offsets]
        return ModelRows(predictors, np.array(offsets))

    def totals(self, frame: Frame, rows: ModelRows) -> Array:
        """The sum of each raw column, given the frame's rows."""
        totals, ones, parts = self.vector(), np.ones(frame.size), list(rows.predictors)
        ones[: int(frame.lag is not None)] = 0  # that row belongs to the piece before
        if any(block.predictor is None for block in self.blocks):
            parts.append(self._rows(frame, None, None))
        for part in parts:
            part.add_transposed(totals, ones)
        return totals

    def _rows(self, frame: Frame, predictor: int | None, only: Collection[int] | None) -> Rows:
        chosen = [
            i
            for i, block in enumerate(self.blocks)
            if block.predictor == predictor and (only is None or i in only)
        ]
        build = self._dense_rows if self.is_dense(frame.size) else self._compact_rows
        return build(frame, chosen)

    def _dense_rows(self, frame: Frame, chosen: Sequence[int]) -> DenseRows:
        low, high = (self.spans[chosen[0]].start, self.spans[chosen[-1]].stop) if chosen else (0, 0)
        values = np.zeros((frame.size, high - low))
        for i in chosen:
            span = self.spans[i]
            values[:, span.start - low : span.stop - low] = self.blocks[i].dense(frame)
        return DenseRows(values, slice(low, high))

    def _compact_rows(self, frame: Frame, chosen: Sequence[int]) -> CompactRows:
        n, curved = frame.size, [i for i in chosen if self.blocks[i].curves]
        ends = list(accumulate((self.blocks[i].runs for i in curved), initial=0))
        starts, fours = np.empty((ends[-1], n), np.int32), np.empty((ends[-1], n, RUN))
        for i, (first, last) in zip(curved, pairwise(ends), strict=True):
            self.blocks[i].write(frame, starts[first:last], fours[first:last])
            starts[first:last] += self.spans[i].start
        plain = [i for i in chosen if not self.blocks[i].curves]
        columns, ones = np.empty((len(plain), n), np.int32), np.empty((len(plain), n))
        for j, i in enumerate(plain):
            columns[j], ones[j] = self.blocks[i].single(frame)
            columns[j] += self.spans[i].start
        return CompactRows(starts, fours, columns, ones)
