"""The defaults, against densities that are known."""

import numpy as np
import pytest
from scipy import stats

from batten import BattenWarning, density_estimate


def distance(result, law):
    """The integrated absolute error, from the true quantiles."""
    x = law.ppf((np.arange(4000) + 0.5) / 4000)
    return 2 * np.maximum(1 - result.pdf(x) / law.pdf(x), 0).mean()


def peaks(result):
    slopes = np.diff(result.pdf(np.linspace(*result.domain, 2000)))
    return int(((slopes[:-1] > 0) & (slopes[1:] < 0)).sum())


def test_the_classical_estimator_gives_its_known_numbers():
    random = np.random.RandomState(42)
    random.normal(0, 1, 500)
    x = np.append(random.normal(-2, 0.5, 300), random.normal(2, 0.8, 200))
    result = density_estimate(x, bins=80, lambda_=10.0)
    np.testing.assert_allclose(
        [result.pspline.ED, result.pspline.deviance], [8.367889, 85.52881], 2e-7
    )
    expected = [0.9363502, 10.86801, 0.7173608, 0.9262563]
    np.testing.assert_allclose(result.mu[[0, 20, 40, 79]], expected, 2e-7)
    np.testing.assert_allclose(result.pspline.predict(result.grid), result.mu)


@pytest.mark.parametrize("n", [100, 1000, 50_000])
def test_a_bell_stays_at_100_bins_and_20_segments(n, rng):
    for x in rng.normal(size=(5, n)):
        result = density_estimate(x)
        assert (len(result.grid), result.pspline.nseg) == (100, 20)
        assert result.bin_width == pytest.approx(np.ptp(x) / 100)


def test_a_bell_stays_there_when_aic_has_a_rough_minimum():
    x = np.random.default_rng(15).normal(size=10_000)
    assert density_estimate(x, 100, nseg=20).pspline.ED > 14
    result = density_estimate(x)
    assert (len(result.grid), np.ndim(result.bin_width)) == (100, 0)
    assert result.pspline.ED < 10


def test_regular_ripples_are_not_smoothed_away(rng):
    for x in rng.normal(rng.integers(0, 8, (4, 2000)), 0.3):
        assert peaks(density_estimate(x)) == 8


@pytest.mark.filterwarnings("error")
def test_a_jump_to_zero_converges(rng):
    result = density_estimate(rng.random(50_000), xl=-1, xr=2, weights=np.full(50_000, 200))
    assert distance(result, stats.uniform()) < 0.06


def test_given_bins_and_segments_minimise_aic_in_two_dimensions(rng):
    x = rng.normal(rng.choice([-3, 3], (30, 2)), 0.5)

    def aic(**options):
        spline = density_estimate(x, 24, nseg=8, **options).pspline
        return spline.deviance + 2 * spline.ED

    assert aic() <= min(aic(lambda_=value) for value in np.logspace(-3, 3, 7)) + 1e-3


@pytest.mark.parametrize("bounds", [("a", "b"), (np.inf, np.inf), (2, 1), 3])
def test_bad_bounds_for_lambda_are_refused(bounds):
    with pytest.raises(ValueError, match="lambda_bounds must be two positive numbers"):
        density_estimate([1, 2, 4], lambda_bounds=bounds)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_moments_below_the_penalty_order_are_kept(order, rng):
    x = rng.gamma(5, size=1000)
    result = density_estimate(x, penalty_order=order)
    counts, powers = np.histogram(x, len(result.grid))[0], np.vander(result.grid, order)
    np.testing.assert_allclose(result.mu @ powers, counts @ powers, 1e-6)


def test_lambda_minimises_aic_within_its_bounds(rng):
    x = rng.normal(rng.choice([-1.5, 1.5], 800))

    def aic(**options):
        spline = density_estimate(x, 100, nseg=20, **options).pspline
        return spline.deviance + 2 * spline.ED

    assert aic() <= min(aic(lambda_=value) for value in np.logspace(-3, 6, 19)) + 1e-3
    assert density_estimate(x, lambda_bounds=(1e4, 1e5)).lambda_ == pytest.approx(1e4)


def test_what_is_given_does_not_adapt(rng):
    x = rng.standard_cauchy(500)
    for options, bins, nseg in ({"lambda_": 1}, 100, 20), ({"bins": 70, "nseg": 9}, 70, 9):
        result = density_estimate(x, **options)
        assert (len(result.grid), result.pspline.nseg, np.ndim(result.bin_width)) == (bins, nseg, 0)


