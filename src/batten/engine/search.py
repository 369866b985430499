"""The search for β, λ and the family's parameters, in as few sweeps as it can manage.

Each sweep leaves a surface. Its minimum says where to sweep next, and on all but the smallest
data that settles in a handful of sweeps. Where it does not, the search turns careful: it fits β
at each λ, accepts only steps that lower the true criterion, and learns the curvature that the
surface lacks from successive exact gradients.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.engine import jets
from batten.engine.landscape import Landscape
from batten.engine.newton import minimise, newton_step
from batten.engine.stepper import OutOfSweepsError, Stepper, length
from batten.engine.surface import Point, Surface

# Moves are in squared standard errors, or twice the criterion's gain, which is the same.
_CONVERGED = 1e-5
_ROUGH = 1e-3  # the share of its gain that a search between sweeps may leave to the next
_QUICK_SWEEPS = 30
_SCORING_SWEEPS = 8
_SECANT_REACH = 0.5  # after a longer step in ψ, the surprise is not about curvature
_SHORTEST_STEP, _FIRST_STEP, _LONGEST_STEP = 1e-4, 2.0, 5.0


class Solution(NamedTuple):
    point: Point
    converged: bool


@dataclass(frozen=True)
class Search:
    landscape: Landscape
    stepper: Stepper

    def quadratic(self) -> Solution:
        """For a loss that the opening sums describe exactly."""
        best = self.landscape.explore(self.landscape.opening)
        for _ in range(3):  # sweep again if the residuals were lost in the sums of squares
            if best.profile.penalised_loss[0, 0] >= 1e-6 * best.profile.sums.loss[0, 0]:
                break
            best = self.landscape.explore(self.stepper.sweep(best))
        return Solution(best, True)

    def general(self, constant_loss: float) -> Solution:
        """`constant_loss` is the true loss at the opening sums' coefficients."""
        best = self.landscape.explore(self.landscape.opening, slack=_ROUGH)
        return self._quickly(self.stepper.begin(best, constant_loss), near=False)

    def resumed(self, coefficients: Array, rho: Array) -> Solution | None:
        """From the answer to a similar problem, if the criterion has a value there."""
        here = self.stepper.resume(coefficients, rho)
        return None if here is None else self._quickly(here, near=True)

    def _quickly(self, here: Point, near: bool) -> Solution:
        landscape, exact, previous = self.landscape, False, np.inf
        nearby = 1 + landscape.opening.count / 100
        try:
            while self.stepper.sweeps < _QUICK_SWEEPS:
                surface = landscape.surface(here.profile.sums)
                if exact and length(here, here) > nearby:  # the drift holds only close to β̂
                    here, exact = self.stepper.advance(here, here, expected=False, drift=True)
                    continue
                best = minimise(surface.at, here, landscape.bounds(surface, here), _ROUGH)
                move = _move(here, best)
                if exact and move < _CONVERGED:
                    return Solution(best, True)
                if exact and move > previous / 2 and len(here.x):
                    break
                previous = move if exact else np.inf
                if not near and move < nearby:
                    best, near = landscape.explore(surface.sums, best, _ROUGH), True
                # Fisher scoring is steadier far away, and the drift matters only near the end.
                scoring = not near and self.stepper.sweeps < _SCORING_SWEEPS
                here, exact = self.stepper.advance(here, best, expected=scoring, drift=near)
            return self._carefully(here)
        except OutOfSweepsError:
            return Solution(here, False)

    def _carefully(self, here: Point) -> Solution:
        here, radius = self.stepper.settle(here, here), _FIRST_STEP
        missing: Array = np.zeros((len(here.x),) * 2)
        try:
            while radius > _SHORTEST_STEP:
                surface = self.landscape.surface(here.profile.sums)
                bounds = self.landscape.bounds(surface, here)
                if -newton_step(here, bounds) @ here.gradient < _CONVERGED:
                    break
                nearby = np.array([here.x - radius, here.x + radius]).clip(bounds[0], bounds[1])
                target = minimise(partial(_corrected, surface, here, missing), here, nearby, _ROUGH)
                there = self.stepper.settle(here, target)
                step, surprise = there.x - here.x, there.gradient - target.gradient
                reach = float(abs(step).max())
                if reach < _SHORTEST_STEP and missing.any():
                    missing = np.zeros_like(missing)
                    continue
                missing = missing + _secant(step, surprise, abs(here.jet.diagonal()[1:]))
                if abs(there.parameters - here.parameters).max(initial=0) > _SECANT_REACH:
                    missing = np.zeros_like(missing)
                if there.value < here.value + here.noise and reach > 0:
                    here, radius = there, min(max(radius, 2 * reach), _LONGEST_STEP)
                else:
                    radius = reach / 3
        except OutOfSweepsError:
            return Solution(here, False)
        # If no step, however short, lowers the criterion, this is a corner, such as shapes make.
        return Solution(here, True)


def _move(here: Point, there: Point) -> float:
    return length(here, there) + 2 * max(here.value - there.value - here.noise, 0)


def _corrected(surface: Surface, centre: Point, missing: Array, x: Array) -> Point | None:
    if (point := surface.at(x)) is None:
        return None
    extra = jets.moved(jets.jet(0, np.zeros(len(x)), missing), point.x - centre.x)
    return replace(point, jet=point.jet + extra)


def _secant(step: Array, surprise: Array, curvature: Array) -> Array:
    """The least symmetric change to a Hessian that explains a surprise in the gradient.

    This is Powell's update in the metric of `curvature`, which leaves flat directions flat.
    """
    pull = curvature * step
    size = max(float(pull @ step), 1e-300)
    change = np.outer(surprise - (surprise @ step) / (2 * size) * pull, pull / size)
    return change + change.T
