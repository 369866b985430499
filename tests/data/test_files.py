import gzip

import numpy as np
import pandas as pd
import pytest

from batten import gam
from batten.common import BattenWarning
from batten.data import CSV, csv_file, open_source

CLEAN = "x,g,day\n1234.5,é,1970-01-13\n0.25,b,1970-02-01\n,b,\n"
EXPECTED = {
    "x": ("Numbers", [1234.5, 0.25, None]),
    "g": ("Labels", ["é", "b", "b"]),
    "day": ("Times", [12, 31, None]),
}


def dates(first, second):
    return CLEAN.replace("1970-01-13", first).replace("1970-02-01", second)


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": 'Rentals, by "day\n\n' + CLEAN,
    "padded title": "Rentals,,\nSaved:,2024,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "NA": CLEAN.replace("\n,b,", "\nNA,b,n/a"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "day first": dates("13.01.1970", "01.02.1970"),
    "month first": dates("1/13/70", "2/1/70 12:00 AM"),
    "month names": dates('"January 13, 1970"', '"February 1, 1970"'),
}


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(way, save, read):
    assert read(save(SAVED[way])) == EXPECTED


@pytest.mark.parametrize("way", ["windows", "padded title", "decimal commas"])
def test_large_files_are_read_in_place(way, save, read, monkeypatch):
    monkeypatch.setattr(csv_file, "_TIDIED_BYTES", 0)
    save("other\n1\n", "it's 1a.csv")
    assert read(save(SAVED[way], "it's [1]a.csv")) == EXPECTED
    assert read(save("Title\n\n\n" + CLEAN)) == EXPECTED


def test_gzip_and_spaces_as_separators(tmp_path, save, read):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read(tmp_path / "data.csv.gz") == EXPECTED
    assert read(save('"a b" c\n1 2\n', "r.txt")) == {"a b": ("Numbers", [1]), "c": ("Numbers", [2])}


def test_names_stay_text(save, read):
    assert list(read(save('"a""b",x); DROP TABLE t; --\n1,2\n'))) == ['a"b', "x); DROP TABLE t; --"]


@pytest.mark.parametrize(
    ("text", "message", "option", "value"),
    [
        ("v,n\n01/02/1970,1\n", "--date-format", {"date_format": "%d/%m/%Y"}, 31),
        ("v;n\n1.234;1\n", "--decimal", {"decimal": ","}, 1234),
        ('v,n\n"1,234",1\n', "--decimal", {"decimal": ","}, 1.234),
        ("v\n1,5\n2,5\n", "--separator", {"separator": ";"}, 1.5),
        ("Title\nv,2024\n1,2\n", "--skip", {"skip": 1}, 1),
    ],
)
def test_doubt_is_refused_and_an_option_settles_it(text, message, option, value, save, read):
    with pytest.raises(ValueError, match=message):
        read(save(text))
    assert read(CSV(save(text), **option))["v"][1][0] == value


