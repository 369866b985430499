"""Rows that come with their response or their weights, and the residuals of those rows."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from batten.common import Array, Mask, generator, warn
from batten.data import Batches
from batten.design import Frame, Inputs, Reader, Response, RowWise, apart, is_apart, weights_apart
from batten.formula import Variable
from batten.inference.effect import Effect


def observed(
    effect: Effect,
    inputs: Inputs,
    data: Any,
    y: Any = None,
    weights: Any = None,
    series: Variable | None = None,
) -> Batches[Frame]:
    """Frames with their response and weights: by default, from the columns that the fit used."""
    response, columns = apart(y)
    if not response and is_apart(inputs.response[0]):
        raise ValueError("The model was fitted with y apart from the data, so give y here too.")
    return _frames(effect, inputs, data, response or inputs.response, columns, weights, series)


def innovations(
    effect: Effect, inputs: Inputs, data: Any, y: Any = None, weights: Any = None
) -> Batches[Frame]:
    """`observed` frames, whose rows are linked to those before if the fit had AR(1) residuals."""
    serial = inputs.serial
    frames = observed(effect, inputs, data, y, weights, serial.series if serial else None)
    return frames.carry(serial.last_row, serial.linked) if serial else frames


def weighted(effect: Effect, inputs: Inputs, new: Any, weights: Any = None) -> Batches[Frame]:
    """Frames with their weights, which for cbind(successes, failures) are the trials."""
    has_trials = weights is None and len(inputs.response) == 2
    if has_trials and is_apart(inputs.response[0]):
        raise ValueError("Give the number of trials in each new row as weights=.")
    return _frames(effect, inputs, new, inputs.response if has_trials else (), {}, weights)


def residuals(effect: Effect, frames: Batches[Frame], kind: str, seed: Any) -> Array:
    fit = effect.fit
    usable, y, weights, eta = gathered(effect, frames)
    result = np.full(len(usable), np.nan)
    rng = generator(seed)
    result[usable] = fit.family.residuals(y, eta, weights, fit.scale, str(kind), rng)
    return result


def gathered(effect: Effect, frames: Batches[Frame]) -> tuple[Mask, Array, Array, Array]:
    """Which rows are usable, and the response, weights and eta of those.

    Random numbers are drawn for these in one run, so that they do not depend on the chunks.
    """
    table = RowWise(partial(_fitted, effect), effect.fit.design.layout.piece_rows).over(frames)
    usable = ~np.isnan(table[:, 0])
    columns = table[usable].T
    return usable, columns[0], columns[1], columns[2:]


def _fitted(effect: Effect, frame: Frame) -> Array:
    return np.column_stack([*frame.response(), *effect.eta(frame)[0]])


def _frames(
    effect: Effect,
    inputs: Inputs,
    data: Any,
    response: tuple[Variable, ...],
    columns: dict[str, Any],
    weights: Any,
    series: Variable | None = None,
) -> Batches[Frame]:
    constant = isinstance(weights, Real)
    if constant and not 0 < weights < np.inf:
        raise ValueError(f"weights must be positive and finite, not {weights!r}.")
    weight, weight_columns = weights_apart(None if constant else weights)
    if weights is None and inputs.weights and is_apart(inputs.weights):
        warn("The model was fitted with weights, and these rows are given 1. Pass weights= too.")
    elif weights is None:
        weight = inputs.weights
    new = inputs.open(data, columns | weight_columns)
    for variable in (*response, *filter(None, [weight])):
        for name in variable.expression.columns:
            if new.renamed.get(name, name) not in (*new.source.names, *columns, *weight_columns):
                keyword = "y" if variable in response and len(response) == 1 else "weights"
                raise ValueError(f"The data has no column {name!r}. Add it, or give {keyword}=.")
    fit = effect.fit
    variables = {**effect.reader.variables, series: "label"} if series else effect.reader.variables
    reader = Reader(variables, Response(response, fit.family) if response else None, weight)
    frames = new.frames(reader, fit.design.schema, effect.fixed)
    return frames.map(partial(_times_weight, float(weights))) if constant else frames


def _times_weight(weight: float, frame: Frame) -> Frame:
    return replace(frame, weights=weight * frame.row_weights())
