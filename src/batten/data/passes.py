"""Sources that arrive in pieces: held if they are small, else read again on every pass."""

import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from batten.data.batches import Batches, LocalBatches
from batten.data.columns import Chunk, Column, Labels, Want
from batten.data.joining import joined
from batten.data.reader import ChunkReader
from batten.data.source import Source
from batten.data.tables import Selected, Table, as_table, positions
from batten.data.text import TYPED

HELD_BYTES = 256 * 2**20
_LEVEL_BYTES = 80


class StreamedSource(Source):
    style = TYPED

    @abstractmethod
    def pieces(self, wanted: list[str]) -> Iterator[Selected]:
        """One pass over the wanted columns."""

    def read(self, wants: Mapping[str, Want]) -> Batches[Chunk]:
        reader = ChunkReader({n: w for n, w in wants.items() if n not in self.extra}, self.style)
        apart = {name: want for name, want in wants.items() if name in self.extra}
        extra = ChunkReader(apart).read(0, [self.extra[name] for name in apart]).columns

        def as_given() -> Iterator[Chunk]:
            rows = 0
            for size, columns in self.pieces(reader.names):
                if size:
                    chunk = reader.read(size, columns, rows)
                    rows += size
                    # Rows past the end of an extra column are only counted, for the error.
                    if all(len(values) >= rows for values in self.extra.values()):
                        yield _owned(chunk, extra)
            self.check_extra(rows)

        def chunks() -> Iterator[Chunk]:
            return joined(as_given(), reader.conform)

        held, held_bytes, checksums = [], 0, _Checksums()
        for chunk in chunks():
            if held_bytes <= HELD_BYTES:
                held.append(chunk)
                held_bytes += sum(map(_size_in_bytes, chunk.columns.values()))
            elif reader.settled:
                break
        else:
            if held_bytes <= HELD_BYTES:
                held = held or [_owned(reader.read(0, [[]] * len(reader.names)), extra)]
                return LocalBatches.of([reader.conform(chunk) for chunk in held])
        checksums.note_start(map(reader.conform, held))
        return LocalBatches(lambda: checksums.checked(chunks()), in_memory=False)


class FunctionSource(StreamedSource):
    """A function that returns an iterator of tables."""

    def __init__(self, function: Callable[[], Iterable[Any]]) -> None:
        self._function = function
        tables = self._tables()
        first = next(tables)
        super().__init__(first.names, first.positional)
        self._started = [chain([first], tables)]  # so that small data is asked for only once

    def pieces(self, wanted: list[str]) -> Iterator[Selected]:
        for number, table in enumerate(self._started.pop() if self._started else self._tables()):
            if self.positional and table.names != self.names:
                raise ValueError(
                    f"Chunk {number} has {len(table.names)} columns, but the first has "
                    f"{len(self.names)}. Give every chunk the same columns."
                )
            yield table.select(positions(wanted, table.names, f"chunk {number} of the data"))

    def _tables(self) -> Iterator[Table]:
        chunks = self._function()
        if not isinstance(chunks, Iterator | list | tuple) and (
            not isinstance(chunks, Iterable)
            or isinstance(chunks, Mapping)
            or hasattr(chunks, "shape")
        ):
            raise ValueError(
                f"The data function returned a {type(chunks).__name__}. "
                "It must return an iterator of chunks, such as a generator of data frames."
            )
        tables = map(as_table, chunks)
        if (first := next(tables, None)) is None:
            raise ValueError(
                "The data function gave no chunks. It must return a fresh iterator on every call."
            )
        return chain([first], tables)


class _Checksums:
    """What the data was like after so many rows, however those rows were chunked."""

    def __init__(self) -> None:
        self._start: tuple[int, dict[str, int]] = (0, {})
        self._whole: tuple[int, dict[str, int]] | None = None

    def note_start(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            self._start = chunk.first_row + chunk.size, _checksums(self._start[1], chunk)

    def checked(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        start_rows, start_sums = self._start
        rows, sums = 0, dict[str, int]()
        for chunk in chunks:
            if rows < start_rows <= rows + chunk.size:
                _compare(_checksums(sums, chunk, start_rows - rows), start_sums)
            rows, sums = rows + chunk.size, _checksums(sums, chunk)
            yield chunk
        if rows < start_rows:
            refuse_change(f"it had at least {start_rows} rows and now has {rows}")
        self._whole = self._whole or (rows, sums)
        if rows != self._whole[0]:
            refuse_change(f"it had {self._whole[0]} rows and now has {rows}")
        _compare(sums, self._whole[1])


def refuse_change(how: str) -> NoReturn:
    raise ValueError(
        f"The data changed between passes: {how}. A fit reads large data several times, so a file "
        "must stay as it is, and a function must return a fresh iterator of the same rows."
    )


def _compare(now: dict[str, int], before: dict[str, int]) -> None:
    for name in now:
        if now[name] != before[name]:
            refuse_change(f"column {name!r} has other values")


def _checksums(before: dict[str, int], chunk: Chunk, rows: int | None = None) -> dict[str, int]:
    def content(column: Column) -> np.ndarray:
        if not isinstance(column, Labels):
            return column.values[:rows]
        hashes = [*(zlib.crc32(level.encode()) for level in column.levels), 0]
        return np.array(hashes, np.uint32)[column.codes[:rows]]

    return {
        name: zlib.crc32(content(column).data, before.get(name, 0))
        for name, column in chunk.columns.items()
    }


def _owned(chunk: Chunk, extra: dict[str, Column]) -> Chunk:
    """A copy, since the source may reuse its buffers, with its rows of the extra columns."""
    rows = slice(chunk.first_row, chunk.first_row + chunk.size)
    columns = chunk.columns | {name: column.take(rows) for name, column in extra.items()}
    copies = {
        name: replace(column, codes=column.codes.copy())
        if isinstance(column, Labels)
        else replace(column, values=column.values.copy())
        for name, column in columns.items()
    }
    return replace(chunk, columns=copies)


def _size_in_bytes(column: Column) -> int:
    if isinstance(column, Labels):
        return column.codes.nbytes + _LEVEL_BYTES * len(column.levels)
    return column.values.nbytes