def test_other_columns_show_the_decimal_mark(save, read):
    assert read(save("v;w\n1.234;0,5\n"))["v"][1] == [1234]
    assert read(save("v;w\n1.234;0.5\n"))["v"][1] == [1.234]
    assert read(save("v,w\n1.234,1\n"))["v"][1] == [1.234]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding(encoding, save, read):
    path = save(CLEAN, encoding=encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(path)
    assert read(CSV(path, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize("line", ["1", "1,2,3", '1,"2'])
@pytest.mark.parametrize("above", [0, 3, 5000])
def test_a_ragged_line_is_never_dropped(line, above, save, read):
    with pytest.raises(ValueError, match=f"Line: {above + 2}"):
        read(save("a,b\n" + "1,2\n" * above + line + "\n" + "1,2\n" * 5))


def test_codes_and_labels(save, read):
    path = save("code,n,flag,id\n007,1.0,true,9007199254740993\n12,2.50,False,1\n")
    assert read(path)["code"] == ("Labels", ["007", "12"])
    assert read(path, "number")["code"] == ("Numbers", [7, 12])
    assert [values for _, values in read(path, "label").values()] == [
        ["007", "12"],
        ["1", "2.5"],
        ["TRUE", "FALSE"],
        ["9007199254740993", "1"],
    ]


def test_two_spellings_of_a_level_warn(save, read):
    for data, other in [
        (save("g\n" + "off\n" * 30 + "Off\n"), "Off"),
        ([save("g\noff\n", "1.csv"), save("g\nOFF\n", "2.csv")], "OFF"),
        (pd.DataFrame({"g": ["off", "off "]}), "off "),
    ]:
        with pytest.warns(BattenWarning, match=f"both 'off' and '{other}'"):
            assert set(read(data)["g"][1]) == {"off", other}


@pytest.mark.parametrize("units", ["m2,,", "km/h,(kind),yyyy-mm-dd", "[m s^-1],-,"])
@pytest.mark.parametrize("skip", [None, 1])
def test_a_row_of_units_is_left_out(units, skip, save, read):
    path = save("Title\n" + CLEAN.replace("\n", f"\n{units}\n", 1))
    with pytest.warns(BattenWarning, match="Line 3 .* units"):
        assert read(CSV(path, skip=skip)) == EXPECTED


@pytest.mark.parametrize("row", ["12 kg,a", "about 12,a", "unknown,b"])
def test_a_bad_first_row_is_not_taken_for_units(row, save, read):
    with pytest.raises(ValueError, match=f"row 0 is '{row[:-2]}'"):
        read(save(f"x,g\n{row}\n1,b\n2,b\n"))


def test_a_row_of_totals_warns_though_its_label_is_not_read(save):
    with pytest.warns(BattenWarning, match="last row .* totals"):
        open_source(save("id,x\na,1\nb,2\nTotal,3\n,\n")).read({"x": "any"})


def test_letter_case_matters_only_where_it_tells_columns_apart(save, read):
    assert read([save("Temp\n1\n", "1.csv"), save("TEMP\n2\n", "2.csv")]) == {
        "Temp": ("Numbers", [1, 2])
    }
    source = open_source(save("TEMP,ab,AB\n1,2,3\n"))
    assert source.spelt_as(["temp", "Ab"]).names == ["temp", "ab", "AB"]
    (chunk,) = source.read({"temp": "any", "AB": "any"})
    assert [column.values[0] for column in chunk.columns.values()] == [1, 3]
    with pytest.raises(ValueError, match="no column 'Ab'"):
        source.read({"Ab": "any"})


def test_a_header_in_capitals_gives_the_same_model(bikes, tmp_path):
    frame, path = bikes[::29], tmp_path / "bikes.csv"
    frame.rename(columns=str.upper).to_csv(path, index=False)
    clean, model = (gam("bikers ~ s(temp) + .", data, weights="day") for data in (frame, path))
    assert model.edf["s(temp)"] == pytest.approx(clean.edf["s(temp)"])
    assert model.residuals(path) == pytest.approx(clean.residuals(path))
    assert clean.predict(path) == pytest.approx(clean.predict(frame))


def test_parquet_reads_as_its_frame(tmp_path, read):
    frame = pd.DataFrame(
        {
            "rank": pd.Categorical(["lo", "hi"], ["lo", "hi"], ordered=True),
            "wait": pd.to_timedelta(["12h", None]),
            "a.b": pd.date_range("2024", periods=2, tz="Asia/Tokyo"),
        },
        index=[5, 2],
    )
    frame.to_parquet(tmp_path / "f.parquet")
    assert read(tmp_path / "f.parquet") == read(frame)
    (chunk,) = open_source(tmp_path / "f.parquet").read({"rank": "any"})
    assert chunk.columns["rank"].ordered


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_many_files_in_many_passes(suffix, tmp_path, large, read):
    for part in (1, 2, 10):
        frame = pd.DataFrame({"x": np.arange(25) + 100 * part, "g": "a"})
        getattr(frame, f"to_{suffix}")(tmp_path / f"part{part}.{suffix}", index=False)
    x = [100 * part + row for part in (1, 2, 10) for row in range(25)]
    for data in (tmp_path, f"{tmp_path}/*.{suffix}"):
        assert read(data, extra={"y": x})["x"] == read(data, extra={"y": x})["y"] == ("Numbers", x)
    source = open_source(tmp_path)
    chunks = source.read({"x": "any"})
    assert not chunks.in_memory
    assert all(x[chunk.first_row] == chunk.columns["x"].values[0] for chunk in chunks)
    assert sum(chunk.size for chunk in source.read({})) == 75


def test_a_small_file_is_read_once(save):
    source = open_source(path := save(CLEAN))
    batches = source.read({"x": "number"})
    path.unlink()
    assert batches.in_memory and [chunk.size for chunk in batches] == [3]
    assert [chunk.size for chunk in open_source(save("x,g\n")).read({"x": "any"})] == [0]


def test_bad_files(save, tmp_path):
    good = save(CLEAN)
    for data, message in [
        ([good, save("x,h,day\n", "odd.csv")], r"odd\.csv differ"),
        (save("", "empty.csv"), "is empty"),
        (save("1,2\n3,4\n", "bare.csv"), "looks like data"),
        (save(CLEAN, "text.parquet"), "cannot be read as Parquet"),
        (save(CLEAN, "text.csv.gz"), "cannot be read"),
        (tmp_path / "absent.csv", "No CSV or Parquet file"),
        (CSV(good, encoding="nonsense"), "encoding nonsense"),
    ]:
        with pytest.raises(ValueError, match=message):
            open_source(data)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"date_format": "%d%d"},
        {"date_format": "dmy"},
        {"skip": -1},
    ],
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        CSV("data.csv", **option)
