"""Fits at the edges: perfect, separated, skewed and constrained."""

import numpy as np
import pytest
from simulated import simulate

import batten
from batten.engine import fit_plan
from batten.families import Quantile

DATA = simulate(1000)
GRID = {"x": np.linspace(-1, 2, 3001), "z": np.full(3001, 0.5)}


def test_each_term_has_its_own_lambda(rng):
    x = rng.uniform(size=(2000, 4))
    y = np.sin(25 * x[:, 0]) + x[:, 1:].sum(axis=1) + rng.normal(0, 0.2, 2000)
    wiggly, *straight = batten.gam("s(0, k=20) + s(1) + s(2) + s(3)", x, y).edf.values()
    assert wiggly > 16
    assert max(straight) < 2.5


@pytest.mark.parametrize("method", ["REML", "GCV"])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ s(x)", "y ~ s(x) + s(z)"])
def test_separation_ends_quickly_with_a_warning(formula, method):
    data = DATA.assign(y=DATA.x > 0.5)
    with pytest.warns(batten.BattenWarning, match="separation"):
        model = batten.gam(formula, data, family="binomial", method=method)
    assert model.solution.sweeps < 100
    np.testing.assert_allclose(model.predict(data), data.y, atol=1e-3)
    assert ((model.predict(GRID) >= 0) & (model.predict(GRID) <= 1)).all()


def test_a_level_without_events_is_separation_too():
    data = DATA.assign(count=DATA["count"] * (DATA.g != "b"))
    with pytest.warns(batten.BattenWarning, match="separation"):
        model = batten.gam("count ~ g + s(x)", data, family="poisson")
    assert model.predict(data[data.g == "b"]).max() < 1e-6


@pytest.mark.filterwarnings("error")
def test_rare_events_are_not_separation(rng):
    x = rng.uniform(size=200_000)
    model = batten.gam("s(0)", x, rng.random(len(x)) < 1e-4 * np.exp(x), family="binomial")
    assert model.converged


@pytest.mark.parametrize("method", ["REML", "GCV"])
@pytest.mark.parametrize(
    ("family", "truth"),
    [("gaussian", 3 * DATA.x), ("gaussian", 0 * DATA.x + 7), ("gamma", np.exp(DATA.x))],
)
def test_a_perfect_line_stays_a_line(family, truth, method):
    model = batten.gam("y ~ s(x)", DATA.assign(y=truth), family=family, method=method)
    assert model.converged
    assert model.edf_total == pytest.approx(2, abs=0.01)
    np.testing.assert_allclose(model.predict(DATA), truth, atol=1e-9)


@pytest.mark.parametrize("far", [1e3, 1e5, 1e7, 1e9, -1e9])
@pytest.mark.parametrize("basis", ["tp", "cr"])
def test_one_far_value_does_not_spoil_the_rest(rng, basis, far):
    truth = np.sin(6 * DATA.x)
    data = {"x": np.append(DATA.x, far), "y": np.append(truth + rng.normal(0, 0.3, len(DATA)), 0)}
    model = batten.gam(f"y ~ s(x, bs='{basis}')", data)
    assert (model.predict(DATA) - truth).std() < 0.05


def test_tiny_noise_is_measured(rng):
    noise = rng.normal(0, 1e-7, len(DATA))
    model = batten.gam("y ~ x + s(z)", DATA.assign(y=DATA.x + noise))
    assert model.scale == pytest.approx(noise.var(), rel=0.02)


def test_an_optimum_on_the_links_boundary_warns(rng):
    data = DATA.assign(y=rng.poisson(5 * DATA.x**2))
    with pytest.warns(batten.BattenWarning, match="did not converge"):
        model = batten.gam("y ~ s(x)", data, family="poisson", link="identity")
    assert not model.converged
    assert np.isfinite(model.predict(data, se=True)).all()


def test_a_large_fit_takes_a_handful_of_sweeps():
    data = simulate(50_000)
    formula = "~ s(x, bs='cr') + s(z, bs='cr') + s(skewed, bs='cr')"
    assert batten.gam("y" + formula, data).solution.sweeps == 1
    assert batten.gam("count" + formula, data, family="poisson").solution.sweeps <= 6


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("event", "binomial")])
@pytest.mark.parametrize(
    ("shape", "slope", "bend"),
    [
        ("'increasing'", 1, 0),
        ("'decreasing'", -1, 0),
        ("'convex'", 0, 1),
        ("'concave'", 0, -1),
        ("c('decreasing', 'convex')", -1, 1),
        ("c('decreasing', 'concave')", -1, -1),
    ],
)
def test_a_shape_holds_everywhere_even_against_the_data(response, family, shape, slope, bend):
    model = batten.gam(f"{response} ~ s(x, k=15, shape={shape}) + s(z)", DATA, family=family)
    curve = model.predict(GRID, type="link")
    assert model.converged
    assert (slope * np.diff(curve)).min() > -1e-10
    assert (bend * np.diff(curve, 2)).min() > -1e-10


