"""What the engine and inference rely on, for every family and link."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from batten.families import FAMILIES, Family, ResponseFacts

KINDS = list(dict.fromkeys(FAMILIES.values()))
PAIRS = [(kind, link) for kind in KINDS for link in kind.links]
DRAWN = [pair for pair in PAIRS if pair[0].has_distribution]
STEP = 1e-5


def over(pairs):
    return pytest.mark.parametrize(("kind", "link"), pairs, ids=[f"{k.name}-{v}" for k, v in pairs])


@dataclass
class Case:
    family: Family
    facts: ResponseFacts
    y: np.ndarray
    eta: np.ndarray
    weights: np.ndarray
    scale: float

    def expand(self, eta=None, **options):
        return self.family.expand(self.y, self.eta if eta is None else eta, self.weights, **options)

    def differences(self, function):
        steps = STEP * np.eye(len(self.eta))[:, :, None]
        return np.array([function(self.eta + h) - function(self.eta - h) for h in steps]) / STEP / 2


def make(kind, link, rows=40):
    rng = np.random.default_rng(1)
    labels = (tuple("abcd"), (0.1, 0.4, 0.3, 0.2)) if kind.labelled else ()
    facts = ResponseFacts("y", rows, 0.4, 0.25, 0.01, 0.99, *labels)
    family = kind(link=link).prepared(facts)
    eta = family.constant(facts)[:, None] + rng.uniform(-0.2, 0.2, (family.predictors, rows))
    weights = rng.integers(1, 5, rows).astype(float)
    scale = 0.3 if family.has_scale else 1.0
    drawn = family.has_distribution
    y = family.sample(eta, weights, scale, rng) if drawn else rng.random(rows)
    return Case(family, facts, y, eta, weights, scale)


@over(PAIRS)
def test_derivatives_match_finite_differences(kind, link):
    case = make(kind, link)
    expansion = case.expand()
    assert_allclose(expansion.loss, case.family.loss(case.y, case.eta, case.weights), atol=1e-13)
    assert expansion.drift is None
    close = {"rtol": 1e-6, "atol": 1e-7}
    assert_allclose(expansion.gradient, case.differences(lambda e: case.expand(e).loss), **close)
    assert_allclose(expansion.hessian, case.differences(lambda e: case.expand(e).gradient), **close)
    slope = case.differences(case.family.response)
    assert_allclose(case.family.response_slope(case.eta), slope, **close)


@over(PAIRS)
@pytest.mark.parametrize("expected", [False, True])
def test_drift_is_the_derivative_of_the_contracted_hessian(kind, link, expected):
    case = make(kind, link)
    leverage = np.random.default_rng(2).random(case.expand().hessian.shape)
    leverage += leverage.transpose(1, 0, 2)
    truth = case.differences(
        lambda eta: (leverage * case.expand(eta, expected=expected).hessian).sum(axis=(0, 1))
    )
    drift = case.expand(expected=expected, leverage=leverage).drift
    assert_allclose(drift, truth, rtol=1e-6, atol=1e-6)


@over(PAIRS)
def test_start_is_valid_and_has_a_positive_definite_hessian(kind, link):
    case = make(kind, link)
    assert not case.family.rejects(case.y).any()
    expansion = case.expand(case.family.start(case.y, case.weights, case.facts), expected=True)
    assert np.isfinite(expansion.loss).all()
    assert (np.linalg.eigvalsh(expansion.hessian.T) > 0).all()


@over(DRAWN)
def test_draws_agree_with_the_score_fisher_weights_moments_and_residuals(kind, link):
    case = make(kind, link, rows=30_000)
    observed, fisher = case.expand(), case.expand(expected=True)
    for noise in (observed.gradient, observed.hessian - fisher.hessian):
        error = noise.std(axis=-1) / np.sqrt(len(case.y))
        assert (np.abs(noise.mean(axis=-1)) <= 4 * error + 1e-12).all()

    def residuals(type, weights=case.weights):
        rng = np.random.default_rng(3)
        return case.family.residuals(case.y, case.eta, weights, case.scale, type, rng)

    divides = kind.name in ("gaussian", "gamma", "inverse_gaussian", "binomial")
    pearson = residuals("pearson", case.weights if divides else np.ones_like(case.y))
    assert np.mean(pearson**2) == pytest.approx(case.scale, rel=0.06)
    assert stats.kstest(residuals("quantile"), "norm").pvalue > 1e-3
    assert (residuals("response") * residuals("deviance") >= 0).all()
    assert_allclose(
        residuals("deviance") ** 2, case.family.deviance(case.y, case.eta, case.weights)
    )


@over([pair for pair in DRAWN if pair[0].name != "multinomial"])
def test_ppf_inverts_cdf(kind, link):
    case = make(kind, link)
    distribution = case.family.distribution(case.eta, case.weights, case.scale)
    for level in (0.025, 0.5, 0.975):
        point = distribution.ppf(level)
        assert (distribution.cdf(point) >= level - 1e-9).all()
        assert (distribution.cdf(point - 1e-4) < level).all()
    assert distribution.rvs(size=(3, 40), random_state=np.random.default_rng(0)).shape == (3, 40)


@pytest.mark.parametrize("name", ["quasipoisson", "quasibinomial", "quantile", "multinomial"])
def test_families_without_a_distribution_on_a_line_say_so(name):
    case = make(FAMILIES[name], FAMILIES[name].links[0])
    with pytest.raises(ValueError, match=name):
        case.family.distribution(case.eta, case.weights, case.scale)


@over([pair for pair in PAIRS if pair[0].name != "multinomial"])
def test_mean_interval_holds_the_mean_even_past_the_links_range(kind, link):
    case = make(kind, link)
    mean = case.family.moments(case.eta)[0]
    for width in (0.01, 20):
        lower, upper = case.family.mean_interval(case.eta - width, case.eta + width).T
        assert ((lower < mean) & (mean < upper)).all()


@over(PAIRS)
def test_parameters_round_trip_and_a_fitted_family_starts_afresh(kind, link):
    case = make(kind, link)
    family = case.family
    lowest, highest = family.bounds
    assert ((lowest < family.parameters) & (family.parameters < highest)).all()
    fitted = family.with_parameters(family.parameters + 0.3)
    assert_allclose(fitted.parameters, family.parameters + 0.3)
    assert fitted.prepared(case.facts) == family
    assert pickle.loads(pickle.dumps(fitted)) == fitted
    assert str(fitted).startswith(f"{kind.name} ({link} link")
    for edge in (lowest - 1e-3, highest + 1e-3):
        extreme = family.with_parameters(edge)
        assert np.isfinite(extreme.loss(case.y, case.eta, case.weights)).all()
        assert np.isfinite(extreme.normaliser(case.y, case.weights, case.scale))


@over(PAIRS)
def test_methods_used_after_a_fit_are_quiet_and_keep_missing_rows_missing(kind, link):
    case = make(kind, link, rows=5)
    eta = np.tile([np.nan, -1e4, 0, 1e4, 0.5], (case.family.predictors, 1))
    assert np.isnan(case.family.response(eta)[0]).all()
    assert np.isnan(case.family.deviance(case.y, eta, case.weights)[0])
    case.family.response_slope(eta)
    case.family.statistics(case.y, eta, case.weights)


@over(PAIRS)
def test_no_rows_add_nothing(kind, link):
    case = make(kind, link, rows=0)
    assert case.expand().gradient.shape == (case.family.predictors, 0)
    assert case.family.normaliser(case.y, case.weights, case.scale) == 0
