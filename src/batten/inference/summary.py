"""A model's tables and measures of fit, and the comparison of several models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from batten.common import plain_count
from batten.data import serial_blas
from batten.design import as_quantity
from batten.engine import Fit
from batten.inference.display import Displayed, Section, plain
from batten.inference.freedom import aic
from batten.inference.significance import parametric_table, smooth_table
from batten.inference.sizes import is_exhausted, is_saturated, margins, remedy


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Displayed):
    """What `GAM.summary` gives. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    parametric_terms
        A row for each coefficient: `estimate`, `se`, `statistic` and `p_value`.
    smooth_terms
        A row for each smooth: `k`, `edf`, `ref_df`, `statistic` and `p_value`.
    r_squared_adj, deviance_explained
        Shares of 1. R² is NaN for families that predict several columns.
    score
        The value of the criterion `method`.
    notes
        Sentences on anything that changes how the tables should be read.
    """

    formula: str | tuple[str, ...]
    family: str
    method: str
    n_obs: float
    converged: bool
    scale_estimated: bool
    parametric_terms: pd.DataFrame
    smooth_terms: pd.DataFrame
    r_squared_adj: float
    deviance_explained: float
    score: float
    scale: float
    deviance: float
    edf_total: float
    aic: float
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. A table is {term: {column: value}}, and NaN is None."""
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}

    def sections(self) -> list[Section]:
        formula = self.formula if isinstance(self.formula, str) else ", ".join(self.formula)
        measures = {
            "Adjusted R-squared": (self.r_squared_adj, ".4f"),
            "Deviance explained": (self.deviance_explained, ".2%"),
            "Deviance": (self.deviance, ".7g"),
            "Total edf": (self.edf_total, ".2f"),
            "Scale": (self.scale, ".5g"),
            "AIC": (self.aic, ".2f"),
            f"{self.method} score": (self.score, ".7g"),
        }
        line, curve = ("t", "F") if self.scale_estimated else ("z", "chi-squared")
        return [
            ("", {"Formula": formula, "Family": self.family, "Rows": f"{self.n_obs:,.10g}"}),
            (f"Parametric terms ({line} tests)", self.parametric_terms),
            (f"Smooth terms (approximate {curve} tests)", self.smooth_terms),
            ("", {name: format(*pair) for name, pair in measures.items() if np.isfinite(pair[0])}),
            ("Notes", self.notes),
        ]


@serial_blas()
def summarise(fit: Fit, formula: str | tuple[str, ...]) -> Summary:
    totals = fit.totals
    return Summary(
        formula=formula,
        family=str(fit.family),
        method=fit.method,
        n_obs=plain_count(fit.count),
        converged=bool(fit.converged),
        scale_estimated=fit.family.has_scale,
        parametric_terms=parametric_table(fit),
        smooth_terms=smooth_table(fit),
        r_squared_adj=_adjusted_r_squared(fit),
        deviance_explained=_explained(totals.deviance, totals.null_deviance),
        score=fit.score,
        scale=fit.scale,
        deviance=totals.deviance,
        edf_total=fit.edf,
        aic=aic(fit),
        notes=(*map(" ".join, fit_faults(fit)), *_basis_notes(fit)),
    )


def comparison(fits: Sequence[Fit], labels: Sequence[str]) -> pd.DataFrame:
    facts = [(fit.count, *_response_moments(fit)) for fit in fits]
    for label, (count, mean, squares) in zip(labels, facts, strict=True):
        first_count, first_mean, first_squares = facts[0]
        gaps = (mean - first_mean) ** 2 / 1e-9, abs(squares - first_squares) / count
        if count != first_count:
            cause = f"{count:,.10g} rows and {labels[0]!r} to {first_count:,.10g}"
        elif max(gaps) > 1e-7 * first_squares / count:
            cause = f"other rows, weights or values of the response than {labels[0]!r}"
        else:
            continue
        raise ValueError(
            f"{label!r} was fitted to {cause}, so their likelihoods cannot be compared. Fit every "
            "model to the same rows; drop those with a missing value in any model's columns first."
        )
    rows = [(fit.edf, fit.totals.deviance, aic(fit)) for fit in fits]
    table = pd.DataFrame(rows, list(labels), ["edf", "deviance", "aic"])
    return table.assign(delta_aic=table["aic"] - table["aic"].min())


def fit_faults(fit: Fit) -> Iterator[tuple[str, str]]:
    """What went wrong in fitting, and the remedy."""
    if dropped := fit.design.dropped:
        shown = ", ".join(dropped[:10]) + (", ..." if len(dropped) > 10 else "")
        yield (
            f"Left out, since they are constant or other terms determine them: {shown}.",
            "The fit is the same without them.",
        )
    if fit.separated:
        yield (
            "There is separation: some terms predict the response perfectly, so their "
            "coefficients have no finite estimate and their standard errors mean nothing.",
            "Remove those terms, merge sparse levels, or penalise them with select=True or "
            "bs='re'.",
        )
    elif not fit.converged:
        yield (
            f"The fit did not converge in {fit.sweeps} sweeps, so its results may be wrong.",
            "Try the family's default link or fewer terms, and look for extreme values.",
        )


def _basis_notes(fit: Fit) -> Iterator[str]:
    design = fit.design
    for placed in design.placed:
        term = placed.term
        for margin, k in margins(design, term):
            if margin.k != k and is_exhausted(design, margin, k):
                names = " and ".join(variable.text for variable in margin.variables)
                count = design.schema.distinct[margin.variables]
                yield f"{term.label}: k was reduced to {k}, as {names} has {count} distinct values."
        if is_saturated(fit, placed):
            yield (
                f"{term.label} has an edf of {fit.freedom[placed.columns].sum():.1f} from "
                f"{term.size} coefficients, so its basis may be too small. {remedy(design, term)}"
            )


def _response_moments(fit: Fit) -> tuple[float, float]:
    """The weighted mean, and the weighted sum of squares about it."""
    assert fit.design.schema.response is not None
    y = as_quantity(fit.design.schema.response)
    return y.mean, y.variance * y.total_weight


def _adjusted_r_squared(fit: Fit) -> float:
    mean = fit.totals.residual_sum / fit.count
    residual = fit.totals.residual_squares - fit.totals.residual_sum * mean
    return _explained(residual * (fit.count - 1), _response_moments(fit)[1] * (fit.count - fit.edf))


def _explained(left: float, whole: float) -> float:
    return 1 - left / whole if whole > 0 else np.nan
