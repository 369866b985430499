"""The criterion as one sweep's sums describe it. Searching it touches no row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batten.common import Array
from batten.engine.criteria import Criterion
from batten.engine.profile import Penalty, Profile
from batten.engine.sums import Sums


@dataclass(frozen=True)
class Point:
    x: Array  # each free log λ, then ψ
    jet: Array
    profile: Profile
    scale: float

    @property
    def value(self) -> float:
        return float(self.jet[0, 0])

    @property
    def gradient(self) -> Array:
        return self.jet[0, 1:]

    @property
    def parameters(self) -> Array:
        return self.x[len(self.profile.parts) :]

    @property
    def noise(self) -> float:
        """About how much of the value is rounding."""
        sums = self.profile.sums
        return 1e-13 * float(abs(self.value) + abs(sums.loss[0, 0]) / self.scale + sums.count)


@dataclass(frozen=True)
class Surface:
    """Exact in value and gradient at the sweep's own point, if the sums have their drift."""

    sums: Sums
    penalty: Penalty
    criterion: Criterion

    @cached_property
    def scale_is_closed_form(self) -> bool:
        return self.criterion.estimates_scale and not self.sums.normaliser[-1].any()

    def at(self, x: Array) -> Point | None:
        """None where the criterion has no value."""
        try:
            profile = Profile.of(self.sums, self.penalty, x)
            scale = self.criterion.scale(profile)
            if self.scale_is_closed_form:
                x = np.concatenate([x[:-1], [np.log(scale)]])
            elif self.criterion.estimates_scale:
                scale = float(np.exp(x[-1]))
            jet = self.criterion.jet(profile, np.log(scale))
        except np.linalg.LinAlgError:
            return None
        return Point(x, jet, profile, scale) if np.isfinite(jet).all() else None
