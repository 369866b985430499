"""The passes over the points. Each gives exact totals, however the rows are cut into chunks."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from batten.common import Array, Indices, warn
from batten.data import Batches, Chunk, open_source
from batten.density.spline import Range
from batten.design import Reader, weights_apart
from batten.fitting import report_missing
from batten.formula import column_variable

_PIECE_ROWS = 2**18
_MOST_COUNTS = 1e15
_LARGEST = 1e150

Ordered = tuple[Array, Array | None]  # values, and the weight before each
T = TypeVar("T", "Census", "Cells")


class Piece(NamedTuple):
    columns: list[Array]
    weights: Array | None
    missing: int
    outside: int


class Census(NamedTuple):
    lowest: Array
    highest: Array
    totals: Array  # rows, missing, outside, Σ w, Σ w², Σ w³, weights that are not whole numbers


class Cells(NamedTuple):
    """The least value, the greatest value and the weight between each two edges."""

    lowest: Array
    highest: Array
    weights: Array


@dataclass(frozen=True)
class Margin:
    """One column, in sorted pieces. In memory they are kept, so a pass only searches them."""

    name: str
    pieces: Batches[Ordered]
    size: float  # the number of rows, or of the points that they stand for
    unit: float  # the weight that counts as one point
    dispersion: float  # the variance of a count where the weights are heavy, over its mean
    bounds: Range  # as given: infinite where they were not
    extent: Range  # of the values

    def cells(self, edges: Array) -> Cells:
        """Each cell includes its lower edge, and the last its upper one too."""
        found = self.pieces.fold(partial(_cells, edges), _joined)
        return Cells(found.lowest, found.highest, found.weights / self.unit)

    def counts(self, edges: Array) -> Array:
        """The weights of those cells."""
        counts: Array = self.pieces.fold(partial(_weights, edges), operator.add)
        return counts / self.unit

    def values(self) -> Array:
        """All of them, in order."""
        return self.pieces.fold(operator.itemgetter(0), _merged)


@dataclass(frozen=True)
class Points:
    """The rows that have no missing value and lie within the bounds."""

    pieces: Batches[Piece]
    margins: tuple[Margin, ...]
    n_outside: int

    @classmethod
    def of(
        cls, reader: Reader, chunks: Batches[Chunk], bounds: Sequence[Range], names: Sequence[str]
    ) -> Self:
        pieces = chunks.split(_split).map(partial(_piece, reader, bounds)).kept()
        census = pieces.fold(_census, _joined)
        rows, missing, outside, total, squares, cubes, fractional = census.totals.tolist()
        if not rows + outside:
            cause = "Every value is missing" if missing else "The data is empty, or has no weight"
            raise ValueError(f"{cause}. A density needs at least two distinct values.")
        report_missing(int(missing))
        if not rows:
            raise ValueError(f"All {outside:.0f} values lie outside the bounds. Widen xl and xr.")
        if outside:
            warn(f"Values outside the bounds were left out: {outside:.0f} of {rows + outside:.0f}.")
        if not (0 < cubes < np.inf and (fractional or total <= _MOST_COUNTS)):
            raise ValueError(f"The weights add up to {total:g}. Rescale them to average about 1.")
        unit = squares / total if fractional else 1.0
        dispersion = cubes / squares / unit if fractional else 1.0
        margins, count = [], rows if fractional else total
        for j, name in enumerate(names):
            extent = float(census.lowest[j]), float(census.highest[j])
            if extent[0] == extent[1]:
                raise ValueError(
                    f"{name!r} is constant: every value used is {extent[0]:g}. A density needs at "
                    "least two distinct values."
                )
            size = max(abs(end) for end in (*extent, *bounds[j]) if isfinite(end))
            if size > _LARGEST or extent[1] - extent[0] < max(
                1e-14 * max(map(abs, extent)), 1 / _LARGEST
            ):
                raise ValueError(
                    f"{name!r} runs from {extent[0]!r} to {extent[1]!r}. With its bounds, that is "
                    "too wide or too narrow to cut into bins. Rescale it, or subtract a constant."
                )
            ordered = pieces.map(partial(_sorted, j)).kept()
            margins.append(Margin(name, ordered, count, unit, dispersion, bounds[j], extent))
        return cls(pieces, tuple(margins), int(outside))

    def counts(self, edges: Sequence[Array]) -> Array:
        """The joint histogram."""
        counts: Array = self.pieces.fold(partial(_counts, edges), operator.add)
        return counts / self.margins[0].unit


def open_points(x: Any, column: Any, weights: Any) -> tuple[Reader, Batches[Chunk], list[str]]:
    """How to read the one or two columns, their chunks, and their names for people."""
    weight, extra = weights_apart(weights)
    source = open_source(x, extra)
    if column is None:
        names = [name for name in source.names if extra or name != weights]
    else:
        names = list(map(str, column if isinstance(column, list | tuple) else [column]))
    if not 1 <= len(names) == len(set(names)) <= 2:
        raise ValueError(
            f"A density is of one column or of two different ones, and there are {len(names)} "
            "here. Give an array of shape (n,) or (n, 2), or choose with column=."
        )
    shown = names
    if source.positional:
        title = getattr(x, "name", None)
        shown = [title] if title and isinstance(title, str) else ["x", "y"][: len(names)]
    variables = [replace(column_variable(n), text=s) for n, s in zip(names, shown, strict=True)]
    reader = Reader(dict.fromkeys(variables, "number"), weights=weight)
    return reader, source.read(reader.wants), shown


def _split(chunk: Chunk) -> Iterator[Chunk]:
    if chunk.size <= _PIECE_ROWS:
        yield chunk
        return
    for start in range(0, chunk.size, _PIECE_ROWS):
        rows = slice(start, min(start + _PIECE_ROWS, chunk.size))
        columns = {name: column.take(rows) for name, column in chunk.columns.items()}
        yield Chunk(columns, rows.stop - start, chunk.first_row + start, chunk.origin)


def _piece(reader: Reader, bounds: Sequence[Range], chunk: Chunk) -> Piece:
    frame, missing = reader.frame(chunk)
    size = frame.size
    for variable, (lower, upper) in zip(reader.variables, bounds, strict=True):
        if lower > -np.inf or upper < np.inf:
            values = frame.numbers(variable)
            inside = (values >= lower) & (values <= upper)
            frame = frame if inside.all() else frame.where(inside)
    return Piece(
        list(map(frame.numbers, reader.variables)), frame.weights, missing, size - frame.size
    )


@np.errstate(over="ignore")
def _census(piece: Piece) -> Census:
    rows, w = len(piece.columns[0]), piece.weights
    weight = [rows, rows, rows, 0]
    if w is not None:
        weight = [w.sum(), (w * w).sum(), (w * w * w).sum(), (w != w.round()).sum()]
    return Census(
        np.array([values.min(initial=np.inf) for values in piece.columns]),
        np.array([values.max(initial=-np.inf) for values in piece.columns]),
        np.array([rows, piece.missing, piece.outside, *weight], float),
    )


def _sorted(column: int, piece: Piece) -> Ordered:
    values = piece.columns[column]
    if piece.weights is None:
        return np.sort(values), None
    order = values.argsort()
    return values[order], np.append(0, piece.weights[order].cumsum())


def _cells(edges: Array, piece: Ordered) -> Cells:
    places, values = _places(edges, piece[0]), piece[0] if len(piece[0]) else edges
    lowest, highest = values.take(places[:-1], mode="clip"), values.take(places[1:] - 1)
    is_empty = places[1:] == places[:-1]
    lowest[is_empty], highest[is_empty] = np.inf, -np.inf
    return Cells(lowest, highest, _between(places, piece[1]))


def _weights(edges: Array, piece: Ordered) -> Array:
    return _between(_places(edges, piece[0]), piece[1])


def _places(edges: Array, values: Array) -> Indices:
    places = values.searchsorted(edges)
    places[-1] = len(values)
    return places


def _between(places: Indices, before: Array | None) -> Array:
    below = places.astype(float) if before is None else before[places]
    return below[1:] - below[:-1]


def _merged(first: Array, second: Array) -> Array:
    return np.sort(np.append(first, second))


def _joined(first: T, second: T) -> T:
    (low, high, total), (other_low, other_high, more) = first, second
    return type(first)(np.minimum(low, other_low), np.maximum(high, other_high), total + more)


def _counts(edges: Sequence[Array], piece: Piece) -> Array:
    return np.histogramdd(piece.columns, edges, weights=piece.weights)[0]
