"""How a model finds its columns in new data, and works through that data's rows."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batten.common import Array
from batten.data import Batches, Chunk, Source, in_parallel, is_path, open_source, serial_blas
from batten.design.frame import Frame
from batten.design.reader import Reader
from batten.design.schema import Schema
from batten.design.serial import Serial
from batten.formula import Variable, column_variable

# The names under which arrays that are given apart from the data join it.
APART = ("y (given apart)", "failures (given apart)")
WEIGHTS_APART = "weights (given apart)"
_BARE = (np.ndarray, list, tuple, float, int)


def apart(y: Any) -> tuple[tuple[Variable, ...], dict[str, Any]]:
    """The response variables for `y=`, and the columns that it adds to the data."""
    if y is None or isinstance(y, str):
        return () if y is None else (column_variable(y),), {}
    parts = list(np.asarray(y).T) if getattr(y, "shape", ())[1:] == (2,) else [y]
    columns = dict(zip(APART, parts, strict=False))
    return tuple(replace(column_variable(name), text="y") for name in columns), columns


def weights_apart(weights: Any) -> tuple[Variable | None, dict[str, Any]]:
    """The same for `weights=`."""
    if weights is None or isinstance(weights, str):
        return None if weights is None else column_variable(weights), {}
    return replace(column_variable(WEIGHTS_APART), text="weights"), {WEIGHTS_APART: weights}


def is_apart(variable: Variable) -> bool:
    return variable.expression.column in (*APART, WEIGHTS_APART)


@dataclass(frozen=True)
class Inputs:
    """The shape of the data that a model was fitted to."""

    names: tuple[str, ...]
    used: tuple[str, ...]  # those of `names` that the right side uses
    positional: bool
    response: tuple[Variable, ...]
    weights: Variable | None
    serial: Serial | None = None

    def open(self, data: Any, extra: Mapping[str, Any] | None = None) -> "NewData":
        """Tables are matched by name, and arrays by position."""
        columns = self.names if self.positional else self.used
        if isinstance(data, _BARE) and _is_flat(data):
            flat = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
            data = flat.reshape((-1, 1) if len(columns) == 1 else (1, -1))
        source = open_source(data, extra).spelt_as(self.names)
        lacks_names = self.positional and not set(self.used) <= set(source.names)
        if not (source.positional or lacks_names):
            return NewData(source, {})
        if len(source.names) == len(self.names):
            columns = self.names
        if len(source.names) != len(columns):
            which = "" if self.positional else f": {', '.join(columns)}"
            raise ValueError(
                f"The new data has {len(source.names)} columns, and the model needs "
                f"{len(columns)}{which}. Give one row for each prediction, with the columns in "
                "the order of the fit."
            )
        return NewData(source, dict(zip(columns, source.names, strict=True)))


@dataclass(frozen=True)
class Framing:
    """Turns chunks of new data into frames as the fit saw them."""

    reader: Reader
    schema: Schema
    fixed: Collection[Variable]  # the factors in which a new level is an error
    renamed: Mapping[str, str]

    def __call__(self, chunk: Chunk) -> Frame:
        if self.renamed:
            columns = {
                name: chunk.columns[self.renamed.get(name, name)] for name in self.reader.wants
            }
            chunk = replace(chunk, columns=columns)
        return self.schema.recode(self.reader.frame(chunk)[0], self.fixed)


@dataclass(frozen=True)
class NewData:
    source: Source
    renamed: Mapping[str, str]  # the source's name for each of the model's columns

    def frames(self, reader: Reader, schema: Schema, fixed: Collection[Variable]) -> Batches[Frame]:
        wants = {self.renamed.get(name, name): want for name, want in reader.wants.items()}
        return self.source.read(wants).map(Framing(reader, schema, fixed, self.renamed))


@dataclass(frozen=True)
class RowWise:
    """Applies a function that gives an entry for each row, and puts NaN in the rows left out."""

    function: Callable[[Frame], Array]
    piece_rows: int

    def __call__(self, frame: Frame) -> Array:
        if frame.size <= self.piece_rows:
            values = self.function(frame)
        else:
            with serial_blas():
                values = np.concatenate(
                    [*in_parallel(self.function, frame.pieces(self.piece_rows))]
                )
        if frame.positions is None or frame.source is None:
            return values
        everything = np.full((frame.source.size, *values.shape[1:]), np.nan)
        everything[frame.positions] = values
        return everything

    def over(self, frames: Batches[Frame]) -> Array:
        parts = list(frames.map(self))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _is_flat(data: Any) -> bool:
    """Whether this is a bare run of values, rather than of rows, records or paths."""
    if isinstance(data, np.ndarray):
        return data.ndim < 2 and data.dtype.names is None
    values = data if isinstance(data, list | tuple) else [data]
    return all(np.isscalar(value) for value in values) and not is_path(data)
