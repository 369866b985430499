"""Distributions for the response. `gam` takes one of these, or its name."""

from batten.families.beta import Beta
from batten.families.catalogue import FAMILIES, resolve
from batten.families.classes import Multinomial, Ordinal
from batten.families.continuous import Gamma, Gaussian, InverseGaussian
from batten.families.counts import Binomial, NegativeBinomial, Poisson, QuasiBinomial, QuasiPoisson
from batten.families.distributions import Distribution
from batten.families.family import Expansion, Family, ResponseFacts
from batten.families.location_scale import GaussianLS
from batten.families.quantile import Quantile
from batten.families.student_t import StudentT
from batten.families.tweedie import Tweedie

__all__ = [
    "FAMILIES",
    "Beta",
    "Binomial",
    "Distribution",
    "Expansion",
    "Family",
    "Gamma",
    "Gaussian",
    "GaussianLS",
    "InverseGaussian",
    "Multinomial",
    "NegativeBinomial",
    "Ordinal",
    "Poisson",
    "Quantile",
    "QuasiBinomial",
    "QuasiPoisson",
    "ResponseFacts",
    "StudentT",
    "Tweedie",
    "resolve",
]
