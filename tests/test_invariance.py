"""What must not change a fit: order, units, chunking, the kind of table, threads and forks."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import assert_same_fit, simulate

import batten
from batten import gam

DATA = simulate(300)
RIGHTS = st.sampled_from(
    [
        "s(x) + s(z, bs='ps') + g",
        "te(x, z) + s(h, bs='re')",
        "g * z + s(x, by=g, bs='cr')",
        "s(x, bs='bs') + ti(x, z) + z",
    ]
)
FAMILIES = st.sampled_from([("y", "gaussian"), ("count", "poisson"), ("clumped", "negbin")])
few = settings(max_examples=15)


def fit(right, family, data, **options):
    return gam(f"{family[0]} ~ {right}", data, family=family[1], **options)


@few
@given(RIGHTS, FAMILIES, st.integers(0, 100))
def test_row_order(right, family, seed):
    shuffled = DATA.sample(frac=1, random_state=seed)
    assert_same_fit(fit(right, family, DATA), fit(right, family, shuffled), DATA)


@few
@given(RIGHTS, FAMILIES, st.sampled_from([(1e-6, 0), (1, 1e9), (1e6, -1e7), (-3, 0)]))
def test_units_of_covariates(right, family, change):
    moved = DATA.assign(x=DATA.x * change[0] + change[1], z=DATA.z * change[0] + change[1])
    assert_same_fit(fit(right, family, DATA), fit(right, family, moved), DATA, moved, 1e-4)


@few
@given(RIGHTS, st.sampled_from(["REML", "ML", "GCV"]), st.sampled_from([1e-6, 1e6]))
def test_units_of_the_response_and_the_weights(right, method, factor):
    plain = gam(f"y ~ {right}", DATA, method=method, weights="w")
    moved = DATA.assign(y=factor * (DATA.y + 1e4), w=1000 * DATA.w)
    model = gam(f"y ~ {right}", moved, method=method, weights="w")
    (values, se), expected = model.predict(DATA, se=True), plain.predict(DATA, se=True)
    np.testing.assert_allclose(values / factor - 1e4, expected.values, atol=1e-6)
    np.testing.assert_allclose(se / factor, expected.se, rtol=1e-6)


@few
@given(RIGHTS, FAMILIES, st.integers(7, 299))
def test_chunk_size(right, family, size):
    def chunks():
        return (DATA[start : start + size] for start in range(0, len(DATA), size))

    assert_same_fit(fit(right, family, DATA), fit(right, family, chunks), DATA)


@pytest.mark.parametrize("family", [("y", "gaussian"), ("size", "gamma")])
def test_a_row_of_weight_zero_is_no_row(family):
    kept = DATA.x < 0.8
    data = DATA.assign(w=DATA.w * kept, g=DATA.g.where(kept, "gone"), z=DATA.z.where(kept))
    model, without = (fit("s(x) + g + z", family, d, weights="w") for d in (data, data[kept]))
    assert_same_fit(model, without, DATA)
    assert (model.n_obs, model.scale) == (kept.sum(), pytest.approx(without.scale))


def test_rows_with_missing_values_are_left_out_once_and_predict_as_nan():
    data = DATA.assign(x=DATA.x.where(DATA.index > 2), g=DATA.g.where(DATA.index != 9))
    with pytest.warns(batten.BattenWarning, match="4 rows have missing values") as caught:
        model = gam("y ~ s(x) + g", data)
    assert [warning.filename for warning in caught] == [__file__]
    assert_same_fit(model, gam("y ~ s(x) + g", data.dropna()), DATA)
    assert np.flatnonzero(np.isnan(model.predict(data))).tolist() == [0, 1, 2, 9]


@pytest.mark.parametrize(
    "event", [DATA.event == 1, np.where(DATA.event, "yes", "no"), DATA.event.astype("category")]
)
def test_any_spelling_of_a_binary_response(event):
    family = "event", "binomial"
    assert_same_fit(fit("s(x)", family, DATA), fit("s(x)", family, DATA.assign(event=event)), DATA)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.set_index(frame.h).convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: {name: frame[name].tolist() for name in frame},
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
    ],
)
def test_the_kind_of_table(convert):
    formula, before = "y ~ s(x) + g + log(w) + s(h, bs='re')", DATA.copy(deep=True)
    table = convert(DATA)
    assert_same_fit(gam(formula, DATA), gam(formula, table), DATA, table, 1e-12)
    pd.testing.assert_frame_equal(DATA, before)


def test_a_model_pickles_and_holds_no_rows():
    small, large = (gam("y ~ s(x) + g", simulate(n)) for n in (3000, 60_000))
    assert len(pickle.dumps(large)) < 1.05 * len(pickle.dumps(small))
    assert_same_fit(large, pickle.loads(pickle.dumps(large)), DATA, tolerance=0)


def coefficients(seed):
    return gam("count ~ s(x) + s(z)", simulate(40_000, seed), family="poisson").coefficients


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_repeat_a_fit_exactly():
    alone = [coefficients(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(coefficients, range(3))), alone)
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as pool:
            np.testing.assert_array_equal(pool.map_async(coefficients, range(3)).get(120), alone)
