"""The linear predictor of rows that hold a level which the training fold lacked."""

from dataclasses import replace
from typing import cast

import numpy as np

from batten.common import Array, warn
from batten.data import Labels
from batten.design import Factor, Frame
from batten.formula import Variable
from batten.inference import Effect


def unseen_factors(frame: Frame) -> list[Variable]:
    """The factors that have a new level in these rows, with a warning for each."""
    unseen = []
    for variable, column in frame.columns.items():
        if isinstance(column, Labels) and (count := np.count_nonzero(column.codes < 0)):
            unseen.append(variable)
            warn(
                f"{variable.text!r} has a level that the fit never saw in {count} of the rows, "
                f"first at {frame.locate(int(column.codes.argmin()))}. Its average effect is used."
            )
    return unseen


def averaged_eta(whole: Effect, unseen: list[Variable], frame: Frame) -> Array:
    """(n, K). A new level has its factor's average effect, which for a random effect is zero."""
    parts = [whole]
    if whole.fixed.intersection(unseen):  # term by term, the work adds up instead of multiplying
        parts = [Effect.of(whole.fit, [term]) for term in whole.terms]
        parts.append(Effect(whole.fit, (), whole.offsets))
    etas = (_averaged(part, frame, [v for v in unseen if v in part.fixed]) for part in parts)
    return np.transpose(sum(etas))


def _averaged(effect: Effect, frame: Frame, factors: list[Variable]) -> Array:
    """The average over each of these factors' levels, weighted as in the training rows."""
    if not factors:
        return effect.eta(frame)[0]
    variable, *others = factors
    eta, unseen = _averaged(effect, frame, others), frame.codes(variable) < 0
    rows, factor = frame.where(unseen), cast(Factor, effect.fit.design.schema.variables[variable])
    eta[:, unseen], total = 0, sum(factor.counts.values())
    for code, level in enumerate(factor.levels):
        columns = rows.columns | {variable: Labels(np.full(rows.size, code), factor.levels)}
        share = factor.counts[level] / total
        eta[:, unseen] += share * _averaged(effect, replace(rows, columns=columns), others)
    return eta
