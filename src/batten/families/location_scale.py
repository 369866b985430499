"""The Gaussian family with a second predictor for its spread."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from batten.common import Array
from batten.families.distributions import Distribution
from batten.families.family import Expansion, Family, ResponseFacts
from batten.families.mean import require_numbers, require_spread


@dataclass(frozen=True)
class GaussianLS(Family):
    """Normal errors. The predictors are the mean and the log of the standard deviation."""

    link: str = "identity"
    name = "gaussian_ls"
    links = ("identity",)

    @property
    def predictors(self) -> int:
        return 2

    @property
    def covariance_is_observed(self) -> bool:
        return True

    def prepared(self, facts: ResponseFacts) -> Self:
        require_numbers(self, facts)
        require_spread(self, facts)
        return self

    def start(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        return np.stack([y, np.full_like(y, np.log(facts.sd))])

    def constant(self, facts: ResponseFacts) -> Array:
        return np.array([facts.mean, np.log(facts.sd)])

    def loss(self, y: Array, eta: Array, weights: Array) -> Array:
        return np.asarray(weights * eta[1] + 0.5 * self.deviance(y, eta, weights))

    def expand(
        self,
        y: Array,
        eta: Array,
        weights: Array,
        *,
        expected: bool = False,
        leverage: Array | None = None,
    ) -> Expansion:
        residual = y - eta[0]
        precision = weights * np.exp(-2 * eta[1])
        pull = precision * residual
        square = pull * residual
        cross, spread = (np.zeros_like(y), 2 * weights) if expected else (2 * pull, 2 * square)
        hessian = np.array([[precision, cross], [cross, spread]])
        drift = None
        if leverage is not None:
            drift = np.stack([np.zeros_like(y), -2 * precision * leverage[0, 0]])
            if not expected:
                mixed = leverage[0, 1] + leverage[1, 0]
                drift[0] -= 2 * (precision * mixed + cross * leverage[1, 1])
                drift[1] -= 2 * (cross * mixed + spread * leverage[1, 1])
        loss = weights * eta[1] + 0.5 * square
        return Expansion(loss, np.stack([-pull, weights - square]), hessian, drift)

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return float(0.5 * np.log(2 * np.pi) * weights.sum())

    @np.errstate(all="ignore")
    def deviance(self, y: Array, eta: Array, weights: Array) -> Array:
        return np.asarray(weights * (y - eta[0]) ** 2 * np.exp(-2 * eta[1]))

    def null_deviance(self, y: Array, eta: Array, null: Array, weights: Array) -> Array:
        """With the fitted spread, since with its own every model has a deviance near n."""
        return self.deviance(y, np.stack([null[0], eta[1]]), weights)

    @np.errstate(all="ignore")
    def response(self, eta: Array) -> Array:
        return np.column_stack([eta[0], np.exp(eta[1])])

    def response_slope(self, eta: Array) -> Array:
        slope = np.zeros((2, eta.shape[1], 2))
        slope[0, :, 0] = 1
        slope[1, :, 1] = self.response(eta)[:, 1]
        return slope

    @np.errstate(all="ignore")
    def moments(self, eta: Array) -> tuple[Array, Array]:
        return eta[0], np.exp(2 * eta[1])

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        mean, sd = self.response(eta).T
        return Distribution.named("norm", loc=mean, scale=sd)
