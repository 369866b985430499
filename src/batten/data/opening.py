"""Choosing the source that suits the data."""

from collections.abc import Iterator, Mapping
from typing import Any

from batten.data.files import FileSource, is_path
from batten.data.passes import FunctionSource
from batten.data.source import Source, TableSource
from batten.data.tables import as_table


def open_source(data: Any, extra: Mapping[str, Any] | None = None) -> Source:
    """Open any data that batten accepts. `extra` holds columns given apart, such as weights."""
    source = _open(data)
    return source.with_extra(extra) if extra else source


def _open(data: Any) -> Source:
    if isinstance(data, Source):
        return data
    if is_path(data):
        return FileSource(data)
    if type(data).__module__.startswith("dask") and hasattr(data, "columns"):
        from batten.data.remote import DaskSource

        return DaskSource(data)
    if callable(data):
        return FunctionSource(data)
    if isinstance(data, Iterator):
        raise ValueError(
            "An iterator can be read only once, and a fit may need several passes. Pass a function "
            "that returns a fresh one, such as `lambda: read_chunks()`."
        )
    return TableSource(as_table(data))
