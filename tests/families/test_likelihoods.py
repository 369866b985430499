"""Each family's likelihood against an independent one, also where rounding threatens."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from batten import families
from batten.families import ResponseFacts
from batten.families.special import polygamma

RNG = np.random.default_rng(0)
MEAN = RNG.uniform(0.2, 0.8, 60)
SHARE = RNG.uniform(0.02, 0.98, 60)
COUNT = RNG.poisson(3, 60).astype(float)
WEIGHT = RNG.integers(1, 30, 60).astype(float)
LOG, LOGIT = np.log(MEAN), special.logit(MEAN)
SUCCESSES = np.rint(SHARE * WEIGHT)


def log_likelihood(family, y, eta, weights=None, scale=1.0):
    weights = np.ones_like(y) if weights is None else weights
    loss = family.loss(y, np.atleast_2d(eta), weights).sum()
    return -(loss / scale + len(y) / 2 * np.log(scale) + family.normaliser(y, weights, scale))


@pytest.mark.parametrize("scale", [1e-4, 0.7, 50])
def test_weights_divide_the_scale_of_continuous_families(scale):
    shape = WEIGHT / scale
    for family, law in [
        (families.Gaussian("log"), stats.norm(MEAN, shape**-0.5)),
        (families.Gamma(), stats.gamma(shape, scale=MEAN / shape)),
        (families.InverseGaussian("log"), stats.invgauss(MEAN / shape, scale=shape)),
    ]:
        ours = log_likelihood(family, SHARE, LOG, WEIGHT, scale)
        assert ours == pytest.approx(law.logpdf(SHARE).sum(), rel=1e-11)


@pytest.mark.parametrize(
    ("family", "y", "eta", "truth"),
    [
        (families.Poisson(), COUNT, LOG, stats.poisson.logpmf(COUNT, MEAN)),
        (families.NegativeBinomial(2), COUNT, LOG, stats.nbinom.logpmf(COUNT, 2, 2 / (2 + MEAN))),
        (families.NegativeBinomial(1e14), COUNT, LOG, stats.poisson.logpmf(COUNT, MEAN)),
        (families.Beta(7), SHARE, LOGIT, stats.beta.logpdf(SHARE, 7 * MEAN, 7 - 7 * MEAN)),
        (families.StudentT(4, 0.3), COUNT, MEAN, stats.t.logpdf(COUNT, 4, MEAN, 0.3)),
        (families.StudentT(1e14, 2), COUNT, MEAN, stats.norm.logpdf(COUNT, MEAN, 2)),
        (families.GaussianLS(), COUNT, [SHARE, LOG], stats.norm.logpdf(COUNT, SHARE, MEAN)),
    ],
    ids=lambda value: str(value) if isinstance(value, families.Family) else "",
)
def test_weights_multiply_the_log_likelihood(family, y, eta, truth):
    assert log_likelihood(family, y, eta, WEIGHT) == pytest.approx(WEIGHT @ truth, rel=1e-11)


def test_binomial_weights_are_trials():
    family = families.Binomial()
    y, trials = family.encode(np.column_stack([SUCCESSES, WEIGHT - SUCCESSES]), np.ones(60))
    truth = stats.binom.logpmf(SUCCESSES, WEIGHT, MEAN).sum()
    assert log_likelihood(family, y, LOGIT, trials) == pytest.approx(truth, rel=1e-12)
    assert_allclose(family.encode(np.zeros((1, 2)), np.ones(1)), 0)


def test_poisson_rates_have_the_likelihood_and_distribution_of_their_counts():
    family = families.Poisson().prepared(ResponseFacts("rate", 60, 1, 1, 0, 5, whole=False))
    law = stats.poisson(MEAN * WEIGHT)
    ours = log_likelihood(family, COUNT / WEIGHT, LOG, WEIGHT)
    assert ours == pytest.approx(law.logpmf(COUNT).sum())
    assert_allclose(family.distribution(LOG[None], WEIGHT, 1).cdf(COUNT / WEIGHT), law.cdf(COUNT))


@pytest.mark.parametrize(
    ("link", "law", "reach"),
    [("logit", stats.logistic, 200), ("probit", stats.norm, 20), ("cloglog", stats.gumbel_l, 5)],
)
def test_binomial_is_exact_in_the_tails_and_finite_beyond(link, law, reach):
    family, y = families.Binomial(link), np.array([0.0, 0, 1, 1])
    eta, weights = np.array([[-1.0, 1, -1, 1]]) * reach, np.ones(4)
    truth = -np.where(y, law.logcdf(eta[0]), law.logsf(eta[0]))
    assert_allclose(family.loss(y, eta, weights), truth, rtol=1e-9)
    far = family.expand(y, eta * 1e6, weights, leverage=np.ones((1, 1, 4)))
    assert all(np.isfinite(part).all() for part in far)
    assert (far.hessian > 0).all()


def test_a_mean_outside_the_range_has_infinite_loss():
    zero, one = np.zeros(1), np.ones(1)
    assert families.Poisson("identity").loss(zero, -one[None], one) == np.inf
    assert families.Poisson("sqrt").loss(one, -one[None], one) == np.inf
    assert families.Binomial("log").loss(one, one[None], one) == np.inf


@pytest.mark.parametrize("power", [1.01, 1.2, 1.5, 1.9, 1.99])
@pytest.mark.parametrize("scale", [0.002, 0.05, 1, 30])
def test_tweedie_matches_its_definition_as_a_mixture(power, scale):
    family, mean = families.Tweedie(power), 1.3
    rate, shape = mean ** (2 - power) / (scale * (2 - power)), (2 - power) / (power - 1)
    j = np.arange(1, 2 * rate + 200)
    amounts = stats.gamma(j * shape, scale=mean / (rate * shape))
    chances, eta = stats.poisson.logpmf(j, rate), np.log([[mean]])
    assert log_likelihood(family, np.zeros(1), eta, scale=scale) == pytest.approx(-rate)
    for y in np.array([[1e-9], [0.4], [1.28], [1.7]]):
        truth = special.logsumexp(chances + amounts.logpdf(y))
        ours = log_likelihood(family, y, eta, np.array([2.0]), scale)
        assert ours == pytest.approx(2 * truth, rel=1e-10, abs=1e-9)
        cdf = family.distribution(eta, np.ones(1), scale).cdf(y)
        assert cdf == pytest.approx(np.exp(-rate) + np.exp(chances) @ amounts.cdf(y), abs=1e-9)


def test_tweedie_at_a_tiny_scale_is_normal():
    ours = log_likelihood(families.Tweedie(1.5), MEAN, LOG, scale=1e-12)
    assert ours == pytest.approx(stats.norm.logpdf(0, 0, np.sqrt(1e-12 * MEAN**1.5)).sum(), 1e-9)


@pytest.mark.parametrize(("theta", "size"), [(0.5, 1e9), (1e6, 3), (1e9, 1e6)])
def test_negbin_is_smooth_enough_for_second_differences(theta, size):
    rng = np.random.default_rng(1)
    y = rng.poisson(rng.gamma(theta, size / theta, 60)).astype(float)
    eta, steps = np.full(60, np.log(size)), np.arange(-5, 6)
    values = [
        log_likelihood(families.NegativeBinomial(theta * np.exp(1e-4 * s)), y, eta) for s in steps
    ]
    assert np.ptp(np.diff(values, 2) / 1e-8) < 0.05


@pytest.mark.parametrize("theta", [0.3, 7, 500])
def test_beta_deviance_is_measured_from_the_best_mean(theta):
    y = np.array([1e-30, 0.01, 0.5, 0.8, 1 - 1e-9])

    def loss(mean, value):
        return -stats.beta.logpdf(value, theta * mean, theta * (1 - mean))

    def least(value):
        return optimize.minimize_scalar(lambda eta: loss(special.expit(eta), value), (-1, 1)).fun

    truth = [2 * (loss(0.5, value) - least(value)) for value in y]
    ours = families.Beta(theta).deviance(y, np.zeros((1, 5)), np.ones(5))
    assert_allclose(ours, truth, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("kind", [families.Ordinal, families.Multinomial])
def test_class_probabilities_follow_their_definitions(kind):
    facts = ResponseFacts("y", 60, 1, 1, 0, 2, ("a", "b", "c"), (0.2, 0.5, 0.3))
    family, y = kind().prepared(facts), COUNT % 3
    assert_allclose(family.response(family.constant(facts)[:, None]), [facts.shares])
    if kind is families.Ordinal:
        eta = LOGIT[None]
        truth = np.diff(special.expit([-np.inf, -1, family.cut_points[1], np.inf] - eta.T))
    else:
        eta = np.array([LOGIT, LOG])
        truth = special.softmax([0 * LOG, *eta], axis=0).T
    assert_allclose(family.response(eta), truth)
    chosen = truth[np.arange(60), y.astype(int)]
    assert log_likelihood(family, y, eta, WEIGHT) == pytest.approx(WEIGHT @ np.log(chosen))
    assert np.isfinite(family.loss(y, eta * 1e4, WEIGHT)).all()


def test_scale_is_pearsons_with_fletchers_correction():
    family = families.QuasiPoisson()
    pearson = WEIGHT @ ((COUNT - MEAN) ** 2 / MEAN) / (60 - 4)
    scale = family.scale(family.statistics(COUNT, LOG[None], WEIGHT), 60, 4, np.nan)
    assert scale == pytest.approx(pearson / np.mean(COUNT / MEAN))


@pytest.mark.parametrize("order", [1, 2])
def test_polygamma_matches_scipy(order):
    x = np.geomspace(1e-8, 1e9, 200)
    assert_allclose(polygamma(order, x), special.polygamma(order, x), rtol=1e-13)
