"""The search for β, λ and the family's parameters, in as few sweeps as it can manage.

Each sweep leaves a surface. Its minimum says where to sweep next, and on all but the smallest
data that settles in a handful of sweeps. Where it does not, the search turns careful: it fits β
at each λ, accepts only steps that lower the true criterion, and learns the curvature that the
surface lacks from successive exact gradients.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.engine.landscape import Landscape
from batten.engine.newton import newton_step, within
from batten.engine.stepper import OutOfSweepsError, Stepper, has_moved, length
from batten.engine.sums import Sums
from batten.engine.surface import Point

# Moves are in squared standard errors, or twice the criterion's gain, which is the same.
_CONVERGED = 1e-5
_ROUGH = 1e-3  # the share of its gain that a search between sweeps may leave to the next
_GLANCING = 0.03
_QUICK_SWEEPS = 30
_SCORING_SWEEPS = 8
_SLOWEST_SHRINKING = 0.2  # of the squared steps in β, before the search turns careful
_SHORTEST_STEP, _FIRST_STEP, _LONGEST_STEP = 1e-4, 2.0, 5.0


class Solution(NamedTuple):
    point: Point
    converged: bool


class Search(NamedTuple):
    landscape: Landscape
    stepper: Stepper
    constant_loss: float | None  # the true loss at the opening's β, unless those sums are exact

    def solved(self) -> Solution:
        if self.constant_loss is None:
            return Solution(self._quadratic(), True)
        best = self.landscape.explore(self.landscape.opening, slack=_ROUGH)
        return self._from(self.stepper.begin(best, self.constant_loss), self._approach)

    def glance(self, sums: Sums) -> Point:
        """Roughly the best point on the sums that another criterion's search left."""
        best = self.landscape.explore(sums._replace(drift=None), slack=_GLANCING)
        return best.origin or best

    def resumed(self, coefficients: Array, rho: Array) -> Solution | None:
        """From the answer to a similar problem, if the criterion has a value there."""
        here = self.stepper.resume(coefficients, rho)
        return None if here is None else self._from(here, self._refit)

    def confirmed(self, point: Point) -> Point:
        """The point itself, for one that was only foreseen."""
        if point.origin is None:
            return point
        return self.landscape.surface(point.sums).at(point.x) or point.origin

    def reweighted(self, solution: Solution) -> Point:
        """Its point, on sums that have the weights of its β̂ or the drift to them."""
        point, known = solution.point, solution.point.origin or solution.point
        if not solution.converged:
            return _unstepped(point)
        if self.constant_loss is None or known.sums.drift is not None or not has_moved(known):
            return known
        swept = self.stepper.resume(point.profile.coefficients, point.log_lambdas)
        return _unstepped(swept) if swept else known

    def _quadratic(self) -> Point:
        best = self.landscape.explore(self.landscape.opening)
        for _ in range(3):  # sweep again if the residuals were lost in the sums of squares
            if best.profile.penalised_loss >= 1e-6 * best.sums.loss[0, 0]:
                break
            best = self.landscape.explore(self.stepper.sweep(best))
        return best

    @property
    def _nearby(self) -> float:
        """The length of a move over which the weights hardly change."""
        return 1 + self.landscape.opening.rows / 100

    def _from(self, here: Point, first_steps: Callable[[Point], Point]) -> Solution:
        try:
            return Solution(self._quickly(first_steps(here)), True)
        except OutOfSweepsError as stop:
            return Solution(stop.reached, False)

    def _approach(self, here: Point) -> Point:
        """Far from the end the drift does not matter, and Fisher scoring is steadier."""
        while self.stepper.sweeps < _QUICK_SWEEPS:
            best = self.landscape.descend(here, _ROUGH)
            if length(here, best) + _gain(here, best) < self._nearby:
                best = self.landscape.explore(here.sums, best, _ROUGH)
                return self.stepper.advance(here, best, expected=False, drift=True)
            scoring = self.stepper.sweeps < _SCORING_SWEEPS
            here = self.stepper.advance(here, best, expected=scoring, drift=False)
        return here

    def _refit(self, here: Point) -> Point:
        """β alone. Without the drift, nothing would keep λ from falling too far to come back."""
        return self.stepper.advance(here, here, expected=False, drift=True)

    def _quickly(self, here: Point) -> Point:
        """One sweep for each step, for as long as the steps shrink fast."""
        last_step = np.inf
        while self.stepper.sweeps < _QUICK_SWEEPS:
            if here.sums.is_exact and length(here, here) > self._nearby:
                best = here  # the drift holds only close to β̂
            else:
                best = self.landscape.descend(here, _ROUGH)
                step = length(here, best)
                if here.sums.is_exact and step + _gain(here, best) < _CONVERGED:
                    return best
                if here.sums.is_exact and len(here.x):
                    rate = step / last_step  # even a slow one will do if three more sweeps end it
                    if rate > _SLOWEST_SHRINKING and step * min(rate, 1) ** 3 > _CONVERGED:
                        break
                    last_step = max(step, 1e-300)
            here = self.stepper.advance(here, best, expected=False, drift=True)
        return self._carefully(self.stepper.settle(here, here))

    def _carefully(self, here: Point) -> Point:
        """Quasi-Newton steps on the true criterion, within a trust region."""
        other, radius = None, _FIRST_STEP
        while radius > _SHORTEST_STEP:
            bounds = self.landscape.bounds(here.sums, here)
            step = newton_step(here, bounds)
            if -step @ here.gradient < _CONVERGED:
                break
            if other is not None:
                step = newton_step(_with_curvature(here, other), bounds)
            step *= min(1, radius / abs(step).max())
            reach = float(abs(step).max())
            target = self.landscape.surface(here.sums).at(within(here.x + step, bounds))
            if target is None:
                radius = reach / 3
                continue
            try:
                other = self.stepper.settle(here, target)
            except OutOfSweepsError:
                raise OutOfSweepsError(here) from None
            if other.value < here.value + here.noise:
                here, other, radius = other, here, min(max(radius, 2 * reach), _LONGEST_STEP)
            else:
                radius = reach / 2
        # If no step, however short, lowers the criterion, this is a corner, such as shapes make.
        return here


def _unstepped(point: Point) -> Point:
    """With the sweep's own β. Nothing guards a further step, and it may go wild."""
    sums, old = point.sums, point.profile
    loss, step = float(sums.loss[0, 0]), np.zeros(len(old.step))
    profile = old._replace(coefficients=sums.coefficients, step=step, plain_loss=loss)
    return point._replace(profile=profile)


def _gain(here: Point, there: Point) -> float:
    return 2 * max(here.value - there.value - here.noise, 0)


def _with_curvature(here: Point, other: Point) -> Point:
    """With the least change to its Hessian that explains the gradient at the other point.

    This is Powell's symmetric update in the metric of the curvature, so flat directions stay flat.
    """
    step, hessian = other.x - here.x, here.hessian
    pull = abs(hessian.diagonal()) * step
    size = max(float(pull @ step), 1e-300)
    surprise = other.gradient - here.gradient - hessian @ step
    half = np.outer(surprise - (surprise @ step) / (2 * size) * pull, pull / size)
    return here._replace(hessian=hessian + half + half.T)
