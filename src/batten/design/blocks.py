"""One block of the raw model matrix: indicators, B-splines and lines, multiplied row by row."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from batten.common import Array, Indices
from batten.design.frame import Frame
from batten.design.rows import RUN, kernels
from batten.formula import Variable
from batten.smooths import BSplines, Functions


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

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        plain = [variable for variable, _ in (*self.factors, *self.multipliers)]
        return (*plain, *(variable for curve in self.curves for variable in curve.variables))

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
