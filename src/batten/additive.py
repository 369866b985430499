"""A front for arrays and term objects, whose result keeps the rows that it was fitted to."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from batten.common import Array
from batten.data import Numbers, open_source
from batten.design import Design, Placed
from batten.entry import gam
from batten.formula import ParametricTerm, SmoothTerm
from batten.inference import basis_size, term_grid
from batten.model import GAM


@dataclass(frozen=True, repr=False)
class SmoothBasis:
    """The centred basis of one fitted smooth."""

    design: Design
    placed: Placed

    @property
    def n_basis(self) -> int:
        """The number of functions before centring, which takes one away."""
        return basis_size(self.design, self.placed.term)

    def basis_matrix(self, x: Any) -> Array:
        """A row for each of `x`. Times the smooth's coefficients, it gives the term."""
        return self.design.matrix(term_grid(self.design, [self.placed], at=x), self.placed)


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveGAMResult:
    """What `fit_additive_gam` gives. `model` is the `GAM`, with all its inference and plots.

    Dicts are keyed by a smooth's label, such as "s(0)".
    """

    model: GAM
    X: Any
    y: Array
    weights: Array | None
    smooth_terms: list[SmoothTerm]
    parametric_terms: list[ParametricTerm]

    def __repr__(self) -> str:
        return f"AdditiveGAMResult({self.model.formula!r}, edf={self.total_edf_:.2f})"

    def predict(self, new: Any, **options: Any) -> Any:
        """The same as `GAM.predict`."""
        return self.model.predict(new, **options)

    @property
    def parametric_coef(self) -> Array:
        """The intercept, and then the coefficients of the parametric terms."""
        return self.model.coefficients[: self._parametric_size]

    @property
    def smooth_coef(self) -> dict[str, Array]:
        """The coefficients that go with `smooth_bases`."""
        coefficients = self.model.coefficients
        return {label: coefficients[placed.columns] for label, placed in self._smooths.items()}

    @property
    def smooth_bases(self) -> dict[str, SmoothBasis]:
        """`smooth_bases[label].basis_matrix(x) @ smooth_coef[label]` is that term at `x`."""
        design = self.model.solution.design
        return {label: SmoothBasis(design, placed) for label, placed in self._smooths.items()}

    @property
    def lambda_values(self) -> dict[str, float]:
        """Each smoothing parameter."""
        labels = self.model.solution.design.penalties.labels
        return dict(zip(labels, self.model.smoothing_params.tolist(), strict=True))

    @property
    def edf_values(self) -> dict[str, float]:
        """Each smooth's effective degrees of freedom."""
        return self.model.edf

    @cached_property
    def fitted_values(self) -> Array:
        """The prediction for each row of `X`."""
        return np.asarray(self.model.predict(self.X))

    @property
    def residuals(self) -> Array:
        """`y` less the fitted values."""
        return self.y - self.fitted_values

    @property
    def r_squared(self) -> float:
        """The share of the weighted variance of `y` that is explained."""
        totals = self.model.solution.totals
        return 1 - totals.deviance / totals.null_deviance if totals.null_deviance > 0 else np.nan

    @property
    def gcv_score(self) -> float:
        """n · RSS / (n − edf)², whichever method chose λ."""
        return self.n_obs_ * self.model.scale / max(self.n_obs_ - self.total_edf_, 1e-10)

    @property
    def total_edf_(self) -> float:
        """The effective degrees of freedom of the whole model."""
        return self.model.edf_total

    @property
    def n_obs_(self) -> int:
        """The number of rows fitted."""
        return int(self.model.n_obs)

    @property
    def n_smooth_terms_(self) -> int:
        """The length of `smooth_terms`."""
        return len(self.smooth_terms)

    @property
    def n_parametric_terms_(self) -> int:
        """The length of `parametric_terms`. The intercept does not count."""
        return len(self.parametric_terms)

    @property
    def X_train(self) -> Array:
        """The model matrix, built each time it is asked for."""
        return np.asarray(self.model.predict(self.X, type="lpmatrix"))

    @property
    def X_parametric(self) -> Array:
        """The columns of the model matrix that go with `parametric_coef`."""
        return self.X_train[:, : self._parametric_size]

    def summary(self) -> str:
        """The model's summary, then each smooth's basis, size and λ, and the residuals."""
        lines = [str(self.model.summary()), "", "Bases"]
        diagonals = self.model.solution.design.penalties.diagonals
        for label, basis in self.smooth_bases.items():
            smooth = basis.placed.term.smooth
            assert smooth is not None
            code = smooth.margins[0].bs
            own = self.model.smoothing_params[diagonals[:, basis.placed.columns].any(axis=1)]
            lines.append(
                f"{label}: basis {_BASIS_NAMES.get(code, code)}, n_basis {basis.n_basis}, "
                f"lambda {', '.join(f'{value:.6g}' for value in own) or 'none'}"
            )
        residuals = self.residuals if self.weights is None else self.residuals[self.weights > 0]
        quartiles = np.nanquantile(residuals, [0, 0.25, 0.5, 0.75, 1])
        spread = zip(("min", "Q1", "median", "Q3", "max"), quartiles, strict=True)
        lines += [
            "\nResiduals",
            f"Sum of squares: {self.model.deviance:.6g}",
            f"Std deviation:  {np.nanstd(residuals):.6g}",
            f"Quartiles:      {', '.join(f'{name} {value:.4g}' for name, value in spread)}",
        ]
        return "\n".join(lines)

    @property
    def _smooths(self) -> dict[str, Placed]:
        return {p.term.label: p for p in self.model.solution.design.placed if p.term.smooth}

    @property
    def _parametric_size(self) -> int:
        return sum(term.size for term in self.model.solution.design.terms if not term.smooth)


_BASIS_NAMES: dict[str | None, str] = {
    "bs": "bspline (bs)",
    "ps": "bspline (ps)",
    "cr": "cubic (cr)",
}


def fit_additive_gam(
    X: Any,
    y: Any,
    smooth_terms: Sequence[SmoothTerm],
    parametric_terms: Sequence[ParametricTerm] | None = None,
    weights: Any = None,
    method: str = "GCV",
) -> AdditiveGAMResult:
    """Fit a Gaussian additive model of the array `y` to the columns of the array or table `X`.

    `weights` is an array, and `method` is as in `gam`. For other families, and for data that
    should not stay in memory, give the same terms to `gam`.
    """
    smooths = _listed("smooth_terms", smooth_terms, SmoothTerm)
    lines = _listed("parametric_terms", parametric_terms, ParametricTerm)
    if not smooths:
        raise ValueError("smooth_terms is empty. Give at least one, such as [SmoothTerm(0)].")
    model = gam([*smooths, *lines], X, y, weights=weights, method=method)
    y, weights = _column(X, y), None if weights is None else _column(X, weights)
    return AdditiveGAMResult(model, deepcopy(X), y, weights, smooths, lines)


def _listed(name: str, terms: Any, kind: type) -> list[Any]:
    listed = list(terms) if np.iterable(terms) else [] if terms is None else [terms]
    if strays := [term for term in listed if not isinstance(term, kind)]:
        raise ValueError(f"{name} holds {strays[0]!r}. Give a list such as [{kind.__name__}(0)].")
    return listed


def _column(X: Any, values: Any) -> Array:
    """An array, or the column of `X` that it names, read as the fit read it."""
    name = values if isinstance(values, str) else "values"
    chunks = open_source(X if name is values else {name: values}).read({name: "number"})
    return np.concatenate([cast(Numbers, chunk.columns[name]).values for chunk in chunks])
