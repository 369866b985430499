"""The table of families, by their names here and in mgcv."""

import re
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from batten.common import suggestion
from batten.families.beta import Beta
from batten.families.classes import Multinomial, Ordinal
from batten.families.continuous import Gamma, Gaussian, InverseGaussian
from batten.families.counts import Binomial, NegativeBinomial, Poisson, QuasiBinomial, QuasiPoisson
from batten.families.family import Family
from batten.families.location_scale import GaussianLS
from batten.families.quantile import Quantile
from batten.families.student_t import StudentT
from batten.families.tweedie import Tweedie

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


_CALL = re.compile(r"([^(]*)\((.*)\)", re.DOTALL)
_CLASS_COUNTS = ("R", "K")  # mgcv must be told these, and we count the classes in the data


def resolve(family: str | Family | type[Family] | None, link: str | None = None) -> Family:
    """The family that a user's `family=` and `link=` stand for. None is Gaussian."""
    chosen: Any = Gaussian if family is None else family
    if isinstance(chosen, str):
        chosen = _from_text(chosen)
    if isinstance(chosen, type) and issubclass(chosen, Family):
        chosen = chosen()
    if not isinstance(chosen, Family):
        raise ValueError(
            f"family must be a name such as 'poisson' or come from batten.families, not {family!r}."
        )
    return chosen if link is None else replace(chosen, link=str(link).lower())  # type: ignore[type-var]


def _from_text(text: str) -> Family:
    """A name, or a call as in R: "nb", "binomial(link='probit')", "quantile(0.9)"."""
    call = _CALL.fullmatch(text.strip())
    name, arguments = map(str.strip, call.groups() if call else (text, ""))
    if name.lower() not in FAMILIES:
        raise ValueError(f"Unknown family {name!r}. {suggestion(name, FAMILIES)}")
    kind: Any = FAMILIES[name.lower()]
    parameters = [field.name for field in fields(kind) if not field.kw_only]
    given: dict[str, str | float] = {}
    for argument in filter(None, arguments.split(",")):
        tag, _, value = map(str.strip, argument.rpartition("="))
        if kind.labelled and tag in _CLASS_COUNTS:
            continue
        # As in R, the start of a name will do, and an argument with none takes the next place.
        matches = [other for other in parameters if other.startswith(tag) and other not in given]
        if not matches:
            raise ValueError(
                f"The family {text!r} cannot take {argument.strip()!r}. "
                f"Write {name}({', '.join(parameters)}), with any of those left out."
            )
        given[matches[0]] = _value(value)
    family: Family = kind(**given)
    return family


def _value(text: str) -> str | float:
    with suppress(ValueError):
        return float(text)
    return text.strip("'\"").lower()
