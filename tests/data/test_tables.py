from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from batten.data import level_key, open_source, sort_levels

FRAME = pd.DataFrame(
    {
        "x": [0.5, None, 2.0],
        "n": [1, 2, 3],
        "g": ["b", "a", None],
        "flag": [True, False, True],
        "day": pd.to_datetime(["1970-01-02 12:00", None, "1969-12-31 00:00"]),
        "wait": pd.to_timedelta(["36h", "0h", None]),
    },
    index=[7, 7, 3],
)
EXPECTED = {
    "x": ("Numbers", [0.5, None, 2.0]),
    "n": ("Numbers", [1, 2, 3]),
    "g": ("Labels", ["b", "a", None]),
    "flag": ("Numbers", [1, 0, 1]),
    "day": ("Times", [1.5, None, -1]),
    "wait": ("Numbers", [1.5, 0, None]),
}
KINDS = {
    "pandas": lambda: FRAME,
    "nullable": lambda: FRAME.convert_dtypes(),
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda: FRAME.astype(object),
    "polars": lambda: pl.from_pandas(FRAME),
    "lazy": lambda: pl.from_pandas(FRAME).lazy(),
    "arrow": lambda: pa.Table.from_pandas(FRAME, preserve_index=False),
    "series": lambda: dict(FRAME.items()),
    "lists": lambda: FRAME.to_dict("list"),
    "records": lambda: FRAME.to_dict("records"),
    "structured": lambda: FRAME.to_records(index=False),
}


def column(values, want="any"):
    (chunk,) = open_source({"v": values}).read({"v": want})
    return chunk.columns["v"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_reads_alike(kind, read):
    assert read(KINDS[kind]()) == EXPECTED
    assert [chunk.size for chunk in open_source(KINDS[kind]()).read({})] == [3]
    assert read(KINDS[kind](), "label")["x"] == ("Labels", ["0.5", None, "2"])


@pytest.mark.parametrize("want", ["any", "quantity", "number", "time", "label"])
def test_no_rows_are_one_empty_chunk(want):
    (chunk,) = open_source(FRAME[:0]).read(dict.fromkeys(FRAME, want))
    assert chunk.size == 0
    assert [len(column.missing()) for column in chunk.columns.values()] == [0] * 6


def test_arrays_are_positional(read):
    mixed = {"0": ("Numbers", [1.5, 2]), "1": ("Labels", ["a", "b"])}
    assert read([[1.5, "a"], [2, "b"]]) == read(np.array([[1.5, "a"], [2, "b"]])) == mixed
    masked = np.ma.array([1, 5], mask=[0, 1])
    for one in ([1, None], pd.Series([1, None]), pl.Series([1, None]), pa.array([1, None]), masked):
        assert open_source(one).positional
        assert read(one) == {"0": ("Numbers", [1, None])}


def test_single_values_stand_for_every_row(read):
    assert read({"x": 2, "g": "a"}) == {"x": ("Numbers", [2]), "g": ("Labels", ["a"])}
    assert read({"x": [1, 2], "t": date(1970, 1, 3)})["t"] == ("Times", [2, 2])


def test_floats_are_not_copied():
    assert np.shares_memory(column(FRAME["x"]).values, FRAME["x"].to_numpy())


def test_extra_columns_match_by_position(read):
    y = pd.Series([4, 5, 6], index=[2, 1, 0])
    for values in (y, y.to_frame(), y.to_numpy()[:, None], [4, 5, 6]):
        assert read(FRAME, extra={"y": values})["y"] == ("Numbers", [4, 5, 6])
    source = open_source(FRAME)
    assert open_source(source) is source
    assert "y" not in open_source(source, {"y": y}).names
    with pytest.raises(ValueError, match="'y' has 2 values, but the data has 3 rows"):
        read(FRAME, extra={"y": [1, 2]})


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([17, 17.0, 0.5], ("17", "0.5")),
        (np.array([0.1], np.float32), ("0.1",)),
        (pd.array([2**53 + 1, None], "Int64"), ("9007199254740993",)),
        ([2**70 + 1], (str(2**70 + 1),)),
        ([False, True], ("FALSE", "TRUE")),
        ([Decimal("1.50")], ("1.5",)),
        ([datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)], ("2024-01-02", "2024-01-02T03:04:00")),
        (["NA", " a", "", "17.0"], ("NA", " a", "17.0")),
        (pd.cut([1, 3], [0, 2, 4]), ("(0, 2]", "(2, 4]")),
    ],
)
def test_text_of_levels(values, levels):
    assert column(values, "label").levels == levels


