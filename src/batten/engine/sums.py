"""What one sweep over the rows gives. Sums add, so the rows may come from anywhere."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from batten.common import Array
from batten.design import Bordered, Design

T = TypeVar("T", bound=tuple[Any, ...])


def add(first: T, second: T) -> T:
    """Add two named tuples field by field, and any named tuples within them."""
    pairs = zip(first, second, strict=True)
    return type(first)(*(add(a, b) if isinstance(a, tuple) else a + b for a, b in pairs))


class RawSums(NamedTuple):
    """The loss to second order, in the raw coefficients and in the J parameters ψ.

    ψ is the family's own parameters, and then log φ if the criterion searches for that.
    """

    rows: float
    loss: Array  # a jet in ψ
    normaliser: Array  # a jet in ψ
    gradients: Array  # (1 + J, raw): the gradient, then its derivative in each of ψ
    products: Array  # XᵀWX, as `Rows.add_products` leaves it
    drift: Array  # (raw,): how tr(A XᵀWX) moves with β, for the criterion's sensitivity A
    parameter_drift: Array  # (J,): and with ψ


class Sums(NamedTuple):
    """The same in a design's coefficients, with the point at which they were taken."""

    coefficients: Array
    parameters: Array
    rows: float
    loss: Array
    normaliser: Array
    gradients: Array
    hessian: Bordered
    drift: Array | None
    parameter_drift: Array
    is_exact: bool = False  # whether they give the criterion's true gradient
    fisher: Bordered | None = None  # where the criterion's trace uses other weights than `hessian`

    @classmethod
    def of(cls, raw: RawSums, design: Design, coefficients: Array, parameters: Array) -> "Sums":
        has_drift = np.count_nonzero(raw.drift) or np.count_nonzero(raw.parameter_drift)
        return cls(
            coefficients,
            parameters,
            raw.rows,
            raw.loss,
            raw.normaliser,
            design.transform.from_raw(raw.gradients.T).T,
            design.transform.gram(raw.products),
            design.transform.from_raw(raw.drift) if has_drift else None,
            raw.parameter_drift,
        )

    def with_parameters(self, parameters: Array) -> "Sums":
        """Sums that were taken without ψ, as sums that say nothing about it."""
        if not (extra := len(parameters)):
            return self
        loss, normaliser = np.zeros((2, 1 + extra, 1 + extra))
        loss[0, 0], normaliser[0, 0] = self.loss[0, 0], self.normaliser[0, 0]
        return self._replace(
            parameters=parameters,
            loss=loss,
            normaliser=normaliser,
            gradients=np.vstack([self.gradients, np.zeros((extra, len(self.coefficients)))]),
            parameter_drift=np.zeros(extra),
        )
