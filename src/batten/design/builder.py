"""From a frame to one predictor's rows of the raw model matrix."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from batten.common import Array
from batten.design.blocks import Block
from batten.design.frame import Frame
from batten.design.rows import RUN, CompactRows, DenseRows, Rows
from batten.formula import Variable
from batten.smooths import BSplines, polynomials_at


class RowBuilder:
    def __init__(self, blocks: Sequence[tuple[Block, slice]]) -> None:
        """Each block comes with its raw columns."""
        self._blocks = blocks
        self._span = slice(blocks[0][1].start, blocks[-1][1].stop) if blocks else slice(0, 0)

    def rows(self, frame: Frame, dense: bool) -> Rows:
        return self._dense(frame) if dense else self._compact(frame)

    def _compact(self, frame: Frame) -> CompactRows:
        n, curved = frame.size, [pair for pair in self._blocks if pair[0].curves]
        ends = list(accumulate((block.runs for block, _ in curved), initial=0))
        starts, fours = np.empty((ends[-1], n), np.int32), np.empty((ends[-1], n, RUN))
        for (block, span), (first, last) in zip(curved, pairwise(ends), strict=True):
            block.write(frame, starts[first:last], fours[first:last])
            starts[first:last] += span.start
        plain = [pair for pair in self._blocks if not pair[0].curves]
        columns, ones = np.empty((len(plain), n), np.int32), np.empty((len(plain), n))
        for j, (block, span) in enumerate(plain):
            columns[j], ones[j] = block.single(frame)
            columns[j] += span.start
        return CompactRows(starts, fours, columns, ones)

    def _dense(self, frame: Frame) -> DenseRows:
        (cubics, others), low = self._kinds, self._span.start
        values = np.zeros((self._span.stop - low, frame.size))
        for block, span in others:
            own = values[span.start - low : span.stop - low]
            own[:] = block.dense(frame).T if block.variables else 1
        if cubics:
            cubics.write(frame, values)
        return DenseRows(values, self._span)

    @cached_property
    def _kinds(self) -> tuple["_Cubics | None", list[tuple[Block, slice]]]:
        """The blocks that are one plain cubic spline, and all the others."""
        cubics, others = [], []
        for block, span in self._blocks:
            splines = block.curves[0].functions if block.curves else None
            if len(block.variables) == 1 and isinstance(splines, BSplines) and splines.degree == 3:
                cubics.append((block.variables[0], splines, span.start - self._span.start))
            else:
                others.append((block, span))
        return _Cubics(cubics) if cubics else None, others


class _Cubics:
    """Plain cubic splines in one table, since on a few rows NumPy's calls cost more than sums."""

    def __init__(self, curves: Sequence[tuple[Variable, BSplines, int]]) -> None:
        """Each curve comes with its first column."""
        self._curves, pieces = curves, [splines.pieces for _, splines, _ in curves]
        firsts = accumulate((len(own.starts) for own in pieces[:-1]), initial=0)
        self._firsts = np.array(list(firsts))[:, None]
        self._origins = np.concatenate([own.origins for own in pieces])
        self._table = np.concatenate([own.polynomials for own in pieces]).transpose(1, 2, 0).copy()
        starts = np.concatenate([splines.pieces.starts + first for _, splines, first in curves])
        self._columns = starts + np.arange(RUN)[:, None]

    def write(self, frame: Frame, values: Array) -> None:
        """`values` is (column, row)."""
        x, piece = [], []
        for variable, splines, _ in self._curves:
            x.append(splines.wrapped(frame.numbers(variable)))
            piece.append(splines.pieces.edges.searchsorted(x[-1], "right"))
        pieces = np.array(piece) + self._firsts
        local = polynomials_at(self._table, pieces, np.array(x) - self._origins.take(pieces))
        values.put(self._columns.take(pieces, axis=1) * frame.size + np.arange(frame.size), local)
