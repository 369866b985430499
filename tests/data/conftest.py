import numpy as np
import pytest

from batten.data import Labels, files, open_source, passes


def plain(column):
    if isinstance(column, Labels):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    return [None if np.isnan(value) else value for value in column.values.tolist()]


@pytest.fixture
def read():
    """Read every column as `{name: (kind, values)}`, whatever the chunking."""

    def read(data, want="any", extra=None):
        source = open_source(data, extra)
        names = [*source.names, *(extra or ())]
        chunks = list(source.read(dict.fromkeys(names, want)))
        result = {}
        for name in names:
            (kind,) = {type(chunk.columns[name]).__name__ for chunk in chunks}
            result[name] = kind, [v for chunk in chunks for v in plain(chunk.columns[name])]
        return result

    return read


@pytest.fixture
def large(monkeypatch):
    """Make a few rows count as too many to hold."""
    monkeypatch.setattr(passes, "HELD_BYTES", 100)
    monkeypatch.setattr(files, "CHUNK_ROWS", 10)
