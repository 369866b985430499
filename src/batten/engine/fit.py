"""A finished fit: everything that inference needs, and no row."""

from dataclasses import dataclass
from functools import cached_property

from batten.common import Array, Mask
from batten.data import serial_blas
from batten.design import Bordered, Design, Inverse
from batten.engine.sweep import Totals
from batten.families import Family


@dataclass(frozen=True)
class Fit:
    design: Design
    family: Family  # with its estimated parameters
    coefficients: Array  # in the design's coordinates
    smoothing_params: Array
    information: Bordered  # XᵀWX, with the weights that the covariance uses
    penalty: Array  # the diagonal of S
    ridge: Array
    count: float
    totals: Totals
    log_likelihood: float
    method: str
    score: float
    criterion_scale: float
    converged: bool
    separated: bool  # whether some coefficients were still on their way to infinity
    sweeps: int
    # For the uncertainty of λ. x is the log of each estimated λ, then ψ.
    estimated: Mask  # which λ were
    criterion_hessian: Array  # (x, x)
    coefficient_slopes: Array  # (x, coefficients)

    @property
    def raw_coefficients(self) -> Array:
        return self.design.transform.to_raw(self.coefficients)

    @cached_property
    @serial_blas()
    def inverse(self) -> Inverse:
        """(XᵀWX + S)⁻¹, which times the scale is the covariance."""
        return self.information.inverse(self.penalty + self.ridge)

    @cached_property
    @serial_blas()
    def bias(self) -> Bordered:
        """V S V: what the Bayesian V adds to the variance of β̂, for the penalty's bias."""
        return self.inverse.sandwich(self.penalty)

    @cached_property
    def freedom(self) -> Array:
        """Each coefficient's effective degrees of freedom."""
        return 1 - self.penalty * self.inverse.entries.diagonal()

    @cached_property
    def edf(self) -> float:
        return float(self.freedom.sum())

    @cached_property
    def scale(self) -> float:
        if self.family.quadratic:
            return self.totals.deviance / max(self.count - self.edf, 1e-10)
        return self.family.scale(self.totals.statistics, self.count, self.edf, self.criterion_scale)
