"""A term's effect or its derivative as a table, with pointwise or simultaneous bands."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from batten.common import Array, tail_share
from batten.design import Frame, Placed, RowWise
from batten.engine import Fit
from batten.inference.derivative import differentiated
from batten.inference.effect import Effect
from batten.inference.grid import shown

_DRAWS, _BATCHES = 1000, 10
_MOST_SIMULATED = 3_000_000  # rows × coefficients
_MOST_SIMULATED_ROWS = 20_000


def term_table(
    fit: Fit,
    terms: Sequence[Placed],
    rows: Frame,
    *,
    level: float = 0.95,
    simultaneous: bool = False,
    order: int | None = None,
    along: str | None = None,
) -> pd.DataFrame:
    """The term's variables, `estimate`, `se`, `lower` and `upper`, on the scale of the link.

    `terms` come from `find_terms` and `rows` from `term_grid`. An `order` gives the
    derivative in the variable named `along`.
    """
    term, tail = terms[0].term, tail_share(level)
    effect, at, factor = Effect.of(fit, terms), rows, 1.0
    if order is not None:
        effect, at, factor = differentiated(effect, rows, along, order)

    def moments(piece: Frame) -> Array:
        (eta, covariance), k = effect.eta(piece, covariance=True), term.predictor
        assert covariance is not None
        return np.column_stack([eta[k], np.maximum(covariance[k, k], 0)])

    estimate, variance = RowWise(moments, fit.design.layout.piece_rows)(at).T
    reach = _simultaneous(effect, at, tail) if simultaneous else -ndtri(tail)
    margin = reach * np.sqrt(variance)
    values = np.column_stack([estimate, np.sqrt(variance), estimate - margin, estimate + margin])
    variables = [v for v in rows.columns if v in term.variables or term.level is not None]
    places = pd.DataFrame({v.text: shown(fit.design, rows, v) for v in variables})
    results = pd.DataFrame(factor * values, columns=["estimate", "se", "lower", "upper"])
    return pd.concat(
        [places.rename(columns={name: f"{name}_" for name in results}), results], axis=1
    )


def _simultaneous(effect: Effect, rows: Frame, tail: float) -> float:
    """The number of standard errors within which all rows lie at once.

    It is simulated from the posterior. Šidák's bound serves for a very large table, and for the
    levels of a random effect, for which it is all but exact.
    """
    fit, term = effect.fit, effect.terms[0].term
    bound = float(-ndtri((1 - (1 - 2 * tail) ** (1 / max(rows.size, 1))) / 2))
    own = np.flatnonzero(effect.kept)
    is_large = rows.size * len(own) > _MOST_SIMULATED or rows.size > _MOST_SIMULATED_ROWS
    if is_large or not rows.size or (term.kind == "random" and not term.k):
        return bound
    own = np.union1d(own, fit.design.centring.mixed)
    values, vectors = np.linalg.eigh(fit.scale * fit.inverse.entries.dense[np.ix_(own, own)])
    root = np.zeros((fit.design.size, len(own)))
    root[own] = vectors * np.sqrt(np.maximum(values, 0))
    errors = effect.draws(rows, root)[term.predictor]
    errors /= np.maximum(np.linalg.norm(errors, axis=1, keepdims=True), 1e-300)
    rng, shape = np.random.default_rng(0), (len(own), _DRAWS)
    largest = [abs(errors @ rng.standard_normal(shape)).max(axis=0) for _ in range(_BATCHES)]
    return float(np.clip(np.quantile(largest, 1 - 2 * tail), -ndtri(tail), bound))
