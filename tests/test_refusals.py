"""Bad input gets a ValueError that names the cause. Nothing else is ever raised."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import simulate

from batten import gam
from batten.families import FAMILIES

DATA = simulate(200)
WIDE = pd.DataFrame({"y": np.arange(20_000.0), "id": np.arange(20_000)})


def with_cell(column, value):
    data = DATA.astype({column: object if isinstance(value, str) else float})
    data.loc[5, column] = value
    return data


@pytest.mark.parametrize(
    ("formula", "data", "options", "message"),
    [
        ("count ~ s(x)", with_cell("count", -1), {"family": "poisson"}, "'count' is -1 at row 5"),
        ("y ~ s(x)", with_cell("x", np.inf), {}, "'x' is inf at row 5"),
        ("y ~ log(x)", with_cell("x", -2), {}, r"'log\(x\)' is nan at row 5, where x is -2"),
        ("y ~ x", with_cell("x", "12 kg"), {}, "12 kg"),
        ("y ~ s(x)", with_cell("w", -1), {"weights": "w"}, "row 5 a weight of -1"),
        ("y ~ s(skewd)", DATA, {}, "Did you mean 'skewed'"),
        ("y ~ s(x, kk=3)", DATA, {}, "kk"),
        ("y ~ s(x, bs='crr')", DATA, {}, "Did you mean 'cr'"),
        ("y ~ __import__('os')", DATA, {}, "__import__"),
        ("y ~ x", DATA, {"basis": "pss"}, "Did you mean 'ps'"),
        ("y ~ s(g)", DATA, {}, "'g'"),
        ("y ~ s(x, bs='cc')", DATA, {}, "period"),
        ("y ~ s(x, period=1)", DATA, {}, "not cyclic"),
        ("y ~ s(x, z, bs='re')", DATA, {}, "needs a factor"),
        ("y ~ te(x, z, sp=1)", DATA, {}, "has 2 penalties"),
        ("y ~ s(x, z, shape='convex')", DATA, {}, "shape"),
        ("y ~ s(x)", DATA, {"smoothing_params": [1, 2]}, "has 2 values, and the model has 1"),
        ("y ~ s(x)", DATA, {"smoothing_params": [-1]}, "none negative"),
        ("y ~ s(x)", DATA, {"knots": {"xx": [0, 1]}}, "Did you mean 'x'"),
        ("y ~ s(x)", DATA, {"method": "RELM"}, "Did you mean 'REML'"),
        ("y ~ s(x)", DATA, {"method": "AIC"}, "needs a known scale"),
        ("count ~ s(x)", DATA, {"family": "negbin", "method": "GCV"}, "Use method='REML'"),
        ("y ~ s(x)", DATA, {"gamma": 0}, "gamma must be a positive"),
        ("count ~ s(x)", DATA, {"family": "poisson", "rho": 0.5}, "gaussian"),
        ("y ~ s(x)", DATA, {"series": "g"}, "needs rho"),
        (["y ~ s(x)", "~ z"], DATA, {}, "has 1 linear predictor"),
        ("s(x)", DATA, {"y": np.ones(3)}, "has 3 values"),
        ("y ~ s(x)", DATA[:0], {}, "no rows"),
        ("y ~ s(x)", DATA.assign(x=np.nan), {}, "'x' lacks 200 of its 200 values"),
        ("y ~ s(x) + s(z)", DATA[:3], {}, "too few"),
        ("y ~ f(id)", WIDE, {}, r"19,999 of them for f\(id\)"),
        ("y ~ s(id, k=15000)", WIDE, {}, "limit is 10,000"),
        ("y ~ te(x, z, u, k=50)", DATA, {}, "125,000"),
    ],
)
def test_the_message_names_the_cause(formula, data, options, message):
    with pytest.raises(ValueError, match=message):
        gam(formula, data, **options)


TERMS = [
    *("a", "log(b)", "a:b", "g", "g * a", "f(c)", "offset(a)", "0", "s(a)", "s(c, bs='cr')"),
    *("s(b, bs='ps')", "s(a, bs='cc', period=2)", "s(b, by=g)", "s(c, by=a)", "s(g, bs='re')"),
    *("te(a, b)", "ti(a, c)", "s(a, c)", "s(a, g, bs='fs')", "s(g, b, bs='sz')", "s(b, bs='ad')"),
    *("s(a, shape='convex')", "s(c, bs='ts')", "s(g, a, bs='re')", "s(b, k='auto')"),
]
DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "share": lambda rng, n: rng.uniform(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "count": lambda rng, n: rng.poisson(2, n),
    "flag": lambda rng, n: rng.integers(2, size=n),
    "constant": lambda rng, n: np.ones(n),
    "huge": lambda rng, n: 1e12 * rng.uniform(size=n),
    "gappy": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.uniform(size=n)),
}


@settings(max_examples=250)
@given(
    st.lists(st.sampled_from(TERMS), min_size=1, max_size=3, unique=True),
    st.lists(st.sampled_from(list(DRAWS)), min_size=4, max_size=4),
    st.sampled_from(sorted({family.name for family in FAMILIES.values()})),
    st.sampled_from(["REML", "REML", "ML", "GCV"]),
    st.sampled_from([1, 3, 8, 20, 60]),
    st.integers(0, 1000),
)
def test_a_random_frame_gives_a_finite_fit_or_a_reason(terms, kinds, family, method, n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {name: DRAWS[kind](rng, n) for name, kind in zip("yabc", kinds, strict=True)}
    )
    data["g"] = rng.choice(["p", "q", "r"], n)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            model = gam(f"y ~ {' + '.join(terms)}", data, family=family, method=method)
        except ValueError as error:
            assert type(error) is ValueError
            assert str(error).endswith((".", "?")), "the message is not batten's own"
            return
    assert np.isfinite([model.edf_total, model.scale, model.deviance]).all()
    assert np.isfinite(model.predict(data.dropna(), type="link", se=True)).all()
    assert not np.isnan(model.predict(data.dropna())).any()
    assert "edf" in str(model.summary())
