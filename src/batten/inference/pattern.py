"""Tests for a pattern left in the residuals along the variables of each smooth.

One pass adds up the rows' scores in fine quantile bins. If the model is right, each bin's sum is
noise of a known variance. Bins are then merged by halves, so that broad patterns show too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from batten.common import Array
from batten.data import Batches, serial_blas
from batten.design import Design, Frame, Placed, Term
from batten.engine import Fit, Observations
from batten.formula import Variable
from batten.inference.sizes import is_exact

SIGNIFICANT = 1e-3
_MOST_BINS = 2**10  # for one curve or surface
_MOST_BINS_IN_ALL = 2**16  # for all levels of a smooth


class Pattern(NamedTuple):
    p_value: float  # over all of the smooth's variables, together and apart
    along: dict[Variable, float]  # the p-value of each by itself


class Pearson(NamedTuple):
    """Sums over the squared Pearson residuals."""

    rows: float
    total: float
    squares: float


def patterns(
    fit: Fit, frames: Batches[Frame], terms: Sequence[Placed]
) -> tuple[dict[str, Pattern], Pearson]:
    """The pattern along each of `terms`, which are smooths with a basis, by label."""
    views = [_views(fit.design, placed.term) for placed in terms]
    binnings = tuple(dict.fromkeys(binning for own in views for binning in own))
    pieces = frames.split(partial(_pieces, fit.design.layout.piece_rows))
    with serial_blas():
        pearson, *binned = pieces.fold(partial(_sums, fit, binnings), _add)
    sums, found = dict(zip(binnings, binned, strict=True)), {}
    for (term, _, columns), own in zip(terms, views, strict=True):
        freedoms = [float(fit.freedom[columns].sum())] + [0.0] * (len(own) - 1)
        p_values = {
            binning.variables: _p_value(sums[binning][:, term.level or 0], freedom)
            for binning, freedom in zip(own, freedoms, strict=True)
        }
        if is_exact(fit):
            p_values = dict.fromkeys(p_values, 1.0)
        along = {variables[0]: p for variables, p in p_values.items() if len(variables) == 1}
        found[term.label] = Pattern(min(min(p_values.values()) * len(own), 1.0), along)
    return found, Pearson(*pearson)


@dataclass(frozen=True)
class _Binning:
    block: int
    variables: tuple[Variable, ...]
    shape: tuple[int, ...]  # the levels of a `by`, those of other factors, and each variable's bins

    def sums(self, design: Design, frame: Frame, scores: Array) -> Array:
        """(4, *shape), from the (4, K, n) scores, their variances, and the squares of both."""
        block = design.layout.blocks[self.block]
        cell, values = np.zeros(frame.size, np.intp), scores[:, block.predictor]
        for variable, levels in block.factors:
            codes = frame.codes(variable)
            cell, values = cell * levels + np.maximum(codes, 0), values * (codes >= 0)
        for variable, _ in block.multipliers:
            values = values * frame.numbers(variable) ** np.array([[1], [2], [2], [4]])
        for variable, bins in zip(self.variables, self.shape[2:], strict=True):
            sample = design.schema.samples[variable,]
            ranks = np.linspace(0, bins - 0.5, len(sample))
            cell = cell * bins + np.interp(frame.numbers(variable), sample, ranks).astype(np.intp)
        sums = [np.bincount(cell, row, prod(self.shape)) for row in values]
        return np.reshape(sums, (len(sums), *self.shape))


def _views(design: Design, term: Term) -> list[_Binning]:
    """All of the term's variables together, and then each alone, unless that is a main effect."""
    block = design.layout.blocks[term.block]
    variables = tuple(variable for curve in block.curves for variable in curve.variables)
    counts = [levels for _, levels in block.factors]
    by_levels = 1 if term.level is None else counts.pop(0)
    most = max(min(_MOST_BINS, _MOST_BINS_IN_ALL // (by_levels * prod(counts))), 16)
    is_interaction = term.smooth is not None and term.smooth.kind == "ti"
    alone = [] if len(variables) == 1 or is_interaction else [(v,) for v in variables]

    def binning(view: tuple[Variable, ...]) -> _Binning:
        bins = 2 ** max((most.bit_length() - 1) // len(view), 1)
        return _Binning(term.block, view, (by_levels, prod(counts), *[bins] * len(view)))

    return [binning(view) for view in [variables, *alone]]


def _pieces(rows: int, frame: Frame) -> list[Frame]:
    return list(frame.pieces(rows)) or [frame]


def _add(first: list[Array], second: list[Array]) -> list[Array]:
    return [a + b for a, b in zip(first, second, strict=True)]


@np.errstate(all="ignore")
def _sums(fit: Fit, binnings: Sequence[_Binning], frame: Frame) -> list[Array]:
    design, family = fit.design, fit.family
    piece = Observations.of(design.layout, frame)
    eta = piece.rows.eta(fit.raw_coefficients)
    here = family.expand(piece.y, eta, piece.weights, expected=True)
    scores = np.array([here.gradient, here.hessian.diagonal().T])
    scores = np.concatenate([scores, scores**2])
    rows = frame.between(frame.size - len(piece.y), frame.size)  # under AR(1), all but the first
    mean, variance = family.moments(eta)
    squares = piece.weights * (piece.y - mean) ** 2 / variance
    pearson = np.array([rows.size, squares.sum(), squares @ squares])
    return [pearson, *(binning.sums(design, rows, scores) for binning in binnings)]


def _p_value(sums: Array, freedom: float) -> float:
    """The least p-value over all resolutions, times their number.

    The statistic sums the products of different rows' scores within each bin (Zheng, 1996), whose
    mean is zero however uneven the noise. They are divided by the variance expected or that seen,
    whichever is larger, so that neither outliers nor rare events raise an alarm. A bin of many
    rows adds one degree of freedom, of which the smooth's own `freedom` has absorbed some.
    """
    if not sums[2].sum() > 0:
        return 1.0
    dispersion, p_values = sums[2].sum() / sums[1].sum(), []
    while sums.shape[-1] > 1:
        score, expected, seen, squares = sums[:, sums[3] > 0]
        excess = ((score**2 - seen) / np.maximum(seen, dispersion * expected)).sum()
        df = max((1 - squares / expected**2).sum(), 1)
        absorbed = min(freedom / len(score), 1) / 2
        p_values.append(chdtrc(df * (1 - absorbed), max(df + excess, 0)))
        for axis in range(2, sums.ndim):
            sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], 2), axis)
    return float(min(min(p_values) * len(p_values), 1))
