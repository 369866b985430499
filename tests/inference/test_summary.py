import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import batten
from batten.inference import significance
from batten.inference.chi_square import upper_tail

HERE = Path(__file__).parent
DATA = pd.read_csv(HERE / "simulated.csv")
CASES = json.loads((HERE / "mgcv.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['formula']} {c['options']}")
def test_agrees_with_mgcv(case):
    summary = batten.gam(case["formula"], DATA, **case["options"]).summary()
    edf, ref_df, statistic, p_value = np.transpose(case["smooth"])
    smooths = summary.smooth_terms
    np.testing.assert_allclose(summary.parametric_terms, case["parametric"], 0.01, 0.005)
    np.testing.assert_allclose(smooths.edf, edf, atol=0.06)
    np.testing.assert_allclose(smooths.ref_df, ref_df, atol=0.12)
    np.testing.assert_allclose(smooths.p_value, p_value, rtol=0.07, atol=3e-5)
    # mgcv shows one of the two signs of a fractional rank's cross term, and batten their mean.
    np.testing.assert_allclose(smooths.statistic, statistic, rtol=0.25, atol=0.01)
    assert summary.deviance_explained == pytest.approx(case["deviance_explained"], abs=1e-3)
    if case["r_squared_adj"] is not None:
        assert summary.r_squared_adj == pytest.approx(case["r_squared_adj"], abs=1e-3)
    if case["aic"] is None:
        assert np.isnan(summary.aic)
    else:
        assert summary.aic == pytest.approx(case["aic"], abs=0.7)


@pytest.mark.parametrize("count", [1, 2, 7, 300, 50_000])
@pytest.mark.parametrize("df", [1, 5, 200, np.inf])
@pytest.mark.parametrize("p", [1e-12, 0.01, 0.4, 0.6, 0.999])
def test_tail_of_equal_weights_is_f_or_chi_squared(count, df, p):
    law = stats.chi2(count) if df == np.inf else stats.f(count, df, scale=count)
    value = law.isf(p)
    found = upper_tail(3 * value, np.array([3.0]), np.array([count]), df)
    assert found == pytest.approx(law.sf(value), rel=2e-3)


def test_tail_of_unequal_weights_is_their_convolution():
    exact = integrate.quad(lambda u: stats.chi2.sf(9 - 0.3 * u, 1) * stats.chi2.pdf(u, 3), 0, 99)
    found = upper_tail(9, np.array([1, 0.3]), np.array([1, 3]), np.inf)
    assert found == pytest.approx(exact[0], rel=1e-5)


def test_a_noise_smooth_is_seldom_significant_whatever_the_units():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(150):
        x, z = rng.random((2, 200))
        y = np.sin(6 * x) + rng.normal(0, 0.5, 200)
        model = batten.gam("s(0, bs='cr') + s(1, bs='cr')", np.c_[x, z], y)
        p_values.append(model.summary().smooth_terms.p_value["s(1)"])
    assert 0.01 <= np.mean(np.array(p_values) < 0.05) <= 0.11
    for unit in (1e-6, 1e6):
        scaled = batten.gam(model.formula, np.c_[x, z], y * unit).summary()
        assert scaled.smooth_terms.p_value["s(1)"] == pytest.approx(p_values[-1], rel=1e-3)


def test_r_squared_is_weighted_in_both_sums():
    weights = 1000 * DATA.w**4
    model = batten.gam("y ~ s(x)", DATA, weights=weights)
    left = weights @ (DATA.y - model.predict(DATA)) ** 2 / (300 - model.edf_total)
    whole = weights @ (DATA.y - np.average(DATA.y, weights=weights)) ** 2 / 299
    assert model.summary().r_squared_adj == pytest.approx(1 - left / whole)


def test_the_quick_test_of_many_levels_is_close_to_the_exact_one(monkeypatch):
    rng = np.random.default_rng(1)
    g, x = rng.integers(0, 600, 2500), rng.random(2500)
    data = {"g": g, "x": x, "y": x + rng.normal(0, 0.2, 600)[g] + rng.normal(size=2500)}
    model = batten.gam("y ~ s(x) + s(g, bs='re')", data)
    quick = model.summary().smooth_terms.loc["s(g)"]
    monkeypatch.setattr(significance, "_MOST_EXACT_LEVELS", 1000)
    exact = model.summary().smooth_terms.loc["s(g)"]
    assert 1e-5 < exact.p_value < 0.5
    np.testing.assert_allclose(quick.drop("p_value"), exact.drop("p_value"))
    assert quick.p_value == pytest.approx(exact.p_value, rel=0.1)  # only two moments are matched


def test_notes():
    data = DATA.assign(few=np.arange(300) % 4, twice=2 * DATA.u, y=np.sin(12 * DATA.x))
    with pytest.warns(batten.BattenWarning):
        summary = batten.gam("y ~ u + twice + s(few) + s(x) + s(z)", data).summary()
    left_out, reduced, saturated = summary.notes
    assert "twice" in left_out
    assert "s(few): k was reduced to 4" in reduced
    assert saturated.startswith("s(x)")
    assert summary.smooth_terms.k.tolist() == [4, 10, 10]


def test_names_stay_text_and_values_plain():
    data = DATA.assign(g=DATA.g.replace("b", "b<script>")).rename(columns={"x": "<b>"})
    summary = batten.gam(["y ~ g + s(`<b>`)", "~ 1"], data, family="gaussian_ls").summary()
    html = summary._repr_html_()
    assert "gb&lt;script&gt;" in html
    assert "<script>" not in html
    assert "<b>" not in html
    assert "gb<script>" in str(summary)
    values = json.loads(json.dumps(summary.to_dict(), allow_nan=False))
    assert values["r_squared_adj"] is None
    assert values["parametric_terms"]["gc"]["se"] == summary.parametric_terms.se["gc"]


def test_compare():
    small, large = batten.gam("y ~ 1", DATA), batten.gam("y ~ s(x)", DATA[::-1])
    table = batten.compare(small, large)
    likelihood = stats.norm(DATA.y.mean(), DATA.y.std(ddof=0)).logpdf(DATA.y).sum()
    assert table.aic.tolist() == pytest.approx([4 - 2 * likelihood, large.aic])
    assert table.delta_aic["y ~ s(x)"] == 0
    with pytest.raises(ValueError, match="299 rows"):
        batten.compare(small, batten.gam("y ~ 1", DATA[1:]))
    with pytest.raises(ValueError, match="other rows"):
        batten.compare(batten.gam("y ~ 1", DATA[:-1]), batten.gam("y ~ 1", DATA[1:]))
