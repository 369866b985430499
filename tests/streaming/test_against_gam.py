"""A stream gives what `gam` gives on all the rows."""

import numpy as np
import pandas as pd
import pytest

from batten import StreamingGAM, gam


def assert_near(stream, model, rows, within):
    """`within` is in standard errors, as a root mean square over the rows."""
    expected, se = model.predict(rows, type="link", se=True)
    found = stream.predict(rows, se=True)
    assert np.sqrt(np.mean(((found.linear_predictor - expected) / se) ** 2)) < within
    assert np.mean(found.se / se) == pytest.approx(1, abs=0.05)
    assert stream.scale == pytest.approx(model.scale, rel=0.02)
    assert stream.model.deviance == pytest.approx(model.deviance, rel=0.02)


@pytest.mark.parametrize("size", [7, 900, 8000])
def test_a_fixed_basis_is_exact_however_it_is_batched(rows, feed, size):
    formula = "y ~ s(x, bs='ps', k=15) + s(hour, bs='cp') + g * z + s(site, bs='re')"
    options = {
        "knots": {"x": [0, 1], "hour": [0, 48]},
        "smoothing_params": [2.0, 30.0, 5.0],
        "weights": "exposure",
    }
    rows = rows.assign(hour=rows["hour"].sample(frac=1, random_state=0).to_numpy())
    stream, model = (
        feed(StreamingGAM(formula, **options), rows, size),
        gam(formula, rows, **options),
    )
    assert stream.state.memory.folded
    np.testing.assert_allclose(stream.coefficients, model.coefficients, atol=1e-8)
    np.testing.assert_allclose(stream.model.covariance, model.covariance, atol=1e-8)
    assert stream.model.deviance == pytest.approx(model.deviance, rel=1e-10)
    assert stream.model.score == pytest.approx(model.score, rel=1e-10)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ s(x) + z + g",
        "y ~ s(x, bs='cr') + s(skewed, bs='cr') + g",
        "y ~ s(outlying, bs='cr') + z",
        "huge ~ s(far) + z * g",
        "y ~ far * g + s(z) - 1",
        "y ~ s(day, bs='ps', k=15) + offset(z)",
        "y ~ s(hour, bs='cc', period=24) + x",
        "y ~ te(x, z)",
        "y ~ s(x) + s(z) + ti(x, z)",
        "y ~ g + s(x, by=g) + s(exposure, by=z)",
        "y ~ s(x) + s(z, g, bs='fs', k=5)",
        "y ~ s(x) + s(z, shape='increasing')",
        "by_site ~ s(site, bs='re') + s(x) + s(z, g, bs='re') + s(z, by=g, k=5)",
    ],
)
def test_every_kind_of_term_as_ranges_and_levels_grow(rows, feed, formula):
    assert_near(feed(StreamingGAM(formula), rows, 700), gam(formula, rows), rows, 0.15)


@pytest.mark.parametrize(
    ("family", "formula"),
    [
        ("poisson", "count ~ s(x) + z + g + offset(log(exposure))"),
        ("quasipoisson", "spread_count ~ s(x) + z + g"),
        ("negbin", "spread_count ~ s(x) + z + g"),
        ("binomial", "answer ~ s(x) + z + g"),
        ("gamma", "amount ~ s(x) + z + g"),
        ("tweedie", "claim ~ s(x) + z + g"),
        ("beta", "share ~ s(x) + z + g"),
        ("student_t", "heavy ~ s(x) + z + g"),
        ("gaussian_ls", ["fanning ~ s(x) + z + g", "~ s(x)"]),
        ("ordinal", "grade ~ s(x) + z + g"),
        ("multinomial", "grade ~ s(x) + z + g"),
    ],
)
def test_every_family(rows, feed, family, formula):
    stream = feed(StreamingGAM(formula, family=family), rows, 1100)
    model = gam(formula, rows, family=family)
    assert_near(stream, model, rows, 0.25)
    np.testing.assert_allclose(stream.model.family.parameters, model.family.parameters, atol=0.05)
    np.testing.assert_allclose(stream.predict(rows).values, stream.model.predict(rows))
    assert stream.model.aic == pytest.approx(model.aic, abs=10, nan_ok=True)
    explained = model.summary().deviance_explained
    assert stream.model.summary().deviance_explained == pytest.approx(explained, abs=0.01)


@pytest.mark.parametrize("size", [50, 50_000])
@pytest.mark.parametrize("order", [np.sort, np.asarray])
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_error_against_the_truth(real_buffer, feed, family, order, size):
    rng = np.random.default_rng(3)
    x = order(rng.random(max(40_000, 2 * size)))
    eta = 2 * np.sin(7 * x) * x - 1
    y = {
        "gaussian": rng.normal(eta),
        "poisson": rng.poisson(np.exp(eta)),
        "binomial": rng.binomial(1, 1 / (1 + np.exp(-eta))),
    }[family]
    rows, formula = pd.DataFrame({"x": x, "y": y}), "y ~ s(x, k=15)"
    found = feed(StreamingGAM(formula, family=family), rows, size).predict(rows[::50], se=True)
    whole = gam(formula, rows, family=family).predict(rows[::50], type="link")
    errors = found.linear_predictor - eta[::50]
    assert np.linalg.norm(errors) < 1.1 * np.linalg.norm(whole - eta[::50])
    assert np.mean(abs(errors) < 1.96 * found.se) > 0.8


