import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

from batten import gam
from batten.families import Quantile

# Each draws a response from its own family, given a predictor.
RESPONSES = {
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "negbin": lambda rng, eta: rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    "binomial": lambda rng, eta: np.where(rng.random(len(eta)) < expit(eta), "yes", "no"),
    "gamma": lambda rng, eta: rng.gamma(3, np.exp(eta) / 3),
    "inverse_gaussian": lambda rng, eta: rng.wald(np.exp(eta), 10),
    "tweedie": lambda rng, eta: rng.gamma(rng.poisson(2 * np.exp(eta / 2)), np.exp(eta / 2) / 2),
    "beta": lambda rng, eta: rng.beta(8 * expit(eta), 8 * expit(-eta)),
    "student_t": lambda rng, eta: eta + rng.standard_t(4, len(eta)),
    "gaussian_ls": lambda rng, eta: rng.normal(eta, np.exp(eta)),
    "ordinal": lambda rng, eta: np.digitize(rng.logistic(eta), [-1, 1]),
    "multinomial": lambda rng, eta: rng.gumbel(np.outer([0, 1, -1], eta)).argmax(axis=0),
}


def test_gaussian_panels_show_the_rows_and_their_residuals(data, drawn):
    model = gam("y ~ s(x) + z", data)
    agreement, pattern, histogram, quantiles = model.plot_diagnostics(data).axes
    fitted = model.predict(data)
    assert_allclose(drawn(agreement, "points")[0].get_data(), [fitted, data.y])
    assert_allclose(drawn(pattern, "points")[0].get_data(), [fitted, data.y - fitted])
    heights, edges, _ = drawn(histogram, "histogram")[0].get_data()
    assert_allclose(heights, np.histogram(data.y - fitted, len(heights), density=True)[0])
    assert_allclose(edges[0], min(data.y - fitted))
    assert_allclose(drawn(quantiles, "quantiles")[0].get_ydata(), np.sort(data.y - fitted))


@pytest.mark.parametrize("family", RESPONSES)
def test_a_right_model_looks_right(data, drawn, family):
    data = data.assign(y=RESPONSES[family](np.random.default_rng(1), np.sin(6 * data.x.to_numpy())))
    formula = ["y ~ s(x)", "~ s(x)"] if family == "gaussian_ls" else "y ~ s(x)"
    model = gam(formula, data, family=family)
    quantiles = model.plot_diagnostics(data).axes[3]
    assert quantiles.get_ylabel() == "Quantile residual"
    assert stats.kstest(drawn(quantiles, "quantiles")[0].get_ydata(), "norm").pvalue > 0.01

    top, *terms = model.plot_decomposition(data).axes
    assert len(terms) == model.family.predictors
    lines = drawn(top, "fit")
    predicted = model.predict({"x": lines[0].get_xdata()}).reshape(len(lines[0].get_xdata()), -1)
    assert_allclose([line.get_ydata() for line in lines], predicted.T[: len(lines)])
    assert len(lines) == 3 if model.family.labelled else drawn(top, "prediction")


def test_a_wrong_model_looks_wrong(data, drawn):
    data = data.assign(y=np.random.default_rng(1).negative_binomial(2, 0.1, len(data)))
    quantiles = gam("y ~ s(x)", data, family="poisson").plot_diagnostics(data).axes[3]
    assert np.std(drawn(quantiles, "quantiles")[0].get_ydata()) > 2


@pytest.mark.parametrize(
    ("family", "kind"), [("quasipoisson", "deviance"), (Quantile(0.8), "response")]
)
def test_families_without_a_distribution(data, drawn, family, kind):
    model = gam("count ~ s(x)", data, family=family)
    residuals = drawn(model.plot_diagnostics(data).axes[1], "points")[0].get_ydata()
    assert_allclose(residuals, model.residuals(data, type=kind))
    top = model.plot_decomposition(data).axes[0]
    assert drawn(top, "confidence")
    assert not drawn(top, "prediction")


def test_trials_are_drawn_as_shares(data, drawn):
    model = gam("cbind(count, 20 - count) ~ s(x)", data, family="binomial")
    assert_allclose(
        drawn(model.plot_diagnostics(data).axes[0], "points")[0].get_ydata(), data["count"] / 20
    )
    band = drawn(model.plot_decomposition().axes[0], "prediction")[0].get_paths()[0].vertices
    assert_allclose(20 * band[:, 1], np.round(20 * band[:, 1]))
    assert 0.2 < band[:, 1].max() < 0.6
