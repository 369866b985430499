"""Sources, weights and refusals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from batten import BattenWarning, density_estimate
from batten.data import passes


@pytest.mark.parametrize("column", ["a", ["a", "b"]])
def test_data_read_in_passes_gives_the_same_answer(column, rng, tmp_path, monkeypatch):
    table = pd.DataFrame(
        {"a": rng.standard_cauchy(3000), "b": rng.poisson(9, 3000), "w": rng.uniform(size=3000)}
    )
    expected = density_estimate(table[column].to_numpy(), weights=table["w"].to_numpy())
    table.to_parquet(tmp_path / "table.parquet")
    monkeypatch.setattr(passes, "HELD_BYTES", 0)
    for source in tmp_path / "table.parquet", lambda: (table[j::7] for j in range(7)):
        found = density_estimate(source, column=column, weights="w")
        np.testing.assert_allclose(found.density, expected.density, 1e-5, 1e-14)


def test_many_pieces_in_memory(rng):
    x = rng.normal(size=600_000)
    np.testing.assert_allclose(density_estimate(x, 50).pspline.y, np.histogram(x, 50)[0])


def test_whole_weights_are_counts(rng):
    x = rng.poisson(8, 2000)
    values, counts = np.unique(x, return_counts=True)
    found = density_estimate([*values, 99], weights=[*counts, 0])
    np.testing.assert_allclose(found.mu, density_estimate(x).mu)


def test_other_weights_are_relative(rng):
    x = rng.normal(size=4000)
    weights, at = np.exp(x / 2), np.linspace(-1, 2, 7)
    result = density_estimate(x, weights=weights)
    assert result.mu.sum() == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    np.testing.assert_allclose(result.pdf(at), stats.norm(0.5).pdf(at), atol=0.02)
    np.testing.assert_allclose(density_estimate(x, weights=weights * 1e6).mu, result.mu, 1e-5)


def test_missing_values_are_left_out(rng):
    x = rng.normal(size=100)
    with pytest.warns(BattenWarning, match="2 rows have missing"):
        np.testing.assert_array_equal(
            density_estimate([np.nan, *x, None]).mu, density_estimate(x).mu
        )


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "empty"),
        ([np.nan] * 3, {}, "missing"),
        ([5.0] * 100, {}, "constant"),
        ([1, 2, np.inf], {}, "inf at row 2"),
        ([-1e308, 1e308], {}, "Rescale"),
        ([1, 1 + 2e-16], {}, "Rescale"),
        (np.ones((5, 3)), {}, "column="),
        ({"age": [1, 2]}, {"column": "agee"}, "Did you mean 'age'"),
        ([1, 2, 3], {"xl": 3, "xr": 1}, "wrong order"),
        ([1, 2, 3], {"xl": np.nan}, "xl must be"),
        ([1, 2, 3], {"xl": -1e300}, "Rescale"),
        ([1, 2, 3], {"xl": 5}, "outside"),
        ([1, 2, 3], {"xl": 0, "domain": (0, 4)}, "either"),
        ([1, 2, 3], {"bins": 10**9}, "bins must be"),
        ([1, 2, 3], {"nseg": 2.5}, "nseg must be"),
        ([1, 2, 3], {"lambda_": -1}, "lambda_ must be"),
        ([1, 2, 3], {"lambda_bounds": (2, 1)}, "lambda_bounds"),
        ([1, 2, 3], {"weights": [1, -1, 1]}, "not negative"),
        ([1, 2, 3], {"weights": [1, 1]}, "one value for each row"),
    ],
)
def test_refusals(x, options, message):
    with pytest.raises(ValueError, match=message):
        density_estimate(x, **options)
