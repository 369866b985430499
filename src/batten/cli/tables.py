"""The tables that commands give, and their writing, a piece at a time."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from batten.common import Array
from batten.data import Batches, Chunk, LocalBatches, Source, Want
from batten.density import DensityResult
from batten.design import Reader, is_apart
from batten.inference import Effect
from batten.model import GAM
from batten.storage import replacing

Table = dict[str, Any]  # arrays of numbers with NaN for none, or Arrow arrays of text

# A spreadsheet would run text that starts like this, unless it is a plain number.
_LIKE_A_FORMULA = r"(?![-+]?\d*\.?\d+$)\s*[=+\-@]"


class _Piece(Source):
    """One chunk of a source, read as that source reads all of its chunks."""

    def __init__(self, whole: Source, chunk: Chunk) -> None:
        super().__init__(whole.names, whole.positional)
        self._chunk = chunk

    def read(self, wants: Mapping[str, Want]) -> Batches[Chunk]:
        return LocalBatches.of([self._chunk])


def predictions(
    model: GAM, data: Any, se: bool, interval: str | None, level: float
) -> Iterator[Table]:
    inputs, variables = model.inputs, dict(Effect.whole(model.solution).reader.variables)
    limits: Callable[[Any, float], Array] = model.confidence_intervals
    if interval == "prediction":  # these need each row's weight, or its trials
        limits = model.prediction_intervals
        trials = inputs.response if inputs.response[1:] else ()
        variables |= {v: "number" for v in (inputs.weights, *trials) if v and not is_apart(v)}
    new = inputs.open(data)
    wants = {new.renamed.get(name, name): want for name, want in Reader(variables).wants.items()}
    for chunk in new.source.read(wants):
        piece = _Piece(new.source, chunk)
        values, errors = model.predict(piece, se=True) if se else (model.predict(piece), None)
        table = _named(model, values, errors)
        if interval:
            table["lower"], table["upper"] = limits(piece, level).T
        yield table


def _named(model: GAM, values: Array, errors: Array | None) -> Table:
    table, names, error_names = {}, ["prediction", "sd"], ["se", "sd_se"]
    if model.family.labelled:
        classes = model.family.classes
        likeliest = pa.array(values.argmax(axis=1), mask=np.isnan(values[:, 0]))
        table["prediction"] = pa.DictionaryArray.from_arrays(likeliest, classes)
        names, error_names = ([f"{kind}_{c}" for c in classes] for kind in ("probability", "se"))
    table |= zip(names, np.atleast_2d(values.T), strict=False)
    if errors is not None:
        table |= zip(error_names, np.atleast_2d(errors.T), strict=False)
    return table


def on_grid(result: DensityResult) -> Table:
    if result.density.ndim == 1:
        return {"x": result.grid, "density": result.density}
    x, y = np.meshgrid(*result.grid, indexing="ij")
    return {"x": x.ravel(), "y": y.ravel(), "density": result.density.ravel()}


def write(tables: Iterable[Table], path: Path | None, as_json: bool) -> None:
    """As JSON if asked, as Parquet if the path ends so, and otherwise as CSV."""
    pieces = (pa.table({n: pa.array(c, from_pandas=True) for n, c in t.items()}) for t in tables)
    suffix = ".json" if as_json else path.suffix.lower() if path else ""
    writers = {".json": _json, **dict.fromkeys([".parquet", ".parq", ".pq"], _parquet)}
    with replacing(path) if path else nullcontext(sys.stdout.buffer) as file:
        writers.get(suffix, _csv)(pieces, file)
        file.flush()


def _csv(pieces: Iterator[pa.Table], file: BinaryIO) -> None:
    for number, piece in enumerate(pieces):
        text, options = pa.BufferOutputStream(), csv.WriteOptions(include_header=not number)
        csv.write_csv(pa.table(list(map(_inert, piece.columns)), piece.column_names), text, options)
        lines = text.getvalue().to_pybytes()
        # Readers skip a blank line, which would shift every later row.
        has_blanks = piece.num_columns == 1 and piece.column(0).null_count
        file.write(re.sub(rb"(?m)^\n", b'""\n', lines) if has_blanks else lines)


def _inert(column: pa.ChunkedArray) -> Any:
    if not pa.types.is_dictionary(column.type):
        return column
    labels = column.combine_chunks()
    texts = ["'" * bool(re.match(_LIKE_A_FORMULA, t)) + t for t in labels.dictionary.to_pylist()]
    return pa.array(texts).take(labels.indices)


def _parquet(pieces: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(pieces)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for piece in chain([first], pieces):
            writer.write_table(piece)


def _json(pieces: Iterator[pa.Table], file: BinaryIO) -> None:
    mark = "["
    for row in (row for piece in pieces for row in piece.to_pylist()):
        finite = {name: None if cell in (np.inf, -np.inf) else cell for name, cell in row.items()}
        file.write(f"{mark}\n{json.dumps(finite)}".encode())
        mark = ","
    file.write(b"[]\n" if mark == "[" else b"\n]\n")
