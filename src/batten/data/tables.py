"""Every kind of table in memory, behind one small interface."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from batten.common import suggestion
from batten.data.cells import as_array

Selected = tuple[int, list[Any]]  # the number of rows, and some columns


class Table(NamedTuple):
    names: list[str]
    select: Callable[[list[int]], Selected]
    positional: bool = False
    cell: Callable[[int], Any] | None = None  # of a lone row, if that is quicker than its column


def as_table(data: Any) -> Table:
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data)
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return Table(data.schema.names, lambda at: (len(data), [data.column(i) for i in at]))
    polars = sys.modules.get("polars")
    if polars and isinstance(data, polars.DataFrame):
        return Table(data.columns, lambda at: (len(data), [data.to_series(i) for i in at]))
    if polars and isinstance(data, polars.LazyFrame):
        return _from_lazy(data, polars)
    if isinstance(data, pd.Series | pa.Array | pa.ChunkedArray | pd.Categorical) or (
        polars and isinstance(data, polars.Series)
    ):
        return Table(["0"], lambda at: (len(data), [data] * len(at)), positional=True)
    if hasattr(data, "__arrow_c_stream__"):
        return as_table(pa.table(data))
    if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        return as_table(pd.DataFrame(list(data), dtype=object))
    if isinstance(data, list | tuple | range) or hasattr(data, "__array__"):
        return _from_array(as_array(data))
    raise ValueError(
        f"Data of type {type(data).__name__} cannot be read. Pass a data frame, a mapping of "
        "columns, a dense array, a path, or a function that returns an iterator of chunks."
    )


def positions(wanted: Iterable[str], names: list[str], place: str = "the data") -> list[int]:
    """Where each wanted column is; it must be there exactly once."""
    found = []
    for name in wanted:
        if (count := names.count(name)) == 1:
            found.append(names.index(name))
        elif count:
            raise ValueError(f"There are {count} columns named {name!r} in {place}. Rename them.")
        else:
            hint = suggestion(name, names) if names else "It has no columns."
            raise ValueError(f"There is no column {name!r} in {place}. {hint}")
    return found


def _from_pandas(frame: pd.DataFrame) -> Table:
    labels, rows, cells = frame.columns.tolist(), len(frame), frame.iat
    return Table(
        list(map(str, labels)),
        lambda at: (rows, [frame[labels[i]] for i in at]),
        cell=(lambda i: cells[0, i]) if rows == 1 else None,
    )


def _from_array(array: np.ndarray) -> Table:
    if array.dtype.names:
        return _from_mapping({name: np.atleast_1d(array[name]) for name in array.dtype.names})
    if array.ndim > 2:
        raise ValueError(f"The data has shape {array.shape}. Pass an array of rows by columns.")
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    grid = array if array.ndim == 2 else array.reshape(-1, 1)
    names = list(map(str, range(grid.shape[1])))
    return Table(names, lambda at: (len(grid), [grid[:, i] for i in at]), positional=True)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    """A single value stands for every row."""
    names, columns = list(map(str, data)), list(data.values())

    def select(at: list[int]) -> Selected:
        # Columns that are not wanted count only where no wanted one has a length.
        sizes = _lengths(at) or dict(list(_lengths(range(len(names))).items())[:1])
        if len(set(sizes.values())) > 1:
            shown = ", ".join(f"{names[i]!r} has {size}" for i, size in sizes.items())
            raise ValueError(f"The columns must have equal lengths, but {shown}.")
        size = next(iter(sizes.values()), 1 if names else 0)
        return size, [columns[i] if i in sizes else np.full(size, columns[i]) for i in at]

    def _lengths(at: Iterable[int]) -> dict[int, int]:
        return {i: len(columns[i]) for i in at if has_length(columns[i])}

    return Table(names, select)


def has_length(values: Any) -> bool:
    scalar = isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0
    return not scalar and hasattr(values, "__len__")


def _from_lazy(frame: Any, polars: Any) -> Table:
    def select(at: list[int]) -> Selected:
        if not at:
            return frame.select(polars.len()).collect().item(), []
        collected = frame.select(polars.nth(at)).collect()
        return len(collected), collected.get_columns()

    return Table(frame.collect_schema().names(), select)
