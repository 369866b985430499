"""The only compiled code: serial loops over compact rows.

A row is a few runs. A run is a start and the four values from there on, so `starts` is (runs, n)
and `values` is (runs, n, 4). The first `full` runs use all four values and the rest only one.
Every vector and matrix is padded so that a run may reach past the last real entry.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

_INTEGER, _FLAG, _NOTHING = types.intp, types.boolean, types.void
_QUAD = ir.VectorType(ir.DoubleType(), 4)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
_FAST = ("contract", "reassoc")


def _given(dimensions: int, kind: Any = types.float64) -> Any:
    return types.Array(kind, dimensions, "C", readonly=True)


def _written(dimensions: int, kind: Any = types.float64) -> Any:
    return types.Array(kind, dimensions, "C")


_RUNS = _given(2, types.int32), _given(3)


def _kernel(*arguments: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def compiled(function: Callable[..., None]) -> Any:
        options: dict[str, Any] = {"nogil": True, "fastmath": set(_FAST)}
        try:
            return njit(_NOTHING(*arguments), cache=True, **options)(function)
        except RuntimeError:  # no folder can be written to
            return njit(_NOTHING(*arguments), **options)(function)

    return compiled


# numba leaves loops of length four scalar, which makes the sweeps nearly three times slower.
# These two spell the vector instructions out. Positions count through the flattened array.


def _quad(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> tuple[Any, Any]:
    data = context.make_array(kind)(context, builder, array).data
    address = builder.bitcast(builder.gep(data, [position]), _QUAD.as_pointer())
    return address, builder.load(address, align=8)


@_intrinsic
def _add_four(_: Any, target: Any, at: Any, factor: Any, source: Any, start: Any) -> Any:
    """target[at : at + 4] += factor * source[start : start + 4]"""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address, old = _quad(context, builder, target, given[0], given[1])
        _, four = _quad(context, builder, source, given[3], given[4])
        factors = ir.Constant(_QUAD, ir.Undefined)
        for lane in range(4):
            factors = builder.insert_element(factors, given[2], ir.IntType(32)(lane))
        new = builder.fadd(old, builder.fmul(factors, four, flags=_FAST), flags=_FAST)
        builder.store(new, address, align=8)

    return _NOTHING(target, _INTEGER, types.float64, source, _INTEGER), generate


@_intrinsic
def _product_four(_: Any, left: Any, at: Any, right: Any, start: Any, total: Any) -> Any:
    """The tuple total + left[at : at + 4] * right[start : start + 4]."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        _, lefts = _quad(context, builder, left, given[0], given[1])
        _, rights = _quad(context, builder, right, given[2], given[3])
        lanes = [ir.IntType(32)(lane) for lane in range(4)]
        sums = ir.Constant(_QUAD, ir.Undefined)
        for i, lane in enumerate(lanes):
            sums = builder.insert_element(sums, builder.extract_value(given[4], i), lane)
        sums = builder.fadd(sums, builder.fmul(lefts, rights, flags=_FAST), flags=_FAST)
        return context.make_tuple(builder, total, [builder.extract_element(sums, i) for i in lanes])

    return total(left, _INTEGER, right, _INTEGER, total), generate


_ZEROS = (0.0, 0.0, 0.0, 0.0)


@_kernel(
    *(_given(1), _given(1), _given(1), _given(1, types.intp), _given(3)),
    *(_written(1, types.int32), _written(2)),
)
def splines(
    x: Any, edges: Any, origins: Any, firsts: Any, polynomials: Any, starts: Any, values: Any
) -> None:
    """Evaluate a spline's `Pieces` at x, into one run."""
    # Bisecting all rows together, level by level, leaves no branch to mispredict.
    starts[:] = 0
    span = len(edges) + 1
    while span > 1:
        half = span // 2
        for i in range(len(x)):
            starts[i] += half * (edges[types.uintp(starts[i] + half - 1)] <= x[i])
        span -= half
    for i in range(len(x)):
        piece = types.uintp(starts[i])
        t, at = x[i] - origins[piece], 16 * starts[i]
        starts[i] = firsts[piece]
        for j in range(4):
            values[i, j] = polynomials[piece, 0, j]
        _add_four(values, 4 * i, t, polynomials, at + 4)
        _add_four(values, 4 * i, t * t, polynomials, at + 8)
        _add_four(values, 4 * i, t * t * t, polynomials, at + 12)


