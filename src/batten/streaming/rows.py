"""The rows that a stream still holds, and what it keeps of the others for the null model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from batten.common import Array, Indices
from batten.data import LocalBatches, Numbers
from batten.design import Frame, Layout, Schema, concatenate
from batten.engine import Sweeper, observe
from batten.families import Family
from batten.formula import Formula

FAINTEST = 1e-12  # a row's least share, since a weight of 0 has no likelihood
_BAND_EDGES = 0.5 ** np.array([1, 2, 3, 4, 5, 6, 8, 12, 18, 26, 36])
_BINS = 64


@dataclass(frozen=True)
class Rows:
    frame: Frame
    shares: Array  # what decay had left of each row, at the stream's `time`
    time: int

    @classmethod
    def joined(cls, parts: Sequence[Self], schema: Schema, decay: float, time: int) -> Self:
        shares = np.concatenate([part.shares * decay ** (time - part.time) for part in parts])
        frame = concatenate([schema.recode(part.frame) for part in parts])
        return cls(frame, np.maximum(shares, FAINTEST), time)

    def between(self, start: int, stop: int) -> Self:
        return replace(self, frame=self.frame.between(start, stop), shares=self.shares[start:stop])

    def sweepers(self, layout: Layout, again: bool) -> Iterator[tuple[float, Sweeper]]:
        """Rows of like share together, and that share.

        A share scales a row's whole log-likelihood, which a weight does not: a Gaussian row of
        weight ½ has twice the variance, and still counts as one. So the sums are scaled, and
        weights only carry the differences within a band: twofold at most, but for faint rows.
        """
        if (self.shares == 1).all():
            yield 1.0, _sweeper(self.frame, layout, again)
            return
        bands = np.digitize(self.shares, _BAND_EDGES)
        for band in np.unique(bands):
            frame, shares = self.frame.where(bands == band), self.shares[bands == band]
            frame = replace(frame, weights=frame.row_weights() * shares / shares.mean())
            yield float(shares.mean()), _sweeper(frame, layout, again)

    def bare(self, formula: Formula) -> Frame:
        """Only what the null model uses, with the shares as part of the weights."""
        y, weights = self.frame.response()
        offsets = {v: self.frame.columns[v] for p in formula.predictors for v in p.offsets}
        return Frame(offsets, len(y), y=Numbers(y), weights=weights * self.shares)


def _sweeper(frame: Frame, layout: Layout, again: bool) -> Sweeper:
    return Sweeper(*observe(LocalBatches.of([frame]), layout, frame.size, again))


def binned(bare: Frame, labelled: bool) -> Frame:
    """A few weighted means that have nearly the null deviance of these rows at any intercept."""
    y, weights = bare.response()
    cells = y.astype(int) if labelled else _bins(y, weights)
    if bare.columns:
        offset = np.sum([bare.numbers(variable) for variable in bare.columns], axis=0)
        cells = cells * _BINS + _bins(offset, weights)
    _, firsts, cells = np.unique(cells, return_index=True, return_inverse=True)
    totals = np.bincount(cells, weights).astype(float)

    def means(values: Array) -> Numbers:  # about a member, so that equal values stay exact
        gaps = values - values[firsts][cells]
        return Numbers(values[firsts] + np.bincount(cells, weights * gaps) / totals)

    offsets = {variable: means(bare.numbers(variable)) for variable in bare.columns}
    return Frame(dict(offsets), len(totals), y=means(y), weights=totals)


def null_deviance(bare: Frame, formula: Formula, family: Family, constant: Array) -> float:
    eta = [
        sum(map(bare.numbers, predictor.offsets), np.full(bare.size, level * predictor.intercept))
        for predictor, level in zip(formula.predictors, constant, strict=True)
    ]
    y, weights = bare.response()
    return float(family.null_deviance(y, np.zeros_like(eta), np.array(eta), weights).sum())


def _bins(values: Array, weights: Array) -> Indices:
    """Bins of equal weight, in the order of the values."""
    ranks = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(ranks, weights)
    middles = (totals.cumsum() - totals / 2) / totals.sum()
    return np.asarray((_BINS - 1) * middles[ranks]).round().astype(int)
