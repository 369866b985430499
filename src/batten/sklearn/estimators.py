"""The two estimators, and scikit-learn's conventions for their input."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import date
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from batten.common import Array, BattenWarning
from batten.data import Column, Numbers, Source, Want, open_source
from batten.design import RowWise, apart, weights_apart
from batten.families import Binomial, Family, resolve
from batten.fitting import Specification, fit_source, specify
from batten.inference import Effect
from batten.model import GAM
from batten.sklearn.formulas import Features, without
from batten.sklearn.unseen import averaged_eta, unseen_factors

# What `.` needs for each coefficient that no penalty holds: rows; or, in a classifier, rows of the
# rarest class and overlap between the classes. Without overlap it takes long, and then separates.
_ROWS_EACH, _RAREST_ROWS_EACH, _OVERLAP_EACH = 4, 10, 20
_OPTIONS = ("method", "basis", "knots", "select", "gamma", "smoothing_params")


@dataclass(eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    formula: str | Sequence[Any] | None = None
    family: str | Family | None = None
    _: KW_ONLY
    link: str | None = None
    method: str = "REML"
    basis: str | None = None
    knots: Mapping[Any, Any] | None = None
    select: bool = False
    gamma: float = 1.0
    smoothing_params: Any = None

    def _table(self, X: Any, reset: bool) -> Any:
        """Data frames, and arrays that hold text or dates, keep their types."""
        if not hasattr(X, "columns"):
            X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            cells = np.ravel(X) if isinstance(X, np.ndarray) and X.dtype.kind in "OU" else ()
            dtype = None if any(isinstance(cell, str | date) for cell in cells) else "numeric"
            X = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _room(self, features: Features) -> float:
        """The most coefficients that an automatic formula may leave unpenalised."""
        return len(features.weights) / _ROWS_EACH

    def _fit(self, X: Any, y: Any, sample_weight: Any, family: Family, targets: Array) -> GAM:
        """Not by `gam`, which can neither take a column out of a smooth nor put a floor under λ."""
        weights = _weights(sample_weight, len(y))
        response, y_columns = apart(y)
        weight, weight_columns = weights_apart(None if sample_weight is None else weights)
        source = open_source(self._table(X, reset=True), y_columns | weight_columns)
        options = {name: getattr(self, name) for name in _OPTIONS}

        def specified(formula: Any, **changes: Any) -> Specification:
            chosen = options | changes
            return specify(
                formula, source.names, family, response=response, weights=weight, **chosen
            )

        given = specified("." if self.formula is None else self.formula)
        wants = {name: want for name, want in given.reader.wants.items() if name in source.names}
        rows = weights > 0
        columns = {name: column.take(rows) for name, column in _complete(source, wants).items()}
        features = Features(columns, weights[rows], targets[rows], max(targets.shape[1] - 1, 1))
        if self.formula is not None:
            return _fitted(given, source, features.constant)
        if plain := features.plain_formula(self._room(features)):
            with warnings.catch_warnings(action="ignore", category=BattenWarning):
                model = _fitted(specified(plain), source)
            if model.converged and not model.solution.separated:
                return model
        shrunken = specified(features.shrunken_formula(), select=True, knots=None)
        if is_classifier(self):  # separable classes would take λ to 0, and probabilities to 0 or 1
            smoothing = replace(shrunken.smoothing, bounds=(features.least_lambda(), np.inf))
            shrunken = replace(shrunken, smoothing=smoothing)
        return _fitted(shrunken, source)

    def _response(self, X: Any) -> Array:
        check_is_fitted(self)
        fit, new = self.model_.solution, self.model_.inputs.open(self._table(X, reset=False))
        whole = Effect.whole(fit)
        (frame,) = new.frames(whole.reader, fit.design.schema, fixed=())
        if frame.positions is not None:
            _complete(new.source, {new.renamed.get(n, n): w for n, w in whole.reader.wants.items()})
        eta = partial(averaged_eta, whole, unseen_factors(frame))
        return np.asarray(fit.family.response(RowWise(eta, fit.design.layout.piece_rows)(frame).T))


@dataclass(eq=False, repr=False)
class GAMRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A generalized additive model as a scikit-learn regressor.

    Parameters
    ----------
    formula
        The right side only, such as ``"s(age) + region"`` or ``"s(0) + te(1, 2)"``. Unset, it is
        ``"."``, with every term penalised where there are too few rows for that.
    family, link, method, basis, knots, select, gamma, smoothing_params
        As in ``batten.gam``.

    Attributes
    ----------
    model_
        The fitted ``batten.GAM``, with its summary, intervals and plots.
    n_features_in_, feature_names_in_
        The number of columns in ``fit``, and their names if they had any.
    """

    family: str | Family | None = "gaussian"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array or a data frame of numbers, dates and labels, with none missing."""
        y = validate_data(self, y=y, y_numeric=True)
        family = resolve(self.family, self.link)
        if family.labelled:
            raise ValueError(f"The {family.name} family predicts classes. Use GAMClassifier.")
        self.model_ = self._fit(X, y, sample_weight, family, y[:, None])
        return self

    def predict(self, X: Any) -> Array:
        """The mean of each row, or its quantile in that family."""
        response = self._response(X)
        return response if response.ndim == 1 else response[:, 0]


@dataclass(eq=False, repr=False)
class GAMClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A generalized additive model as a scikit-learn classifier, of two classes or more.

    Parameters
    ----------
    formula
        The right side only, such as ``"s(age) + region"`` or ``"s(0) + te(1, 2)"``. Unset, it is
        ``"."``, with every term penalised where a class has few rows or the classes separate.
    family
        Unset: ``"binomial"`` for two classes, ``"multinomial"`` for more. Also ``"ordinal"``.
    link, method, basis, knots, select, gamma, smoothing_params
        As in ``batten.gam``.

    Attributes
    ----------
    model_
        The fitted ``batten.GAM``, with its summary, intervals and plots.
    classes_
        The classes, sorted, in the order of the columns of ``predict_proba``.
    n_features_in_, feature_names_in_
        The number of columns in ``fit``, and their names if they had any.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array or a data frame of numbers, dates and labels, with none missing."""
        y = validate_data(self, y=y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        totals = np.bincount(codes, _weights(sample_weight, len(y)))
        seen = np.flatnonzero(totals)
        if len(seen) < 2:
            raise ValueError("y has only one class with any weight. Add rows of another class.")
        family = resolve(self.family or ("multinomial" if seen[2:].size else "binomial"), self.link)
        if not (family.labelled or isinstance(family, Binomial)):
            raise ValueError(f"The {family.name} family predicts numbers. Use GAMRegressor.")
        labels = pd.Categorical.from_codes(codes, [str(label) or "''" for label in classes])
        self.model_ = self._fit(X, labels, sample_weight, family, codes[:, None] == seen)
        self.classes_, self._seen = classes, seen
        return self

    def predict_proba(self, X: Any) -> Array:
        """(n, classes): the probability of each of `classes_`."""
        response = self._response(X)
        probabilities = np.zeros((len(response), len(self.classes_)))
        both = np.column_stack([1 - response, response]) if response.ndim == 1 else response
        probabilities[:, self._seen] = both
        return probabilities

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _room(self, features: Features) -> float:
        rarest = float((features.weights @ features.targets).min())
        return min(rarest / _RAREST_ROWS_EACH, features.overlap() / _OVERLAP_EACH)


def _weights(sample_weight: Any, rows: int) -> Array:
    weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be {rows} finite numbers, none of them negative.")
    if (count := np.count_nonzero(weights)) < 2:
        raise ValueError(f"A fit needs 2 rows of weight above zero, and has {count} sample(s).")
    return weights


def _complete(source: Source, wants: Mapping[str, Want]) -> dict[str, Column]:
    """Leaving rows out, as `gam` does, would spoil a score in silence."""
    (chunk,) = source.read(wants)
    for name, column in chunk.columns.items():
        bad = ~np.isfinite(column.values) if isinstance(column, Numbers) else column.missing()
        if bad.any():
            raise ValueError(
                f"Column {name!r} is missing (NaN) or infinite at row {bad.argmax()}. "
                "Correct it, or put an imputer such as SimpleImputer before this step."
            )
    return chunk.columns


def _fitted(specification: Specification, source: Source, constant: Collection[str] = ()) -> GAM:
    formula = without(specification.formula, constant)
    fit = fit_source(replace(specification, formula=formula), source, lambda: None)
    return GAM(formula.text, fit, specification.inputs(source.names, source.positional))
