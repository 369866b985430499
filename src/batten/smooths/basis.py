"""What every basis is: some functions, coordinates on them, and a penalty."""

from dataclasses import dataclass
from typing import Protocol

from batten.common import Array

DEFAULT_SIZE = 10


class Functions(Protocol):
    """The functions that rows are evaluated in and summed over."""

    @property
    def size(self) -> int: ...

    def values(self, x: Array, derivative: int = 0) -> Array:
        """(n, size) at `x`, which is (n,) for one variable and (n, d) for several."""


@dataclass(frozen=True)
class Penalty:
    """Penalty j is Σᵢ weights[j, i] · (contrasts[i] @ β)².

    The contrasts are linearly independent, so their number is the rank, and no threshold ever has
    to decide what is penalised. Sharing them is what lets all penalties be diagonal at once.
    """

    contrasts: Array  # (rank, k)
    weights: Array  # (penalties, rank), never negative


@dataclass(frozen=True)
class Basis:
    functions: Functions
    coordinates: Array  # (functions.size, k): each basis function in terms of `functions`
    penalty: Penalty

    @property
    def size(self) -> int:
        return int(self.coordinates.shape[1])

    def matrix(self, x: Array, derivative: int = 0) -> Array:
        return self.functions.values(x, derivative) @ self.coordinates


@dataclass(frozen=True)
class Request:
    """All that a basis is built from. None, or an empty `m`, asks for the default."""

    label: str  # the term, for messages
    values: Array  # distinct: (n,) sorted for one variable, (n, d) for several
    k: int | None = None
    m: tuple[int | None, ...] = ()
    knots: Array | None = None
    period: float | None = None
    quantile_knots: bool = False  # for `bs`: at quantiles of the values instead of evenly
