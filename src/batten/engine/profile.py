"""The best coefficients for given λ and ψ, on the quadratic that a sweep leaves.

Jets here and in `criteria` are in each free λ as a multiple of its present value, and then in ψ.
S is linear in those, so no formula needs a second derivative of it. `Surface` turns them to log λ.
"""

from typing import NamedTuple

import numpy as np

from batten.common import Array, dot
from batten.design import Inverse
from batten.engine import jets
from batten.engine.constrained import Solver, constrained
from batten.engine.sums import Sums


class Penalty(NamedTuple):
    """S = diag(held + Σ λⱼ free[j]), and the constraints that β must keep."""

    free: Array  # (m, p)
    held: Array  # (p,)
    constraints: Array  # (c, p)
    ridge: Array  # (p,): damps steps in directions that the data has stopped determining
    floor: float  # added to the loss, so that a perfect fit does not go on to fit its rounding


class Profile(NamedTuple):
    """β̂(x) and its derivatives, where x is each free log λ and then ψ (Wood, 2011)."""

    sums: Sums
    shift: Array  # ψ less the sweep's
    parts: Array  # (m, p): each free λⱼSⱼ
    penalty: Array  # (p,): all of S
    inverse: Inverse  # (XᵀWX + S)⁻¹
    solve: Solver
    coefficients: Array
    step: Array  # β̂ less the sweep's β
    slopes: Array  # (x, p): dβ̂/dx
    plain_loss: float  # at β̂
    penalised_loss: Array  # a jet

    @classmethod
    def of(cls, sums: Sums, penalty: Penalty, x: Array) -> "Profile":
        m, start, cross = len(penalty.free), sums.coefficients, sums.gradients[1:]
        lambdas, shift = np.exp(x[:m]), x[m:] - sums.parameters
        parts, total = lambdas[:, None] * penalty.free, penalty.held + dot(lambdas, penalty.free)
        inverse = sums.hessian.inverse(total + penalty.ridge)
        gradient = sums.gradients[0] + dot(shift, cross) if shift.size else sums.gradients[0]
        free = start - inverse.times(gradient + total * start)
        beta, solve = constrained(free, inverse, penalty.constraints)
        step, pulls = beta - start, parts * beta
        slope = dot(pulls, beta) / 2
        if shift.size:
            pulls, slope = np.concatenate([pulls, cross]), np.append(slope, dot(cross, step))
        slopes = -solve(pulls)

        rise = dot(step, gradient) + dot(step, sums.hessian.times(step)) / 2 + penalty.floor
        roughness, at_start = dot(beta, total * beta) / 2, jets.moved(sums.loss, shift)
        loss = jets.jet(rise + roughness, slope, dot(pulls, slopes.T))
        jets.add_to(loss, at_start)
        plain = float(at_start[0, 0] + rise)
        return cls(sums, shift, parts, total, inverse, solve, beta, step, slopes, plain, loss)

    def along(self, vector: Array) -> Array:
        """The jet of vectorᵀ (β̂ − the sweep's β)."""
        half = np.zeros((len(self.slopes), len(self.slopes)))
        half[: len(self.parts)] = dot(self.parts, (self.slopes * -self.solve(vector)).T)
        return jets.jet(dot(vector, self.step), dot(self.slopes, vector), half + half.T)

    def add_drift(self, total: Array) -> None:
        """Add the jet of what the criterion's trace gains because W moves with β and ψ."""
        if self.sums.drift is None:
            return
        total += self.along(self.sums.drift)
        if (slope := self.sums.parameter_drift).size:
            jets.add_to(total, jets.jet(slope @ self.shift, slope, np.zeros(())))

    def loss(self) -> Array:
        """The jet of the loss without the penalty. ψ must be empty."""
        result = self.along(-self.penalty * self.coefficients)
        result[0, 0] = self.plain_loss
        result[1:, 1:] += dot(self.sums.hessian.times(self.slopes), self.slopes.T)
        return result