def test_a_shape_is_the_constrained_optimum():
    from scipy.interpolate import BSpline
    from scipy.optimize import lsq_linear

    knots = -0.001 + 1.002 * np.arange(-3, 11) / 7
    totals = np.tril(np.ones((10, 10)))  # the unknowns are the first coefficient and its rises
    basis = BSpline.design_matrix(DATA.x, knots, 3).toarray() @ totals
    stacked = np.vstack([basis, np.diff(totals, 2, axis=0)])
    rises = lsq_linear(stacked, np.pad(DATA.y, (0, 8)), (-np.inf, [np.inf] + [0] * 9), "bvls").x
    model = batten.gam("y ~ s(x, shape='decreasing', sp=1)", DATA, knots={"x": [0, 1]})
    np.testing.assert_allclose(model.predict(DATA), basis @ rises, atol=1e-8)


def test_a_shape_that_the_data_has_changes_nothing(rng):
    data = DATA.assign(y=np.exp(2 * DATA.x) + rng.normal(0, 0.1, len(DATA)))
    free, held = (batten.gam(f"y ~ s(x, bs='ps'{s})", data) for s in ("", ", shape='increasing'"))
    np.testing.assert_allclose(held.predict(data), free.predict(data), atol=1e-6)


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("others", ["x", "g * x", "te(x, z)"])
def test_a_shaped_smooth_keeps_the_line_that_it_shares(rng, others):
    truth = np.tanh(8 * DATA.x - 4)
    data = DATA.assign(y=truth + rng.normal(0, 0.3, len(DATA)))
    model = batten.gam(f"y ~ {others} + s(x, shape='increasing')", data)
    assert (model.predict(data) - truth).std() < 0.05


def test_smooths_with_one_id_grow_together(rng):
    data = DATA.assign(y=np.sin(70 * DATA.x) + rng.normal(0, 0.3, len(DATA)))
    model = batten.gam("y ~ s(z, k='auto', id=1) + s(x, k='auto', id=1)", data)
    assert (model.predict(data) - np.sin(70 * DATA.x)).std() < 0.12


def test_ar1_is_generalised_least_squares():
    data, rho = DATA[:200].sort_values("g"), 0.6
    model = batten.gam("y ~ x + z", data, rho=rho, series="g", weights="w")
    lags = abs(np.subtract.outer(*[np.arange(200)] * 2))
    same = np.equal.outer(*[data.g.to_numpy()] * 2)
    precision = np.linalg.inv(same * rho**lags / np.sqrt(np.outer(data.w, data.w)))
    matrix = np.column_stack([np.ones(200), data.x, data.z])
    covariance = np.linalg.inv(matrix.T @ precision @ matrix)
    np.testing.assert_allclose(model.coefficients, covariance @ matrix.T @ precision @ data.y)
    np.testing.assert_allclose(model.covariance, model.scale * covariance)


def test_a_quantile_can_have_a_shape():
    model = batten.gam("size ~ s(z, shape='concave') + s(x)", DATA, family=Quantile(0.8))
    assert (DATA["size"] < model.predict(DATA)).mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_quantile_is_tuned_on_fits_that_converged(seed, monkeypatch):
    """A refit has sharper weights, on which an unchecked λ falls until the fit interpolates."""
    rng = np.random.default_rng(seed)
    x, group = rng.random(600), rng.integers(0, 100, 600)
    y = np.sin(5 * x) + rng.normal(0, 0.3, 100)[group] + rng.normal(0, 0.5, 600)
    fits = []

    def recorded(*arguments):
        fits.append(fit_plan(*arguments))
        return fits[-1]

    monkeypatch.setattr("batten.fitting.passes.fit_plan", recorded)
    batten.gam("y ~ s(x) + s(g, bs='re')", {"y": y, "x": x, "g": group}, family=Quantile(0.5))
    assert len(fits) > 1
    assert all(fit.converged and fit.sweeps < 100 for fit in fits)
