"""Formulas that suit whichever rows a fold happens to hold."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from batten.common import Array
from batten.data import Column, Labels, Numbers
from batten.formula import Formula, Smooth, Variable, quoted

_FEW_LEVELS = 20
_MOST_SMOOTHS = 60  # with a smoothing parameter each; more take too long
_MOST_LINES = 600
_SHARED_COEFFICIENTS = 300
_LARGEST_K = 8


@dataclass(frozen=True)
class Features:
    """The columns of the rows that have weight, and how many linear predictors they must feed."""

    columns: Mapping[str, Column]
    weights: Array
    targets: Array  # (n, outputs): the response, or an indicator of each class
    predictors: int

    @cached_property
    def constant(self) -> set[str]:
        return {name for name, column in self.columns.items() if not np.ptp(_values(column))}

    def plain_formula(self, most_coefficients: float) -> str | None:
        """`.`, unless it would take long or leave too many coefficients without a penalty."""
        many = [name for name, count in self._levels.items() if count > _FEW_LEVELS]
        contrasts = sum(count - 1 for count in self._levels.values() if count <= _FEW_LEVELS)
        free, smooths = 1 + len(self._numeric) + contrasts, len(self._numeric) * self.predictors
        if free > most_coefficients or smooths > _MOST_SMOOTHS:
            return None
        return "." + "".join(
            f" - {quoted(name)}" if self._identifies(name) else f" + s({quoted(name)}, bs='re')"
            for name in many
        )

    def shrunken_formula(self) -> str:
        """With `select`, all but the intercept is penalised, by three smoothing parameters."""
        names = self._numeric
        if len(names) > (most := _MOST_LINES // self.predictors):
            names = sorted(names, key=self._association, reverse=True)[:most]
        k = min(1 + _SHARED_COEFFICIENTS // max(len(names) * self.predictors, 1), _LARGEST_K)
        basis = f"bs='cr', k={k}" if k > 2 else "bs='ps', k=2, m=c(0, 0)"  # a penalised line
        terms = [f"s({self._standardised(name)}, {basis}, id=1)" for name in names]
        factors = [name for name in self._levels if not self._identifies(name)]
        return " + ".join(terms + [f"s({quoted(g)}, bs='re', id=2)" for g in factors]) or "1"

    def overlap(self) -> float:
        """The deviance that straight lines leave, which is small where classes nearly separate."""
        if not self._numeric:
            return np.inf
        means, sds = np.transpose([self._moments(name) for name in self._numeric])
        X = (np.column_stack([_values(self.columns[name]) for name in self._numeric]) - means) / sds
        classes = self.targets.argmax(axis=1)
        lines = LogisticRegression(max_iter=1000, tol=1e-3).fit(X, classes, self.weights)
        loss = log_loss(classes, lines.predict_proba(X), sample_weight=self.weights)
        return float(2 * loss * self.weights.sum())

    def least_lambda(self) -> float:
        """About that of a normal prior with sd 3 on the slope of a standardised column."""
        spans = [np.ptp(_values(self.columns[n])) / self._moments(n)[1] for n in self._numeric]
        return float(0.2 / max(spans, default=1.0) ** 2)

    @cached_property
    def _numeric(self) -> list[str]:
        return [n for n in self.columns if n not in self._levels and n not in self.constant]

    @cached_property
    def _levels(self) -> dict[str, int]:
        varying = {n: column for n, column in self.columns.items() if n not in self.constant}
        return {n: len(np.unique(c.codes)) for n, c in varying.items() if isinstance(c, Labels)}

    def _identifies(self, name: str) -> bool:
        return self._levels[name] > max(_FEW_LEVELS, len(self.weights) / 2)

    def _moments(self, name: str) -> tuple[float, float]:
        values = _values(self.columns[name])
        mean = np.average(values, weights=self.weights)
        return mean, np.sqrt(np.average((values - mean) ** 2, weights=self.weights))

    def _standardised(self, name: str) -> str:
        mean, sd = self._moments(name)
        centre = round(mean, 3 - int(np.log10(sd))) + 0.0
        return f"I(({quoted(name)} {-centre:+.15g}) / {sd:.3g})"

    def _association(self, name: str) -> float:
        mean, sd = self._moments(name)
        covariances = (self.weights * (_values(self.columns[name]) - mean)) @ self.targets
        return float(np.linalg.norm(covariances) / sd)


def without(formula: Formula, constant: Collection[str]) -> Formula:
    """Take constant columns out of the smooths. The fitter itself drops constant lines."""

    def varies(variable: Variable) -> bool:
        return any(name not in constant for name in variable.expression.columns)

    def reduced(smooth: Smooth) -> list[Smooth]:
        if all(map(varies, smooth.variables)):
            return [smooth]
        margins = [replace(m, variables=tuple(filter(varies, m.variables))) for m in smooth.margins]
        left = tuple(margin for margin in margins if margin.variables)
        only_interacts = smooth.kind == "ti" or margins[0].bs in ("re", "fs", "sz")
        return [replace(smooth, margins=left)] if left and not only_interacts else []

    predictors = (
        replace(p, smooths=tuple(kept for smooth in p.smooths for kept in reduced(smooth)))
        for p in formula.predictors
    )
    return replace(formula, predictors=tuple(predictors))


def _values(column: Column) -> np.ndarray:
    return column.values if isinstance(column, Numbers) else column.codes
