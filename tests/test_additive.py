import numpy as np
import pandas as pd
import pytest

import batten
from batten import ParametricTerm, SmoothTerm, fit_additive_gam

RNG = np.random.default_rng(0)
X = RNG.random((300, 3))
Y = np.sin(6 * X[:, 0]) + X[:, 1] ** 2 + 2 * X[:, 2] + RNG.normal(0, 0.2, 300)
TERMS = [SmoothTerm(0, n_basis=12), SmoothTerm(1, "cubic", lambda_=0.5)], [ParametricTerm(2)]


def test_the_parts_add_up_to_the_fit():
    result = fit_additive_gam(X, Y, *TERMS)
    total = result.X_parametric @ result.parametric_coef
    for column, label in enumerate(["s(0)", "s(1)"]):
        total += result.smooth_bases[label].basis_matrix(X[:, column]) @ result.smooth_coef[label]
    np.testing.assert_allclose(total, result.fitted_values)
    np.testing.assert_allclose(result.X_train @ result.model.coefficients, Y - result.residuals)
    assert result.parametric_coef[1] == pytest.approx(2, abs=0.1)
    assert result.lambda_values["s(1)"] == 0.5
    assert (result.n_obs_, result.n_smooth_terms_, result.n_parametric_terms_) == (300, 2, 1)
    assert result.total_edf_ == pytest.approx(2 + sum(result.edf_values.values()))


def test_weighted_measures():
    weights = 100 * X[:, 1] ** 3
    result = fit_additive_gam(X, Y, *TERMS, weights=weights)
    squares = weights @ result.residuals**2
    whole = weights @ (Y - np.average(Y, weights=weights)) ** 2
    assert result.r_squared == pytest.approx(1 - squares / whole)
    assert result.gcv_score == pytest.approx(300 * squares / (300 - result.total_edf_) ** 2)
    assert result.gcv_score == pytest.approx(result.model.score)


def test_it_is_the_model_that_a_formula_gives():
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    result = fit_additive_gam(table, Y, [SmoothTerm("a", knot_method="uniform")], method="REML")
    expected = batten.gam("s(a, bs='ps')", table, Y).predict(table)
    np.testing.assert_allclose(result.predict(table), expected)


def test_summary_and_refusal():
    text = fit_additive_gam(X, Y, *TERMS).summary()
    assert "s(1): basis cubic (cr), n_basis 10, lambda 0.5" in text
    assert "median" in text
    with pytest.raises(ValueError, match="smooth_terms is empty"):
        fit_additive_gam(X, Y, [])


def test_the_result_keeps_its_own_rows():
    table = {"x": X[:, 0].copy()}
    result = fit_additive_gam(table, Y, [SmoothTerm("x")])
    table["x"][:] = 0
    np.testing.assert_allclose(result.fitted_values, result.predict(X[:, 0]))


def test_columns_of_a_file_are_named(tmp_path):
    pd.DataFrame({"x": X[:, 0], "y": Y, "w": X[:, 1]}).to_csv(tmp_path / "rows.csv", index=False)
    result = fit_additive_gam(tmp_path / "rows.csv", "y", [SmoothTerm("x")], weights="w")
    np.testing.assert_allclose([result.y, result.weights], [Y, X[:, 1]])


def test_each_smooth_lists_its_own_lambdas():
    result = fit_additive_gam(X, Y, [SmoothTerm(0, "ad", 20), SmoothTerm(0, by=1, lambda_=123.0)])
    assert result.summary().count(" 123\n") == 1


@pytest.mark.parametrize("terms", [[0], [ParametricTerm(0)]])
def test_smooth_terms_must_be_smooth_terms(terms):
    with pytest.raises(ValueError, match=r"smooth_terms holds.*SmoothTerm\(0\)"):
        fit_additive_gam(X, Y, terms)
