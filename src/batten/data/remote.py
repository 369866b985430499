"""A Dask frame as a source, with every step run where its partition is."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, TypeVar

from dask.base import compute
from dask.delayed import delayed

from batten.data.batches import Batches, LocalBatches
from batten.data.columns import Chunk, Want
from batten.data.passes import refuse_change
from batten.data.reader import ChunkReader
from batten.data.source import Source
from batten.data.tables import as_table, positions
from batten.data.threads import serial_blas

T = TypeVar("T")
U = TypeVar("U")
Step = Callable[[Iterable[Any]], Iterable[Any]]

_FAN_IN = 8
_BROUGHT_AT_ONCE = 4


class DaskSource(Source):
    def __init__(self, frame: Any) -> None:
        super().__init__(list(map(str, frame.columns)))
        self._frame = frame

    def read(self, wants: Mapping[str, Want]) -> Batches[Chunk]:
        if self.extra:
            raise ValueError(
                f"{next(iter(self.extra))!r} cannot be given apart from a Dask frame, whose rows "
                "have no positions. Make it a column of the frame, and name that column."
            )
        labels = [self._frame.columns[i] for i in positions(wants, self.names)]
        frames = self._frame[labels].to_delayed()
        reader = ChunkReader(wants)
        for number, frame in enumerate(frames):
            if reader.settled:
                break
            reader = delayed(_settle)(_shared(reader), frame, number).compute()
        settled = _shared(reader)
        partitions = [delayed(_read)(settled, frame, n) for n, frame in enumerate(frames)]
        return DaskBatches(partitions, delayed(sum)(list(map(delayed(_count), partitions))))


@dataclass(frozen=True)
class DaskBatches(Batches[T]):
    """Each partition is a delayed list of batches, on which `steps` run in one task."""

    partitions: list[Any]
    rows: Any
    steps: tuple[Step, ...] = ()
    # After `carry` each partition needs all before it, so iterating goes on here from that point.
    here: Batches[Any] | None = None
    rows_seen: list[int] = field(default_factory=list)

    def __iter__(self) -> Iterator[T]:
        if self.here is not None:
            yield from self.here
            return
        lists = self._lists()
        for start in range(0, len(lists), _BROUGHT_AT_ONCE):
            yield from chain.from_iterable(compute(*lists[start : start + _BROUGHT_AT_ONCE]))

    def map(self, function: Callable[[T], U]) -> "DaskBatches[U]":
        return self._then(partial(map, function), self.here and self.here.map(function))

    def split(self, pieces: Callable[[T], Iterable[U]]) -> "DaskBatches[U]":
        here = self.here and self.here.split(pieces)
        return self._then(lambda batches: chain.from_iterable(map(pieces, batches)), here)

    def carry(
        self, tail: Callable[[U | None, T], U | None], join: Callable[[U | None, T], T]
    ) -> "DaskBatches[T]":
        def joined(carried: U | None, batches: list[T]) -> list[T]:
            results = []
            for batch in batches:
                results.append(join(carried, batch))
                carried = tail(carried, batch)
            return results

        shared_tail, shared_join = _shared(tail), _shared(joined)
        partitions, carried = [], None
        for batches in self._lists():
            partitions.append(delayed(_call)(shared_join, carried, batches))
            carried = delayed(reduce)(shared_tail, batches, carried)
        here = LocalBatches[T](self.__iter__, in_memory=False).carry(tail, join)
        return replace(self, partitions=partitions, steps=(), here=here)

    def kept(self) -> "DaskBatches[T]":
        return self

    def fold(self, function: Callable[[T], U], add: Callable[[U, U], U]) -> U:
        total = partial(_total, add)
        sums, add_lists = self.map(function)._then(total)._lists(), _shared(total)  # noqa: SLF001
        while len(sums) > 1:
            groups = [sums[start : start + _FAN_IN] for start in range(0, len(sums), _FAN_IN)]
            sums = [delayed(_call)(add_lists, delayed(sum)(group, [])) for group in groups]
        results, rows = compute(sums[0], self.rows)
        self.rows_seen.append(rows)
        if rows != self.rows_seen[0]:
            refuse_change(f"it had {self.rows_seen[0]} rows and now has {rows}")
        result: U = results[0]
        return result

    def _then(self, step: Step, here: Batches[Any] | None = None) -> "DaskBatches[Any]":
        return replace(self, steps=(*self.steps, step), here=here)

    def _lists(self) -> list[Any]:
        run = _shared(partial(_run, self.steps))
        return [delayed(_call)(run, partition) for partition in self.partitions]


def _shared(value: Any) -> Any:
    """One node of the graph, so that it is shipped once however many tasks use it."""
    return delayed(value, traverse=False, pure=False)


def _call(function: Callable[..., U], *arguments: Any) -> U:
    with serial_blas():
        return function(*arguments)


def _run(steps: tuple[Step, ...], batches: Iterable[Any]) -> list[Any]:
    for step in steps:
        batches = step(batches)
    return list(batches)


def _total(add: Callable[[U, U], U], results: Iterable[U]) -> list[U]:
    """A list of the sum, or of nothing if a partition was split into no pieces."""
    results = iter(results)
    return [reduce(add, results, first) for first in results]


def _chunk(reader: ChunkReader, frame: Any, number: int) -> Chunk:
    size, columns = as_table(frame).select(list(range(len(reader.names))))
    return reader.read(size, columns, origin=f"partition {number}")


def _settle(reader: ChunkReader, frame: Any, number: int) -> ChunkReader:
    reader = deepcopy(reader)
    _chunk(reader, frame, number)
    return reader


def _read(reader: ChunkReader, frame: Any, number: int) -> list[Chunk]:
    return [_chunk(deepcopy(reader), frame, number)]


def _count(chunks: list[Chunk]) -> int:
    return chunks[0].size
