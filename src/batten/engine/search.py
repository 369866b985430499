"""The search for β, λ and the family's parameters, in as few sweeps as it can manage.

Each sweep leaves a surface. Its minimum says where to sweep next, and on all but the smallest
data that settles in a handful of sweeps. Where it does not, the search turns careful: it fits β
exactly at each λ, accepts only steps that lower the true criterion, and learns the curvature that
the surface lacks from successive exact gradients.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from batten.common import Array
from batten.design import Bordered
from batten.engine import jets
from batten.engine.criteria import Criterion
from batten.engine.newton import minimise
from batten.engine.profile import Penalty
from batten.engine.sums import Sums
from batten.engine.surface import Point, Surface

# Distances are in squared standard errors, or twice the criterion's gain, which is the same.
_CONVERGED = 1e-5
_SETTLED = 1e-7
_TRUSTED = 1e-3  # a Newton step this short needs no guard, and a guard would see only rounding
_MOST_SWEEPS = 400
_QUICK_SWEEPS = 40
_SCORING_SWEEPS = 3
_PARAMETER_STEP = 1.5  # how far the quadratic in ψ is believed
_BELOW, _ABOVE = 25.0, 15.0  # in log λ, past where a penalty meets the data


class Likelihood(Protocol):
    def __call__(
        self, coefficients: Array, parameters: Array, expected: bool, sensitivity: Bordered | None
    ) -> Sums:
        """Sweep the rows."""


class Solution(NamedTuple):
    point: Point
    converged: bool


class _OutOfSweepsError(Exception):
    pass


@dataclass
class Search:
    sweep: Likelihood
    penalty: Penalty
    criterion: Criterion
    opening: Sums
    limits: Array  # (2, x): bounds that the user or the family sets
    sweeps: int = 0

    def quadratic(self) -> Solution:
        """For a loss that the opening sums describe exactly."""
        best = self._explore(self._surface(self.opening))
        for _ in range(3):  # sweep again if the residuals were lost in the sums of squares
            if best.profile.penalised_loss[0, 0] >= 1e-6 * best.profile.sums.loss[0, 0]:
                break
            sums = self.sweep(best.profile.coefficients, self._parameters(best), False, None)
            best = self._explore(self._surface(sums))
        return Solution(best, True)

    def general(self, constant_loss: float) -> Solution:
        """`constant_loss` is the true loss at the opening sums' coefficients."""
        best = self._explore(self._surface(self.opening), hold_family=True)
        here = self._begin(best, constant_loss)
        exact, explored, stalls, previous = False, False, 0, np.inf
        try:
            while stalls < 2 and self.sweeps < _QUICK_SWEEPS:
                surface = self._surface(here.profile.sums)
                if exact and not explored:
                    best, explored = self._explore(surface, here), True
                else:
                    best = minimise(surface.at, here, self._bounds(surface))
                move = best.distance + 2 * max(here.value - best.value - here.noise, 0)
                if exact and move < _CONVERGED:
                    return Solution(best, True)
                stalls += exact and move > previous / 1.5
                previous = move if exact else np.inf
                near = exact or move < 0.01 * self.opening.count + len(self.penalty.held)
                here, exact = self._advance(here, best, near)
            return self._carefully(here)
        except _OutOfSweepsError:
            return Solution(best, False)

    def _surface(self, sums: Sums) -> Surface:
        return Surface(sums, self.penalty, self.criterion)

    def _parameters(self, point: Point) -> Array:
        return point.x[len(self.penalty.free) :]

    def _balances(self, sums: Sums) -> Array:
        """(m, p): the log λ at which each penalty meets the data on each coefficient, or NaN."""
        ratios = np.log(sums.hessian.diagonal() / self.penalty.free)
        return np.where(np.isfinite(ratios), ratios, np.nan)

    def _bounds(self, surface: Surface, hold_family: bool = False) -> Array:
        balances = np.hstack([self._balances(self.opening), self._balances(surface.sums)])
        reach = np.full(len(surface.sums.parameters), 0.0 if hold_family else _PARAMETER_STEP)
        if surface.scale_is_closed_form:
            reach[-1] = np.inf
        lowest = np.nan_to_num(np.fmin.reduce(balances, 1, initial=np.nan)) - _BELOW
        highest = np.nan_to_num(np.fmax.reduce(balances, 1, initial=np.nan)) + _ABOVE
        centre = surface.sums.parameters
        bounds = np.array([np.append(lowest, centre - reach), np.append(highest, centre + reach)])
        return bounds.clip(self.limits[0], self.limits[1])

    def _explore(
        self, surface: Surface, here: Point | None = None, hold_family: bool = False
    ) -> Point:
        """The best minimum from the criterion's starts, and from `here`.

        A λ that earlier, rougher sums sent to infinity might otherwise never come back.
        """
        bounds, m = self._bounds(surface, hold_family), len(self.penalty.free)
        balances = self._balances(surface.sums)
        middle = np.nansum(balances, 1) / np.maximum(np.isfinite(balances).sum(1), 1)
        found = [] if here is None else [minimise(surface.at, here, bounds)]
        for offset in self.criterion.starts:
            rho = middle + offset
            if found and len(self.criterion.starts) == 1:
                lost = found[0].x[:m] > np.fmax.reduce(balances, 1, initial=np.nan)
                if not lost.any():
                    break
                rho = np.where(lost, rho, found[0].x[:m])
            for smoother in range(0, 60, 3):
                x = np.clip(np.append(rho + smoother, surface.sums.parameters), *bounds)
                if (start := surface.at(x)) is not None:
                    found.append(minimise(surface.at, start, bounds))
                    break
        if not found:
            raise ValueError(
                f"{self.criterion.name} has no value on these {surface.sums.count:g} rows at any "
                "smoothing parameter. Use fewer terms or more rows, and look for extreme values."
            )
        lowest = min(point.value for point in found)
        return next(point for point in found if point.value <= lowest + _TRUSTED)

    def _begin(self, best: Point, constant_loss: float) -> Point:
        """The first true sweep: at the opening's answer, unless a constant does better."""
        for coefficients, most in (
            (best.profile.coefficients, constant_loss),
            (self.opening.coefficients, np.inf),
        ):
            sums = self._sweep(coefficients, self._parameters(best), True, None)
            loss = sums.loss[0, 0]
            if np.isfinite(loss) and not loss > most and (here := self._surface(sums).at(best.x)):
                return here
        raise ValueError(
            "No valid starting values were found: the link gives means outside the family's "
            "range. Use the family's default link, keep the intercept, and check any offset."
        )

    def _sweep(
        self, coefficients: Array, parameters: Array, expected: bool, sensitivity: Bordered | None
    ) -> Sums:
        self.sweeps += 1
        if self.sweeps > _MOST_SWEEPS:
            raise _OutOfSweepsError
        return self.sweep(coefficients, parameters, expected, sensitivity)

    def _advance(self, here: Point, target: Point, near: bool) -> tuple[Point, bool]:
        """Sweep at the target, or as near it as lowers the true penalised likelihood.

        Also says whether the new surface is exact. That costs more, so is done only when `near`.
        """
        old, penalty = here.profile.sums, target.profile.penalty
        step, shift = (
            target.profile.coefficients - old.coefficients,
            self._parameters(target) - old.parameters,
        )
        before = self._objective(old, penalty)
        allowed = before + here.noise
        if shift.any():  # ψ serves the criterion, so it may cost the likelihood a little
            allowed += 2 * max(self._predicted(target) - before, 0) + 0.01
        wanted = near and len(here.x) > 0
        sensitivity = self.criterion.sensitivity(target.profile) if wanted else None
        expected, share = not near and self.sweeps < _SCORING_SWEEPS, 1.0
        while True:
            beta, psi = old.coefficients + share * step, old.parameters + share * shift
            sums = self._sweep(beta, psi, expected, None if expected else sensitivity)
            after = self._objective(sums, penalty)
            is_short = share**2 * target.distance < _TRUSTED and share * abs(shift).sum() < 0.01
            if not np.isfinite(after) or not (after <= allowed or is_short):
                share /= 2 if after < before + 10 * target.distance else 5
                continue
            x = np.append(target.x[: len(self.penalty.free)], psi)
            if (point := self._surface(sums).at(x)) is not None:
                return point, near and not expected
            # The observed Hessian need not be positive definite away from the optimum.
            expected, share = True, share / 2 if expected else share

    def _objective(self, sums: Sums, penalty: Array) -> float:
        """The penalised negative log-likelihood at the point of a sweep."""
        loss = sums.loss[0, 0] + penalty @ sums.coefficients**2 / 2
        return self._likelihood(loss, sums.normaliser[0, 0], sums.parameters)

    def _predicted(self, point: Point) -> float:
        profile = point.profile
        normaliser = jets.moved(profile.sums.normaliser, profile.shift)[0, 0]
        return self._likelihood(profile.penalised_loss[0, 0], normaliser, self._parameters(point))

    def _likelihood(self, loss: float, normaliser: float, parameters: Array) -> float:
        log_scale = parameters[-1] if self.criterion.estimates_scale else 0.0
        return float(loss * np.exp(-log_scale) + self.opening.count * log_scale / 2 + normaliser)

    def _settled(self, here: Point, target: Point) -> Point:
        """The exact criterion at the target's x, with β fitted there."""
        x, (here, exact) = target.x, self._advance(here, target, near=True)
        while True:
            target = self._surface(here.profile.sums).at(x) or here
            done = exact and target.distance < _TRUSTED
            here, exact = self._advance(here, target, near=True)
            if done and exact and here.distance < _SETTLED:
                return here

    def _carefully(self, here: Point) -> Solution:
        here, radius = self._settled(here, here), 2.0
        missing: Array = np.zeros((len(here.x),) * 2)
        try:
            while radius > 1e-4:
                surface = self._surface(here.profile.sums)
                bounds = np.clip([here.x - radius, here.x + radius], *self._bounds(surface))
                plain = minimise(surface.at, here, bounds)
                gain = here.value - plain.value - here.noise
                if 2 * gain < _CONVERGED * min(1, radius):
                    return Solution(here, True)
                at = partial(_corrected, surface, here.x, missing)
                target = minimise(at, at(here.x) or here, bounds)
                there = self._settled(here, target)
                step = there.x - here.x
                missing = _updated(missing, step, there.gradient - target.gradient)
                length = float(abs(step).max())
                if there.value < here.value + here.noise:
                    here, radius = there, min(max(radius, 2 * length), 5.0)
                else:
                    radius = length / 3
                if length < 1e-4 and missing.any():
                    missing, radius = np.zeros_like(missing), max(radius, 1e-2)
        except _OutOfSweepsError:
            return Solution(here, False)
        # No step, however short, lowers the criterion: a corner, such as a shape makes.
        return Solution(here, True)


def _corrected(surface: Surface, centre: Array, missing: Array, x: Array) -> Point | None:
    if (point := surface.at(x)) is None:
        return None
    extra = jets.moved(jets.jet(0, np.zeros(len(x)), missing), point.x - centre)
    return replace(point, jet=point.jet + extra)


def _updated(missing: Array, step: Array, surprise: Array) -> Array:
    """Powell's symmetric secant update: the least change that explains the gradient's surprise."""
    length = step @ step
    if not 0 < length < 9:  # curvature far away says nothing about curvature here
        return np.zeros_like(missing)
    change = np.outer(surprise - (surprise @ step) / (2 * length) * step, step) / length
    result: Array = missing + change + change.T
    return result
