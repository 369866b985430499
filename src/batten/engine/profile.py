"""The best coefficients for given λ and ψ, on the quadratic that a sweep leaves."""

from dataclasses import dataclass

import numpy as np

from batten.common import Array, diagonal_of
from batten.design import Inverse
from batten.engine import jets
from batten.engine.constrained import Solver, constrained
from batten.engine.sums import Sums


@dataclass(frozen=True)
class Penalty:
    """S = diag(held + Σ exp(ρⱼ) free[j]), and the constraints that β must keep."""

    free: Array  # (m, p)
    held: Array  # (p,)
    constraints: Array  # (c, p)
    ridge: Array  # (p,): damps steps in directions that the data has stopped determining
    floor: float  # added to the loss, so that a perfect fit does not go on to fit its rounding


@dataclass(frozen=True)
class Profile:
    """β̂(x) and its derivatives, where x is each free ρ = log λ and then ψ (Wood, 2011)."""

    sums: Sums
    shift: Array  # ψ less the sweep's
    parts: Array  # (m, p): each free λⱼSⱼ
    penalty: Array  # (p,): all of S
    inverse: Inverse  # (XᵀWX + S)⁻¹
    solve: Solver
    coefficients: Array
    slopes: Array  # (x, p): dβ̂/dx
    penalised_loss: Array  # a jet in x

    @classmethod
    def of(cls, sums: Sums, penalty: Penalty, x: Array) -> "Profile":
        m, start = len(penalty.free), sums.coefficients
        parts, shift = np.exp(x[:m, None]) * penalty.free, x[m:] - sums.parameters
        total, cross = penalty.held + parts.sum(axis=0), sums.gradients[1:]
        inverse = sums.hessian.inverse(total + penalty.ridge)
        gradient = sums.gradients[0] + shift @ cross
        free = start - inverse.times(gradient + total * start)
        beta, solve = constrained(free, inverse, penalty.constraints)
        step = beta - start
        pulls = np.concatenate([parts * beta, cross])
        slopes = -solve(pulls)

        bend, squares = step @ sums.hessian.times(step), beta**2 / 2
        value = gradient @ step + bend / 2 + total @ squares + penalty.floor
        slope = np.concatenate([parts @ squares, cross @ step])
        hessian = pulls @ slopes.T
        diagonal_of(hessian)[:m] += slope[:m]
        loss = jets.jet(value, slope, hessian)
        jets.add_to(loss, jets.moved(sums.loss, shift))
        return cls(sums, shift, parts, total, inverse, solve, beta, slopes, loss)

    @property
    def plain_loss(self) -> float:
        """The loss at β̂, without the penalty."""
        return float(self.penalised_loss[0, 0] - self.penalty @ self.coefficients**2 / 2)

    def along(self, vector: Array) -> Array:
        """The jet of vectorᵀ (β̂ − the sweep's β)."""
        m, slope = len(self.parts), self.slopes @ vector
        half = np.zeros((len(slope), len(slope)))
        half[:m] = -(self.parts * self.solve(vector)) @ self.slopes.T
        diagonal_of(half)[:m] += slope[:m] / 2
        step = self.coefficients - self.sums.coefficients
        return jets.jet(float(vector @ step), slope, half + half.T)

    def add_drift(self, total: Array) -> None:
        """Add the jet of what the criterion's trace gains because W moves with β and ψ."""
        if self.sums.drift is not None:
            slope = self.sums.parameter_drift
            total += self.along(self.sums.drift)
            jets.add_to(total, jets.jet(slope @ self.shift, slope, np.zeros(())))

    def loss(self) -> Array:
        """The jet of the loss without the penalty. ψ must be empty."""
        result = self.along(-self.penalty * self.coefficients)
        result[0, 0] = self.plain_loss
        result[1:, 1:] += self.sums.hessian.times(self.slopes) @ self.slopes.T
        return result
