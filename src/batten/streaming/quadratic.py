"""Rows that are gone, as the quadratic that their loss was near one fit (Luo and Song, 2020)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np

from batten.common import Array
from batten.design import Bordered
from batten.engine import (
    Closing,
    ClosingSweep,
    Opening,
    OpeningSweep,
    RawSums,
    Sweep,
    Sweeps,
    Totals,
    add,
    jets,
)
from batten.families import Family, ResponseFacts
from batten.streaming.space import Space, Translation

T = TypeVar("T", bound=tuple[Any, ...])

_NO_TOTALS = Totals(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, np.zeros(1))


@dataclass(frozen=True)
class Quadratic:
    """It answers the fitter's sweeps as its rows would: exactly, if they are Gaussian."""

    space: Space
    coefficients: Array  # raw; with the family's parameters and the scale, the point of the sums
    family: Family
    scale: float
    rows: float
    loss: Array
    normaliser: Array
    gradients: Array
    hessian: Bordered
    columns: Array  # the sum of each
    totals: Totals

    @classmethod
    def of(
        cls,
        sweeps: Sweeps,
        space: Space,
        family: Family,
        facts: ResponseFacts,
        coefficients: Array,
        scale: float,
        null: Array,
    ) -> Self:
        """All that `sweeps` stands for. `null` holds the null model's intercepts."""
        layout = space.layout
        sums, columns, _ = sweeps.opening(OpeningSweep(layout, family, facts, coefficients))
        totals = _NO_TOTALS
        if not family.quadratic:
            # Fisher's weights are never negative, so the quadratic always has a minimum.
            log_scale = float(np.log(scale)) if family.normaliser_has_scale else None
            sums = sweeps.expansion(Sweep(layout, family, coefficients, log_scale, expected=True))
            intercepts = layout.intercepts(null)
            closing = ClosingSweep(layout, family, coefficients, intercepts, scale, False)
            totals = sweeps.closing(closing).totals
        hessian = layout.symmetric(sums.products)
        if not np.isfinite(sums.loss.sum() + sums.normaliser.sum() + hessian.diagonal().sum()):
            raise ValueError("The sums of the rows are not finite. Look for extreme values.")
        return cls(space, coefficients, family, scale, *sums[:4], hessian, columns, totals)

    @classmethod
    def ridge(cls, space: Space, family: Family, precision: Array | float) -> Self:
        """No rows, but a prior about zero on each coefficient."""
        layout, zeros, nothing = space.layout, space.layout.vector(), np.zeros((1, 1))
        head, tail = np.split(precision * np.ones(layout.size), [layout.size - layout.tail])
        hessian = Bordered(np.diag(head), np.zeros((len(tail), len(head))), tail)
        return cls(
            space, zeros, family, 1.0, 0, nothing, nothing, zeros[None], hessian, zeros, _NO_TOTALS
        )

    def within(self, space: Space, coefficients: Array) -> Self:
        """The same quadratic in another space's columns, written about coefficients of those."""
        if space.layout is self.space.layout:
            return self
        translation = Translation.of(self.space, space)
        there = self._moved(translation.forward(coefficients), np.zeros(len(self.loss) - 1))
        return replace(
            there,
            space=space,
            coefficients=coefficients,
            gradients=translation.backward(there.gradients.T).T,
            hessian=translation.sandwich(self.hessian),
            columns=translation.backward(self.columns),
        )

    def bias(self, space: Space, coefficients: Array) -> float:
        """Roughly how many standard errors it costs to stand for the rows this far from the fit.

        A move of d in each row's eta leaves out a term of d² / 2 in its score.
        """
        if self.family.quadratic:
            return 0.0
        there = Translation.of(self.space, space).forward(coefficients)
        step = (there - self.coefficients)[: self.space.layout.size]
        return float(step @ self.hessian.times(step) / (2 * self.scale * np.sqrt(self.rows)))

    def opening(self, sweep: OpeningSweep) -> Opening:
        there = self._moved(sweep.coefficients, self._shift(sweep.family, None))
        return Opening(there.sums(0), self.columns, float(there.loss[0, 0]))

    def expansion(self, sweep: Sweep) -> RawSums:
        there = self._moved(sweep.coefficients, self._shift(sweep.family, sweep.log_scale))
        return there.sums(len(sweep.family.parameters) + (sweep.log_scale is not None))

    def closing(self, sweep: ClosingSweep) -> Closing:
        there = self._moved(sweep.coefficients, self._shift(sweep.family, np.log(sweep.scale)))
        products = self.space.layout.halved(self.hessian) if sweep.with_products else np.empty(0)
        return Closing(there.totals, products)

    def _shift(self, family: Family, log_scale: float | None) -> Array:
        own = family.parameters - self.family.parameters
        rise = 0.0 if log_scale is None else log_scale - np.log(self.scale)
        return np.append(own, rise)[: len(self.loss) - 1]

    def _moved(self, coefficients: Array, shift: Array) -> Self:
        size, step = self.space.layout.size, coefficients - self.coefficients
        gradients, bend = self.gradients.copy(), self.hessian.times(step[:size])
        gradients[0] += shift @ gradients[1:]
        rise = gradients[0] @ step + bend @ step[:size] / 2
        loss = jets.moved(self.loss, shift) + jets.jet(rise, gradients[1:] @ step, np.zeros(()))
        gradients[0, :size] += bend
        normaliser, totals = jets.moved(self.normaliser, shift), self.totals
        gain = loss[0, 0] - self.loss[0, 0]
        totals = totals._replace(
            loss=totals.loss + gain,
            deviance=totals.deviance + 2 * gain,
            normaliser=totals.normaliser + normaliser[0, 0] - self.normaliser[0, 0],
        )
        return replace(
            self,
            coefficients=coefficients,
            loss=loss,
            normaliser=normaliser,
            gradients=gradients,
            totals=totals,
        )

    def sums(self, parameters: int) -> RawSums:
        """With as many of ψ as a sweep has. The loss does not depend on any that these lack."""
        layout, size = self.space.layout, 1 + parameters
        lacking = (0, max(size - len(self.loss), 0))
        return RawSums(
            self.rows,
            np.pad(self.loss, lacking)[:size, :size],
            np.pad(self.normaliser, lacking)[:size, :size],
            np.pad(self.gradients, (lacking, (0, 0)))[:size],
            layout.halved(self.hessian),
            layout.vector(),
            np.zeros(parameters),
        )


@dataclass(frozen=True)
class Weighted:
    """Several sets of rows, each of which counts for its share."""

    parts: tuple[tuple[float, Sweeps], ...]

    def opening(self, sweep: OpeningSweep) -> Opening:
        return self._total(lambda part: part.opening(sweep))

    def expansion(self, sweep: Sweep) -> RawSums:
        return self._total(lambda part: part.expansion(sweep))

    def closing(self, sweep: ClosingSweep) -> Closing:
        return self._total(lambda part: part.closing(sweep))

    def _total(self, sums: Callable[[Sweeps], T]) -> T:
        return reduce(add, (_scaled(sums(part), share) for share, part in self.parts))


def _scaled(sums: T, share: float) -> T:
    if share == 1:
        return sums
    return type(sums)(*(_scaled(s, share) if isinstance(s, tuple) else s * share for s in sums))
