"""The kernels and the bordered algebra against plain dense arithmetic."""

import numpy as np
import pytest
from simulated import assert_same_fit, simulate

import batten
from batten.design import Bordered, layout, plan
from batten.design.distinct import Distinct

DATA = simulate(700, groups=70)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ g * u + s(x) + s(z, bs='cc', period=1) + s(skewed, bs='ps', m=c(1, 1))", {}),
        ("y ~ s(x, by=g) + s(z, by=u, bs='ps', m=c(3, 2)) + g", {}),
        ("count ~ te(x, z, u, k=3) + offset(log(w))", {"family": "poisson"}),
        ("event ~ s(x, z, k=14) + ti(x, u) + s(u, g, bs='fs', k=4)", {"family": "binomial"}),
        ("size ~ te(x, z, u, d=c(2, 1), k=c(6, 3)) + s(g, x, bs='sz', k=4)", {"family": "gamma"}),
        ("y ~ te(x, z, bs='ps', k=6, m=list(c(0, 1), c(0, 1)))", {}),
        ("y ~ s(x) + s(h, bs='re')", {"rho": 0.4}),
        ("y ~ s(x) + s(h, u, bs='re') + s(g, bs='re')", {"method": "ML"}),
        ("count ~ s(x) + s(h, bs='re') + u", {"family": "poisson", "method": "AIC"}),
        ("y ~ s(h, bs='re') + s(x, shape='decreasing')", {}),
        (["uneven ~ s(h, bs='re') + s(x)", "~ s(z) + g"], {"family": "gaussian_ls"}),
    ],
)
def test_compact_rows_and_a_tail_give_the_dense_fit(monkeypatch, formula, options):
    dense = batten.gam(formula, DATA, **options)
    monkeypatch.setattr(layout.Layout, "is_dense", lambda self, rows: False)
    monkeypatch.setattr(layout.Layout, "piece_rows", 300)
    monkeypatch.setattr(plan, "SMALL_ROWS", 0)
    compact = batten.gam(formula, DATA, **options)
    has_tail = "'re'" in str(formula) and "rho" not in options
    assert bool(compact.solution.design.layout.tail) == has_tail
    # With a tail the Hessian in λ is approximate, so the search stops at a slightly other place.
    assert_same_fit(dense, compact, DATA, tolerance=1e-3 if has_tail else 1e-8)
    matrix = compact.predict(DATA, type="lpmatrix")
    link, se = compact.predict(DATA, type="link", se=True)
    if link.ndim == 1 and "offset" not in formula:
        np.testing.assert_allclose(matrix @ compact.coefficients, link, atol=1e-10)
        np.testing.assert_allclose(np.vecdot(matrix @ compact.covariance, matrix), se**2, rtol=1e-7)


def test_a_bordered_inverse_is_the_inverse(rng):
    matrix = np.hstack([rng.normal(size=(50, 4)), np.eye(6)[rng.integers(6, size=50)]])
    gram, added, filling = matrix.T @ matrix, rng.random(10), rng.random(10)
    inverse = Bordered(gram[:4, :4], gram[4:, :4], gram.diagonal()[4:]).inverse(added)
    truth = np.linalg.inv(gram + np.diag(added))
    np.testing.assert_allclose(inverse.whole(), truth)
    np.testing.assert_allclose(inverse.times(filling), truth @ filling)
    assert inverse.log_determinant == pytest.approx(-np.linalg.slogdet(truth)[1])
    for ours, whole in (
        (inverse.entries, truth),
        (inverse.sandwich(filling), truth * filling @ truth),
    ):
        np.testing.assert_allclose(np.vstack([ours.dense, ours.border]), whole[:, :4])
        np.testing.assert_allclose(ours.diagonal(), whole.diagonal())


@pytest.mark.parametrize("shape", [(3_000_000,), (50_000, 2)])
def test_a_summary_of_many_values_ignores_order_and_chunking(rng, shape):
    values = rng.lognormal(size=shape)
    whole = Distinct.of(values)
    parts = [Distinct.of(part) for part in np.array_split(values[::-1], 5)]
    assert whole.halvings > 0
    np.testing.assert_array_equal(sum(parts[1:], parts[0]).values, whole.values)
    assert np.median(whole.values) == pytest.approx(1, abs=0.05)