@pytest.mark.parametrize("order", [np.sort, np.asarray])
@pytest.mark.parametrize(
    ("family", "decimals"), [("gaussian", 15), ("poisson", 15), ("gaussian", 4)]
)
def test_knots_follow_the_distinct_values(real_buffer, feed, family, decimals, order):
    rng = np.random.default_rng(0)
    x = order(rng.lognormal(size=200_000).round(decimals))
    rows = pd.DataFrame({"x": x, "y": rng.poisson(3, len(x))})
    stream = feed(StreamingGAM("y ~ s(x, bs='cr')", family=family), rows, 7000)
    (sample,) = stream.model.solution.design.schema.samples.values()
    distinct = np.unique(x)
    errors = distinct.searchsorted(sample) / len(distinct) - np.linspace(0, 1, len(sample))
    assert abs(errors).max() < (0.001 if decimals == 15 else 0.01)


def test_small_batches_keep_their_levels_and_their_order(real_buffer, rows, feed):
    formula, rows = "answer ~ z + g + s(site, bs='re')", rows[::10]
    rows = rows.assign(g=pd.Categorical(rows["g"], list("cxba")))
    stream = feed(StreamingGAM(formula, family="binomial"), rows, 4)
    assert len(stream.state.memory.recent) < 40
    model = gam(formula, rows, family="binomial")
    assert stream.model.coefficient_names == model.coefficient_names
    np.testing.assert_allclose(stream.coefficients, model.coefficients, atol=1e-8)


def test_a_level_with_no_event_at_first_is_not_forgotten(feed):
    rng, n = np.random.default_rng(0), 12_000
    g = rng.choice(["common", "rare"], n)
    y = (g == "common") & (rng.random(n) < 0.3)
    y[np.flatnonzero(g == "rare")[-10:]] = True
    stream = feed(StreamingGAM("y ~ g", family="binomial"), pd.DataFrame({"g": g, "y": y}), 500)
    # Expanded at a chance of 0, the folded rows count for nothing, and this is six times too high.
    chance = stream.predict({"g": ["rare"]}).values[0]
    assert chance == pytest.approx(y[g == "rare"].mean(), rel=0.7)


def test_a_region_with_no_event_stays_low(real_buffer, feed):
    rng = np.random.default_rng(0)
    x = rng.random(100_000)
    rows = pd.DataFrame({"x": x, "y": 14 * x - 14 > rng.logistic(size=len(x))})
    stream = feed(StreamingGAM("y ~ s(x)", family="binomial"), rows, 5000)
    low = {"x": [0.1, 0.2, 0.3]}
    expected, se = gam("y ~ s(x)", rows, family="binomial").predict(low, type="link", se=True)
    assert (abs(stream.predict(low).linear_predictor - expected) < se).all()


def test_a_dot_decides_late_what_each_column_is(rows, feed):
    late = rows["x"] > 0.5
    rows = rows[["y", "z"]].assign(x=rows["x"] * late, kind=np.where(late, rows["g"], "c"), one=1.0)
    stream, model = feed(StreamingGAM("y ~ ."), rows, 700), gam("y ~ .", rows)
    assert stream.model.coefficient_names == model.coefficient_names
    assert_near(stream, model, rows, 0.1)


def test_the_largest_random_effect_may_change(feed):
    rng, n = np.random.default_rng(0), 9000
    a, b = rng.integers(0, 80, n), rng.integers(0, 1 + np.arange(n) // 60)
    y = rng.normal(size=80)[a] + rng.normal(size=150)[b] + rng.normal(size=n)
    rows, formula = pd.DataFrame({"a": a, "b": b, "y": y}), "y ~ s(a, bs='re') + s(b, bs='re')"
    assert_near(feed(StreamingGAM(formula), rows, 700), gam(formula, rows), rows, 1e-4)


@pytest.mark.parametrize(
    ("family", "formula"),
    [
        ("gaussian", "by_site ~ s(x) + z + g + s(site, bs='re')"),
        ("negbin", "spread_count ~ s(x) + z + g"),
    ],
)
def test_merging_shards_of_other_ranges_and_levels(rows, feed, family, formula):
    shards = [rows[:3000], rows[3000:3400], rows[3400:]]
    first, *others = (feed(StreamingGAM(formula, family=family), own, 700) for own in shards)
    before = others[1].state
    merged = StreamingGAM(formula, family=family).merge(others[1]).merge(first).merge(others[0])
    assert others[1].state is before
    assert (merged.n_obs, merged.n_batches) == (8000, 13)
    assert_near(merged, gam(formula, rows, family=family), rows, 0.15)


def test_five_batches_give_the_scale(real_buffer, feed):
    rng = np.random.default_rng(0)
    x = rng.random(1000)
    rows = pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 1000)})
    stream = feed(StreamingGAM("y ~ s(x)"), rows, 200).solve()
    assert stream.scale == pytest.approx(0.04, rel=0.1)
    np.testing.assert_allclose(stream.coefficients, gam("y ~ s(x)", rows).coefficients, atol=1e-8)


def test_a_stream_that_has_moved_far_from_its_folds_warns(recwarn):
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(100_000))
    y = rng.poisson(np.exp(np.sin(6 * x)))
    suited, unsuited = (StreamingGAM(f"y ~ {term}", family="poisson") for term in ("s(x)", "x"))
    for rows in np.split(np.arange(len(x)), 10):
        suited.partial_fit({"x": x[rows], "y": y[rows]})
        unsuited.partial_fit({"x": x[rows], "y": y[rows]})
    suited.solve()
    assert not recwarn.list
    with pytest.warns(UserWarning, match="moved far"):
        unsuited.solve()
