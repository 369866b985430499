"""Sequences of batches that can be passed over many times, wherever the batches live."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

from batten.data.threads import in_parallel

T = TypeVar("T")
U = TypeVar("U")


class Batches(ABC, Generic[T]):
    """A lazy, ordered, never empty sequence. Functions given to it must be pure and picklable."""

    @abstractmethod
    def __iter__(self) -> Iterator[T]:
        """Bring each batch here, in order."""

    @abstractmethod
    def map(self, function: Callable[[T], U]) -> "Batches[U]":
        """Apply a function to each batch, where the batch lives."""

    @abstractmethod
    def split(self, pieces: Callable[[T], Iterable[U]]) -> "Batches[U]":
        """Replace each batch with its pieces."""

    @abstractmethod
    def carry(
        self, tail: Callable[[U | None, T], U | None], join: Callable[[U | None, T], T]
    ) -> "Batches[T]":
        """Replace each batch with `join(carried, batch)`; `tail(carried, batch)` is carried on."""

    @abstractmethod
    def kept(self) -> "Batches[T]":
        """The same batches, computed once and held if the data as a whole is held in memory."""

    @abstractmethod
    def fold(self, function: Callable[[T], U], add: Callable[[U, U], U]) -> U:
        """One pass: `add` the results of `function`, earlier to later, in a fixed order."""


@dataclass(frozen=True)
class LocalBatches(Batches[T]):
    """Batches in this process. `read` starts a pass; `steps` then run on a pool of threads."""

    read: Callable[[], Iterable[Any]]
    in_memory: bool
    steps: tuple[Callable[[Any], Any], ...] = ()

    @staticmethod
    def of(batches: list[U]) -> "LocalBatches[U]":
        return LocalBatches(lambda: batches, in_memory=True)

    def __iter__(self) -> Iterator[T]:
        return in_parallel(self._run_steps, self.read()) if self.steps else iter(self.read())

    def map(self, function: Callable[[T], U]) -> "LocalBatches[U]":
        return LocalBatches(self.read, self.in_memory, (*self.steps, function))

    def split(self, pieces: Callable[[T], Iterable[U]]) -> "LocalBatches[U]":
        return LocalBatches(lambda: (p for batch in self for p in pieces(batch)), self.in_memory)

    def carry(
        self, tail: Callable[[U | None, T], U | None], join: Callable[[U | None, T], T]
    ) -> "LocalBatches[T]":
        def read() -> Iterator[T]:
            carried = None
            for batch in self:
                yield join(carried, batch)
                carried = tail(carried, batch)

        return LocalBatches(read, self.in_memory)

    def kept(self) -> "LocalBatches[T]":
        return self.of(list(self)) if self.in_memory else self

    def fold(self, function: Callable[[T], U], add: Callable[[U, U], U]) -> U:
        each = self.map(function) if self.steps else in_parallel(function, self.read())
        return reduce(add, each)

    def _run_steps(self, batch: Any) -> Any:
        for step in self.steps:
            batch = step(batch)
        return batch
