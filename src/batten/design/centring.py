"""Between the coefficients that are fitted, on centred lines, and those that are reported."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from batten.common import Array, Indices, Mask
from batten.design.parametric import Uncentring


@dataclass(frozen=True)
class Centring:
    """reported = M @ fitted, where M differs from the identity only among the `mixed`."""

    mixed: Indices
    forward: Array  # that part of M
    backward: Array  # and of its inverse

    @classmethod
    def of(cls, uncentring: Uncentring, positions: Mapping[str, int]) -> Self:
        entries = {
            (positions[plain], positions[centred]): weight
            for centred, column in uncentring.items()
            for plain, weight in column.items()
            if plain != centred and plain in positions and centred in positions
        }
        mixed = np.array(sorted({position for pair in entries for position in pair}), int)
        shifts = np.zeros((len(mixed), len(mixed)))
        for pair, weight in entries.items():
            shifts[tuple(mixed.searchsorted(pair))] = weight
        # Powers of the shifts reach zero, and their series is exact where a solve would round.
        backward, power = np.eye(len(mixed)), -shifts
        while power.any():
            backward, power = backward + power, -shifts @ power
        return cls(mixed, np.eye(len(mixed)) + shifts, backward)

    def reported(self, fitted: Array) -> Array:
        """M @ fitted, for a vector or a matrix."""
        return self._mix(self.forward, fitted.copy(), fitted)

    def plain_columns(self, matrix: Array) -> Array:
        """X @ M⁻¹: the model matrix that goes with the reported coefficients."""
        return self._mix(self.backward.T, matrix.T.copy(), matrix.T).T

    def needed(self, keep: Mask) -> Mask:
        """The fitted coefficients that may be other than zero when only these reported ones are."""
        needed = keep.copy()
        needed[self.mixed] = abs(self.backward) @ keep[self.mixed] > 0
        return needed

    def _mix(self, mixing: Array, result: Array, given: Array) -> Array:
        result[self.mixed] = mixing @ given[self.mixed]
        return result
