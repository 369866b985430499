import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import batten


def simulated(truth, n=1000, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "g": rng.choice(["a", "b"], n)})
    data["truth"] = data.eval(truth)
    return data.assign(y=data.truth + rng.normal(0, 0.3, n))


def found(check):
    return set(zip(check.findings.kind, check.findings.term, strict=True))


def test_a_small_basis_leaves_a_pattern():
    data = simulated("sin(70 * x) + z", 300)
    check = batten.gam("y ~ s(x) + s(z)", data).check(data)
    assert found(check) == {("pattern", "s(x)")}
    assert "k='auto'" in str(check)
    assert "k=&#x27;auto&#x27;" in check._repr_html_()
    values = json.loads(json.dumps(check.to_dict(), allow_nan=False))
    assert values["findings"][0]["term"] == "s(x)"


def test_only_the_level_with_the_pattern_is_named():
    data = simulated("sin(70 * x) * (g == 'b')")
    assert found(batten.gam("y ~ g + s(x, by=g)", data).check(data)) == {("pattern", "s(x):gb")}


def test_a_saturated_basis_is_named():
    data = simulated("3 * sin(14 * x)")
    assert ("saturation", "s(x)") in found(batten.gam("y ~ s(x)", data).check(data))


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_right_models_raise_few_alarms(family):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(25):
        X = rng.random((400, 2))
        eta = np.sin(4 * X[:, 0]) - 1
        y = {
            "gaussian": rng.normal(eta, 0.3 + 2 * X[:, 0]),
            "poisson": rng.poisson(np.exp(eta)),
            "binomial": rng.random(400) < np.exp(eta - 1),
        }[family]
        alarms += not batten.gam("s(0) + s(1)", X, y, family=family, basis="cr").check(X, y).ok
    assert alarms <= 1


def test_correlation_that_the_model_allows_for_is_no_pattern():
    data = simulated("x").sort_values(["g", "x"])
    data["y"] = lfilter([1], [1, -0.8], data.y - data.truth)
    assert ("pattern", "s(x)") in found(batten.gam("y ~ s(x)", data).check(data))
    assert batten.gam("y ~ s(x)", data, rho=0.8, series="g").check(data).ok


def test_concurvity_is_the_share_in_the_span_of_the_other_terms():
    data = simulated("sin(3 * x)").eval("z = x + z / 5")
    model = batten.gam("y ~ s(x) + s(z)", data)
    term = model.predict(data, type="terms")["s(x)"]
    others = model.predict(data, type="lpmatrix", exclude=["s(x)"])
    explained = others @ np.linalg.lstsq(others, term)[0]
    check = model.check(data)
    assert check.smooth_terms.concurvity["s(x)"] == pytest.approx(
        explained.var() / term.var(ddof=0)
    )
    assert ("concurvity", "s(x)") in found(check)


def test_overdispersion_and_its_remedy():
    data = simulated("x")
    data["y"] = np.random.default_rng(0).negative_binomial(2, 2 / (2 + np.exp(1 + data.x)))
    check = batten.gam("y ~ s(x)", data, family="poisson").check(data)
    assert found(check) == {("overdispersion", "")}
    assert "negbin" in check.findings.remedy[0]
    assert batten.gam("y ~ s(x)", data, family="negbin").check(data).ok


def test_separation():
    data = simulated("x > 0.5", 100)
    with pytest.warns(batten.BattenWarning, match="separation"):
        model = batten.gam("truth ~ x", data, family="binomial")
    assert not model.check(data).converged
    assert "separation" in model.summary().notes[0]


@pytest.mark.parametrize(
    ("truth", "terms", "error", "most_edf"),
    [
        ("x", "s(x, k='auto')", 0.03, 4),
        ("sin(70 * x) + z", "s(x, k='auto') + s(z, k='auto')", 0.1, 90),
        ("sin(300 * x)", "s(x, k='auto', bs='ps')", 0.16, 260),
        ("sin(25 * x) * z", "te(x, z, k='auto')", 0.08, 50),
        ("sin(70 * x) * (g == 'b')", "g + s(x, by=g, k='auto', bs='cr')", 0.1, 80),
    ],
)
def test_automatic_bases_fit_the_truth(truth, terms, error, most_edf):
    data = simulated(truth)
    model = batten.gam(f"y ~ {terms}", data)
    assert np.std(model.predict(data) - data.truth) < error
    assert model.edf_total < most_edf


def test_growth_stops_at_the_distinct_values_on_any_source():
    data = simulated("sin(7 * floor(25 * x) ** 2)").eval("x = floor(25 * x)")
    model = batten.gam("y ~ s(x, k='auto')", lambda: iter([data[:400], data[400:]]))
    assert model.summary().smooth_terms.k["s(x)"] == 25
    assert np.std(model.predict(data) - data.truth) < 0.07


@pytest.mark.parametrize("outcomes", [(0, 1), ("no", "yes")])
def test_weighted_outcomes_are_not_overdispersed(outcomes):
    data = simulated("x").assign(y=np.random.default_rng(1).choice(outcomes, 1000), w=5)
    assert np.isnan(
        batten.gam("y ~ x", data, family="binomial", weights="w").check(data).dispersion
    )


def test_rounding_errors_are_no_pattern():
    data = simulated("x", 500)
    model = batten.gam("truth ~ s(x, k='auto')", data)
    assert model.summary().smooth_terms.k["s(x)"] == 10
    assert model.check(data).ok


@pytest.mark.parametrize("option", ["sp=100", "shape='increasing'"])
def test_a_pattern_that_no_basis_can_remove_stops_growth(option):
    data = simulated("x + sin(9 * x) / 2")
    model = batten.gam(f"y ~ s(x, k='auto', {option})", data)
    assert model.summary().smooth_terms.k["s(x)"] <= 80
    assert "shape= or sp=" in model.check(data).findings.remedy[0]
