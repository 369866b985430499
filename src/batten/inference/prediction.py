"""Predictions for new rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from batten.common import Array, suggestion
from batten.design import Frame, NewData, RowWise
from batten.inference.effect import Effect

_TYPES = ("response", "link", "terms", "lpmatrix")


class Prediction(NamedTuple):
    """Predictions and their standard errors, on the same scale."""

    values: Any
    se: Any


def predict(effect: Effect, new: NewData, kind: str, se: bool, index: Any = None) -> Any:
    """`index` labels the rows of a table of terms."""
    if kind not in _TYPES:
        raise ValueError(f"Unknown type {kind!r}. {suggestion(str(kind), _TYPES)}")
    design = effect.fit.design
    frames = new.frames(effect.reader, design.schema, effect.fixed)
    rows = design.layout.piece_rows
    if kind == "lpmatrix":
        if se:
            raise ValueError("A model matrix has no standard errors. Leave se out, or change type.")
        return RowWise(effect.matrix, rows).over(frames)
    if kind == "terms":
        both = RowWise(partial(_terms, effect.by_block, se), rows).over(frames)
        labels = [placed.term.label for part in effect.by_block for placed in part.terms]
        results = [pd.DataFrame(both[:, j], index, labels) for j in range(1 + se)]
    else:
        function = _link if kind == "link" else _response
        both = RowWise(partial(function, effect, se), rows).over(frames)
        results = [np.ascontiguousarray(both[:, j]) for j in range(1 + se)]
    return Prediction(*results) if se else results[0]


# Each of these gives (n, 1 + se, ...): the values, then their standard errors.


def _link(effect: Effect, se: bool, frame: Frame) -> Array:
    eta, covariance = effect.eta(frame, se)
    parts = [eta.T] if covariance is None else [eta.T, _root(covariance.diagonal())]
    both = np.stack(parts, axis=1)
    return both[:, :, 0] if len(eta) == 1 else both


def _response(effect: Effect, se: bool, frame: Frame) -> Array:
    eta, covariance = effect.eta(frame, se)
    values = effect.fit.family.response(eta)
    if covariance is None:
        return values[:, None]
    slope = effect.fit.family.response_slope(eta)
    variance = np.einsum("an...,abn,bn...->n...", slope, covariance, slope)
    return np.stack([values, _root(variance)], axis=1)


def _terms(parts: list[Effect], se: bool, frame: Frame) -> Array:
    """Each part is one term, or all the levels of a smooth's `by`, of which a row has only one."""
    result, done = np.zeros((frame.size, 1 + se, sum(len(part.terms) for part in parts))), 0
    for part in parts:
        own = _link(part, se, frame)
        for term, _, _ in part.terms:
            by = term.smooth.by if term.smooth and term.level is not None else None
            rows = slice(None) if by is None else np.flatnonzero(frame.codes(by) == term.level)
            result[rows, :, done] = own[rows] if own.ndim == 2 else own[rows, :, term.predictor]
            done += 1
    return result


def _root(variance: Array) -> Array:
    return np.sqrt(np.maximum(variance, 0))
