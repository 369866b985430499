"""What terms mean, in a fit and on new rows."""

import numpy as np
import pandas as pd
import pytest
from simulated import assert_same_fit, simulate

import batten
from batten import gam
from batten.design import narrowing

DATA = simulate(600)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("g * x", "(Intercept) gb gc x gb:x gc:x"),
        ("g / x", "(Intercept) gb gc ga:x gb:x gc:x"),
        ("x + g - 1", "x ga gb gc"),
        ("x * z + I(x^2)", "(Intercept) x z I(x^2) x:z"),
        ("x:z + x", "(Intercept) x x:z"),
        ("f(w) + I(x > 0.5)", "(Intercept) f(w)2 f(w)3 I(x>0.5)TRUE"),
    ],
)
def test_parametric_terms_are_least_squares_on_rs_columns(right, names):
    x, z, g = DATA.x + 50, DATA.z - 20, DATA.g
    parts = {"(Intercept)": 1 + 0 * x, "x": x, "z": z, "I(x^2)": x**2, "I(x>0.5)TRUE": DATA.x > 0.5}
    parts |= {f"g{v}": g == v for v in "abc"} | {f"f(w){v}": v == DATA.w for v in (2, 3)}
    columns = [np.prod([parts[p] for p in name.split(":")], axis=0) for name in names.split()]
    matrix = np.column_stack(columns).astype(float)
    data = DATA if ">" in right else DATA.assign(x=x, z=z)
    model = gam(f"y ~ {right}", data)
    assert [name.replace(" ", "") for name in model.coefficient_names] == names.split()
    np.testing.assert_allclose(model.coefficients, np.linalg.lstsq(matrix, DATA.y)[0], rtol=1e-5)
    np.testing.assert_allclose(model.predict(data, type="lpmatrix"), matrix, atol=1e-9)


def test_terms_add_up_and_can_be_excluded():
    model = gam("y ~ g + u * z + s(x, by=g) + s(h, bs='re') + offset(skewed)", DATA)
    terms = model.predict(DATA, type="terms")
    whole = model.coefficients[0] + terms.sum(axis=1) + DATA.skewed
    np.testing.assert_allclose(model.predict(DATA), whole, atol=1e-10)
    np.testing.assert_allclose(terms["u"], model.coefficients[3] * DATA.u, atol=1e-10)

    new, exclude = DATA.drop(columns=["h", "x"]), ["s(h)", "s(x)", "u"]
    rest = whole - terms.filter(like="s(").sum(axis=1) - terms["u"]
    values, se = model.predict(new, exclude=exclude, se=True)
    matrix = model.predict(new, exclude=exclude, type="lpmatrix")
    np.testing.assert_allclose(values, rest, atol=1e-10)
    np.testing.assert_allclose(se**2, np.vecdot(matrix @ model.covariance, matrix))
    with pytest.raises(ValueError, match=r"no term 's\(hh\)'. Did you mean 's\(h\)'"):
        model.predict(DATA, exclude=["s(hh)"])


def test_a_table_of_terms_lines_up_with_its_data():
    new = DATA[::-7]
    assert gam("y ~ s(x)", DATA).predict(new, type="terms").index.equals(new.index)


def test_smooths_sum_to_zero():
    terms = gam("y ~ s(x) + te(z, u) + s(skewed, bs='ps')", DATA).predict(DATA, type="terms")
    np.testing.assert_allclose(terms.sum(), 0, atol=1e-9)


@pytest.mark.parametrize("basis", [None, "cr", "ps"])
def test_nested_terms_are_identifiable(basis):
    array = DATA[["x", "z", "w", "u"]].to_numpy()
    model = gam("s(0) + te(0, 1) + f(2) + l(3)", array, DATA.y, basis=basis)
    whole, terms = (model.predict(array, type=t, se=True).se for t in ("link", "terms"))
    assert terms.to_numpy().max() < 5 * whole.max()


def test_an_aliased_column_is_left_out_by_name():
    with pytest.warns(batten.BattenWarning, match=r"determine them: I\(2 \* u\)"):
        model = gam("y ~ u + I(2 * u) + s(x)", DATA)
    assert_same_fit(model, gam("y ~ u + s(x)", DATA), DATA)


@pytest.mark.filterwarnings("error")
def test_a_line_beside_its_own_smooth_is_the_same_model():
    assert_same_fit(gam("y ~ x + s(x)", DATA), gam("y ~ s(x)", DATA), DATA)


