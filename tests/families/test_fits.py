"""Families whose parameters a fit must find, on data simulated from a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import batten
from batten.families import Quantile

X = np.random.default_rng(0).random(4000)
CURVE = np.sin(5 * X)
GRID = np.linspace(0, 1, 200)
NOISE = stats.gamma(2)


def fit(y, family):
    model = batten.gam("y ~ s(x, bs='cr', k=25)", {"x": X, "y": y}, family=family)
    assert model.converged
    return model


def skewed(signal):
    return signal * CURVE + (0.2 + X) * NOISE.rvs(len(X), random_state=1)


def share_below(model, signal):
    return NOISE.cdf((model.predict({"x": GRID}) - signal * np.sin(5 * GRID)) / (0.2 + GRID)).mean()


@pytest.mark.parametrize("tau", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("signal", [1, 300])
def test_the_share_below_a_quantile_curve_is_tau(tau, signal):
    model = fit(skewed(signal), Quantile(tau))
    assert share_below(model, signal) == pytest.approx(tau, abs=0.02)


@pytest.mark.parametrize(("tau", "signal"), [(0.99, 1), (0.99, 100), (0.02, 100)])
def test_a_quantile_with_few_rows_beyond_it_does_not_hug_them(tau, signal):
    data = {"x": X[:400], "y": skewed(signal)[:400]}
    model = batten.gam("y ~ s(x, bs='cr', k=25)", data, family=Quantile(tau))
    assert share_below(model, signal) == pytest.approx(tau, abs=0.02)


def test_a_quantile_beyond_all_the_rows_warns():
    with pytest.warns(UserWarning, match="less than one is expected"):
        batten.gam("y ~ s(x)", {"x": X[:100], "y": skewed(1)[:100]}, family=Quantile(0.999))


def test_a_wild_outlier_leaves_the_median_alone():
    y = skewed(1)
    clean, spoilt = (fit(v, Quantile()).predict({"x": GRID}) for v in (y, np.append(y[:-1], 1e7)))
    assert_allclose(spoilt, clean, atol=0.05)


@pytest.mark.parametrize("family", [Quantile(0.9), "student_t"], ids=str)
def test_the_units_of_the_response_do_not_matter(family):
    small, large = (fit(skewed(1) * u, family).predict({"x": GRID}) / u for u in (1e-9, 1e9))
    assert_allclose(small, large, atol=1e-4)


def test_estimated_parameters_are_near_the_truth():
    rng, mean = np.random.default_rng(2), np.exp(CURVE)
    counts = rng.poisson(rng.gamma(2, mean / 2))
    assert fit(counts, "negbin").family.theta == pytest.approx(2, rel=0.15)
    amounts = rng.gamma(rng.poisson(mean**0.5), mean**0.5)
    assert fit(amounts, "tweedie").family.power == pytest.approx(1.5, abs=0.03)
    shares = rng.beta(8 * mean / (1 + mean), 8 / (1 + mean))
    assert fit(shares, "beta").family.theta == pytest.approx(8, rel=0.1)
    grades = np.digitize(CURVE + rng.logistic(size=len(X)), [-1, 0, 2])
    assert_allclose(fit(grades, "ordinal").family.cut_points, [-1, 0, 2], atol=0.15)


def test_negbin_on_counts_without_overdispersion_is_poisson():
    y = np.random.default_rng(3).binomial(10, np.exp(CURVE) / 5)
    negbin, poisson = (fit(y, family).predict({"x": GRID}) for family in ("negbin", "poisson"))
    assert_allclose(negbin, poisson, rtol=1e-3)