@_kernel(*_RUNS, _given(1), _written(1))
def times(starts: Any, values: Any, vector: Any, result: Any) -> None:
    """result = X @ vector"""
    runs, n = starts.shape
    for i in range(n):
        four = _ZEROS
        for a in range(runs):
            four = _product_four(vector, starts[a, i], values, 4 * (a * n + i), four)
        result[i] = (four[0] + four[1]) + (four[2] + four[3])


@_kernel(*_RUNS, _INTEGER, _given(1), _written(1))
def add_transposed(starts: Any, values: Any, full: int, vector: Any, total: Any) -> None:
    """total += Xᵀ @ vector"""
    runs, n = starts.shape
    for i in range(n):
        for a in range(full):
            _add_four(total, starts[a, i], vector[i], values, 4 * (a * n + i))
        for a in range(full, runs):
            total[types.uintp(starts[a, i])] += vector[i] * values[a, i, 0]


@_kernel(*_RUNS, _INTEGER, *_RUNS, _FLAG, _given(1), _written(2))
def add_products(
    starts: Any,
    values: Any,
    full: int,
    other_starts: Any,
    other_values: Any,
    same: bool,
    weights: Any,
    total: Any,
) -> None:
    """total += Xᵀ W Z. If Z is the `same` as X, only half: what with its transpose gives all.

    A run that starts beyond the columns of `total` has its square put in the last column.
    """
    runs, n = starts.shape
    stride = total.shape[1]
    for i in range(n):
        for a in range(full):
            row, w = starts[a, i] * stride, weights[i]
            x0, x1 = w * values[a, i, 0], w * values[a, i, 1]
            x2, x3 = w * values[a, i, 2], w * values[a, i, 3]
            for b in range(a + 1 if same else len(other_starts)):
                if same and b == a:
                    x0, x1, x2, x3 = x0 / 2, x1 / 2, x2 / 2, x3 / 2
                at, run = row + other_starts[b, i], 4 * (b * n + i)
                _add_four(total, at, x0, other_values, run)
                _add_four(total, at + stride, x1, other_values, run)
                _add_four(total, at + 2 * stride, x2, other_values, run)
                _add_four(total, at + 3 * stride, x3, other_values, run)
        for a in range(full, runs):
            start, x = types.uintp(starts[a, i]), weights[i] * values[a, i, 0]
            for b in range(a if same else len(other_starts)):
                at = starts[a, i] * stride + other_starts[b, i]
                _add_four(total, at, x, other_values, 4 * (b * n + i))
            if same:
                total[start, min(start, types.uintp(stride - 1))] += x / 2 * values[a, i, 0]


@_kernel(*_RUNS, _INTEGER, *_RUNS, _FLAG, _given(2), _written(1))
def quadratic(
    starts: Any,
    values: Any,
    full: int,
    other_starts: Any,
    other_values: Any,
    same: bool,
    matrix: Any,
    result: Any,
) -> None:
    """result = diag(X A Zᵀ), for a symmetric A laid out like the `total` of `add_products`."""
    runs, n = starts.shape
    stride = matrix.shape[1]
    twice = 2.0 if same else 1.0
    for i in range(n):
        total = 0.0
        for a in range(runs):
            start = types.uintp(starts[a, i])
            for j in range(4 if a < full else 1):
                row, four, own = (starts[a, i] + j) * stride, _ZEROS, _ZEROS
                for b in range(a if same else len(other_starts)):
                    at, run = row + other_starts[b, i], 4 * (b * n + i)
                    four = _product_four(matrix, at, other_values, run, four)
                if same and a < full:
                    own = _product_four(matrix, row + starts[a, i], values, 4 * (a * n + i), own)
                elif same:
                    corner = matrix[start, min(start, types.uintp(stride - 1))]
                    own = (corner * values[a, i, 0], 0.0, 0.0, 0.0)
                pairs = (four[0] + four[1]) + (four[2] + four[3])
                total += values[a, i, j] * (twice * pairs + (own[0] + own[1]) + (own[2] + own[3]))
        result[i] = total
