"""The raw model matrix: blocks of B-splines and indicators, before any constraint.

Sums are taken in this space, where a row has only a few values that are not zero.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from batten.common import Array, Indices
from batten.design.blocks import Block
from batten.design.bordered import Bordered
from batten.design.builder import RowBuilder
from batten.design.frame import Frame
from batten.design.rows import RUN, ModelRows
from batten.formula import Variable

SMALL_ROWS = 2_000
_PIECE_ROWS = 30_000
_MOST_PIECE_BYTES = 64 * 2**20
_SMALL_WORK = 5e8  # rows × columns², about 20 ms of BLAS
_SHARED_WORK = 4e5  # rows × parts², about 1 ms of the kernels
_PAIR_COST = 80  # a pair of runs costs as much as this many entries of a dense product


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

    @property
    def padded_size(self) -> int:
        """The kernels may read and write a run's length past the last column."""
        return self.size + RUN

    def vector(self) -> Array:
        """A raw vector of zeros."""
        return np.zeros(self.padded_size)

    def intercepts(self, constant: Array) -> Array:
        """The raw vector that gives each predictor with an intercept its `constant`."""
        vector = self.vector()
        for block, span in zip(self.blocks, self.spans, strict=True):
            if not block.variables:
                vector[span] = constant[block.predictor]
        return vector

    def matrix(self) -> Array:
        """A raw matrix of zeros. The diagonal of row i is in column `min(i, last_column)`."""
        return np.zeros((self.padded_size, self.last_column + 1))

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

    @cached_property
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

    @cached_property
    def piece_rows(self) -> int:
        """Few enough rows to stay in cache, but enough to be worth a raw matrix of their own."""
        worth = self.size * self.last_column // (2 * self.runs + self.singles + 1)
        return max(_PIECE_ROWS, min(worth, _MOST_PIECE_BYTES // self.row_bytes(_PIECE_ROWS)))

    def swept_rows(self, count: int) -> int:
        """The size of a piece of so many rows: at most half, if that is worth a second thread."""
        work = count * (self.runs + self.singles) ** 2
        is_shared = work > _SHARED_WORK and count > 2 * SMALL_ROWS + 1
        return min(self.piece_rows, (count + 1) // 2) if is_shared else self.piece_rows

    def row_bytes(self, rows: int) -> int:
        compact = (4 + 8 * RUN) * self.runs + (4 + 8) * self.singles
        return 8 + (8 * self.size if self.is_dense(rows) else compact)

    def rows(self, frame: Frame) -> ModelRows:
        dense = self.is_dense(frame.size)
        predictors = tuple([builder.rows(frame, dense) for builder in self._builders])
        if not any(self.offsets):
            return ModelRows(predictors, None)
        offsets = [sum(map(frame.numbers, own), np.zeros(frame.size)) for own in self.offsets]
        return ModelRows(predictors, np.array(offsets))

    def totals(self, frame: Frame, rows: ModelRows) -> Array:
        """The sum of each raw column, given the frame's rows."""
        totals, ones, parts = self.vector(), np.ones(frame.size), list(rows.predictors)
        ones[: int(frame.lag is not None)] = 0  # that row belongs to the piece before
        if any(block.predictor is None for block in self.blocks):
            parts.append(self._builder(None).rows(frame, self.is_dense(frame.size)))
        for part in parts:
            part.add_transposed(totals, ones)
        return totals

    @cached_property
    def _builders(self) -> list[RowBuilder]:
        return [self._builder(predictor) for predictor in range(len(self.offsets))]

    def _builder(self, predictor: int | None) -> RowBuilder:
        pairs = zip(self.blocks, self.spans, strict=True)
        return RowBuilder([(block, span) for block, span in pairs if block.predictor == predictor])
