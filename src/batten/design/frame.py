"""The values of a model's variables on some rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from batten.common import Array, Indices, Mask
from batten.data import Chunk, Column, Labels, Numbers, Selection
from batten.formula import Variable


@dataclass(frozen=True)
class Frame:
    """Complete rows only. Once a `Schema` has recoded it, codes count the model's own levels."""

    columns: dict[Variable, Column]
    size: int
    source: Chunk | None = None  # where the rows came from, without its columns
    positions: Indices | None = None  # each row's place in `source`, if some were left out
    y: Column | None = None
    weights: Array | None = None
    lag: Array | None = None  # under AR(1): for each row but the first, its share of the one before

    def numbers(self, variable: Variable) -> Array:
        return cast(Numbers, self.columns[variable]).values

    def codes(self, variable: Variable) -> Indices:
        return cast(Labels, self.columns[variable]).codes

    def points(self, variables: Sequence[Variable]) -> Array:
        """(n,) for one variable, (n, d) for several."""
        if len(variables) == 1:
            return self.numbers(variables[0])
        return np.column_stack([self.numbers(variable) for variable in variables])

    def response(self) -> tuple[Array, Array]:
        """The response as numbers, and the weights."""
        assert self.y is not None
        y = self.y.codes.astype(float) if isinstance(self.y, Labels) else self.y.values
        return y, self.row_weights()

    def row_weights(self) -> Array:
        return np.ones(self.size) if self.weights is None else self.weights

    def locate(self, row: int) -> str:
        position = row if self.positions is None else int(self.positions[row])
        return self.source.locate(position) if self.source else f"row {position}"

    def where(self, keep: Mask) -> Self:
        """Some rows, which remember their places."""
        rows = np.flatnonzero(keep)
        positions = rows if self.positions is None else self.positions[rows]
        return replace(self._take(rows, len(rows)), positions=positions)

    def between(self, start: int, stop: int) -> Self:
        stop = min(stop, self.size)
        return self._take(slice(start, stop), stop - start)

    def pieces(self, most: int) -> Iterator[Self]:
        """Pieces of equal size. Under AR(1) each repeats the last row of the one before."""
        repeated = int(self.lag is not None)
        count = -(-(self.size - repeated) // most)
        if count == 1:
            yield self
            return
        count += count % 2  # so that no core is left with the last piece alone
        step = -(-(self.size - repeated) // max(count, 1)) or 1
        for start in range(0, self.size - repeated, step):
            piece = self.between(start, start + step + repeated)
            yield piece if self.lag is None else replace(piece, lag=self.lag[start : start + step])

    def _take(self, rows: Selection, size: int) -> Self:
        return type(self)(
            {variable: column.take(rows) for variable, column in self.columns.items()},
            size,
            self.source,
            y=None if self.y is None else self.y.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )


def concatenate(frames: Sequence[Frame]) -> Frame:
    """The rows of frames that one schema has recoded, one after another."""

    def joined(columns: Sequence[Column]) -> Column:
        if isinstance(columns[0], Labels):
            codes = [cast(Labels, column).codes for column in columns]
            return replace(columns[0], codes=np.concatenate(codes))
        values = [cast(Numbers, column).values for column in columns]
        return replace(columns[0], values=np.concatenate(values))

    responses = [frame.y for frame in frames if frame.y is not None]
    return Frame(
        {v: joined([frame.columns[v] for frame in frames]) for v in frames[0].columns},
        sum(frame.size for frame in frames),
        y=joined(responses) if responses else None,
        weights=np.concatenate([frame.row_weights() for frame in frames]) if responses else None,
    )
