"""One term of a fitted model."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from batten.common import Array, dot
from batten.formula import Smooth, Variable


@dataclass(frozen=True)
class Term:
    """Columns of the model matrix, as `repeats` copies of one small map from raw columns.

    A smooth has a term for each level of its `by`. Penalties are diagonal in these coordinates.
    """

    label: str
    kind: Literal["intercept", "parametric", "smooth", "random"]
    predictor: int
    block: int  # its place in the layout
    transform: Array  # (raw columns, coefficients)
    repeats: int = 1
    start: int = 0  # its first raw column within the block
    variables: tuple[Variable, ...] = ()  # without `by`
    smooth: Smooth | None = None
    level: int | None = None  # of a factor `by`
    penalties: Array = field(default_factory=lambda: np.empty((0, 0)))  # (m, size)
    held: tuple[float, ...] = ()  # λ for each penalty, NaN where it is to be estimated
    names: tuple[str, ...] = ()  # of a parametric term's coefficients
    k: tuple[int, ...] = ()  # of each of a smooth's bases, as a formula counts it

    @property
    def size(self) -> int:
        return self.repeats * int(self.transform.shape[1])

    @property
    def raw_size(self) -> int:
        return self.repeats * int(self.transform.shape[0])

    def from_raw(self, raw: Array) -> Array:
        """Tᵀ @ raw, for a vector or a matrix of sums."""
        return repeated_product(self.transform.T, self.repeats, raw)

    def to_raw(self, coefficients: Array) -> Array:
        """T @ coefficients, for a vector or a matrix."""
        return repeated_product(self.transform, self.repeats, coefficients)


class Placed(NamedTuple):
    term: Term
    raw: slice  # its columns in the layout
    columns: slice  # its coefficients


def repeated_product(matrix: Array, repeats: int, other: Array) -> Array:
    """(I ⊗ matrix) @ other."""
    if repeats == 1:
        return dot(matrix, other)
    if matrix.size == 1:
        return matrix.item() * other
    columns = other.shape[1:]
    product = matrix @ other.reshape(repeats, matrix.shape[1], *(columns or (1,)))
    return product.reshape(repeats * len(matrix), *columns)
