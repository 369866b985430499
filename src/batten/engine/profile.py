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
    pulls: Array  # (x, p): how the penalised loss's gradient in β moves with x
    slopes: Array  # (x, p): dβ̂/dx
    plain_loss: float  # at β̂
    penalised_loss: float

    @classmethod
    def of(cls, sums: Sums, penalty: Penalty, x: Array) -> "Profile":
        m, start, gradient = len(penalty.free), sums.coefficients, sums.gradients[0]
        lambdas, shift = np.exp(x[:m]), x[m:] - sums.parameters
        parts, total = lambdas[:, None] * penalty.free, penalty.held + dot(lambdas, penalty.free)
        inverse = sums.hessian.inverse(total + penalty.ridge)
        if shift.size:
            gradient = gradient + dot(shift, sums.gradients[1:])
        free = start - inverse.times(gradient + total * start)
        beta, solve = constrained(free, inverse, penalty.constraints)
        step, pulls = beta - start, parts * beta
        if shift.size:
            pulls = np.concatenate([pulls, sums.gradients[1:]])
        rise = dot(step, gradient) + dot(step, sums.hessian.times(step)) / 2
        loss = float(jets.moved(sums.loss, shift)[0, 0] + rise) + penalty.floor
        penalised, slopes = loss + float(dot(beta, total * beta)) / 2, -solve(pulls)
        return cls(
            sums, shift, parts, total, inverse, solve, beta, step, pulls, slopes, loss, penalised
        )

    def penalised_jet(self) -> Array:
        m = len(self.parts)
        slope = dot(self.pulls[:m], self.coefficients) / 2
        if self.shift.size:
            slope = np.concatenate([slope, dot(self.pulls[m:], self.step)])
        total = jets.jet(0, slope, dot(self.pulls, self.slopes.T))
        jets.add_to(total, jets.moved(self.sums.loss, self.shift))
        total[0, 0] = self.penalised_loss
        return total

    def plain_jet(self) -> Array:
        """Of the loss without the penalty, whose gradient at β̂ is −Sβ̂. ψ must be empty."""
        slope, hessian = self._along(-self.penalty * self.coefficients)
        hessian += dot(self.sums.hessian.times(self.slopes), self.slopes.T)
        return jets.jet(self.plain_loss, slope, hessian)

    def add_drift(self, total: Array) -> None:
        """Add the jet of what the criterion's trace gains because W moves with β and ψ."""
        if (drift := self.sums.drift) is None:
            return
        total += jets.jet(dot(drift, self.step), *self._along(drift))
        if (slope := self.sums.parameter_drift).size:
            jets.add_to(total, jets.jet(dot(slope, self.shift), slope, np.zeros(())))

    def _along(self, vector: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of vectorᵀβ̂."""
        half = dot(self.parts, (self.slopes * self.solve(-vector)).T)
        if self.shift.size:
            half = np.concatenate([half, np.zeros((len(self.shift), len(self.slopes)))])
        return dot(self.slopes, vector), half + half.T