def test_categories_keep_their_order():
    ranked = pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True)
    enum = pl.Series(["lo", None, "hi"], dtype=pl.Enum(["lo", "mid", "hi"]))
    for labels in map(column, (ranked, pa.array(ranked), enum)):
        assert (labels.levels, labels.codes.tolist()) == (("lo", "mid", "hi"), [0, -1, 2])
        assert labels.declared and labels.ordered
    assert column(pl.Series(["z", "y"], dtype=pl.Categorical)).levels == ("y", "z")
    assert column(pd.Categorical([3, 1]), "number").values.tolist() == [3, 1]


def test_times_are_the_same_in_every_unit_and_zone():
    seconds = np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 500).astype("M8[s]")
    days = column(seconds).values
    np.testing.assert_allclose(days, seconds.astype(float) / 86400, rtol=1e-14)
    tokyo = pd.Series(seconds).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for same in (seconds.astype("M8[ms]"), seconds.astype("M8[ns]"), seconds.astype(str), tokyo):
        assert column(same).values.tolist() == days.tolist()
    assert column(tokyo).zone == "Asia/Tokyo"
    assert column(tokyo.astype(str)).values.tolist() == days.tolist()
    assert column(pd.period_range("1970-02", periods=1, freq="M")).values.tolist() == [31]


@pytest.mark.parametrize(
    ("text", "kind", "values"),
    [
        (["1.5", " 2 ", "NA", "inf"], "Numbers", [1.5, 2, None, np.inf]),
        (["1", "2", "1"], "Labels", ["1", "2", "1"]),
        (list(map(str, range(30))), "Numbers", list(range(30))),
        (["true", "FALSE"], "Numbers", [1, 0]),
        (["13/01/1970", "02/01/1970"], "Times", [12, 1]),
        (["1", "a", "b"], "Labels", ["1", "a", "b"]),
        (["None", "-"], "Labels", ["None", "-"]),
    ],
)
def test_text_is_typed_by_its_values(text, kind, values, read):
    assert read({"v": text}) == {"v": (kind, values)}


@pytest.mark.parametrize(
    ("values", "want", "message"),
    [
        ([1.5, 2.5, "12 kg"], "any", r"row 2 is '12 kg'.*factor\(v\)"),
        ([f"{n}%" for n in range(50)], "any", "row 0 is '0%'"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "any", "row 2 is '2024-02-30'"),
        ([None, "a"], "number", "must hold numbers, but row 1 is 'a'"),
        ([date(2024, 1, 2)], "number", "row 0 is '2024-01-02'"),
        ([np.nan, 3.0], "time", "must hold dates, but row 1 is '3'"),
        (["01/02/2024"], "time", "ambiguous.*to_datetime"),
        ([1j], "any", "complex"),
        ([[1, 2], [3]], "any", "several values"),
        (np.ones((2, 2)), "any", "shape"),
    ],
)
def test_bad_cells_are_shown(values, want, message):
    with pytest.raises(ValueError, match=message):
        column(values, want)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"tmp": [1]}, "no column 'temp'.*Did you mean 'tmp'"),
        (pd.DataFrame([[1, 2]], columns=["temp", "temp"]), "2 columns named 'temp'"),
        (iter([FRAME]), "Pass a function"),
        (np.ones((2, 2, 2)), "shape"),
        (None, "NoneType"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(ValueError, match=message):
        open_source(data).read({"temp": "any"})


def test_unequal_columns(read):
    with pytest.raises(ValueError, match="'a' has 1, 'b' has 2"):
        read({"a": [1], "b": [1, 2]})


def test_levels_sort_and_meet():
    assert sort_levels(["10", "9", "-1.5"]) == ["-1.5", "9", "10"]
    assert sort_levels(["10", "9", "a"]) == ["10", "9", "a"]
    assert level_key("17") == level_key("17.0") != level_key("17.5")
    assert level_key("True") == level_key("TRUE")
    assert level_key(str(2**60)) != level_key(str(2**60 + 1))
