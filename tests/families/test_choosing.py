"""Naming a family, and what each one refuses."""

import numpy as np
import pytest

from batten import families
from batten.families import ResponseFacts, resolve

NUMBERS = ResponseFacts("y", 100, 0.4, 0.2, 0.1, 0.9)
ZEROS = ResponseFacts("y", 100, 0, 0, 0, 0)


def labels(*shares):
    return ResponseFacts("y", 100, 1, 1, 0, 2, tuple("abcd")[: len(shares)], shares)


@pytest.mark.parametrize(
    ("given", "link", "family"),
    [
        (None, None, families.Gaussian()),
        ("Gamma", None, families.Gamma("log")),
        ("NB", "sqrt", families.NegativeBinomial(link="sqrt")),
        ("inverse.gaussian", None, families.InverseGaussian("1/mu^2")),
        (families.Poisson, None, families.Poisson()),
        (families.Beta(3), "Probit", families.Beta(3, "probit")),
        ("binomial(link='probit')", None, families.Binomial("probit")),
        ('inverse.gaussian("log")', None, families.InverseGaussian("log")),
        (" Gamma ( link = identity ) ", None, families.Gamma("identity")),
        ("tw()", None, families.Tweedie()),
        ("Tweedie(p=1.5, sqrt)", None, families.Tweedie(1.5, "sqrt")),
        ("nb(link=log, 3)", "sqrt", families.NegativeBinomial(3, "sqrt")),
        ("ocat(R=4)", None, families.Ordinal()),
        ("quantile(0.9)", None, families.Quantile(0.9)),
    ],
)
def test_resolve(given, link, family):
    assert resolve(given, link) == family


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: resolve("poison"), "Did you mean 'poisson'"),
        (lambda: resolve("nb(size=3)"), r"cannot take 'size=3'. Write nb\(theta, link\)"),
        (lambda: resolve("poisson(log, 2)"), "cannot take '2'"),
        (lambda: resolve("nb(exp(1))"), "theta must be a positive number"),
        (lambda: resolve(3), "must be a name"),
        (lambda: resolve("gamma", "probit"), "'probit' does not suit the gamma family"),
        (lambda: families.NegativeBinomial(-1), "theta must be a positive number"),
        (lambda: families.StudentT("log"), "df must be a positive number"),
        (lambda: families.Tweedie(2), "between 1 and 2"),
        (lambda: families.Quantile(90), "between 0 and 1"),
        (lambda: families.Ordinal([1, 0]), "increasing"),
        (lambda: families.Ordinal([0]).prepared(labels(0.2, 0.3, 0.5)), "needs 2 cut_points"),
        (lambda: families.Poisson().rejects(np.ones((3, 2))), "one column"),
        (lambda: families.Poisson().prepared(labels(0.5, 0.5)), "holds labels"),
        (lambda: families.Binomial().prepared(labels(0.2, 0.3, 0.5)), "multinomial"),
        (lambda: families.Multinomial().prepared(labels(1.0)), "2 to 100 classes"),
        (lambda: families.Ordinal().prepared(labels(0.5, 0, 0.5)), "class 'b'"),
        (lambda: families.Gaussian("log").prepared(ZEROS), "never positive"),
        (lambda: families.GaussianLS().prepared(ZEROS), "in every row"),
        (lambda: families.Tweedie().prepared(ZEROS), "in every row"),
    ],
)
def test_refusals_name_the_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("name", "accepted"),
    [
        ("gaussian", [-1, 0, 0.5, 1, 2]),
        ("poisson", [0, 0.5, 1, 2]),
        ("tweedie", [0, 0.5, 1, 2]),
        ("gamma", [0.5, 1, 2]),
        ("binomial", [0, 0.5, 1]),
        ("beta", [0.5]),
    ],
)
def test_ranges(name, accepted):
    family, values = resolve(name), np.array([-1, 0, 0.5, 1, 2])
    assert values[~family.rejects(values)].tolist() == accepted
    assert name in family.advice(values[0])


@pytest.mark.parametrize("name", ["poisson", "negbin", "binomial", "gaussian", "quantile"])
def test_a_response_of_zeros_still_has_a_finite_start(name):
    family = resolve(name).prepared(ZEROS)
    assert np.isfinite(family.constant(ZEROS)).all()
    assert np.isfinite(family.start(np.zeros(3), np.ones(3), ZEROS)).all()


def test_a_given_parameter_stays_fixed_beside_an_estimated_one():
    family = families.StudentT(df=4).prepared(NUMBERS).with_parameters(np.log([7.0]))
    assert str(family) == "student_t (identity link, df = 4, sigma = 7)"
    assert family.prepared(NUMBERS).likelihood_parameters == 1
    assert families.Tweedie().prepared(NUMBERS).likelihood_parameters == 2
    assert families.Tweedie(1.3).prepared(NUMBERS).likelihood_parameters == 1
