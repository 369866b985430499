import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from batten import gam


@pytest.fixture(scope="module")
def large():
    """Sorted halves from the commonest seed: a careless sample would follow one or the other."""
    rng, n = np.random.default_rng(0), 150_000
    x = rng.random(n)
    x[n // 2 :].sort()
    return pd.DataFrame({"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.3, n)})


@pytest.fixture(scope="module")
def model(large):
    return gam("y ~ s(x)", large[:1000])


@pytest.fixture
def points(model, drawn):
    return lambda data: drawn(model.plot_decomposition(data).axes[0], "points")[0].get_xydata()


def test_the_sample_is_bounded_and_the_same_however_rows_arrive(large, points, tmp_path):
    large.to_parquet(tmp_path / "large.parquet")
    expected = points(large)
    assert len(expected) == 10_000
    assert_array_equal(points(tmp_path / "large.parquet"), expected)
    assert_array_equal(
        points(lambda: (large[i : i + 7000] for i in range(0, len(large), 7000))), expected
    )


@pytest.mark.parametrize("source", [lambda frame: frame, lambda frame: dd.from_pandas(frame, 5)])
def test_the_sample_is_fair_and_repeats(large, points, source):
    sample = points(source(large))
    assert_array_equal(points(source(large)), sample)
    assert np.isin(sample[:, 1], large.y).all()
    assert abs(np.histogram(sample[:, 0], 10)[0] - 1000).max() < 130


def test_a_figure_says_how_many_rows_it_shows(model, large, drawn):
    _, pattern, _, quantiles = model.plot_diagnostics(large).axes
    assert "10,000 of 150,000 rows" in pattern.texts[0].get_text()
    assert "100,000 of 150,000 rows" in quantiles.texts[0].get_text()
    assert len(drawn(quantiles, "quantiles")[0].get_xdata()) < 1300


def test_incomplete_rows_are_left_out(model, large, points):
    empty = large[:50].assign(y=np.nan)
    assert_array_equal(points(lambda: iter([empty, large[:50], empty])), large[:50])
    with pytest.raises(ValueError, match="no complete row"):
        model.plot_decomposition(empty)
