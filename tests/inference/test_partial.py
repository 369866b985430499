from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import batten

DATA = pd.read_csv(Path(__file__).parent / "simulated.csv")
TERMS = {
    "z": "z",
    "g": "g",
    "g * z": "g:z",
    "s(z)": "s(z)",
    "s(z, bs='cc', period=2)": "s(z)",
    "g + s(z, by=g, bs='ps')": "s(z):gb",
    "s(z, by=w)": "s(z):w",
    "te(z, u)": "te(z,u)",
    "s(z, u)": "s(z,u)",
    "s(id, bs='re')": "s(id)",
    "s(z, id, bs='re')": "s(z,id)",
    "s(z, site, bs='fs', k=5)": "s(z,site)",
    "s(z, g, bs='sz')": "s(z,g)",
}


@pytest.mark.parametrize(("terms", "label"), TERMS.items())
def test_partial_dependence_is_the_predicted_term(terms, label):
    model = batten.gam(f"y ~ {terms}", DATA)
    table = model.partial_dependence(label)
    values, se = model.predict(table.assign(w=1.0), type="terms", se=True)
    np.testing.assert_allclose(table.estimate, values[label], atol=1e-10)
    np.testing.assert_allclose(table.se, se[label], atol=1e-8)
    assert (table.upper - table.estimate >= 1.9599 * table.se).all()
    band = model.partial_dependence(label, simultaneous=True)
    assert (band.upper >= table.upper).all()
    assert band.equals(model.partial_dependence(label, simultaneous=True))


PLATES = {
    "s(u, z)": "s(u,z)",
    "s(u, z, m=3)": "s(u,z)",
    "s(x, z, u, k=30)": "s(x,z,u)",
    "te(x, u, z, d=c(1, 2), k=c(3, 8))": "te(x,u,z)",
}


@pytest.mark.parametrize(
    ("terms", "order"),
    [(t, order) for t in TERMS if "z" in t and t != "s(z, u)" for order in (1, 2)]
    + [(t, 1) for t in PLATES],
)
def test_derivatives_match_differences(terms, order):
    model, label = batten.gam(f"y ~ {terms}", DATA), (TERMS | PLATES)[terms]
    rows, step = DATA[:9], 1e-4
    down, here, up = (
        model.partial_dependence(label, at=rows.assign(z=rows.z + shift)).estimate
        for shift in (-step, 0, step)
    )
    expected = (up - down) / (2 * step) if order == 1 else (up - 2 * here + down) / step**2
    found = model.derivative(label, order=order, at=rows, along="z")
    np.testing.assert_allclose(found.estimate, expected, rtol=5e-3, atol=1e-5)


def test_the_slope_of_a_distant_line_is_its_coefficient():
    model = batten.gam("y ~ x", DATA.assign(x=DATA.x + 1e9))
    slope = model.derivative("x").loc[0, ["estimate", "se"]]
    np.testing.assert_allclose(slope, model.summary().parametric_terms.iloc[1, :2], 1e-6)


def test_a_simultaneous_band_holds_its_share_of_posterior_curves():
    model = batten.gam("y ~ s(x)", DATA)
    band = model.derivative("s(x)", simultaneous=True, level=0.9)
    up, down = (model.sample({"x": band.x + h}, 4000, seed=5) for h in (1e-6, -1e-6))
    slopes = (up - down).T / 2e-6
    inside = (band.lower.to_numpy() < slopes) & (slopes < band.upper.to_numpy())
    assert inside.all(axis=1).mean() == pytest.approx(0.9, abs=0.02)


def test_the_band_of_a_straight_smooth_is_that_of_a_centred_line():
    smooth, line = batten.gam("y ~ s(x, sp=1e9)", DATA), batten.gam("y ~ x", DATA)
    (row,) = smooth.partial_dependence("s(x)", at=DATA.x.mean() + 0.25).itertuples()
    margin = 1.96 * 0.25 * np.sqrt(line.covariance[1, 1])
    assert row.upper - row.estimate == pytest.approx(margin, rel=1e-3)


def test_grids_show_levels_cycles_and_zones():
    times = pd.Timestamp("2024-03-01", tz="Asia/Tokyo") + pd.to_timedelta(np.arange(300), "h")
    data = DATA.assign(t=times, hour=times.hour)
    model = batten.gam("y ~ s(t) + s(hour, bs='cc', period=24) + g + s(x, by=g)", data)
    assert model.partial_dependence("s(t)", n=2).t.tolist() == [times[0], times[-1]]
    assert model.partial_dependence("s(hour)", n=3).hour.tolist() == [0, 12, 24]
    assert model.partial_dependence("s(x)", at=[0.1, 0.2]).g.tolist() == list("aabbcc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"term": "s(zz)"}, "no term"),
        ({"term": "g"}, "no numeric variable"),
        ({"term": "te(z,u)"}, "along='z'"),
        ({"term": "te(z,u)", "n": 10**5}, "limit"),
        ({"term": "s(x)", "level": 95}, "between 0 and 1"),
        ({"term": "s(x)", "order": 0}, "order"),
        ({"term": "s(x)", "at": [0.1, np.nan]}, "missing"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        batten.gam("y ~ g + s(x) + te(z, u)", DATA).derivative(**options)


def test_a_smooth_times_its_own_variable_is_shown_whole():
    model = batten.gam("y ~ s(x, by=x)", DATA)
    expected = model.predict({"x": [0.2, 0.7]}, type="terms")["s(x):x"]
    np.testing.assert_allclose(model.partial_dependence("s(x)", at=[0.2, 0.7]).estimate, expected)
    with pytest.raises(ValueError, match="uses x twice"):
        model.derivative("s(x)")


def test_a_thin_plate_has_no_second_derivative():
    with pytest.raises(ValueError, match="order=1"):
        batten.gam("y ~ s(z, u)", DATA).derivative("s(z,u)", order=2, along="z")
