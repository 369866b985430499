"""`PSpline` against its definition, on SciPy's B-splines."""

import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.special import expit

from batten import PSpline

MEANS = {"gaussian": lambda eta: eta, "poisson": np.exp, "binomial": expit}


def observed(family, rng):
    x = rng.uniform(0, 6, 300)
    mean = MEANS[family](np.sin(x))
    draw = {
        "gaussian": rng.normal,
        "poisson": rng.poisson,
        "binomial": lambda p: rng.binomial(1, p),
    }
    return x, draw[family](mean)


@pytest.mark.parametrize(("degree", "order"), [(3, 2), (1, 1), (5, 3)])
@pytest.mark.parametrize("family", MEANS)
def test_the_penalised_score_is_zero(family, degree, order, rng):
    (x, y), weights = observed(family, rng), rng.integers(1, 4, 300)
    curve = PSpline(x, y, 12, degree, 3.0, order, weights, family)
    assert curve.fit(-1, 7) is curve
    knots = -1 + np.arange(-degree, 13 + degree) * 8 / 12
    basis = BSpline.design_matrix(x, knots, degree).toarray()
    differences = np.diff(np.eye(12 + degree), order, axis=0)
    penalty, mean = 3 * differences.T @ differences, MEANS[family](basis @ curve.coef)
    np.testing.assert_allclose(curve.fitted_values, mean, atol=1e-10)
    np.testing.assert_allclose(basis.T @ (weights * (y - mean)), penalty @ curve.coef, atol=1e-7)
    variance = {"gaussian": 1, "poisson": mean, "binomial": mean * (1 - mean)}[family]
    information = basis.T * (weights * variance) @ basis
    np.testing.assert_allclose(
        curve.ED, np.linalg.solve(information + penalty, information).trace(), 1e-6
    )


@pytest.mark.parametrize("family", MEANS)
def test_derivatives_match_differences(family, rng):
    curve, x = PSpline(*observed(family, rng), family=family).fit(), np.array([0.77, 2.51, 5.0, 8])
    for order in 1, 2, 3:
        rise = curve.derivative(x + 1e-5, order - 1) - curve.derivative(x - 1e-5, order - 1)
        np.testing.assert_allclose(curve.derivative(x, order), rise / 2e-5, atol=1e-6)


def test_lambda_can_be_chosen(rng):
    x, y = observed("gaussian", rng)

    def gcv(curve):
        return curve.fit().deviance / (300 - curve.ED) ** 2

    chosen = PSpline(x, y, lambda_=None)
    assert gcv(chosen) <= min(gcv(PSpline(x, y, lambda_=10.0**power)) for power in range(-3, 6))
    np.testing.assert_allclose(PSpline(x, y, lambda_=chosen.lambda_).fit().coef, chosen.coef)


def test_use_before_fit():
    with pytest.raises(RuntimeError, match=r"Call fit\(\)"):
        PSpline([1, 2, 3], [1, 2, 3]).predict(2)


@pytest.mark.parametrize(
    ("options", "bounds", "message"),
    [
        ({"family": "poison"}, (), "Did you mean 'poisson'"),
        ({"family": "poisson", "y": [1, -2, 3]}, (), "negative"),
        ({"y": [1, 2]}, (), "equal lengths"),
        ({"x": [1, 1, 1]}, (), "constant"),
        ({"x": [], "y": []}, (), "empty"),
        ({"nseg": 1, "degree": 1}, (), "penalty_order"),
        ({}, (2, 5), "must cover"),
    ],
)
def test_refusals(options, bounds, message):
    with pytest.raises(ValueError, match=message):
        PSpline(**{"x": [1, 2, 3], "y": [1, 2, 3]} | options).fit(*bounds)
