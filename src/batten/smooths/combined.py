"""A few combinations of many B-splines, as functions in their own right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batten.common import Array
from batten.smooths.basis import Basis
from batten.smooths.bsplines import BSplines, polynomials_at


@dataclass(frozen=True)
class Combined:
    splines: BSplines
    coordinates: Array  # (splines.size, size)

    @property
    def size(self) -> int:
        return int(self.coordinates.shape[1])

    def values(self, x: Array, derivative: int = 0) -> Array:
        return polynomials_at(self._table, *self.splines.located(x), derivative).T

    @cached_property
    def _table(self) -> Array:
        _, _, starts, polynomials = self.splines.pieces
        near = starts[:, None] + np.arange(polynomials.shape[2])
        combined = polynomials @ self.coordinates.take(near, axis=0, mode="clip")
        return np.ascontiguousarray(combined.transpose(1, 2, 0))


def combined(basis: Basis) -> Basis:
    """The same basis, summed over as it is rather than through its B-splines."""
    if not isinstance(basis.functions, BSplines):
        return basis
    return Basis(Combined(basis.functions, basis.coordinates), np.eye(basis.size), basis.penalty)
