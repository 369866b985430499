"""Joining small chunks, since a sweep pays for each chunk as it does for thousands of rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

import numpy as np

from batten.data.cells import labelled
from batten.data.columns import Chunk, Column, Labels, Numbers

_FEW_CHUNKS = 16
_AMPLE_ROWS = 50_000


def joined(chunks: Iterator[Chunk], conform: Callable[[Chunk], Chunk]) -> Iterator[Chunk]:
    """The same rows in fewer chunks. `conform` gives a column without values its kind."""
    yield from islice(chunks, _FEW_CHUNKS)
    for first in chunks:
        group, rows = [first], first.size
        while rows < _AMPLE_ROWS and (following := next(chunks, None)):
            group.append(following)
            rows += following.size
        if len(group) > 1:
            group = list(map(conform, group))
            columns = {name: _column([c.columns[name] for c in group]) for name in first.columns}
            first = replace(first, columns=columns, size=rows)
        yield first


def _column(parts: list[Column]) -> Column:
    if isinstance(parts[0], Labels):
        return _labels(cast(list[Labels], parts))
    return replace(parts[0], values=np.concatenate([p.values for p in cast(list[Numbers], parts)]))


def _labels(parts: list[Labels]) -> Labels:
    """A declared order of levels stands only if every part with a value declares it."""
    texts: list[str | None] = []
    codes, used = [], []
    for part in parts:
        missing = part.missing()
        codes.append(np.where(missing, -1, part.codes.astype(np.int64) + len(texts)))
        if not missing.all():
            texts += part.levels
            used.append(part)
    declared = all(part.declared and part.levels == used[0].levels for part in used)
    return labelled(np.concatenate(codes), texts, declared, all(part.ordered for part in used))
