"""The fitted model, which mostly delegates."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from batten import inference
from batten.common import Array
from batten.design import Inputs
from batten.engine import Fit
from batten.families import Family
from batten.inference import Effect, Summary


@dataclass(frozen=True, eq=False, repr=False)
class GAM:
    """A fitted generalized additive model, as `batten.gam` returns it.

    It is immutable and holds no training rows. Methods that take data take whatever `gam` does.
    """

    formula: str | tuple[str, ...]
    solution: Fit
    inputs: Inputs

    def __repr__(self) -> str:
        return f"GAM({self.formula!r}, family={self.family.name!r}, edf={self.edf_total:.2f})"

    @property
    def family(self) -> Family:
        """The family, with its estimated parameters."""
        return self.solution.family

    @property
    def n_obs(self) -> float:
        """The number of rows fitted: a whole number, except from a stream that forgets."""
        count = self.solution.count
        return int(count) if count == int(count) else count

    @property
    def converged(self) -> bool:
        """Whether the search for coefficients and smoothing parameters settled."""
        return self.solution.converged

    @property
    def coefficients(self) -> Array:
        """The coefficients, in the order of `coefficient_names` and of the model matrix."""
        return self.solution.design.centring.reported(self.solution.coefficients)

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        """A name for each coefficient, as R would give it."""
        return self.solution.design.names

    @property
    def covariance(self) -> Array:
        """The Bayesian covariance of the coefficients. It is built each time it is asked for."""
        fit = self.solution
        reported = fit.design.centring.reported
        return fit.scale * reported(reported(fit.inverse.whole()).T)

    @property
    def smoothing_params(self) -> Array:
        """λ for each penalty, in the formula's order."""
        return self.solution.smoothing_params.copy()

    @property
    def edf(self) -> dict[str, float]:
        """The effective degrees of freedom of each smooth."""
        fit = self.solution
        smooths = (placed for placed in fit.design.placed if placed.term.smooth)
        return {term.label: float(fit.freedom[columns].sum()) for term, _, columns in smooths}

    @property
    def edf_total(self) -> float:
        """The effective degrees of freedom of the whole model."""
        return self.solution.edf

    @property
    def scale(self) -> float:
        """The dispersion: for a Gaussian model, the residual variance."""
        return self.solution.scale

    @property
    def deviance(self) -> float:
        """The deviance of the fitted rows."""
        return self.solution.totals.deviance

    @property
    def score(self) -> float:
        """The value of the criterion that chose λ."""
        return self.solution.score

    @cached_property
    def aic(self) -> float:
        """Akaike's criterion. Under REML and ML it allows for λ having been estimated."""
        return inference.aic(self.solution)

    def summary(self) -> Summary:
        """The tests of parametric terms and of smooths, measures of fit, and notes on both."""
        return inference.summarise(self.solution, self.formula)

    def predict(
        self, new: Any, *, type: str = "response", se: bool = False, exclude: Collection[str] = ()
    ) -> Any:
        """Predict each row of `new`, in order. A row with a missing value gives NaN.

        `type` is "response", "link", "terms" (a data frame) or "lpmatrix". With `se`, the result
        is the named tuple `(values, se)`. `exclude` lists the labels of terms to leave out.
        """
        return inference.predict(self._effect(exclude), self.inputs.open(new), type, bool(se))

    def _effect(self, exclude: Collection[str]) -> Effect:
        return self._whole.without(exclude) if exclude else self._whole

    @cached_property
    def _whole(self) -> Effect:
        return Effect.whole(self.solution)


def compare(*models: GAM) -> pd.DataFrame:
    """A row for each model: `edf`, `deviance`, `aic`, and `delta_aic` above the lowest.

    Models of different rows, weights or responses are refused.
    """
    if not models or not all(isinstance(model, GAM) for model in models):
        raise ValueError("Give compare one or more fitted models: compare(first, second).")
    texts = [m.formula if isinstance(m.formula, str) else ", ".join(m.formula) for m in models]
    if len(set(texts)) < len(texts):
        texts = [f"{i + 1}: {texts[i]} ({model.family.name})" for i, model in enumerate(models)]
    return inference.comparison([model.solution for model in models], texts)
