"""The criterion as one sweep's sums describe it. Searching it touches no row."""

from math import isfinite
from typing import NamedTuple

import numpy as np

from batten.common import Array, diagonal_of, dot
from batten.engine.criteria import Criterion
from batten.engine.profile import Penalty, Profile
from batten.engine.sums import Sums


class Point(NamedTuple):
    x: Array  # each free log λ, then ψ
    value: float
    gradient: Array
    hessian: Array
    profile: Profile
    scale: float
    origin: "Point | None" = None  # from which this one was only foreseen

    def foreseen(self, x: Array) -> "Point":
        """A near point, to first order in β̂: enough to aim a sweep at, without a factorisation."""
        move, old = x - self.x, self.profile
        change, turn = dot(move, old.slopes), dot(self.hessian, move)
        profile = old._replace(
            shift=old.shift + move[len(old.parts) :],
            coefficients=old.coefficients + change,
            step=old.step + change,
        )
        value = self.value + float(dot(move, self.gradient + turn / 2))
        return Point(x, value, self.gradient + turn, self.hessian, profile, self.scale, self)

    @property
    def sums(self) -> Sums:
        return self.profile.sums

    @property
    def log_lambdas(self) -> Array:
        return self.x[: len(self.profile.parts)]

    @property
    def parameters(self) -> Array:
        return self.x[len(self.profile.parts) :]

    @property
    def noise(self) -> float:
        """About how much of the value is rounding."""
        sums = self.profile.sums
        return 1e-13 * (abs(self.value) + abs(float(sums.loss[0, 0])) / self.scale + sums.rows)


class Surface(NamedTuple):
    """Exact in value and gradient at the sweep's own point, if the sums have their drift."""

    sums: Sums
    penalty: Penalty
    criterion: Criterion

    def at(self, x: Array) -> Point | None:
        """None where the criterion has no value."""
        criterion, m = self.criterion, len(self.penalty.free)
        try:
            profile = Profile.of(self.sums, self.penalty, x)
            scale = float(np.exp(x[-1])) if criterion.searches_scale else criterion.scale(profile)
            jet = criterion.jet(profile, scale)
        except np.linalg.LinAlgError:
            return None
        diagonal_of(jet)[1 : m + 1] += jet[0, 1 : m + 1]  # the chain rule, from λ to log λ
        if not isfinite(jet.sum()):
            return None
        return Point(x, float(jet[0, 0]), jet[0, 1:], jet[1:, 1:], profile, scale)
