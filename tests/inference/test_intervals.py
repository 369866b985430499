import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import batten

DATA = pd.read_csv(Path(__file__).parent / "simulated.csv")
RESPONSES = {
    "gaussian": "y",
    "poisson": "count",
    "negbin": "count",
    "binomial": "cbind(wins, 5 - wins)",
    "gamma": "size",
    "tweedie": "I(count * size)",
    "beta": "share",
    "student_t": "y",
    "gaussian_ls": "y",
    "ordinal": "wins",
}


@pytest.mark.parametrize("sd", [0.1, 10])
def test_a_tenth_of_fresh_points_fall_on_each_side(sd):
    rng = np.random.default_rng(0)
    x = rng.random(6000)
    y = np.sin(6 * x) + rng.normal(0, sd, 6000)
    lower, upper = batten.gam("s(0)", x[:2000], y[:2000]).prediction_intervals(x[2000:], 0.8).T
    assert np.mean(y[2000:] < lower) == pytest.approx(0.1, abs=0.02)
    assert np.mean(y[2000:] > upper) == pytest.approx(0.1, abs=0.02)


def test_a_line_has_the_textbook_intervals():
    model, x = batten.gam("y ~ x", DATA[:12]), DATA.x[:12]
    leverage = 1 / 12 + (3 - x.mean()) ** 2 / (11 * x.var())
    mean = model.predict([3.0])[0]
    expected = stats.t.interval(0.9, 10, mean, np.sqrt(model.scale * (1 / 4 + leverage)))
    np.testing.assert_allclose(model.prediction_intervals([3.0], 0.9, weights=4)[0], expected)
    expected = stats.norm.interval(0.9, mean, np.sqrt(model.scale * leverage))
    np.testing.assert_allclose(model.confidence_intervals([3.0], 0.9)[0], expected)


@pytest.mark.parametrize(("family", "response"), RESPONSES.items())
def test_intervals_hold_the_posterior_draws(family, response):
    model = batten.gam(f"{response} ~ s(x) + s(id, bs='re')", DATA, family=family)
    new = DATA[:3].assign(x=[0.3, 1.3, 0.3], id=["i1", "i1", "unseen"])
    lower, upper = model.prediction_intervals(new, 0.8).T[:, :, None]
    draws = model.sample(new, 1000, seed=0, kind="response")
    assert (draws < lower).mean(axis=1).max() < 0.135
    assert (draws > upper).mean(axis=1).max() < 0.135
    assert (draws <= lower).mean(axis=1).min() > 0.065
    assert (draws >= upper).mean(axis=1).min() > 0.065
    if family != "ordinal":
        quantiles = np.quantile(model.sample(new, 2000, seed=0), [0.1, 0.9], axis=1).T
        limits = model.confidence_intervals(new, 0.8)
        assert (abs(quantiles - limits) < 0.08 * np.diff(limits)).all()


def test_counts_get_the_quantiles_of_their_distribution():
    rng = np.random.default_rng(0)
    model = batten.gam(
        "y ~ offset(o)", {"y": rng.poisson(1e7, 99), "o": [16.0] * 99}, family="poisson"
    )
    new = {"o": np.linspace(-6, 6, 500)}
    expected = stats.poisson.ppf([0.025, 0.975], model.predict(new)[:, None])
    np.testing.assert_array_equal(model.prediction_intervals(new), expected)


def test_an_unseen_level_adds_its_variance():
    model = batten.gam("y ~ s(id, bs='re')", DATA)
    unseen = np.ptp(model.prediction_intervals({"id": ["new"]}))
    without = np.ptp(model.prediction_intervals({"id": ["new"]}, exclude=["s(id)"]))
    reach = 2 * stats.t.ppf(0.975, 300 - model.edf_total)
    variance = model.scale / model.smoothing_params[0]
    assert (unseen**2 - without**2) / reach**2 == pytest.approx(variance)


def test_weights_come_from_the_fits_column():
    model = batten.gam("y ~ s(x)", DATA, weights="w")
    expected = model.prediction_intervals(DATA[["x"]], weights=DATA.w)
    np.testing.assert_array_equal(model.prediction_intervals(DATA), expected)
    with pytest.raises(ValueError, match=r"no column 'w'.*weights="):
        model.prediction_intervals(DATA[["x"]])


