"""Distinct values in bounded memory, the same whatever the order or chunking of the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from batten.common import Array

MOST_VALUES = 2**20
MOST_POINTS = 10_000


@dataclass(frozen=True)
class Distinct:
    """Sorted distinct values, (n,), or points, (n, d).

    When there are too many, a fixed pseudo-random share of 2^-halvings stands for them all.
    """

    values: Array
    halvings: int = 0

    @classmethod
    def of(cls, values: Array, halvings: int = 0, most: int = MOST_VALUES) -> Self:
        if halvings:  # before the sort, which costs more
            values = values.compress(_hashes(values) < 2 ** (64 - halvings), axis=0)
        if values.ndim == 1:
            values = np.sort(values)
            repeated = values[1:] == values[:-1]
            if repeated.any():
                values = values.compress(np.append(True, ~repeated))
        else:
            values, most = values[np.unique(_hashes(values), return_index=True)[1]], MOST_POINTS
        if len(values) > most:
            hashes = _hashes(values)
            halvings = 65 - int(np.partition(hashes, most)[most]).bit_length()
            values = values.compress(hashes < 2 ** (64 - halvings), axis=0)
        return cls(values if values.ndim == 1 else values[np.lexsort(values.T[::-1])], halvings)

    def __add__(self, other: Self) -> Self:
        both = np.concatenate([self.values, other.values])
        halvings = max(self.halvings, other.halvings)
        joined = self.of(both, 0 if self.halvings == other.halvings else halvings)  # no new hashes
        return type(self)(joined.values, max(joined.halvings, halvings))

    def thinned(self, most: int) -> Self:
        return self if len(self.values) <= most else self.of(self.values, self.halvings, most)


def _hashes(values: Array) -> NDArray[np.uint64]:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014), chained over the columns."""
    hashes = np.zeros(len(values), np.uint64)
    for column in np.atleast_2d(values.T):
        hashes += (column + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
        hashes += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(factor)
    return hashes
