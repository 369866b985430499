"""The criteria's derivatives against finite differences, and their values against closed forms."""

import numpy as np
import pytest
from scipy import stats
from simulated import simulate

import batten
from batten.engine import fitter

DATA = simulate(300, seed=1, groups=10)
MANY_GROUPS = simulate(2500, seed=2, groups=80)
SMOOTHS = "s(x, bs='cr', k=7) + te(z, u, k=3)"


def search_of(monkeypatch, formula, data, **options):
    """The search that a fit used, and where it ended."""
    found, finished = [], fitter.finished

    def spy(problem, search, solution):
        found.append((search, solution.point))
        return finished(problem, search, solution)

    monkeypatch.setattr(fitter, "finished", spy)
    batten.gam(formula, data, **options)
    return found[-1]


def exact(search, here, x):
    """The criterion at x with β fitted there to rounding, by plain Newton steps."""
    search.stepper.sweeps = 0
    for _ in range(8):
        target = search.landscape.surface(here.sums).at(x)
        here = search.stepper.advance(here, target, expected=False, drift=True)
    return here


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("y", {}),
        ("y", {"method": "ML", "gamma": 1.3}),
        ("y", {"method": "GCV"}),
        ("count", {"family": "poisson"}),
        ("count", {"family": "poisson", "method": "AIC", "gamma": 1.4}),
        ("event", {"family": "binomial", "link": "probit", "method": "ML"}),
        ("size", {"family": "gamma"}),
        ("size", {"family": "gamma", "method": "GCV"}),
        ("clumped", {"family": "negbin"}),
        ("claim", {"family": "tweedie"}),
        ("heavy", {"family": "student_t"}),
        ("grade", {"family": "ordinal"}),
        ("choice", {"family": "multinomial"}),
        ("uneven", {"family": "gaussian_ls"}),
    ],
)
@pytest.mark.parametrize("tail", [False, True], ids=["dense", "with a tail"])
def test_the_gradient_is_that_of_the_true_criterion(monkeypatch, response, options, tail):
    formula, data = f"{response} ~ {SMOOTHS}", DATA
    if tail:
        formula, data = f"{response} ~ s(x, bs='cr', k=6) + s(h, bs='re')", MANY_GROUPS
    search, best = search_of(monkeypatch, formula, data, **options)
    rng = np.random.default_rng(0)
    direction = rng.normal(size=len(best.x))
    x = np.minimum(best.x, 3) + 0.1 * rng.normal(size=len(best.x))
    here = exact(search, best, x)
    up, down = (exact(search, here, here.x + step * direction).value for step in (1e-4, -1e-4))
    assert here.gradient @ direction == pytest.approx((up - down) / 2e-4, rel=2e-5, abs=2e-5)


@pytest.mark.parametrize("method", ["REML", "ML", "GCV"])
def test_a_gaussian_hessian_is_exact(monkeypatch, method):
    search, best = search_of(monkeypatch, f"y ~ {SMOOTHS}", DATA, method=method)
    at = search.landscape.surface(best.sums).at
    here = at(np.minimum(best.x, 2) - 0.5)
    up, down = (at(here.x + step * np.eye(len(here.x))[1]) for step in (1e-4, -1e-4))
    change = (up.gradient - down.gradient) / 2e-4
    np.testing.assert_allclose(here.hessian @ (up.x - down.x) / 2e-4, change, atol=1e-4)


@pytest.mark.parametrize(("response", "family"), [("count", "poisson"), ("clumped", "negbin")])
def test_a_foreseen_point_is_right_to_first_order(monkeypatch, response, family):
    search, best = search_of(monkeypatch, f"{response} ~ {SMOOTHS}", DATA, family=family)
    at = search.landscape.surface(best.sums).at
    here = at(np.minimum(best.x, 2) - 0.5)
    x = here.x + 1e-4 * np.random.default_rng(0).normal(size=len(here.x))
    guess, truth = here.foreseen(x), at(x)
    change = truth.profile.step - here.profile.step
    np.testing.assert_allclose(
        guess.profile.step, truth.profile.step, atol=1e-3 * abs(change).max()
    )
    np.testing.assert_allclose(guess.profile.shift, truth.profile.shift)
    assert guess.value - here.value == pytest.approx(truth.value - here.value, rel=1e-3)


def test_ml_is_the_mixed_models_likelihood():
    model = batten.gam("y ~ u + s(h, bs='re')", DATA, method="ML")
    matrix, (precision,) = model.predict(DATA, type="lpmatrix"), model.smoothing_params
    groups, mean = matrix[:, 2:], matrix[:, :2] @ model.coefficients[:2]
    covariance = np.eye(len(DATA)) + groups @ groups.T / precision
    law = stats.multivariate_normal(mean, model.solution.criterion_scale * covariance)
    assert model.score == pytest.approx(-law.logpdf(DATA.y), rel=1e-10)


def test_gcv_is_its_definition():
    model = batten.gam(f"y ~ {SMOOTHS}", DATA, method="gcv.cp")
    matrix, n = model.predict(DATA, type="lpmatrix"), len(DATA)
    hat = matrix @ model.covariance @ matrix.T / model.scale
    squares = ((DATA.y - hat @ DATA.y) ** 2).sum()
    assert model.score == pytest.approx(n * squares / (n - np.trace(hat)) ** 2, rel=1e-9)


def test_a_held_lambda_multiplies_the_plain_penalty():
    from scipy.interpolate import BSpline

    knots = -0.001 + 1.002 * np.arange(-3, 11) / 7
    basis = BSpline.design_matrix(DATA.x, knots, 3).toarray()
    differences = np.diff(np.eye(10), 2, axis=0)
    beta = np.linalg.solve(basis.T @ basis + 2.5 * differences.T @ differences, basis.T @ DATA.y)
    model = batten.gam("y ~ s(x, bs='ps')", DATA, knots={"x": [0, 1]}, smoothing_params=[2.5])
    np.testing.assert_allclose(model.predict(DATA), basis @ beta, atol=1e-10)
