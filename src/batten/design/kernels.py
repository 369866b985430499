"""The only compiled code: serial loops over compact rows.

A row is a few runs and a few singles. A run is a start and the four values from there on, so its
arrays are (runs, n) and (runs, n, 4). A single is one column and one value, both (singles, n).
Every vector and matrix is padded so that a run may reach past the last real entry.
"""

from collections.abc import Callable
from typing import Any

from numba import intp, njit, types, uintp

from batten.design.fours import FAST, load, pick, prefetch, spread, store

_TILE = 256  # rows, which stay in cache while each run takes its turn
_AHEAD = 64  # rows: there are too many arrays for the processor to read ahead by itself
_inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(inline="always")


def _given(dimensions: int, kind: Any = types.float64) -> Any:
    return types.Array(kind, dimensions, "C", readonly=True)


def _written(dimensions: int, kind: Any = types.float64) -> Any:
    return types.Array(kind, dimensions, "C")


_ROWS = _given(2, types.int32), _given(3), _given(2, types.int32), _given(2)


def _kernel(*arguments: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def compiled(function: Callable[..., None]) -> Any:
        options: dict[str, Any] = {"nogil": True, "fastmath": set(FAST)}
        try:
            return njit(types.void(*arguments), cache=True, **options)(function)
        except RuntimeError:  # no folder can be written to
            return njit(types.void(*arguments), **options)(function)

    return compiled


@_inlined
def _run(fours: Any, a: int, i: int) -> Any:
    return load(fours, 4 * (a * fours.shape[1] + intp(i)))


@_inlined
def _next_run(fours: Any, a: int, i: int) -> Any:
    """The same, for a loop that is the first to read these rows."""
    prefetch(fours, 4 * (a * fours.shape[1] + intp(i) + _AHEAD))
    return _run(fours, a, i)


@_inlined
def _total(four: Any) -> Any:
    return (pick(four, 0) + pick(four, 2)) + (pick(four, 1) + pick(four, 3))


@_inlined
def _add(array: Any, at: int, four: Any) -> None:
    store(array, at, load(array, at) + four)


@_inlined
def _add_outer(matrix: Any, at: int, left: Any, right: Any) -> None:
    """Add an outer product to the 4 × 4 block at this position."""
    for j in range(4):
        _add(matrix, at + j * matrix.shape[1], spread(pick(left, j)) * right)


@_inlined
def _block_product(left: Any, matrix: Any, at: int) -> Any:
    """`left` times the 4 × 4 block at this position."""
    four = spread(pick(left, 0)) * load(matrix, at)
    for j in range(1, 4):
        four = four + spread(pick(left, j)) * load(matrix, at + j * matrix.shape[1])
    return four


@_kernel(
    *(_given(1), _given(1), _given(1), _given(1, intp), _given(3)),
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
            starts[i] += half * (edges[uintp(starts[i] + half - 1)] <= x[i])
        span -= half
    for i in range(len(x)):
        piece = uintp(starts[i])
        offset, at = spread(x[i] - origins[piece]), 16 * starts[i]
        four = load(polynomials, at + 12)
        for power in (8, 4, 0):
            four = four * offset + load(polynomials, at + power)
        starts[i] = firsts[piece]
        store(values, 4 * i, four)


@_kernel(*_ROWS, _given(1), _written(1))
def times(starts: Any, fours: Any, columns: Any, ones: Any, vector: Any, result: Any) -> None:
    """result = X @ vector"""
    result[:] = 0
    for a in range(len(starts)):
        for i in range(len(result)):
            result[i] += _total(load(vector, starts[a, i]) * _next_run(fours, a, i))
    for a in range(len(columns)):
        for i in range(len(result)):
            result[i] += vector[uintp(columns[a, i])] * ones[a, i]


@_kernel(*_ROWS, _given(1), _written(1))
def add_transposed(
    starts: Any, fours: Any, columns: Any, ones: Any, vector: Any, total: Any
) -> None:
    """total += Xᵀ @ vector"""
    for i in range(len(vector)):
        for a in range(len(starts)):
            _add(total, starts[a, i], spread(vector[i]) * _next_run(fours, a, i))
        for a in range(len(columns)):
            total[uintp(columns[a, i])] += vector[i] * ones[a, i]


# These two take the rows of X and of Z, and go over every pair of parts but a run of X with a
# single of Z. If Z is the `same` as X they take each pair once, and half of a part with itself.
# A single beyond the matrix's columns has its own square in the last one.


@_kernel(types.Tuple(_ROWS), types.Tuple(_ROWS), types.boolean, _given(1), _written(2))
def add_products(x_rows: Any, z_rows: Any, same: bool, weights: Any, total: Any) -> None:
    """total += Xᵀ W Z"""
    (starts, fours, columns, ones), (z_starts, z_fours, z_columns, z_ones) = x_rows, z_rows
    n, stride = len(weights), total.shape[1]
    for tile in range(0, n, _TILE):
        rows = range(uintp(tile), uintp(min(tile + _TILE, n)))
        for a in range(len(starts)):
            for i in rows:
                own, start = _next_run(fours, a, i), starts[a, i]
                x, row = spread(weights[i]) * own, start * stride
                for b in range(a if same else len(z_starts)):
                    _add_outer(total, row + z_starts[b, i], x, _run(z_fours, b, i))
                if same:
                    _add_outer(total, row + start, x, spread(0.5) * own)
        for i in rows:
            for a in range(len(columns)):
                column, factor = uintp(columns[a, i]), weights[i] * ones[a, i]
                row = columns[a, i] * stride
                for b in range(len(z_starts)):
                    _add(total, row + z_starts[b, i], spread(factor) * _run(z_fours, b, i))
                for b in range(a if same else len(z_columns)):
                    total[column, uintp(z_columns[b, i])] += factor * z_ones[b, i]
                if same:
                    total[column, min(column, uintp(stride - 1))] += factor * ones[a, i] / 2


@_kernel(types.Tuple(_ROWS), types.Tuple(_ROWS), types.boolean, _given(2), _written(1))
def add_quadratic(x_rows: Any, z_rows: Any, same: bool, matrix: Any, result: Any) -> None:
    """result += diag(X A Zᵀ)"""
    (starts, fours, columns, ones), (z_starts, z_fours, z_columns, z_ones) = x_rows, z_rows
    n, stride = len(result), matrix.shape[1]
    for tile in range(0, n, _TILE):
        rows = range(uintp(tile), uintp(min(tile + _TILE, n)))
        for a in range(len(starts)):
            for i in rows:
                x, row, four = _next_run(fours, a, i), starts[a, i] * stride, spread(0.0)
                if same:
                    four = _block_product(x, matrix, row + starts[a, i]) * x * spread(0.5)
                for b in range(a if same else len(z_starts)):
                    z = _run(z_fours, b, i)
                    four = four + _block_product(x, matrix, row + z_starts[b, i]) * z
                result[i] += _total(four)
        for a in range(len(columns)):
            for i in rows:
                column, row, four = uintp(columns[a, i]), columns[a, i] * stride, spread(0.0)
                for b in range(len(z_starts)):
                    four = four + load(matrix, row + z_starts[b, i]) * _run(z_fours, b, i)
                rest = _total(four)
                for b in range(a if same else len(z_columns)):
                    rest += matrix[column, uintp(z_columns[b, i])] * z_ones[b, i]
                if same:
                    rest += matrix[column, min(column, uintp(stride - 1))] * ones[a, i] / 2
                result[i] += ones[a, i] * rest