@pytest.mark.parametrize("family", ["quasipoisson", "multinomial", batten.families.Quantile(0.8)])
def test_families_without_a_distribution_are_refused(family):
    with pytest.raises(ValueError, match=r"no (distribution|interval)"):
        batten.gam("wins ~ x", DATA, family=family).prediction_intervals(DATA)


def test_residuals():
    model = batten.gam("count ~ s(x)", DATA, family="poisson", weights="w")
    mean = model.predict(DATA)
    assert np.sum(model.residuals(DATA) ** 2) == pytest.approx(model.deviance)
    np.testing.assert_allclose(model.residuals(DATA, type="response"), DATA["count"] - mean)
    pearson = (DATA["count"] - mean) * np.sqrt(DATA.w / mean)
    np.testing.assert_allclose(model.residuals(DATA, type="pearson"), pearson)
    assert stats.kstest(model.residuals(DATA, type="quantile"), "norm").pvalue > 0.01


def test_results_keep_their_rows_however_they_are_chunked():
    model = pickle.loads(pickle.dumps(batten.gam("count ~ s(x)", DATA, family="poisson")))
    data = DATA.assign(x=DATA.x.mask(DATA.index < 12))

    def chunks():
        return (data[start : start + 10] for start in range(0, 300, 10))

    for method in (
        lambda rows: model.residuals(rows, type="quantile"),
        lambda rows: model.sample(rows, 3, seed=1, kind="response"),
        model.prediction_intervals,
        model.confidence_intervals,
    ):
        whole = method(data)
        assert np.isnan(whole[:12]).all()
        assert np.isfinite(whole[12:]).all()
        np.testing.assert_allclose(method(chunks), whole)
    pd.testing.assert_frame_equal(model.check(chunks).smooth_terms, model.check(data).smooth_terms)


def test_quantile_residuals_are_not_in_step_with_data_from_the_same_seed():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=2000)
    data = {"x": x, "y": rng.poisson(np.exp(x - 1))}
    residuals = batten.gam("y ~ x", data, family="poisson").residuals(data, type="quantile")
    assert abs(np.corrcoef(x, residuals)[0, 1]) < 0.05


@pytest.mark.parametrize("kind", ["mean", "response"])
@pytest.mark.parametrize("link", ["identity", "inverse"])
def test_draws_outside_the_range_of_the_link_are_missing(link, kind):
    model = batten.gam("size ~ x", DATA, family="gamma", link=link)
    edge = -model.coefficients[0] / model.coefficients[1]
    with pytest.warns(batten.BattenWarning, match="of 800 draws are NaN"):
        inside, at_edge = model.sample({"x": [0.5, edge]}, 400, seed=0, kind=kind)
    assert (inside > 0).all()
    assert np.nanmin(at_edge) > 0
    assert np.isnan(at_edge).mean() == pytest.approx(0.5, abs=0.1)


def test_draws_made_in_batches_have_the_posterior_spread(monkeypatch):
    monkeypatch.setattr("batten.inference.intervals._COEFFICIENTS_AT_ONCE", 5000)
    model = batten.gam("size ~ s(x) + s(id, bs='re')", DATA)
    draws, (mean, se) = model.sample(DATA[:20], 4000, seed=0), model.predict(DATA[:20], se=True)
    assert (abs(draws.mean(axis=1) - mean) < 0.07 * se).all()
    np.testing.assert_allclose(draws.std(axis=1), se, rtol=0.05)


def test_a_part_of_the_model_has_the_errors_of_its_columns():
    model = batten.gam("size ~ count * x + s(x, k=5) + s(id, bs='re')", DATA.assign(x=DATA.x + 9))
    new, names = DATA[:5].assign(x=DATA.x + 9), np.array(model.coefficient_names)
    matrix, terms = model.predict(new, type="lpmatrix"), model.predict(new, type="terms", se=True)
    for label in terms.values:
        own = np.array([name.partition(".")[0] == label for name in names])
        rest = model.predict(new, se=True, exclude=[label])
        for columns, (values, se) in [(own, (part[label] for part in terms)), (~own, rest)]:
            rows = matrix * columns
            np.testing.assert_allclose(values, rows @ model.coefficients, atol=1e-9)
            np.testing.assert_allclose(se**2, np.diag(rows @ model.covariance @ rows.T), atol=1e-9)
