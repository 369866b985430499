"""Streams that forget."""

import numpy as np
import pandas as pd
import pytest

from batten import StreamingGAM, gam

GRID = {"x": np.linspace(0.03, 0.97, 40)}


def test_it_is_a_weighted_fit_at_the_effective_sample_size(rows, feed):
    rows, decay = rows.sample(frac=1, random_state=0), 0.8
    shares = decay ** (15 - np.arange(8000) // 500)
    formula, options = "y ~ s(x, bs='ps') + g", {"knots": {"x": [0, 1]}, "smoothing_params": [3.0]}
    stream = feed(StreamingGAM(formula, decay=decay, **options), rows, 500)
    model = gam(formula, rows, weights=shares, **options)
    np.testing.assert_allclose(stream.predict(rows).values, model.predict(rows), atol=1e-8)
    assert stream.smoothing_params == [3.0]
    assert stream.n_obs == pytest.approx(shares.sum())
    assert stream.model.n_obs == pytest.approx(shares.sum() ** 2 / (shares**2).sum())


def test_intervals_cover_and_the_scale_is_unbiased(feed):
    rng, errors, scales = np.random.default_rng(1), [], []
    for _ in range(40):
        x = rng.random(2400)
        rows = pd.DataFrame({"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.5, len(x))})
        stream = feed(StreamingGAM("y ~ s(x)", decay=0.6), rows, 200)
        found = stream.predict(GRID, se=True)
        errors.append((found.values - np.sin(6 * GRID["x"])) / found.se)
        scales.append(stream.scale)
    assert 0.8 < np.std(errors) < 1.05  # a plain sum of the shares gives 0.7
    assert np.mean(scales) == pytest.approx(0.25, rel=0.03)


def test_a_share_is_not_a_precision(rows, feed):
    stream = StreamingGAM("amount ~ s(x) + z + g", family="gamma", decay=0.8)
    feed(stream, rows.sample(frac=1, random_state=0), 400)
    assert stream.scale == pytest.approx(1 / 3, rel=0.08)
    assert stream.model.solution.criterion_scale == pytest.approx(1 / 3, rel=0.08)


def test_it_follows_a_drifting_curve():
    rng, stream = np.random.default_rng(2), StreamingGAM("y ~ s(x)", decay=0.9)
    for step in range(100):
        x = rng.random(200)
        stream.partial_fit({"x": x, "y": np.sin(6 * x + step / 50) + rng.normal(0, 0.2, 200)})
        if step % 10 == 9:
            stream.solve(reestimate_smoothing=True)
    lagging = np.sin(6 * GRID["x"] + (99 - 9) / 50)  # the rows' mean age is nine batches
    assert abs(stream.predict(GRID).values - lagging).max() < 0.08
    assert stream.edf_total > 6


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_what_is_left_behind_stays_finite(family):
    rng, stream = np.random.default_rng(3), StreamingGAM("y ~ s(x) + g", family=family, decay=0.5)
    for step in range(80):
        x = rng.random(300) + step / 15
        y = rng.poisson(np.exp(np.sin(2 * x)))
        stream.partial_fit({"x": x, "y": y, "g": rng.choice(list("bc" if step else "abc"), 300)})
    found = stream.predict({"x": [0.0, 2.0, 5.7, 5.7], "g": list("bbab")}, se=True)
    assert abs(found.linear_predictor).max() < 20
    assert found.se[3] < 0.2 < found.se[:3].min() <= found.se.max() < 30
    assert found.values[3] == pytest.approx(np.exp(np.sin(11.4)), abs=0.15)
