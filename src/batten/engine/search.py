"""The search for β, λ and the family's parameters, in as few sweeps as it can manage.

Each sweep leaves a surface. Its minimum says where to sweep next, and on all but the smallest
data that settles in a handful of sweeps. Where it does not, the search turns careful: it fits β
at each λ, accepts only steps that lower the true criterion, and learns the curvature that the
surface lacks from successive exact gradients.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.engine import jets
from batten.engine.landscape import Landscape
from batten.engine.newton import minimise, newton_step
from batten.engine.stepper import OutOfSweepsError, Stepper, length
from batten.engine.surface import Point

# Moves are in squared standard errors, or twice the criterion's gain, which is the same.
_CONVERGED = 1e-5
_ROUGH = 1e-3  # the share of its gain that a search between sweeps may leave to the next
_QUICK_SWEEPS = 30
_SCORING_SWEEPS = 8
_SLOWEST_SHRINKING = 0.2  # of the squared steps in β, before the search turns careful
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
        """One sweep for each step, for as long as the steps shrink fast."""
        landscape, stepper = self.landscape, self.stepper
        nearby, last_step = 1 + landscape.opening.count / 100, np.inf
        try:
            while stepper.sweeps < _QUICK_SWEEPS:
                surface = landscape.surface(here.profile.sums)
                is_exact = surface.sums.is_exact
                if is_exact and length(here, here) > nearby:  # the drift holds only close to β̂
                    here = stepper.advance(here, here, expected=False, drift=True)
                    continue
                best = minimise(surface, here, landscape.bounds(surface, here), _ROUGH)
                step = length(here, best)
                move = step + 2 * max(here.value - best.value - here.noise, 0)
                if is_exact and move < _CONVERGED:
                    return Solution(best, True)
                if is_exact and len(here.x):
                    if step > max(_SLOWEST_SHRINKING * last_step, _CONVERGED):
                        break
                    last_step = step
                if not near and move < nearby:
                    best, near = landscape.explore(surface.sums, best, _ROUGH), True
                # Fisher scoring is steadier far away, and the drift matters only near the end.
                scoring = not near and stepper.sweeps < _SCORING_SWEEPS
                here = stepper.advance(here, best, expected=scoring, drift=near)
            here = stepper.settle(here, here)
        except OutOfSweepsError:
            return Solution(here, False)
        return self._carefully(here)

    def _carefully(self, here: Point) -> Solution:
        """Quasi-Newton steps on the true criterion, within a trust region."""
        other, radius = None, _FIRST_STEP
        while radius > _SHORTEST_STEP:
            surface = self.landscape.surface(here.profile.sums)
            bounds = self.landscape.bounds(surface, here)
            step = newton_step(here, bounds)
            if -step @ here.gradient < _CONVERGED:
                break
            if other is not None:
                step = newton_step(_with_curvature(here, other), bounds)
            step *= min(1, radius / abs(step).max())
            reach = float(abs(step).max())
            if (target := surface.at((here.x + step).clip(bounds[0], bounds[1]))) is None:
                radius = reach / 3
                continue
            try:
                other = self.stepper.settle(here, target)
            except OutOfSweepsError:
                return Solution(here, False)
            if other.value < here.value + here.noise:
                here, other, radius = other, here, min(max(radius, 2 * reach), _LONGEST_STEP)
            else:
                radius = reach / 2
        # If no step, however short, lowers the criterion, this is a corner, such as shapes make.
        return Solution(here, True)


def _with_curvature(here: Point, other: Point) -> Point:
    """With the least change to its Hessian that explains the gradient at the other point.

    This is Powell's symmetric update in the metric of the curvature, so flat directions stay flat.
    """
    step, hessian = other.x - here.x, here.jet[1:, 1:]
    pull = abs(hessian.diagonal()) * step
    size = max(float(pull @ step), 1e-300)
    surprise = other.gradient - here.gradient - hessian @ step
    half = np.outer(surprise - (surprise @ step) / (2 * size) * pull, pull / size)
    return replace(here, jet=jets.jet(here.value, here.gradient, hessian + half + half.T))