@pytest.mark.parametrize(
    "law", [stats.cauchy(), stats.lognorm(2.5), stats.pareto(1), stats.beta(0.5, 0.5)]
)
def test_heavy_tails_and_poles(law, rng):
    for x in law.rvs((6, 2000), random_state=rng):
        result = density_estimate(x)
        assert distance(result, law) < 0.12
        assert 1 - result.cdf(law.ppf(0.99)) == pytest.approx(0.01, rel=0.7)
        assert result.density @ result.bin_width == pytest.approx(1)


def test_a_far_outlier_leaves_the_peak_resolved(rng):
    result = density_estimate(np.append(rng.normal(size=2000), 1e9))
    assert distance(result, stats.norm()) < 0.08
    assert 1 - result.cdf(1e6) == pytest.approx(1 / 2001, rel=0.7)


@pytest.mark.parametrize("needles", [[1], [-1, 0.5]])
def test_needles_leave_the_rest_smooth(needles, rng):
    parts = [stats.Normal(), *(stats.Normal(mu=centre, sigma=0.01) for centre in needles)]
    law = stats.Mixture(parts, weights=[1 - len(needles) / 10] + [0.1] * len(needles))
    for x in law.sample((3, 4000), rng=rng):
        result = density_estimate(x)
        assert 2 * np.maximum(1 - result.pdf(x) / law.pdf(x), 0).mean() < 0.08
        np.testing.assert_allclose(result.pdf(needles), law.pdf(needles), 0.2)


def test_a_dozen_needles_each_get_a_focus(rng):
    parts = [stats.Normal(mu=6, sigma=4), *(stats.Normal(mu=j, sigma=0.02) for j in range(12))]
    law = stats.Mixture(parts, weights=[0.4] + [0.05] * 12)
    x = law.sample(3000, rng=rng)
    assert 2 * np.maximum(1 - density_estimate(x).pdf(x) / law.pdf(x), 0).mean() < 0.25


@pytest.mark.parametrize("n", [300, 20_000])
def test_copies_of_each_value_change_little(n, rng):
    for x in rng.normal(size=(3, n)):
        once, copied = density_estimate(x), density_estimate(x.repeat(rng.integers(4, 8, n)))
        assert distance(copied, stats.norm()) < 2 * distance(once, stats.norm()) + 0.3 / n**0.5
        assert peaks(copied) == 1


@pytest.mark.parametrize("lambda_", [0, 1e-12, 1e-9])
def test_a_vanishing_lambda_keeps_the_mass_where_the_points_are(lambda_):
    random = np.random.default_rng(0)
    random.normal(size=500)
    result = density_estimate(random.standard_cauchy(800), lambda_=lambda_)
    assert result.cdf(50) - result.cdf(-50) > 0.95


def test_ties_are_not_needles(rng):
    for x in rng.normal(size=(20, 130)):
        result = density_estimate(np.where(rng.random(130) < 0.7, (5 * x).round() / 5, x))
        assert result.pdf(x).max() < 1


def test_two_far_peaks_with_tails_get_a_focus_each(rng):
    for x in rng.standard_t(3, (5, 50_000)):
        x[::2] = 50 + 2 * x[::2]
        result, at = density_estimate(x), np.linspace(-2, 2, 9)
        np.testing.assert_allclose(result.pdf(at), stats.t(3).pdf(at) / 2, 0.05)
        assert result.pspline.ED < 30


def test_many_narrow_peaks_far_apart(rng):
    centres = np.arange(10) ** 2
    result = density_estimate(rng.normal(rng.choice(centres, 50_000), 0.05))
    np.testing.assert_allclose(result.pdf(centres), stats.norm(0, 0.05).pdf(0) / 10, 0.1)


def test_a_scale_that_starts_badly_may_still_win(rng):
    centres = np.arange(30)
    for x in rng.normal(rng.choice(centres, (6, 30_000)), 0.15):
        np.testing.assert_allclose(density_estimate(x).pdf(centres), stats.norm.pdf(0) / 4.5, 0.2)


def test_the_default_reports_the_dimension_and_deviance_of_its_own_lambda(rng):
    for x in rng.gamma(4, size=(6, 1000)):
        chosen = density_estimate(x)
        held = density_estimate(x, lambda_=chosen.lambda_).pspline
        np.testing.assert_allclose(chosen.pspline.ED, held.ED, 1e-6)
        np.testing.assert_allclose(chosen.pspline.deviance, held.deviance, 1e-6)


