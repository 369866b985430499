"""Distributions for the response. `gam` takes one of these, or its name."""

from dataclasses import replace
from typing import Any

from batten.common import suggestion
from batten.families.beta import Beta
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

_OTHER_NAMES: dict[type[Family], tuple[str, ...]] = {
    Gaussian: (),
    Poisson: (),
    Binomial: (),
    Gamma: (),
    NegativeBinomial: ("nb", "negative_binomial"),
    GaussianLS: ("gaulss",),
    QuasiPoisson: (),
    QuasiBinomial: (),
    InverseGaussian: ("inverse.gaussian",),
    Tweedie: ("tw",),
    Beta: ("betar",),
    StudentT: ("scat",),
    Ordinal: ("ocat",),
    Multinomial: ("multinom",),
    Quantile: (),
}
FAMILIES = {name: kind for kind, others in _OTHER_NAMES.items() for name in (kind.name, *others)}


def resolve(family: str | Family | type[Family] | None, link: str | None = None) -> Family:
    """The family that a user's `family=` and `link=` stand for. None is Gaussian."""
    chosen: Any = Gaussian if family is None else family
    if isinstance(chosen, str):
        if chosen.lower() not in FAMILIES:
            raise ValueError(f"Unknown family {chosen!r}. {suggestion(chosen, FAMILIES)}")
        chosen = FAMILIES[chosen.lower()]
    if isinstance(chosen, type) and issubclass(chosen, Family):
        chosen = chosen()
    if not isinstance(chosen, Family):
        raise ValueError(
            f"family must be a name such as 'poisson' or come from batten.families, not {family!r}."
        )
    return chosen if link is None else replace(chosen, link=str(link).lower())  # type: ignore[type-var]
