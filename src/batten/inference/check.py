"""What may be wrong with a model, in plain words, each with its remedy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from batten.data import Batches
from batten.design import Frame, Quantity
from batten.engine import Fit
from batten.inference.display import Displayed, Section, p_value_text, plain
from batten.inference.pattern import SIGNIFICANT, Pearson, patterns
from batten.inference.sizes import basis_size, is_saturated, remedy
from batten.inference.summary import fit_faults

_HIGH_CONCURVITY = 0.8
_OVERDISPERSED = 1.1, 3.0  # the least dispersion worth telling, and its least z score
_RIDGE = 1e-9
_OVERDISPERSION_REMEDIES = {
    "poisson": "Use family='negbin' or 'quasipoisson', or add the terms that are missing.",
    "binomial": "Use family='quasibinomial', or add a random effect for the clusters.",
    "negbin": "Look for outliers and missing terms, or try family='tweedie'.",
}


class Finding(NamedTuple):
    kind: str
    term: str
    message: str
    remedy: str


@dataclass(frozen=True, eq=False, repr=False)
class Check(Displayed):
    """What `GAM.check` gives. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    findings
        A row for each: `kind`, `term`, `message` and `remedy`. The kinds are "fit", "saturation",
        "pattern", "concurvity" and "overdispersion".
    smooth_terms
        A row for each smooth but the random effects: `k`, `edf`, `pattern_p_value`, and
        `concurvity`, the share of the fitted smooth that other terms could reproduce.
    dispersion
        The variance of the residuals against the family's, for counts; otherwise NaN.
    """

    converged: bool
    findings: pd.DataFrame
    smooth_terms: pd.DataFrame
    dispersion: float

    @property
    def ok(self) -> bool:
        """Whether nothing was found."""
        return bool(self.findings.empty)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        values = {name: plain(value) for name, value in vars(self).items()}
        return values | {"findings": self.findings.to_dict("records")}

    def sections(self) -> list[Section]:
        facts = {"Converged": "yes" if self.converged else "no"}
        if np.isfinite(self.dispersion):
            facts["Dispersion"] = f"{self.dispersion:.2f}"
        sentences = tuple(f"{row.message} {row.remedy}" for row in self.findings.itertuples())
        return [
            ("", facts),
            ("Smooth terms", self.smooth_terms),
            ("Findings", sentences or ("No problem was found.",)),
        ]


def check(fit: Fit, frames: Batches[Frame]) -> Check:
    design = fit.design
    smooths = [placed for placed in design.placed if placed.term.k and placed.term.size]
    found, pearson = patterns(fit, frames, smooths)
    if not pearson.rows:
        raise ValueError("The data has no complete row, so there are no residuals to check.")
    findings = [Finding("fit", "", *fault) for fault in fit_faults(fit)]
    rows, shares = {}, _concurvity(fit)
    for placed in smooths:
        term, label = placed.term, placed.term.label
        edf, p_value = fit.freedom[placed.columns].sum(), found[label].p_value
        rows[label] = basis_size(design, term), edf, p_value, shares[label]
        if is_saturated(fit, placed):
            message = f"{label} uses {edf:.1f} of its {term.size} degrees of freedom, so k may be "
            findings.append(
                Finding("saturation", label, f"{message}too low.", remedy(design, term))
            )
        if p_value * len(smooths) < 10 * SIGNIFICANT:
            message = (
                f"The residuals still have a pattern along {label} (p-value "
                f"{p_value_text(p_value)}): its basis is too small, or the rows are correlated."
            )
            findings.append(Finding("pattern", label, message, remedy(design, term)))
        if shares[label] > _HIGH_CONCURVITY:
            message = (
                f"{label} has high concurvity: other terms could reproduce {shares[label]:.0%} of "
                "it, so its own shape and p-value are unstable, although predictions are not."
            )
            advice = "Drop or combine the related variables, or use ti() for an interaction."
            findings.append(Finding("concurvity", label, message, advice))
    dispersion = _dispersion(fit, pearson)
    findings += _overdispersion(fit, pearson, dispersion)
    names = ["k", "edf", "pattern_p_value", "concurvity"]
    table = pd.DataFrame(list(rows.values()), list(rows), names, float).astype({"k": int})
    converged = bool(fit.converged and not fit.separated)
    return Check(converged, pd.DataFrame(findings, columns=Finding._fields), table, dispersion)


def _concurvity(fit: Fit) -> dict[str, float]:
    """The share of each fitted smooth's weighted variance that lies in the span of other terms.

    Random effects keep their penalties: without, they would span every variable of their groups.
    """
    design, information = fit.design, fit.information
    added = _RIDGE * abs(information.diagonal()) + (information.diagonal() == 0)
    for term, _, columns in design.placed:
        added[columns] += fit.penalty[columns] * (term.kind == "random")
    try:
        inverse = information.inverse(added).entries.dense
    except np.linalg.LinAlgError:  # an observed information may need all the penalties
        inverse, added = fit.inverse.entries.dense, fit.penalty
    shares = {}
    for term, _, columns in design.placed:
        if term.k:
            beta = fit.coefficients[columns]
            alone = beta @ np.linalg.solve(inverse[columns, columns], beta)
            whole = beta @ information.dense[columns, columns] @ beta + added[columns] @ beta**2
            for j in np.flatnonzero(
                design.intercepts(np.eye(fit.family.predictors)[term.predictor])
            ):
                whole -= (information.dense[j, columns] @ beta) ** 2 / information.dense[j, j]
            shares[term.label] = float(np.clip(1 - alone / whole, 0, 1)) if whole > 0 else 0.0
    return shares


def _dispersion(fit: Fit, pearson: Pearson) -> float:
    y = fit.design.schema.response
    # Outcomes of 0 and 1 cannot vary more than their mean allows, however they are weighted.
    is_binary = fit.family.name == "binomial" and (not isinstance(y, Quantity) or y.whole)
    if fit.family.name not in _OVERDISPERSION_REMEDIES or is_binary or fit.edf >= fit.count:
        return np.nan
    return pearson.total / pearson.rows / (1 - fit.edf / fit.count)


def _overdispersion(fit: Fit, pearson: Pearson, dispersion: float) -> Iterator[Finding]:
    least, z = _OVERDISPERSED
    error = np.sqrt(max(pearson.squares - pearson.total**2 / pearson.rows, 0)) / pearson.rows
    if dispersion > max(least, 1 + z * error):
        message = (
            f"There is overdispersion: the residuals have {dispersion:.3g} times the variance that "
            f"the {fit.family.name} family allows, so its intervals are too narrow."
        )
        yield Finding("overdispersion", "", message, _OVERDISPERSION_REMEDIES[fit.family.name])
