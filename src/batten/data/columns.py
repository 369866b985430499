"""The three kinds of column, and a chunk of rows of them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from batten.common import Array, Indices, Mask

# What a column is read as. "any" leaves it to the values; "quantity" is a number or a time.
Want = Literal["any", "quantity", "number", "time", "label"]
Selection = slice | Mask | Indices


@dataclass(frozen=True)
class Numbers:
    """Float64 values, NaN where missing. They may be a view of the caller's data: never write."""

    values: Array
    boolean: bool = False

    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Selection) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Times(Numbers):
    """Days since 1970-01-01: in UTC if the times have a `zone`, else as their clock shows."""

    zone: str | None = None


@dataclass(frozen=True)
class Labels:
    """Positions in `levels`, -1 where missing. Each chunk has its own levels, some unused."""

    codes: Indices
    levels: tuple[str, ...]
    declared: bool = False  # a categorical column gave the levels their order
    ordered: bool = False  # and that order is a ranking

    def missing(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Selection) -> Self:
        return replace(self, codes=self.codes[rows])


Column = Numbers | Labels


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of some columns."""

    columns: dict[str, Column]
    size: int
    first_row: int = 0
    origin: str = ""  # such as "partition 3", where rows are not counted from the very start

    def locate(self, row: int) -> str:
        """Name a row of this chunk for an error message, counting from 0."""
        return f"row {self.first_row + row}" + (f" of {self.origin}" if self.origin else "")
