"""Running work on all cores, in order and in bounded memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_THREAD_NAME = "batten-worker"


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` on the pool of threads, reading only a few items ahead."""
    is_lone = isinstance(items, list) and len(items) < 2
    return map(function, items) if is_lone else _pooled(function, items)


def _pooled(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    items = iter(items)
    first = list(islice(items, 2))
    # A worker that waited for the pool could wait for ever.
    if len(first) < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(function, chain(first, items))
        return
    items, ahead = chain(first, items), 2 * cores()
    pending: deque[Future[U]] = deque()
    try:
        for item in items:
            pending.append(_pool(os.getpid()).submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread.

    Its own threads would fight with the pool's. Between sweeps they lose time too, even at
    thousands of columns, since NumPy and SciPy each bring a BLAS whose idle threads spin.
    """
    hold = _blas_hold(os.getpid())
    hold.enter()
    try:
        yield
    finally:
        hold.leave()


class _BlasHold:
    """The limit is one setting for the whole process, so overlapping holders share it."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be found)
        from threadpoolctl import ThreadpoolController

        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock = threading.Lock()
        self._holders = 0
        self._before: list[int] = []

    def enter(self) -> None:
        with self._lock:
            if not self._holders:
                self._before = [library.get_num_threads() for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._holders += 1

    def leave(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._set(self._before)

    def _set(self, threads: list[int]) -> None:
        for library, count in zip(self._libraries, threads, strict=True):
            library.set_num_threads(count)


# Threads and locks do not survive a fork, so each process has its own.
@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), _THREAD_NAME)


@cache
def _blas_hold(process: int) -> _BlasHold:
    return _BlasHold()
