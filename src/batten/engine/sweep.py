"""The functions that turn a piece of the data into sums. They run wherever the piece is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.design import Layout
from batten.engine import jets
from batten.engine.observations import Observations
from batten.engine.sums import RawSums
from batten.families import Expansion, Family, ResponseFacts


class Opening(NamedTuple):
    sums: RawSums
    totals: Array  # of the raw columns
    loss: float  # the true loss at the coefficients, where `sums` only approximates it


@dataclass(frozen=True)
class OpeningSweep:
    """The first sweep expands each row's loss about the row's own data, so it needs no β.

    The quadratic that results is written about `coefficients`, which should be a good constant
    fit: the sums then lose no digits to the mean of y.
    """

    layout: Layout
    family: Family
    facts: ResponseFacts
    coefficients: Array

    @np.errstate(all="ignore")
    def __call__(self, piece: Observations) -> Opening:
        family, y, weights = self.family, piece.y, piece.weights
        eta = piece.rows.eta(self.coefficients)
        if family.quadratic:
            expansion = family.expand(y, eta, weights)
            loss, normaliser = expansion.loss.sum(), family.normaliser(y, weights, 1.0)
        else:
            start = family.start(y, weights, self.facts)
            near, gap = family.expand(y, start, weights, expected=True), eta - start
            change = np.einsum("abn,bn->an", near.hessian, gap)
            rise = np.einsum("an,an->n", near.gradient + change / 2, gap)
            expansion = Expansion(near.loss + rise, near.gradient + change, near.hessian, None)
            loss, normaliser = family.loss(y, eta, weights).sum(), 0.0
        sums = _summed(self.layout, piece, expansion, 0)
        sums.normaliser[0, 0] = normaliser
        assert piece.totals is not None
        return Opening(sums, piece.totals, float(loss))


@dataclass(frozen=True)
class Sweep:
    """Expands the loss about raw `coefficients` and the family's parameters."""

    layout: Layout
    family: Family
    coefficients: Array
    log_scale: float | None = None  # given if the criterion searches for the scale
    expected: bool = False
    sensitivity: Array | None = None  # a raw matrix

    @np.errstate(all="ignore")
    def __call__(self, piece: Observations) -> RawSums:
        y, weights, eta = piece.y, piece.weights, piece.rows.eta(self.coefficients)
        leverage = None if self.sensitivity is None else piece.rows.quadratic(self.sensitivity)
        here = self.family.expand(y, eta, weights, expected=self.expected, leverage=leverage)
        own = len(self.family.parameters)
        size = own + (self.log_scale is not None)
        sums = _summed(self.layout, piece, here, size)
        if not size:
            return sums

        # The family's parameters are few and its formulas smooth, so differences serve as well
        # as derivatives would, and no family has to write any.
        losses = {(0.0,) * own: float(sums.loss[0, 0])}
        for j, step in enumerate(jets.STEP * np.eye(own)):
            up, down = (self._family(s * step).expand(y, eta, weights) for s in (1, -1))
            losses[tuple(step)], losses[tuple(-step)] = up.loss.sum(), down.loss.sum()
            change = (up.gradient - down.gradient) / (2 * jets.STEP)
            piece.rows.add_transposed(sums.gradients[1 + j], change)
            if leverage is not None:
                rise = np.vdot(leverage, up.hessian - down.hessian)
                sums.parameter_drift[j] = rise / (2 * jets.STEP)

        def loss(step: Array) -> float:
            known = losses.get(tuple(step))
            return float(self._family(step).loss(y, eta, weights).sum()) if known is None else known

        def normaliser(step: Array) -> float:
            scale = 1.0 if self.log_scale is None else np.exp(self.log_scale + step[own])
            return self._family(step[:own]).normaliser(y, weights, scale)

        sums.loss[: 1 + own, : 1 + own] = jets.differences(loss, own)
        return sums._replace(normaliser=jets.differences(normaliser, size))

    def _family(self, step: Array) -> Family:
        return self.family.with_parameters(self.family.parameters + step)


def _summed(layout: Layout, piece: Observations, expansion: Expansion, parameters: int) -> RawSums:
    drift, products, size = layout.vector(), layout.matrix(), 1 + parameters
    gradients, loss = np.zeros((size, len(drift))), np.zeros((size, size))
    loss[0, 0] = expansion.loss.sum()
    piece.rows.add_transposed(gradients[0], expansion.gradient)
    piece.rows.add_products(products, expansion.hessian)
    if expansion.drift is not None:
        piece.rows.add_transposed(drift, expansion.drift)
    normaliser, parameter_drift = np.zeros((size, size)), np.zeros(parameters)
    return RawSums(len(piece.y), loss, normaliser, gradients, products, drift, parameter_drift)


class Totals(NamedTuple):
    """What a finished fit reports of its rows."""

    loss: float
    normaliser: float
    deviance: float
    null_deviance: float
    residual_sum: float  # Σ √w (y − μ)
    residual_squares: float  # Σ w (y − μ)²
    statistics: Array  # the family's own


class Closing(NamedTuple):
    totals: Totals
    products: Array  # with the weights that the covariance uses, if they were asked for


@dataclass(frozen=True)
class ClosingSweep:
    layout: Layout
    family: Family
    coefficients: Array
    null_coefficients: Array
    scale: float
    with_products: bool

    @np.errstate(all="ignore")
    def __call__(self, piece: Observations) -> Closing:
        family, y, weights = self.family, piece.y, piece.weights
        eta = piece.rows.eta(self.coefficients)
        products: Array = np.empty(0)
        if self.with_products:
            products, expected = self.layout.matrix(), not family.covariance_is_observed
            piece.rows.add_products(
                products, family.expand(y, eta, weights, expected=expected).hessian
            )
        mean, null = family.response(eta), piece.rows.eta(self.null_coefficients)
        residuals = np.sqrt(weights) * (y - mean) if mean.ndim == 1 else np.full(1, np.nan)
        totals = Totals(
            float(family.loss(y, eta, weights).sum()),
            family.normaliser(y, weights, self.scale),
            float(family.deviance(y, eta, weights).sum()),
            float(family.null_deviance(y, eta, null, weights).sum()),
            float(residuals.sum()),
            float(residuals @ residuals),
            family.statistics(y, eta, weights),
        )
        return Closing(totals, products)
