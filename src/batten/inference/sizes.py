"""How large a smooth's basis is, and whether it could or should be larger."""

from math import prod

import numpy as np

from batten.design import Design, Placed, Term, curved_margins
from batten.engine import Fit
from batten.formula import Margin

SATURATED = 0.9  # edf, as a share of the coefficients
_NEGLIGIBLE = 1e-10  # deviance, as a share of the null deviance


def basis_size(design: Design, term: Term) -> int:
    """k as a formula counts it, over all margins and levels."""
    return prod(term.k) * prod(len(design.schema.levels(v)) or 1 for v in term.variables)


def margins(design: Design, term: Term) -> list[tuple[Margin, int]]:
    """Each margin that has a basis, with the k that it got."""
    curved = curved_margins(term.smooth, design.schema) if term.smooth else []
    return list(zip(curved, term.k, strict=True))


def is_exhausted(design: Design, margin: Margin, k: int) -> bool:
    """Whether the variable has too few distinct values for a larger k."""
    return k >= design.schema.distinct[margin.variables]


def is_exact(fit: Fit) -> bool:
    """Whether the residuals are too small for any pattern in them to matter."""
    return abs(fit.totals.deviance) <= _NEGLIGIBLE * fit.totals.null_deviance


def is_held_back(term: Term) -> bool:
    """Whether a shape or a given λ can keep the smooth from the data, whatever its basis."""
    return bool(term.smooth and term.smooth.shape) or bool((np.array(term.held) > 0).any())


def is_saturated(fit: Fit, placed: Placed, share: float = SATURATED) -> bool:
    """Whether it may be the basis, and not the penalty, that keeps this smooth smooth."""
    term, _, columns = placed
    is_penalised = bool(term.k and fit.penalty[columns].any())
    return is_penalised and fit.freedom[columns].sum() > share * term.size


def remedy(design: Design, term: Term) -> str:
    """For a smooth whose basis seems too small."""
    if all(is_exhausted(design, *margin) for margin in margins(design, term)):
        return "There are no more distinct values for a larger k; a factor would fit as well."
    if is_held_back(term):
        return "Double k, or drop its shape= or sp=, and see whether the fit changes."
    return "Double k, or write k='auto', and see whether the fit changes."
