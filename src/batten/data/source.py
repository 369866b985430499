"""What every source of rows offers, and the source that is a table in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, Self

from batten.data.batches import Batches, LocalBatches
from batten.data.columns import Chunk, Want
from batten.data.reader import ChunkReader
from batten.data.tables import Table, has_length, positions


class Source(ABC):
    """Rows with named columns. A bare array is `positional`, and its names are "0", "1", ..."""

    def __init__(self, names: list[str], positional: bool = False, in_memory: bool = False) -> None:
        self.names, self.positional, self.in_memory = names, positional, in_memory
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
        super().__init__(table.names, table.positional, in_memory=True)
        self._table = table

    def read(self, wants: Mapping[str, Want]) -> Batches[Chunk]:
        own = [name for name in wants if name not in self.extra]
        size, columns = self._table.select(positions(own, self.names))
        self.check_extra(size)
        found = dict(zip(own, columns, strict=True)) | self.extra
        return LocalBatches.of([ChunkReader(wants).read(size, [found[name] for name in wants])])