@pytest.mark.parametrize("basis", ["tp", "cr", "ps", "bs"])
def test_a_smooth_goes_on_as_its_tangent(basis):
    model, edge = gam(f"y ~ s(x, bs='{basis}')", DATA), DATA.x.max()
    inside, at, just, near, far = model.predict(edge + np.array([-1e-5, 0, 1e-5, 1, 1e6]))
    assert just - at == pytest.approx(at - inside, rel=1e-3)
    assert (far - near) / (1e6 - 1) == pytest.approx((just - at) / 1e-5, rel=0.01)


def test_a_cyclic_smooth_wraps(bikes):
    model = gam("bikers ~ s(hour, bs='cc', k=12, period=24)", bikes)
    np.testing.assert_allclose(model.predict([-1, 47, 24]), model.predict([23, 23, 0]))


def test_an_offset_counts_and_is_required():
    model = gam("count ~ s(x) + offset(log(w))", DATA, family="poisson")
    np.testing.assert_allclose(model.predict(DATA.assign(w=2 * DATA.w)), 2 * model.predict(DATA))
    with pytest.raises(ValueError, match="'w'"):
        model.predict(DATA.drop(columns="w"))
    rates = gam("I(count / w) ~ s(x)", DATA, family="poisson", weights="w")
    assert_same_fit(rates, model, DATA.assign(w=1), tolerance=1e-4)


def test_a_new_level_is_an_error_unless_its_effect_is_random():
    model = gam("y ~ g + s(h, bs='re') + s(x)", DATA)
    with pytest.raises(ValueError, match="'g' is 'new' at row 0"):
        model.predict(DATA.assign(g="new"))
    unseen = model.predict(DATA.assign(h="new"))
    np.testing.assert_allclose(unseen, model.predict(DATA, exclude=["s(h)"]))
    product = gam("y ~ te(x, h, bs=c('cr', 're'))", DATA)
    np.testing.assert_allclose(product.predict(DATA.assign(h="new")), product.coefficients[0])


@pytest.mark.parametrize("fitted", [int, float, str, "category"])
@pytest.mark.parametrize("served", [int, float, str])
def test_a_level_is_the_same_in_any_type(fitted, served):
    data = DATA.assign(h=DATA.h.str[1:].astype(int) + 10)
    truth = gam("y ~ s(h, bs='re') + f(w)", DATA).predict(DATA)
    model = gam("y ~ s(h, bs='re') + f(w)", data.astype({"h": fitted, "w": fitted}))
    np.testing.assert_allclose(model.predict(data.astype({"h": served, "w": served})), truth)


def test_an_ordered_by_leaves_out_its_first_level():
    data = DATA.assign(g=pd.Categorical(DATA.g, ["c", "unused", "a", "b"], ordered=True))
    assert list(gam("y ~ g + s(x) + s(x, by=g)", data).edf) == ["s(x)", "s(x):ga", "s(x):gb"]


def test_times_are_numbers_in_any_unit_and_zone():
    times = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta((DATA.x * 1e7).round(), "s")
    model = gam("y ~ s(t)", DATA.assign(t=times))
    assert_same_fit(model, gam("y ~ s(x)", DATA), {"t": times}, DATA, tolerance=1e-5)
    for other in times.dt.as_unit("ms"), times.dt.tz_convert("Asia/Tokyo"):
        np.testing.assert_array_equal(model.predict({"t": other}), model.predict({"t": times}))
    with pytest.raises(ValueError, match="time zone"):
        model.predict({"t": times.dt.tz_localize(None)})


def test_k_shrinks_to_the_distinct_values():
    four, two = (gam("y ~ s(x)", DATA.assign(x=np.floor(k * DATA.x))) for k in (4, 2))
    assert len(four.coefficients) == 4
    assert "distinct" in str(four.summary())
    assert two.edf["s(x)"] == pytest.approx(1)
    with pytest.raises(ValueError, match=r"s\(x\) has only one distinct value"):
        gam("y ~ s(x)", DATA.assign(x=1))


def test_a_dot_stands_for_the_other_columns():
    data = DATA[["y", "x", "g", "w", "u"]].assign(constant=1)
    model = gam("y ~ .", data, weights="u")
    assert_same_fit(model, gam("y ~ g + w + s(x)", data, weights="u"), data)


def test_deviations_sum_to_zero_over_the_levels():
    model = gam("y ~ s(x) + s(g, x, bs='sz')", DATA)
    curves = [model.predict(DATA.assign(g=level), type="terms")["s(g,x)"] for level in "abc"]
    np.testing.assert_allclose(sum(curves), 0, atol=1e-10)
    assert len(model.smoothing_params) == 4
    assert np.polyfit(DATA.x, curves[1] - curves[0], 1)[0] == pytest.approx(0.5, abs=0.35)


