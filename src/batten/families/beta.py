"""The beta family, for proportions that do not come from trials."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma

from batten.common import Array, Mask
from batten.families.distributions import Distribution
from batten.families.extras import WithExtras
from batten.families.family import ResponseFacts
from batten.families.links import LINKS, PROBABILITY_LINKS, Mean
from batten.families.mean import ChainedFamily
from batten.families.special import gamma_remainder, polygamma

_MOST_NEWTON_STEPS = 30


@dataclass(frozen=True)
class Beta(WithExtras, ChainedFamily):
    """Values in (0, 1) of variance μ(1 − μ)/(1 + theta). `theta` is estimated unless given."""

    theta: float | None = None
    link: str = "logit"
    name = "beta"
    links = PROBABILITY_LINKS
    means = (0.0, 1.0)
    extras = ("theta",)

    def _outside(self, y: Array) -> Mask:
        return (y <= 0) | (y >= 1)

    def advice(self, value: Array) -> str:
        return (
            "The beta family needs values strictly between 0 and 1. Rescale the response, "
            "or use family='quasibinomial' for proportions that reach 0 or 1."
        )

    def prepared(self, facts: ResponseFacts) -> Self:
        super().prepared(facts)
        by_moments = facts.mean * (1 - facts.mean) / facts.sd**2 if facts.sd else 1.0
        return self._starting(theta=(1e-4, by_moments, 1e8 * by_moments))

    def _start_mean(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        return y + (facts.mean - y) / (2 + self._extra("theta"))

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        theta = self._extra("theta")
        a, b = theta * mean.value, theta * mean.complement
        distance = a * np.log(mean.value / y) + b * np.log(mean.complement / (1 - y))
        return np.asarray(distance + gamma_remainder(a) + gamma_remainder(b))

    def _mean_derivatives(self, y: Array, mean: Mean, expected: bool) -> Iterator[Array]:
        theta = self._extra("theta")
        a, b = theta * mean.value, theta * mean.complement
        yield theta * (digamma(a) - digamma(b) - np.log(y / (1 - y)))
        yield theta**2 * (polygamma(1, a) + polygamma(1, b))
        yield theta**3 * (polygamma(2, a) - polygamma(2, b))

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return float(weights @ (np.log(y * (1 - y)) - gamma_remainder(self._extra("theta"))))

    @np.errstate(all="ignore")
    def deviance(self, y: Array, eta: Array, weights: Array) -> Array:
        least = weights * self._unit_loss(y, self._best_mean(y))
        return np.maximum(2 * (self.loss(y, eta, weights) - least), 0)

    def _best_mean(self, y: Array) -> Mean:
        """The mean under which y is likeliest. It is not y, and has no closed form."""
        logit, theta = LINKS["logit"], self._extra("theta")
        pull = 1 / (2 + np.abs(logit(y)))
        eta = np.log((theta * y + pull) / (theta * (1 - y) + pull))
        for _ in range(_MOST_NEWTON_STEPS):
            mean = logit.mean(eta)
            derivatives = self._mean_derivatives(y, mean, expected=True)
            step = next(derivatives) / (next(derivatives) * mean.slope)
            eta -= np.clip(step, -1, 1)
            if not np.any(np.abs(step) > 1e-4):  # the loss is then within about step⁴
                break
        return logit.mean(eta)

    def _variance(self, mean: Mean) -> Array:
        return mean.value * mean.complement / (1 + self._extra("theta"))

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        mean, theta = self._link.mean(eta[0]), self._extra("theta")
        return Distribution.named("beta", a=theta * mean.value, b=theta * mean.complement)
