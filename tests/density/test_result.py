"""A result is a distribution, whatever the data was like."""

import pickle
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from scipy import stats
from scipy.integrate import simpson

from batten import density_estimate

SAMPLES = {
    "bell": lambda random: random.normal(size=500),
    "tail": lambda random: random.standard_cauchy(2000),
    "poles": lambda random: random.beta(0.5, 0.5, 2000),
    "flat": lambda random: random.random(3000),
    "needle": lambda random: random.normal(0, random.choice([1, 1, 1, 0.01], 2000)),
    "counts": lambda random: random.poisson(3, 500),
    "zeros": lambda random: random.gamma(3, size=1000) * (random.random(1000) < 0.7),
}


@pytest.fixture(scope="module", params=SAMPLES)
def result(request):
    return density_estimate(SAMPLES[request.param](np.random.default_rng(1)))


@pytest.fixture(scope="module")
def surface():
    points = stats.multivariate_normal([0, 0], [[1, 1.2], [1.2, 4]]).rvs(4000, random_state=1)
    return density_estimate({"$a$": points[:, 0], r"$\b$": points[:, 1]})


def test_cdf_is_the_integral_of_pdf(result):
    edges = result.domain[0] + np.append(0, np.cumsum(result.bin_width * np.ones(len(result.grid))))
    nodes, weights = np.polynomial.legendre.leggauss(40)
    halves = np.diff(edges)[:, None] / 2
    masses = (result.pdf(edges[:-1, None] + halves * (nodes + 1)) * halves) @ weights
    np.testing.assert_allclose(result.cdf(edges[1:]), masses.cumsum(), atol=1e-7)
    assert masses.sum() == pytest.approx(1, abs=1e-7)


def test_quantile_inverts_cdf(result):
    p = np.linspace(0, 1, 501)
    np.testing.assert_allclose(result.cdf(result.quantile(p)), p, atol=1e-10)
    assert tuple(result.quantile([0, 1])) == result.domain


def test_draws_follow_cdf_and_repeat(result):
    draws = result.sample(20_000, seed=1)
    assert stats.kstest(draws, result.cdf).pvalue > 0.01
    np.testing.assert_array_equal(result.sample(20_000, seed=1), draws)


def test_scalars_shapes_nan_and_points_outside(result):
    x = [[-np.inf, result.domain[1] + 1], [np.nan, np.inf]]
    np.testing.assert_array_equal(result.pdf(x), [[0, 0], [np.nan, 0]])
    np.testing.assert_array_equal(result.cdf(x), [[0, 1], [np.nan, 1]])
    np.testing.assert_array_equal(result.confidence_intervals(x[1]), [[np.nan] * 2, [0, 0]])
    assert np.isnan(result.quantile(np.nan))
    assert result.pdf([]).shape == (0,)
    assert all(isinstance(f(0.5), float) for f in (result.pdf, result.cdf, result.quantile))
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.quantile(1.5)


def test_pickle_holds_no_points(result):
    saved = pickle.dumps(density_estimate(result.sample(100_000, seed=1)))
    assert len(saved) < 300_000
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).pdf(0.5), result.pdf(0.5))


def test_bands_cover_the_truth(rng):
    law, x = stats.gamma(6), np.linspace(3, 10, 15)
    bands = np.array(
        [
            density_estimate(sample).confidence_intervals(x)
            for sample in rng.gamma(6, size=(60, 500))
        ]
    )
    assert 0.9 < ((bands[..., 0] < law.pdf(x)) & (law.pdf(x) < bands[..., 1])).mean() < 0.99


def test_plot_draws_the_density_and_changes_no_setting(result):
    settings, figure = matplotlib.rcParams.copy(), result.plot()
    figure.savefig(BytesIO(), dpi=30)
    x, y = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, result.pdf(x))
    assert matplotlib.rcParams.copy() == settings


def test_two_dimensions(surface):
    x, y = (np.linspace(*ends, 201) for ends in zip(*surface.domain, strict=True))
    points = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1)
    heights, covariance = surface.pdf(points), [[1, 1.2], [1.2, 4]]
    assert simpson(simpson(heights, x=y), x=x) == pytest.approx(1, abs=1e-6)
    truth = stats.multivariate_normal([0, 0], covariance).pdf(points)
    assert abs(heights - truth).max() < 0.1 * truth.max()
    np.testing.assert_allclose(np.cov(surface.sample(50_000, seed=1).T), covariance, 0.07)
    assert surface.density.sum() * np.prod(surface.bin_width) == pytest.approx(1)
    assert surface.pdf([0, 99]) == 0
    with pytest.raises(ValueError, match="one dimension"):
        surface.cdf([0, 0])


def test_column_names_stay_text(surface):
    figure = surface.plot()
    figure.savefig(BytesIO(), dpi=30)  # as mathematics, the second name would raise
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("$a$", r"$\b$")
