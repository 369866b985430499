from itertools import count

import numpy as np
import pandas as pd
import pytest

from batten.data import open_source

X = np.arange(100.0)


def in_chunks(values, size=10):
    return ({"x": values[start : start + size]} for start in range(0, len(values), size))


def passes_over(function, passes=3):
    batches = open_source(function).read({"x": "any"})
    return [sum(chunk.size for chunk in batches) for _ in range(passes)]


def test_small_data_is_asked_for_once_and_copied(read):
    calls = count()

    def chunks():
        next(calls)
        buffer = np.zeros(2)
        for value in range(3):
            buffer[:] = value
            yield {"x": buffer}

    assert read(chunks) == {"x": ("Numbers", [0, 0, 1, 1, 2, 2])}
    assert next(calls) == 1


@pytest.mark.parametrize("values", [X, np.array(list("abcde" * 20))])
def test_chunking_may_differ_between_passes(values, large):
    sizes = count(7, 6)
    assert passes_over(lambda: in_chunks(values, next(sizes))) == [100] * 3


@pytest.mark.parametrize("held", [True, False])
def test_many_small_chunks_are_joined(held, request, read, rng):
    if not held:
        request.getfixturevalue("large")
    frame = pd.DataFrame({"x": np.arange(200.0), "g": rng.choice(list("abcdefg"), 200)})
    frame["rank"] = pd.Categorical(frame.g, list("gfedcba"), ordered=True)
    frame.loc[:50, "g"] = frame.loc[90:95, ["x", "rank"]] = None

    def chunks():
        return (frame[start : start + 2] for start in range(0, 200, 2))

    assert read(chunks, extra={"y": frame.x}) == read(frame, extra={"y": frame.x})
    ranks = [chunk.columns["rank"] for chunk in open_source(chunks).read({"rank": "any"})]
    assert len(ranks) < 20
    assert {(r.levels, r.declared, r.ordered) for r in ranks} == {(tuple("gfedcba"), True, True)}


def test_changing_data_is_refused(large):
    calls, rng, shared = count(), np.random.default_rng(0), in_chunks(X)
    for function in (
        lambda: in_chunks(rng.random(100)),
        lambda: in_chunks(X[: 100 - next(calls)]),
        lambda: in_chunks(np.append(X, rng.random())),
    ):
        with pytest.raises(ValueError, match="changed between passes"):
            passes_over(function)
    with pytest.raises(ValueError, match="fresh iterator"):
        passes_over(lambda: (chunk for chunk in shared), passes=1)


@pytest.mark.parametrize("held", [True, False])
def test_missing_chunks_take_the_kind_of_the_rest(held, request, read):
    if not held:
        request.getfixturevalue("large")
    blank = [{"x": [np.nan] * 20}] * 2
    kind, values = read(lambda: iter([*blank, {"x": ["a"]}, *blank]))["x"]
    assert (kind, values) == ("Labels", [None] * 40 + ["a"] + [None] * 40)


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        ([{"x": [1.5]}, {"x": ["a"]}], "starts with numbers, but row 1 is 'a'"),
        ([{"x": ["a"]}, {"x": [1.5]}], "starts with labels, but row 1 is '1.5'"),
        ([{"x": ["13/01/2024"]}, {"x": ["01/13/2024"]}], "starts with dates, but row 1"),
        ([{"x": [1]}, {"z": [1]}], "no column 'x' in chunk 1"),
        ([], "no chunks"),
        ({"x": [1]}, "returned a dict"),
    ],
)
def test_bad_chunks(chunks, message):
    with pytest.raises(ValueError, match=message):
        passes_over(lambda: chunks)


@pytest.mark.parametrize("length", [95, 105])
def test_extra_of_the_wrong_length(length, read):
    with pytest.raises(ValueError, match=f"{length} values, but the data has 100 rows"):
        read(lambda: in_chunks(X), extra={"y": np.ones(length)})
