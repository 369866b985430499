"""The only compiled code: serial loops over compact rows.

A row is a few runs and a few singles. A run is a start and the four values from there on, so its
arrays are (runs, n) and (runs, n, 4). A single is one column and one value, both (singles, n).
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


_ROWS = _given(2, types.int32), _given(3), _given(2, types.int32), _given(2)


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
def _total(four: Any) -> Any:
    return (four[0] + four[2]) + (four[1] + four[3])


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


@_kernel(*_ROWS, _given(1), _written(1))
def times(starts: Any, fours: Any, columns: Any, ones: Any, vector: Any, result: Any) -> None:
    """result = X @ vector"""
    n = len(result)
    result[:] = 0
    for a in range(len(starts)):
        for i in range(n):
            run = _load(fours, 4 * (a * n + i))
            result[i] += _total(_fma(_load(vector, starts[a, i]), run, _ZEROS))
    for a in range(len(columns)):
        for i in range(n):
            result[i] += vector[types.uintp(columns[a, i])] * ones[a, i]


@_kernel(*_ROWS, _given(1), _written(1))
def add_transposed(
    starts: Any, fours: Any, columns: Any, ones: Any, vector: Any, total: Any
) -> None:
    """total += Xᵀ @ vector"""
    n = len(vector)
    for i in range(n):
        for a in range(len(starts)):
            at = starts[a, i]
            _store(total, at, _fma(vector[i], _load(fours, 4 * (a * n + i)), _load(total, at)))
        for a in range(len(columns)):
            total[types.uintp(columns[a, i])] += vector[i] * ones[a, i]


# These two take the rows of X and of Z, and go over every pair of parts but a run of X with a
# single of Z. If Z is the `same` as X they take each pair once, and half of a part with itself.
# A single beyond the matrix's columns has its own square in the last one.


@_kernel(types.Tuple(_ROWS), types.Tuple(_ROWS), _FLAG, _given(1), _written(2))
def add_products(x_rows: Any, z_rows: Any, same: bool, weights: Any, total: Any) -> None:
    """total += Xᵀ W Z"""
    (starts, fours, columns, ones), (z_starts, z_fours, z_columns, z_ones) = x_rows, z_rows
    n, stride = len(weights), total.shape[1]
    for tile in range(0, n, _TILE):
        rows = range(types.uintp(tile), types.uintp(min(tile + _TILE, n)))
        for a in range(len(starts)):
            for i in rows:
                own, start = _load(fours, 4 * (a * n + types.intp(i))), starts[a, i]
                x, row = _fma(weights[i], own, _ZEROS), start * stride
                for b in range(a if same else len(z_starts)):
                    z = _load(z_fours, 4 * (b * n + types.intp(i)))
                    _add_outer(total, row + z_starts[b, i], stride, x, z)
                if same:
                    _add_outer(total, row + start, stride, x, _fma(0.5, own, _ZEROS))
        for i in rows:
            for a in range(len(columns)):
                column, factor = types.uintp(columns[a, i]), weights[i] * ones[a, i]
                row = columns[a, i] * stride
                for b in range(len(z_starts)):
                    at, z = row + z_starts[b, i], _load(z_fours, 4 * (b * n + types.intp(i)))
                    _store(total, at, _fma(factor, z, _load(total, at)))
                for b in range(a if same else len(z_columns)):
                    total[column, types.uintp(z_columns[b, i])] += factor * z_ones[b, i]
                if same:
                    total[column, min(column, types.uintp(stride - 1))] += factor * ones[a, i] / 2


@_kernel(types.Tuple(_ROWS), types.Tuple(_ROWS), _FLAG, _given(2), _written(1))
def add_quadratic(x_rows: Any, z_rows: Any, same: bool, matrix: Any, result: Any) -> None:
    """result += diag(X A Zᵀ)"""
    (starts, fours, columns, ones), (z_starts, z_fours, z_columns, z_ones) = x_rows, z_rows
    n, stride = len(result), matrix.shape[1]
    for tile in range(0, n, _TILE):
        rows = range(types.uintp(tile), types.uintp(min(tile + _TILE, n)))
        for a in range(len(starts)):
            for i in rows:
                x, start = _load(fours, 4 * (a * n + types.intp(i))), starts[a, i]
                row, four = start * stride, _ZEROS
                if same:
                    half = _fma(0.5, x, _ZEROS)
                    four = _fma(_block_product(matrix, row + start, stride, x), half, four)
                for b in range(a if same else len(z_starts)):
                    z = _load(z_fours, 4 * (b * n + types.intp(i)))
                    four = _fma(_block_product(matrix, row + z_starts[b, i], stride, x), z, four)
                result[i] += _total(four)
        for a in range(len(columns)):
            for i in rows:
                column, row, four = types.uintp(columns[a, i]), columns[a, i] * stride, _ZEROS
                for b in range(len(z_starts)):
                    z = _load(z_fours, 4 * (b * n + types.intp(i)))
                    four = _fma(_load(matrix, row + z_starts[b, i]), z, four)
                rest = _total(four)
                for b in range(a if same else len(z_columns)):
                    rest += matrix[column, types.uintp(z_columns[b, i])] * z_ones[b, i]
                if same:
                    rest += matrix[column, min(column, types.uintp(stride - 1))] * ones[a, i] / 2
                result[i] += ones[a, i] * rest
