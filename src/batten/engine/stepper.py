"""Moving β and ψ by sweeps, each step guarded by the true likelihood."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from batten.common import Array, dot
from batten.design import Bordered
from batten.engine import jets
from batten.engine.landscape import Landscape
from batten.engine.sums import Sums
from batten.engine.surface import Point

_MOST_SWEEPS = 400
_TRUSTED = 1e-3  # a step this short needs no guard, and a guard would see only rounding
_UNMOVED = 1e-11  # a mean squared step in eta
_SETTLED = 0.02  # of a squared step
# The quadratic promises some descent. These are multiples of it that the truth may take back.
_MOST_ERROR, _WILD_ERROR = 0.98, 10.0


class Likelihood(Protocol):
    def __call__(
        self, coefficients: Array, parameters: Array, expected: bool, sensitivity: Bordered | None
    ) -> Sums:
        """Sweep the rows."""


class OutOfSweepsError(Exception):
    def __init__(self, reached: Point) -> None:
        self.reached = reached


def length(here: Point, there: Point) -> float:
    """From a sweep's β to the β̂ of another point on its surface, in squared standard errors.

    A λ that has leapt up says nothing about the length of the step, so the lower one counts.
    """
    step, penalty = there.profile.step, np.minimum(here.profile.penalty, there.profile.penalty)
    return (
        float(abs(dot(step, here.sums.hessian.times(step))) + dot(step, penalty * step))
        / there.scale
    )


def has_moved(point: Point) -> bool:
    """Whether β̂ is far enough from the sweep's β to change the weights."""
    return length(point, point) > _UNMOVED * point.sums.rows


@dataclass
class Stepper:
    likelihood: Likelihood
    landscape: Landscape
    sweeps: int = 0

    def sweep(self, point: Point) -> Sums:
        return self._sweep(point.profile.coefficients, point.parameters, expected=True)

    def begin(self, best: Point, constant_loss: float) -> Point:
        """The first true sweep: at the opening's answer, unless a constant does better."""
        sums = self.sweep(best)
        if not np.isfinite(sums.loss[0, 0]) or constant_loss <= sums.loss[0, 0]:
            sums = self._sweep(self.landscape.opening.coefficients, best.parameters, expected=True)
        if (here := self.landscape.surface(sums).at(best.x)) is None:
            raise ValueError(
                "No valid starting values were found: the link gives means outside the family's "
                "range. Use the family's default link, keep the intercept, and check any offset."
            )
        return here

    def resume(self, coefficients: Array, rho: Array) -> Point | None:
        return self._at(self._sweep(coefficients, self.landscape.opening.parameters), rho)

    def advance(self, here: Point, target: Point, expected: bool, drift: bool) -> Point:
        """Sweep at the target, or as near it as the quadratic holds.

        The new sums are exact if they have the observed Hessian and the drift.
        """
        old, step, shift = here.sums, target.profile.step, target.profile.shift
        bend = 0.0
        if shift.size:
            curvature = old.loss[1:, 1:] / target.scale + old.normaliser[1:, 1:]
            bend = float(shift @ curvature @ shift)
        size, share = length(here, target) + max(bend, 0), 1.0
        sensitivity = None
        if drift and len(here.x):
            sensitivity = self.landscape.criterion.sensitivity(target.profile)
        while self.sweeps < _MOST_SWEEPS:
            beta, psi = old.coefficients + share * step, old.parameters + share * shift
            sums = self._sweep(beta, psi, expected, None if expected else sensitivity)
            sums = sums._replace(is_exact=drift and not expected)
            promised = share * (1 - share / 2) * size + share**2 / 2 * max(-bend, 0)
            error = _error(old, sums, target.scale)
            if not (error < _MOST_ERROR * promised + here.noise or max(error, promised) < _TRUSTED):
                share /= 2 if error < _WILD_ERROR * promised else 5
            elif (point := self._at(sums, target.log_lambdas)) is not None:
                return point
            else:  # the observed Hessian need not be positive definite away from the optimum
                expected, share = True, share / 2 if expected else share
        raise OutOfSweepsError(here)

    def settle(self, here: Point, target: Point) -> Point:
        """The criterion and its gradient at the target's x, with β fitted there.

        The drift rests on the sweep before, so that one must already be close. After a long step
        in x, less close will do.
        """
        x, tolerance = target.x, _TRUSTED
        if target is not here:
            tolerance += _SETTLED * length(here, target)
        while True:
            is_close = np.array_equal(here.x, x) and length(here, target) < tolerance
            here = self.advance(here, target, expected=False, drift=is_close)
            if here.sums.is_exact and length(here, here) < _TRUSTED * tolerance:
                return here
            surface = self.landscape.surface(here.sums)
            target = here if np.array_equal(here.x, x) else surface.at(x) or here
            x = target.x

    def _at(self, sums: Sums, rho: Array) -> Point | None:
        return self.landscape.surface(sums).at(np.concatenate([rho, sums.parameters]))

    def _sweep(
        self,
        coefficients: Array,
        parameters: Array,
        expected: bool = False,
        sensitivity: Bordered | None = None,
    ) -> Sums:
        self.sweeps += 1
        return self.likelihood(coefficients, parameters, expected, sensitivity)


def _error(old: Sums, new: Sums, scale: float) -> float:
    """By how much the true negative log-likelihood exceeds what the old sums foretold."""
    step, shift = new.coefficients - old.coefficients, new.parameters - old.parameters
    slope = old.gradients[0] + dot(shift, old.gradients[1:]) + old.hessian.times(step) / 2
    loss = new.loss[0, 0] - jets.moved(old.loss, shift)[0, 0] - dot(slope, step)
    return float(loss / scale + new.normaliser[0, 0] - jets.moved(old.normaliser, shift)[0, 0])
