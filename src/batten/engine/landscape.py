"""Where on a surface to look: the starting values and the bounds of the search."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batten.common import Array
from batten.engine.criteria import Criterion
from batten.engine.newton import minimise, within
from batten.engine.profile import Penalty
from batten.engine.sums import Sums
from batten.engine.surface import Point, Surface

_BELOW, _ABOVE = 25.0, 15.0  # in log λ, past where a penalty stops mattering
_LAMBDA_FALL = 3.0  # how far below its own log λ a sweep's weights are believed
_PARAMETER_STEP = 1.5  # and how far its quadratic in ψ is
_SAME_VALUE = 1e-3


@dataclass(frozen=True)
class Landscape:
    penalty: Penalty
    criterion: Criterion
    opening: Sums
    limits: Array  # (2, x): bounds that the user or the family sets
    starts: tuple[float, ...]  # if any, to search from once, in place of the criterion's

    def surface(self, sums: Sums) -> Surface:
        return Surface(sums, self.penalty, self.criterion)

    def bounds(self, sums: Sums, here: Point | None = None) -> Array:
        """The lowest and the highest x that the surface of these sums can speak for."""
        bounds, m = self._opening_bounds.copy(), len(self.penalty.free)
        highest = self._opening_balance[2]
        if len(sums.parameters) and sums is not self.opening:
            highest = np.maximum(highest, self._balance(sums)[2])  # ψ may have rescaled the weights
            bounds[1, :m] = highest + _ABOVE
            bounds[:, m:] = sums.parameters - _PARAMETER_STEP, sums.parameters + _PARAMETER_STEP
        if here is not None and sums.drift is not None:
            believed = np.minimum(here.log_lambdas, highest) - _LAMBDA_FALL
            bounds[0, :m] = np.maximum(bounds[0, :m], believed)
        return within(bounds, self.limits)

    def descend(self, here: Point, slack: float) -> Point:
        """The minimum that lies downhill from here."""
        return minimise(self.surface(here.sums), here, self.bounds(here.sums, here), slack)

    def explore(self, sums: Sums, known: Point | None = None, slack: float = 0.0) -> Point:
        """The best minimum from the starts, or one already `known`."""
        surface, found = self.surface(sums), [] if known is None else [known]
        if not (starts := self._starts(sums, known)):
            return found[0]
        bounds = self.bounds(sums)
        for rho in starts:
            for smoother in range(0, 60, 3):
                x = within(np.concatenate([rho + smoother, sums.parameters]), bounds)
                if (start := surface.at(x)) is not None:
                    found.append(minimise(surface, start, bounds, slack))
                    break
        if not found:
            raise ValueError(
                f"{self.criterion.name} has no value on these {sums.rows:g} rows at any "
                "smoothing parameter. Use fewer terms or more rows, and look for extreme values."
            )
        lowest = min(point.value for point in found)
        return next(point for point in found if point.value <= lowest + _SAME_VALUE)

    def _starts(self, sums: Sums, known: Point | None) -> list[Array]:
        if self.starts and known is not None:
            return []
        offsets = self.starts or self.criterion.starts
        _, middle, highest = self._opening_balance if sums is self.opening else self._balance(sums)
        if known is None or len(offsets) > 1:
            return [middle + offset for offset in offsets]
        # A λ that earlier, rougher sums sent to infinity might otherwise never come back.
        lost = known.log_lambdas > highest
        return [np.where(lost, middle + offsets[0], known.log_lambdas)] if lost.any() else []

    @cached_property
    def _opening_bounds(self) -> Array:
        (lowest, _, highest), psi = self._opening_balance, self.opening.parameters
        return np.concatenate([[lowest - _BELOW, highest + _ABOVE], [psi, psi]], axis=1)

    @cached_property
    def _opening_balance(self) -> Array:
        return self._balance(self.opening)

    def _balance(self, sums: Sums) -> Array:
        """(3, m): the least, mean and greatest log λ at which a penalty equals a column's data."""
        ratios = np.log(sums.hessian.diagonal() / self.penalty.free)
        valid = np.isfinite(ratios)
        mean = ratios.sum(1, where=valid) / np.maximum(valid.sum(1), 1)
        ratios = np.where(valid, ratios, mean[:, None])
        return np.array([ratios.min(1, initial=np.inf), mean, ratios.max(1, initial=-np.inf)])
