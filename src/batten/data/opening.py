"""Choosing the source that suits the data."""

from collections.abc import Mapping
from typing import Any

from batten.data.source import Source, TableSource
from batten.data.tables import as_table


def open_source(data: Any, extra: Mapping[str, Any] | None = None) -> Source:
    """Open any data that batten accepts. `extra` holds columns given apart, such as weights."""
    source = data if isinstance(data, Source) else TableSource(as_table(data))
    return source.with_extra(extra) if extra else source
