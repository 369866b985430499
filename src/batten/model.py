"""The fitted model, which mostly delegates."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from batten import inference, storage
from batten.common import Array, plain_count
from batten.data import Batches
from batten.design import Frame, Inputs
from batten.engine import Fit
from batten.families import Family
from batten.inference import Check, Effect, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        return plain_count(self.solution.count)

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
        index = new.index if isinstance(new, pd.DataFrame) else None
        return inference.predict(
            self._effect(exclude), self.inputs.open(new), type, bool(se), index
        )

    def confidence_intervals(
        self, new: Any, level: float = 0.95, *, exclude: Collection[str] = ()
    ) -> Array:
        """(n, 2): the limits for the mean of each row of `new`, on the scale of the response."""
        effect = self._effect(exclude)
        return inference.confidence_intervals(effect, self._frames(effect, new), level)

    def prediction_intervals(
        self, new: Any, level: float = 0.95, *, weights: Any = None, exclude: Collection[str] = ()
    ) -> Array:
        """(n, 2): the limits for a new observation in each row, on the scale of the response.

        They allow for the noise, for the uncertainty of the coefficients, and for a random
        effect's variance at a level that the fit never saw. `weights` are the rows' weights or
        trials: a column's name, an array or one number. Unset, they come from the fit's columns.
        """
        effect = self._effect(exclude)
        frames = inference.weighted(effect, self.inputs, new, weights)
        return inference.prediction_intervals(effect, frames, level)

    def sample(
        self,
        new: Any,
        n: int,
        *,
        seed: Any = None,
        kind: str = "mean",
        weights: Any = None,
        exclude: Collection[str] = (),
    ) -> Array:
        """(rows, n): posterior draws of the "mean" of each row, or of a new "response".

        A column is one draw of the coefficients. For classes, the mean is (rows, n, classes) and
        a response is a position in `family.classes`. `weights` is as in `prediction_intervals`.
        """
        if kind not in ("mean", "response"):
            raise ValueError(f"kind must be 'mean' or 'response', not {kind!r}.")
        effect = self._effect(exclude)
        if kind == "mean":
            return inference.sample(effect, self._frames(effect, new), n, seed, noisy=False)
        frames = inference.weighted(effect, self.inputs, new, weights)
        return inference.sample(effect, frames, n, seed, noisy=True)

    def residuals(
        self,
        data: Any,
        y: Any = None,
        *,
        type: str = "deviance",
        weights: Any = None,
        seed: Any = 0,
    ) -> Array:
        """A residual for each row, and NaN for rows that a fit would leave out.

        `type` is "deviance", "response", "pearson" or "quantile". Quantile residuals are standard
        normal if the model is right; for counts they are randomised, by `seed`.
        """
        frames = inference.observed(self._whole, self.inputs, data, y, weights)
        return inference.residuals(self._whole, frames, type, seed)

    def check(self, data: Any, y: Any = None, *, weights: Any = None) -> Check:
        """Look for faults in the model, in one pass over the data that it was fitted to.

        The result tells of a fit that did not converge, bases that are too small, patterns left in
        the residuals, concurvity and overdispersion, each with its remedy.
        """
        frames = inference.innovations(self._whole, self.inputs, data, y, weights)
        return inference.check(self.solution, frames)

    def partial_dependence(
        self,
        term: str,
        *,
        simultaneous: bool = False,
        level: float = 0.95,
        at: Any = None,
        n: int | None = None,
    ) -> pd.DataFrame:
        """One term's effect on the link: its variables, `estimate`, `se`, `lower` and `upper`.

        `term` is a label such as "s(x)"; for a smooth with a factor `by`, that gives all levels.
        The rows are `at`, which is values or a table, or else a grid of `n` points along each
        numeric variable. A `simultaneous` band holds for all rows at once.

        `se` is that of `predict(type="terms")`. The pointwise band is `estimate ± z·se`.
        """
        return self._term_table(term, at, n, level=level, simultaneous=simultaneous)

    def derivative(
        self,
        term: str,
        *,
        order: int = 1,
        simultaneous: bool = False,
        level: float = 0.95,
        at: Any = None,
        n: int | None = None,
        along: str | None = None,
    ) -> pd.DataFrame:
        """A term's exact derivative, with the arguments and columns of `partial_dependence`.

        `along` names the variable, if the term has several. The unit of a time is a day.
        """
        return self._term_table(
            term, at, n, level=level, simultaneous=simultaneous, order=order, along=along
        )

    def plot_decomposition(
        self, data: Any = None, y: Any = None, *, weights: Any = None
    ) -> "Figure":
        """A Matplotlib figure of the overall fit, above a panel for each term. It is not shown.

        The overall fit runs along the first smooth's variable, with other numbers at their medians
        and factors at their commonest level. `data` adds the observations; without it, held values
        and rugs come from what the fit remembers. Large data is sampled, the same way each time.
        """
        from batten import plot

        return plot.decomposition(plot.Scene.of(self.solution, self.inputs, data, y, weights))

    def plot_diagnostics(self, data: Any, y: Any = None, *, weights: Any = None) -> "Figure":
        """A Matplotlib figure of four views of the residuals. It is not shown.

        They are observed against fitted, residuals against fitted, a histogram and a normal Q-Q
        plot. Beyond the Gaussian family they use quantile residuals, wherever the family has a
        distribution, so that a right model looks right.
        """
        from batten import plot

        return plot.diagnostics(plot.Scene.of(self.solution, self.inputs, data, y, weights))

    def report(
        self, path: str | PathLike[str], data: Any = None, y: Any = None, *, weights: Any = None
    ) -> None:
        """Write the summary, plots and checks as one HTML file that needs no network.

        Diagnostics and checks need `data`. An old file is replaced only by a complete new one.
        """
        from batten import plot

        with storage.replacing(path) as file:
            scene = plot.Scene.of(self.solution, self.inputs, data, y, weights)
            checks = self.check(data, y, weights=weights) if scene.has_response else None
            file.write(plot.report(scene, self.summary(), checks).encode())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model for `batten.load`. An old file is replaced only by a complete new one."""
        storage.save(self, path)

    def _term_table(self, term: str, at: Any, n: int | None, **options: Any) -> pd.DataFrame:
        terms = inference.find_terms(self.solution.design, term)
        rows = inference.term_grid(self.solution.design, terms, at, n)
        return inference.term_table(self.solution, terms, rows, **options)

    def _frames(self, effect: Effect, new: Any) -> Batches[Frame]:
        schema = self.solution.design.schema
        return self.inputs.open(new).frames(effect.reader, schema, effect.fixed)

    def _effect(self, exclude: Collection[str]) -> Effect:
        if exclude is None or not len(exclude):
            return self._whole
        labels = (exclude,) if isinstance(exclude, str) else tuple(exclude)
        if (effect := self._last_part.get(labels)) is None:
            self._last_part.clear()
            effect = self._last_part[labels] = self._whole.without(labels)
        return effect

    @cached_property
    def _last_part(self) -> dict[tuple[str, ...], Effect]:
        """A service leaves out the same terms with every row."""
        return {}

    @cached_property
    def _whole(self) -> Effect:
        return Effect.whole(self.solution)


storage.register(GAM=GAM)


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
