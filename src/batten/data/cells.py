"""One column of any library as NumPy or Arrow cells, and typed cells as batten's columns."""

import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batten.common import Array, Indices
from batten.data.columns import Labels, Numbers, Times
from batten.data.levels import number_text, sort_levels

# A NumPy array of numbers or booleans, or an Arrow array of anything.
Cells: TypeAlias = Any

_PANDAS_COLUMN = (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
_ONE_TYPE = frozenset(
    {"string", "floating", "integer", "boolean", "decimal", "datetime", "timedelta", "empty"}
    | {"mixed-integer-float"}
)


def as_cells(values: Any) -> Cells:
    """The cells of an array, series or list; a TypeError if they cannot be a column."""
    if type(values) is np.ndarray:
        return _from_numpy(values)
    if isinstance(values, _PANDAS_COLUMN):
        return _from_pandas(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _from_arrow(values)
    if (polars := sys.modules.get("polars")) and isinstance(values, polars.Series):
        cells = _from_arrow(values.to_arrow())
        if values.dtype == polars.Enum:  # older Polars does not tell Arrow that it is ordered
            return pa.DictionaryArray.from_arrays(cells.indices, cells.dictionary, ordered=True)
        # Polars numbers its categories as it meets them, which is no order of the user's.
        return _sorted_categories(cells) if values.dtype == polars.Categorical else cells
    if isinstance(values, np.ma.MaskedArray):
        return as_cells(values.tolist())
    return _from_numpy(as_array(values))


def as_array(values: Any) -> np.ndarray:
    """An array in which a list's values keep their own types."""
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def is_text(cells: Cells) -> bool:
    return isinstance(cells, pa.Array) and cells.type in (pa.string(), pa.large_string())


def as_numbers(cells: Cells) -> Numbers:
    """Typed numbers, booleans, durations or times, as float64."""
    if isinstance(cells, np.ndarray):
        return Numbers(cells.astype(np.float64, copy=False), cells.dtype.kind == "b")
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        zone = getattr(cells.type, "tz", None)
        return Times(in_days(cells.to_numpy(zero_copy_only=False)), zone=zone)
    if pa.types.is_duration(cells.type):
        return Numbers(in_days(cells.to_numpy(zero_copy_only=False)))
    boolean = pa.types.is_boolean(cells.type)
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # the direct cast is not correctly rounded
    return Numbers(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), boolean)


def as_labels(cells: Cells) -> Labels:
    """Any cells as labels. Categories keep their codes and their order."""
    if isinstance(cells, pa.DictionaryArray):
        levels = _level_texts(cells.dictionary)
        return labelled(codes_of(cells), levels, declared=True, ordered=cells.type.ordered)
    if isinstance(cells, np.ndarray):
        codes, distinct = pd.factorize(cells.astype(cells.dtype.newbyteorder("="), copy=False))
        return labelled(codes, _level_texts(distinct))
    encoded = cells.dictionary_encode()
    return labelled(codes_of(encoded), _level_texts(encoded.dictionary))


def labelled(
    codes: Indices, texts: list[str | None], declared: bool = False, ordered: bool = False
) -> Labels:
    """Labels from positions in `texts`, where equal texts are one level and None is missing."""
    levels: dict[Any, None] = dict.fromkeys(texts)
    levels.pop(None, None)
    if len(levels) < len(texts):
        position: dict[str | None, int] = {text: at for at, text in enumerate(levels)}
        codes = np.array([*(position.get(text, -1) for text in texts), -1], np.int32)[codes]
    return Labels(codes, tuple(levels), declared, ordered)


def codes_of(encoded: pa.DictionaryArray) -> Indices:
    indices = encoded.indices.cast(pa.int32())
    codes: Indices = (indices.fill_null(-1) if indices.null_count else indices).to_numpy()
    return codes


def in_days(times: np.ndarray) -> Array:
    """Times or durations in days. Whole days are split off so that every unit rounds alike."""
    unit, _ = np.datetime_data(times.dtype)
    per_day = np.timedelta64(1, "D") // np.timedelta64(1, unit)  # type: ignore[call-overload]
    days, rest = np.divmod(times.view(np.int64), per_day)
    return np.where(np.isnat(times), np.nan, days + rest / per_day)


def time_texts(times: Times) -> list[str | None]:
    """ISO text, with the clock only where it is needed."""
    stamps = pd.to_datetime(np.round(times.values * 86_400_000), unit="ms")
    suffix = "Z" if times.zone else ""
    return [
        None if stamp is pd.NaT else (stamp.isoformat() + suffix).removesuffix("T00:00:00")
        for stamp in stamps
    ]


def _level_texts(distinct: Cells) -> list[str | None]:
    if is_text(distinct):
        return [text or None for text in distinct.to_numpy(zero_copy_only=False).tolist()]
    numbers = as_numbers(distinct)
    if isinstance(numbers, Times):
        return time_texts(numbers)
    exact: Iterable[Any] = numbers.values
    if isinstance(distinct, np.ndarray):
        exact = distinct
    elif pa.types.is_floating(distinct.type):
        exact = distinct.to_numpy(zero_copy_only=False)
    elif not pa.types.is_duration(distinct.type):
        exact = distinct.to_pylist()
    return [
        None if missing else str(bool(value)).upper() if numbers.boolean else number_text(value)
        for value, missing in zip(exact, numbers.missing(), strict=True)
    ]


def _from_numpy(values: np.ndarray) -> Cells:
    if values.ndim != 1:
        if values.shape[1:] != (1,):
            raise TypeError(f"it has shape {values.shape}")
        values = values[:, 0]
    kind = values.dtype.kind
    if kind in "fiub":
        return values
    if kind in "Mm":
        return _from_arrow(pa.array(pd.Series(values)))  # pandas knows units that Arrow lacks
    if kind in "cV":
        raise TypeError(f"it has type {values.dtype}")
    return _from_objects(values.astype(str if kind == "S" else object, copy=False))


def _from_objects(values: np.ndarray) -> Cells:
    if (kind := pd.api.types.infer_dtype(values)) == "complex":
        raise TypeError("it holds complex numbers")
    if kind in _ONE_TYPE:
        try:
            return _from_arrow(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            pass  # such as an integer past 64 bits, which text holds exactly
    if any(map(pd.api.types.is_list_like, values)):
        raise TypeError("its cells hold several values each")
    return pa.array(list(map(str, values)), pa.string(), mask=pd.isna(values))


def _from_pandas(values: Any) -> Cells:
    if isinstance(values.dtype, np.dtype):
        return _from_numpy(np.asarray(getattr(values, "values", values)))
    values = getattr(values, "array", values)
    if isinstance(values, pd.Categorical):
        codes = pa.array(values.codes, mask=values.codes < 0)
        categories = pa.array(_from_pandas(values.categories))
        return pa.DictionaryArray.from_arrays(codes, categories, ordered=values.ordered, safe=False)
    if isinstance(values.dtype, pd.PeriodDtype):
        return _from_numpy(values.to_timestamp().to_numpy())
    if isinstance(values.dtype, pd.IntervalDtype | pd.SparseDtype):
        return _from_numpy(np.asarray(values))
    return _from_arrow(pa.array(values, from_pandas=True))


def _from_arrow(values: Any) -> Cells:
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        categories = _from_arrow(values.dictionary)
        return pa.DictionaryArray.from_arrays(
            values.indices, categories, ordered=kind.ordered, safe=False
        )
    if types.is_null(kind) or types.is_string_view(kind) or types.is_time(kind):
        return values.cast(pa.large_string())
    if types.is_float16(kind):
        return values.cast(pa.float32())
    if is_text(values) or types.is_primitive(kind) or types.is_decimal(kind):
        return values
    if isinstance(kind, pa.BaseExtensionType):
        return _from_pandas(values.to_pandas())
    raise TypeError(f"it has type {kind}")


def _sorted_categories(cells: pa.DictionaryArray) -> pa.DictionaryArray:
    categories = pa.array(sort_levels(cells.dictionary.to_pylist()), cells.dictionary.type)
    positions = pc.index_in(cells.dictionary, categories)
    return pa.DictionaryArray.from_arrays(positions.take(cells.indices), categories)
