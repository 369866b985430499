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
        return DaskBatches([delayed(_read)(settled, frame, n) for n, frame in enumerate(frames)])


@dataclass(frozen=True)
class _Part:
    """What has become of some rows of the frame."""

    rows: int
    batches: list[Any]


@dataclass(frozen=True)
class DaskBatches(Batches[T]):
    """Each partition is a delayed `_Part`, on which all `steps` run in one task."""

    partitions: list[Any]
    steps: tuple[Step, ...] = ()
    # After `carry` each partition needs all before it, so iterating goes on here from that point.
    here: Batches[Any] | None = None
    rows_seen: list[int] = field(default_factory=list)

    def __iter__(self) -> Iterator[T]:
        if self.here is not None:
            yield from self.here
            return
        parts = self._parts()
        for start in range(0, len(parts), _BROUGHT_AT_ONCE):
            for part in compute(*parts[start : start + _BROUGHT_AT_ONCE]):
                yield from part.batches

    def map(self, function: Callable[[T], U]) -> "DaskBatches[U]":
        return self._then(partial(map, function), self.here and self.here.map(function))

    def split(self, pieces: Callable[[T], Iterable[U]]) -> "DaskBatches[U]":
        here = self.here and self.here.split(pieces)
        return self._then(lambda batches: chain.from_iterable(map(pieces, batches)), here)

    def carry(
        self, tail: Callable[[U | None, T], U | None], join: Callable[[U | None, T], T]
    ) -> "DaskBatches[T]":
        # One task gives both results, so that the chain cannot run ahead and hoard partitions.
        def advance(carried: U | None, part: _Part) -> tuple[U | None, _Part]:
            joined = []
            for batch in part.batches:
                joined.append(join(carried, batch))
                carried = tail(carried, batch)
            return carried, _Part(part.rows, joined)

        partitions, carried, shared = [], None, _shared(advance)
        for part in self._parts():
            carried, joined = delayed(_call, nout=2)(shared, carried, part)
            partitions.append(joined)
        here = LocalBatches[T](self.__iter__, in_memory=False).carry(tail, join)
        return replace(self, partitions=partitions, steps=(), here=here)

    def kept(self) -> "DaskBatches[T]":
        return self

    def fold(self, function: Callable[[T], U], add: Callable[[U, U], U]) -> U:
        total = partial(_total, add)
        sums, merge = self._parts(partial(map, function), total), _shared(partial(_run, (total,)))
        while len(sums) > 1:
            groups = [sums[start : start + _FAN_IN] for start in range(0, len(sums), _FAN_IN)]
            sums = [delayed(_call)(merge, *group) for group in groups]
        whole = sums[0].compute()
        self.rows_seen.append(whole.rows)
        if whole.rows != self.rows_seen[0]:
            refuse_change(f"it had {self.rows_seen[0]} rows and now has {whole.rows}")
        result: U = whole.batches[0]
        return result

    def _then(self, step: Step, here: Batches[Any] | None) -> "DaskBatches[Any]":
        return replace(self, steps=(*self.steps, step), here=here)

    def _parts(self, *last_steps: Step) -> list[Any]:
        run = _shared(partial(_run, (*self.steps, *last_steps)))
        return [delayed(_call)(run, partition) for partition in self.partitions]


def _shared(value: Any) -> Any:
    """One node of the graph, so that it is shipped once however many tasks use it."""
    return delayed(value, traverse=False, pure=False)


def _call(function: Callable[..., U], *arguments: Any) -> U:
    with serial_blas():
        return function(*arguments)


def _run(steps: tuple[Step, ...], *parts: _Part) -> _Part:
    batches: Iterable[Any] = chain.from_iterable(part.batches for part in parts)
    for step in steps:
        batches = step(batches)
    return _Part(sum(part.rows for part in parts), list(batches))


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


def _read(reader: ChunkReader, frame: Any, number: int) -> _Part:
    return _Part(len(frame), [_chunk(deepcopy(reader), frame, number)])
