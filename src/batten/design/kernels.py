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
_FOUR, _ZEROS = types.UniTuple(types.float64, 4), (0.0, 0.0, 0.0, 0.0)
_REGISTER, _LANES = ir.VectorType(ir.DoubleType(), 4), [ir.IntType(32)(i) for i in range(4)]
_TILE = 256  # rows, which stay in cache while each run takes its turn
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
_inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(inline="always")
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


# numba leaves loops of length four scalar, which makes the sweeps nearly three times slower. So a
# tuple of four numbers stands for a vector register, and these three spell the instructions out.
# Positions count through the flattened array.


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), _REGISTER.as_pointer())


def _packed(builder: Any, four: Any) -> Any:
    register = ir.Constant(_REGISTER, ir.Undefined)
    for i, lane in enumerate(_LANES):
        register = builder.insert_element(register, builder.extract_value(four, i), lane)
    return register


def _unpacked(context: Any, builder: Any, register: Any) -> Any:
    return context.make_tuple(
        builder, _FOUR, [builder.extract_element(register, i) for i in _LANES]
    )


@_intrinsic
def _load(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        address = _address(context, builder, array, *given)
        return _unpacked(context, builder, builder.load(address, align=8))

    return _FOUR(array, _INTEGER), generate


@_intrinsic
def _store(_: Any, array: Any, position: Any, four: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = _address(context, builder, array, *given[:2])
        builder.store(_packed(builder, given[2]), address, align=8)

    return _NOTHING(array, _INTEGER, _FOUR), generate


@_intrinsic
def _fma(_: Any, left: Any, right: Any, added: Any) -> Any:
    """left * right + added, where `left` may be one number for all four."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        first = given[0] if left == _FOUR else context.make_tuple(builder, _FOUR, [given[0]] * 4)
        x, y, z = (_packed(builder, four) for four in (first, *given[1:]))
        result = builder.fadd(builder.fmul(x, y, flags=_FAST), z, flags=_FAST)
        return _unpacked(context, builder, result)

    return _FOUR(left, _FOUR, _FOUR), generate


@_inlined
def _add_outer(matrix: Any, at: int, stride: int, left: Any, right: Any) -> None:
    """Add an outer product to the 4 × 4 block at this position."""
    for j in range(4):
        _store(matrix, at + j * stride, _fma(left[j], right, _load(matrix, at + j * stride)))


@_inlined
def _block_product(matrix: Any, at: int, stride: int, left: Any) -> Any:
    """`left` times the 4 × 4 block at this position."""
    four = _ZEROS
    for j in range(4):
        four = _fma(left[j], _load(matrix, at + j * stride), four)
    return four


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
        four = _load(polynomials, at + 12)
        for power in (8, 4, 0):
            four = _fma(t, four, _load(polynomials, at + power))
        starts[i] = firsts[piece]
        _store(values, 4 * i, four)


@_kernel(*_RUNS, _given(1), _written(1))
def times(starts: Any, values: Any, vector: Any, result: Any) -> None:
    """result = X @ vector"""
    runs, n = starts.shape
    result[:] = 0
    for a in range(runs):
        for i in range(n):
            four = _fma(_load(vector, starts[a, i]), _load(values, 4 * (a * n + i)), _ZEROS)
            result[i] += (four[0] + four[2]) + (four[1] + four[3])


@_kernel(*_RUNS, _INTEGER, _given(1), _written(1))
def add_transposed(starts: Any, values: Any, full: int, vector: Any, total: Any) -> None:
    """total += Xᵀ @ vector"""
    runs, n = starts.shape
    for i in range(n):
        for a in range(full):
            at = starts[a, i]
            _store(total, at, _fma(vector[i], _load(values, 4 * (a * n + i)), _load(total, at)))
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
    for tile in range(0, n, _TILE):
        rows = range(types.uintp(tile), types.uintp(min(tile + _TILE, n)))
        for a in range(full):
            for i in rows:
                own, start = _load(values, 4 * (a * n + types.intp(i))), starts[a, i]
                x, row = _fma(weights[i], own, _ZEROS), start * stride
                for b in range(a if same else len(other_starts)):
                    z = _load(other_values, 4 * (b * n + types.intp(i)))
                    _add_outer(total, row + other_starts[b, i], stride, x, z)
                if same:
                    _add_outer(total, row + start, stride, x, _fma(0.5, own, _ZEROS))
        for i in rows:
            for a in range(full, runs):
                start, factor = types.uintp(starts[a, i]), weights[i] * values[a, i, 0]
                row = starts[a, i] * stride
                for b in range(a if same else len(other_starts)):
                    z = _load(other_values, 4 * (b * n + types.intp(i)))
                    at = row + other_starts[b, i]
                    _store(total, at, _fma(factor, z, _load(total, at)))
                if same:
                    total[start, min(start, types.uintp(stride - 1))] += (
                        factor / 2 * values[a, i, 0]
                    )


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
    result[:] = 0
    for tile in range(0, n, _TILE):
        rows = range(types.uintp(tile), types.uintp(min(tile + _TILE, n)))
        for a in range(full):
            for i in rows:
                x, start = _load(values, 4 * (a * n + types.intp(i))), starts[a, i]
                row, four = start * stride, _ZEROS
                if same:
                    half = _fma(0.5, x, _ZEROS)
                    four = _fma(_block_product(matrix, row + start, stride, x), half, four)
                for b in range(a if same else len(other_starts)):
                    z = _load(other_values, 4 * (b * n + types.intp(i)))
                    four = _fma(
                        _block_product(matrix, row + other_starts[b, i], stride, x), z, four
                    )
                result[i] += (four[0] + four[2]) + (four[1] + four[3])
        for a in range(full, runs):
            for i in rows:
                start, factor, four = types.uintp(starts[a, i]), values[a, i, 0], _ZEROS
                for b in range(a if same else len(other_starts)):
                    z = _load(other_values, 4 * (b * n + types.intp(i)))
                    four = _fma(_load(matrix, starts[a, i] * stride + other_starts[b, i]), z, four)
                own = matrix[start, min(start, types.uintp(stride - 1))] * factor / 2 if same else 0
                result[i] += factor * (own + (four[0] + four[2]) + (four[1] + four[3]))
    if same:
        result *= 2