def test_narrow_modes_far_apart(rng):
    result, x = density_estimate(rng.normal(rng.choice([0, 1e4], 4000))), np.linspace(-2, 2, 9)
    for centre in 0, 1e4:
        np.testing.assert_allclose(result.pdf(x + centre), stats.norm.pdf(x) / 2, atol=0.025)


@pytest.mark.parametrize(
    ("law", "xl", "xr"), [(stats.uniform(2, 2), 2, 4), (stats.expon(), 0, None)]
)
def test_right_up_to_a_bound(law, xl, xr, rng):
    result = density_estimate(law.rvs(5000, random_state=rng), xl=xl, xr=xr)
    assert result.pdf(xl) == pytest.approx(law.pdf(xl), rel=0.12)
    assert result.pdf(xl - 1e-9) == 0
    assert distance(result, law) < 0.05


@pytest.mark.parametrize("bounds", [{}, {"xl": 0, "xr": 20}])
def test_whole_numbers_make_no_comb(bounds, rng):
    result = density_estimate(rng.integers(0, 21, 50_000), **bounds)
    heights = result.pdf(np.linspace(0, 20, 401))
    assert heights.max() < 1.1 * heights.min()


@pytest.mark.parametrize("step", [0.5, 0.1, 0.06])
def test_rounded_values_make_no_comb(step, rng):
    result = density_estimate((rng.normal(size=200_000) / step).round() * step)
    assert peaks(result) == 1
    assert distance(result, stats.norm()) < 0.02


def test_uneven_and_heaped_values_make_no_comb(rng):
    assert peaks(density_estimate(np.log(rng.poisson(40, 20_000)))) == 1
    ages = rng.normal(45, 10, 20_000)
    ages = np.where(rng.random(20_000) < 0.3, 5 * (ages / 5).round(), ages.round())
    assert peaks(density_estimate(ages)) == 1


def test_a_repeated_value_leaves_the_rest_smooth(rng):
    result = density_estimate(rng.normal(10, 2, 4000) * (rng.random(4000) < 0.6))
    x = np.linspace(6, 14, 9)
    assert result.cdf(0.5) == pytest.approx(0.4, abs=0.02)
    np.testing.assert_allclose(result.pdf(x), 0.6 * stats.norm(10, 2).pdf(x), atol=0.008)


def test_ninety_equal_values(rng):
    result = density_estimate(np.append(np.full(90, 5.0), rng.normal(5, 1, 10)))
    assert np.isfinite(result.density).all()
    assert 0.89 < result.cdf(5.1) - result.cdf(4.9) < 0.95


@pytest.mark.parametrize("n", [2, 3, 10])
def test_a_few_points_get_no_peak_each(n, rng):
    for x in rng.normal(size=(5, n)):
        result = density_estimate(x)
        assert peaks(result) <= 1
        assert result.pspline.ED < 4.3


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-6)])
@pytest.mark.parametrize("law", [stats.norm(), stats.cauchy()])
def test_units_do_not_matter(law, shift, factor, rng):
    x, at = law.rvs(1000, random_state=rng), np.linspace(-2, 2, 9)
    moved = density_estimate(x * factor + shift).pdf(at * factor + shift) * factor
    np.testing.assert_allclose(moved, density_estimate(x).pdf(at), 1e-3)


def test_values_outside_are_counted(rng):
    x = rng.normal(size=500)
    with pytest.warns(BattenWarning, match="outside"):
        result = density_estimate(x, domain=(-1, 2))
    assert result.n_outside == ((x < -1) | (x > 2)).sum()
    assert result.mu.sum() == pytest.approx(500 - result.n_outside)


def test_values_rounded_again_in_other_units(bikes):
    result = density_estimate(bikes["windspeed"], xl=0)  # knots, then km/h, then rescaled
    heights = result.pdf(np.linspace(0.1, 0.3, 200))
    assert heights.max() < 3 * heights.min()


def test_many_repeated_values_are_smoothed_over(rng):
    x = rng.normal(100, 20, 3000)
    result = density_estimate(np.where(rng.random(3000) < 0.7, 3 * (x / 3).round(), x))
    assert peaks(result) == 1


def test_huge_counts_of_few_values_are_interpolated_calmly(bikes):
    result = density_estimate(bikes, column="hour", weights="bikers")
    shares = bikes.groupby("hour")["bikers"].sum().to_numpy() / bikes["bikers"].sum()
    np.testing.assert_allclose(result.pdf(np.arange(23) + 0.5), (shares[1:] + shares[:-1]) / 2, 0.3)
