"""A few combinations of many B-splines, as functions in their own right."""

from dataclasses import dataclass

import numpy as np

from batten.common import Array
from batten.smooths.basis import Basis
from batten.smooths.bsplines import BSplines


@dataclass(frozen=True)
class Combined:
    splines: BSplines
    coordinates: Array  # (splines.size, size)

    @property
    def size(self) -> int:
        return int(self.coordinates.shape[1])

    def values(self, x: Array, derivative: int = 0) -> Array:
        starts, local = self.splines.local(x, derivative)
        near = self.coordinates.take(starts[:, None] + np.arange(local.shape[1]), 0, mode="clip")
        values: Array = (local[:, None] @ near)[:, 0]
        return values


def combined(basis: Basis) -> Basis:
    """The same basis, summed over as it is rather than through its B-splines."""
    if not isinstance(basis.functions, BSplines):
        return basis
    return Basis(Combined(basis.functions, basis.coordinates), np.eye(basis.size), basis.penalty)
