"""What every source of rows offers, and the source that is a table in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np

from batten.data.batches import Batches, LocalBatches
from batten.data.columns import Chunk, Want
from batten.data.reader import ChunkReader
from batten.data.tables import Table, has_length, positions


class Source(ABC):
    """Rows with named columns. A bare array is `positional`, and its names are "0", "1", ..."""

    def __init__(self, names: list[str], positional: bool = False) -> None:
        self.names, self.positional = names, positional
        self.extra: dict[str, Any] = {}

    def with_extra(self, extra: Mapping[str, Any]) -> Self:
        """This source with more columns, matched by position and not listed in `names`."""
        for name, values in extra.items():
            if not has_length(values):
                raise ValueError(f"{name!r} must be an array with one value for each row.")
        source = copy(self)
        source.extra = {**self.extra, **extra}
        return source

    def spelt_as(self, wanted: Iterable[str]) -> Self:
        """This source with its `names` in the letter case of those wanted, if it ignores case."""
        return self

    @abstractmethod
    def read(self, wants: Mapping[str, Want]) -> Batches[Chunk]:
        """The wanted columns, in one chunk at least."""

    def check_extra(self, rows: int) -> None:
        for name, values in self.extra.items():
            if len(values) != rows:
                raise ValueError(
                    f"{name!r} has {len(values)} values, but the data has {rows} rows. "
                    "Give one value for each row."
                )


class TableSource(Source):
    def __init__(self, table: Table) -> None:
        super().__init__(table.names, table.positional)
        self._table = table

    def read(self, wants: Mapping[str, Want]) -> Batches[Chunk]:
        own, found = [name for name in wants if name not in self.extra], dict(self.extra)
        wanted = dict(zip(own, positions(own, self.names), strict=True))
        if cell := self._table.cell:  # it loses the column's type, which a number does not need
            for name in own:
                if wants[name] == "number" and isinstance(value := cell(wanted[name]), np.number):
                    found[name] = np.array([value])
                    del wanted[name]
        size, columns = self._table.select(list(wanted.values()))
        self.check_extra(size)
        found.update(zip(wanted, columns, strict=True))
        return LocalBatches.of([ChunkReader(wants).read(size, [found[name] for name in wants])])
