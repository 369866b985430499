"""CSV and Parquet files as a source: one path, a glob, a folder, or a list of them."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from batten.data.csv_file import CSV, CsvFile, connect, style_of
from batten.data.passes import StreamedSource
from batten.data.tables import Selected, positions

CHUNK_ROWS = 250_000
_PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)
_TEXT = re.compile(r"\.(csv|tsv|txt)(\.gz)?$", re.IGNORECASE)


def is_path(data: Any) -> bool:
    """Whether this names files. A list of other text is a column of labels."""
    if isinstance(data, list | tuple):
        return bool(data) and all(
            isinstance(item, PathLike)
            or (isinstance(item, str) and (_PARQUET.search(item) or _TEXT.search(item)))
            for item in data
        )
    return isinstance(data, str | PathLike | CSV)


class ParquetFile:
    """Read by Arrow, which keeps the order of categories, time zones and durations."""

    def __init__(self, path: Path) -> None:
        self.path, self.place = path, str(path)
        with self._open() as file:
            stored = file.schema_arrow.names
        self.names = ["" if name.startswith("__index_level_") else name for name in stored]

    def names_like(self, wanted: Iterable[str]) -> list[str]:
        return self.names

    def batches(self, at: list[int], rows: int) -> Iterator[pa.RecordBatch]:
        names = [self.names[i] for i in at]
        with self._open() as file:
            for batch in file.iter_batches(rows, columns=names):
                yield batch.select(names)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        try:
            with pa.OSFile(str(self.path)) as stream:
                yield pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path} cannot be read as Parquet: {error}") from None


class FileSource(StreamedSource):
    def __init__(self, data: Any) -> None:
        options = data if isinstance(data, CSV) else CSV(data)
        given = [options.path] if isinstance(options.path, str | PathLike) else options.path
        database = cache(connect)  # shared, since connecting takes longer than a small file
        self._files = [
            ParquetFile(path) if _PARQUET.search(path.name) else CsvFile(path, options, database)
            for pattern in given
            for path in _find(fspath(pattern))
        ]
        if not self._files:
            raise ValueError("The list of files is empty.")
        first = self._files[0]
        super().__init__([name for name in first.names if name])
        for file in self._files[1:]:
            if type(file) is not type(first):
                raise ValueError(f"{first.path} and {file.path} differ in format. Pass one kind.")
            if odd := set(file.names_like(self.names)) - {""} ^ set(self.names):
                raise ValueError(
                    f"The columns of {file.path} differ from those of {first.path}: only one of "
                    f"them has {min(odd)!r}. Pass files with the same columns."
                )
        if texts := [file for file in self._files if isinstance(file, CsvFile)]:
            self.style = style_of(texts, options)

    def spelt_as(self, wanted: Iterable[str]) -> Self:
        source = copy(self)
        source.names = [name for name in self._files[0].names_like(wanted) if name]
        return source

    def pieces(self, wanted: list[str]) -> Iterator[Selected]:
        for file in self._files:
            at = positions(wanted, file.names_like(wanted), file.place)
            for batch in file.batches(at, CHUNK_ROWS):
                yield len(batch), batch.columns[: len(wanted)]


def _find(pattern: str) -> list[Path]:
    """The files that a path or a glob names, with part-2 before part-10."""
    path = Path(pattern).expanduser()
    if path.is_file():
        return [path]
    if pattern and path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if (_PARQUET.search(file.name) or _TEXT.search(file.name))
            and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        ]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))
    if not (files := list(filter(Path.is_file, found))):
        raise ValueError(f"No CSV or Parquet file was found at {pattern!r}. Give a local path.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
