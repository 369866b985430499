"""Tests that a coefficient or a smooth is zero."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from batten.common import Array
from batten.design import Placed
from batten.engine import Fit
from batten.inference.chi_square import upper_tail
from batten.inference.freedom import reference_freedom, residual_df
from batten.inference.sizes import basis_size

_MOST_EXACT_LEVELS = 500  # of a tail, whose exact test costs their cube
_NEGLIGIBLE = 1e-9  # an eigenvalue, against the largest
_RIDGE = 1e-13


class _Test(NamedTuple):
    """Under the null hypothesis, each of the statistics is Σ weights · χ²(counts)."""

    statistics: Array
    ref_df: float
    weights: Array
    counts: Array


@np.errstate(all="ignore")
def parametric_table(fit: Fit) -> pd.DataFrame:
    """Wald tests, against Student's t if the scale is estimated and otherwise the normal."""
    reported = fit.design.centring.reported
    parametric = [placed for placed in fit.design.placed if placed.term.smooth is None]
    rows = [j for _, _, columns in parametric for j in range(columns.start, columns.stop)]
    estimate = reported(fit.coefficients)[rows]
    se = np.sqrt(fit.scale * reported(reported(fit.inverse.entries.dense).T).diagonal()[rows])
    p_value = 2 * special.stdtr(residual_df(fit), -abs(estimate / se))
    return pd.DataFrame(
        {"estimate": estimate, "se": se, "statistic": estimate / se, "p_value": p_value},
        index=[name for placed in parametric for name in placed.term.names],
    )


def smooth_table(fit: Fit) -> pd.DataFrame:
    """The statistic is an F if the scale is estimated, and otherwise a χ²."""
    reference, rows = reference_freedom(fit), {}
    for placed in fit.design.placed:
        term, _, columns = placed
        if term.smooth is None:
            continue
        test = _test(fit, placed, float(reference[columns].sum()))
        statistics = test.statistics / max(fit.scale, 1e-200)
        tails = [upper_tail(s, test.weights, test.counts, residual_df(fit)) for s in statistics]
        shown = statistics.mean() / (max(test.ref_df, 1) if fit.family.has_scale else 1)
        edf = fit.freedom[columns].sum()
        rows[term.label] = basis_size(fit.design, term), edf, test.ref_df, shown, np.mean(tails)
    names = ["k", "edf", "ref_df", "statistic", "p_value"]
    return pd.DataFrame(list(rows.values()), list(rows), names, float).astype({"k": int})


def _test(fit: Fit, placed: Placed, ref_df: float) -> _Test:
    columns = placed.columns
    if not placed.term.size:
        return _untestable()
    if not fit.penalty[columns].all():
        return _wald_test(fit, columns, ref_df)
    if columns.start >= len(fit.information.dense) and placed.term.size > _MOST_EXACT_LEVELS:
        return _tail_test(fit, columns)
    return _variance_test(fit, placed)


def _untestable() -> _Test:
    """For a term of which other terms leave nothing."""
    return _Test(np.zeros(1), 0, np.ones(1), np.ones(1))


def _wald_test(fit: Fit, columns: slice, ref_df: float) -> _Test:
    """fᵀ V⁻ f, for the term's values f and an inverse of fractional rank (Wood, 2013b)."""
    values, vectors = np.linalg.eigh(fit.inverse.entries.dense[columns, columns])
    values = np.maximum(values, 1e-30 * values[-1])
    root = vectors * np.sqrt(values)
    sizes, directions = np.linalg.eigh(root.T @ fit.information.dense[columns, columns] @ root)
    scores = (fit.coefficients[columns] @ vectors / np.sqrt(values) @ directions)[::-1]
    rank = float(np.clip(ref_df, 1, max((sizes > 1e-14 * sizes[-1]).sum(), 1)))
    whole, part = int(rank), rank % 1
    statistic = scores[:whole] @ scores[:whole]
    if not part:
        return _Test(np.array([statistic]), rank, np.ones(1), np.array([rank]))
    # The sign of an eigenvector is arbitrary, so both signs of the cross term are tested.
    cross = np.sqrt(2 * part * (1 - part)) * scores[whole - 1] * scores[whole]
    statistics = statistic + part * scores[whole] ** 2 + np.array([cross, -cross])
    larger = (1 + part + np.sqrt(1 - part**2)) / 2
    weights = np.array([1, larger, 1 + part - larger])
    return _Test(statistics, rank, weights, np.array([whole - 1.0, 1, 1]))


def _variance_test(fit: Fit, placed: Placed) -> _Test:
    """The likelihood ratio βᵀV⁻¹β of a term that its penalty can make zero (Wood, 2013a).

    Under the null hypothesis, β varies with the noise and with the other random effects.
    """
    columns, others = placed.columns, np.zeros(fit.design.size)
    for term, _, own in fit.design.placed:
        if term.kind == "random" and not term.k and term is not placed.term:
            others[own] = fit.penalty[own]
    rows = fit.inverse.times(np.eye(placed.term.size, fit.design.size, columns.start))
    covariance = _beside_random(fit, columns, others) if others.any() else rows[:, columns]
    root = linalg.cholesky(covariance, lower=True)
    rows = linalg.solve_triangular(root, rows, lower=True)
    scores = linalg.solve_triangular(root, fit.coefficients[columns], lower=True)
    weights = np.linalg.eigvalsh((fit.information.times(rows) + rows * others) @ rows.T)
    weights = weights[weights > _NEGLIGIBLE * abs(weights[-1])]
    if not weights.size:
        return _untestable()
    return _Test(np.array([scores @ scores]), len(weights), weights, np.ones(len(weights)))


def _beside_random(fit: Fit, columns: slice, others: Array) -> Array:
    """The V of that statistic when random effects with the penalties `others` join the noise."""
    kept = np.flatnonzero(others == 0)
    rows = fit.information.times(np.equal.outer(kept, range(len(others))).astype(float))
    variances = np.divide(1, others, out=np.zeros_like(others), where=others > 0)
    precision = rows[:, kept] + (rows * variances) @ rows.T
    precision += np.diag(fit.penalty[kept] + _RIDGE * precision.diagonal())
    own = (kept >= columns.start) & (kept < columns.stop)
    return np.asarray(linalg.cho_solve(linalg.cho_factor(precision), np.diag(own)[:, own])[own])


def _tail_test(fit: Fit, columns: slice) -> _Test:
    """The same in time linear in the levels, against the scaled χ² with the right two moments.

    The weights are the eigenvalues of I − λV, which is a diagonal less a matrix of low rank.
    """
    information, beta, head = fit.information, fit.coefficients[columns], slice(columns.start)
    shared = beta @ information.border
    rest = information.dense + np.diag((fit.penalty + fit.ridge)[head])
    statistic = beta**2 @ fit.inverse.tail - shared @ np.linalg.solve(rest, shared)
    diagonal = information.tail / fit.inverse.tail
    low = fit.inverse.root()[columns] * np.sqrt(fit.penalty[columns, None])
    lost = np.vecdot(low, low)
    mean = (diagonal - lost).sum()
    squares = diagonal @ (diagonal - 2 * lost) + np.square(low.T @ low).sum()
    rank = len(beta) - bool(len(rest))
    return _Test(
        np.array([statistic]), rank, np.array([squares / mean]), np.array([mean**2 / squares])
    )