def test_random_curves_follow_each_level(rng):
    truth = np.sin(6 * DATA.x + DATA.h.str[1:].astype(int) / 2)
    data = DATA.assign(y=truth + rng.normal(0, 0.1, len(DATA)))
    model = gam("y ~ s(x, h, bs='fs')", data)
    assert (model.predict(data) - truth).std() < 0.06
    np.testing.assert_allclose(model.predict(data.assign(h="new")), model.coefficients[0])


@pytest.mark.parametrize("term", ["s(x, h, bs='fs', k=5)", "te(x, z, u, bs='tp', k=3)"])
def test_a_product_of_thin_plates_is_summed_in_few_columns(monkeypatch, term):
    data = simulate(300, groups=24)[:13] if "te" in term else simulate(300, groups=24)
    narrow = gam(f"y ~ {term}", data)
    monkeypatch.setattr(narrowing, "_WASTEFUL", np.inf)
    wide = gam(f"y ~ {term}", data)
    assert narrow.solution.design.layout.size < wide.solution.design.layout.size / 5
    assert_same_fit(narrow, wide, data, tolerance=1e-5)


@pytest.mark.parametrize(
    "right",
    [
        "s(x) + s(z, by=g) + s(u, by=x) + g",
        "s(x) + te(x, z, bs=c('tp', 'cr'), k=3) + ti(z, u, bs=c('cr', 'tp'), k=3)",
        "s(x, g, bs='fs', k=4) + s(g, z, bs='sz', k=4)",
        "te(x, z, u, d=c(2, 1), bs='tp', k=c(6, 3))",
    ],
)
def test_a_small_fit_gets_its_b_splines_back(monkeypatch, right):
    model = gam(f"y ~ {right}", DATA[:200])
    monkeypatch.setattr(narrowing, "_WASTEFUL", np.inf)
    wide = gam(f"y ~ {right}", DATA[:200])
    assert model.solution.design.layout.size == wide.solution.design.layout.size
    assert_same_fit(model, wide, DATA, tolerance=1e-4)


def test_a_large_random_effect_without_a_penalty_is_a_factor():
    data = simulate(2500, groups=80)
    random = gam("y ~ x + s(h, bs='re')", data, smoothing_params=[0])
    np.testing.assert_allclose(random.predict(data), gam("y ~ x + h", data).predict(data))


def test_another_terms_zero_penalty_leaves_a_random_effect_eliminated():
    data = simulate(2500, groups=80)
    held = gam("y ~ s(x) + s(h, bs='re')", data, smoothing_params=[0, 2])
    assert held.solution.design.layout.tail == 80
    written = gam("y ~ s(x, fx=TRUE) + s(h, bs='re', sp=2)", data)
    np.testing.assert_allclose(held.predict(data), written.predict(data), atol=1e-8)


@pytest.mark.parametrize("kind", ["float32", "int16", "Int64", "category", "object", "str"])
def test_one_row_of_a_frame_is_read_as_many_are(kind):
    data = DATA.assign(x=(100 * DATA.x).round().astype(int))
    model, new = gam("y ~ s(x) + g", data), data.astype({"x": kind})
    np.testing.assert_allclose(model.predict(new[3:4]), model.predict(data)[3:4])
    assert np.isnan(model.predict(new[3:4].assign(x=np.nan)))


def test_each_level_of_a_by_is_a_term_of_its_own():
    model = gam("y ~ g + s(x, by=g)", DATA)
    terms, errors = model.predict(DATA, type="terms", se=True)
    for label in model.edf:
        others = ["(Intercept)", *terms.columns.drop(label)]
        alone = model.predict(DATA, exclude=others, se=True)
        np.testing.assert_allclose([terms[label], errors[label]], alone, atol=1e-12)


def test_arrays_are_matched_by_position():
    array = DATA[["x", "z"]].to_numpy()
    model = gam("s(0) + s(1)", array, DATA.y)
    np.testing.assert_allclose(model.predict(array[3]), model.predict(array)[[3]])
    np.testing.assert_allclose(model.predict(DATA[["x", "z"]]), model.predict(array))
    np.testing.assert_allclose(gam("y ~ s(x) + s(z)", DATA).predict(array), model.predict(array))
    with pytest.raises(ValueError, match="has 3 columns, and the model needs 2"):
        model.predict(np.ones((5, 3)))
