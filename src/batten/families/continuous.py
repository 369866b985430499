"""Exponential families for measurements. A weight divides the row's variance."""

from dataclasses import dataclass

import numpy as np

from batten.common import Array, Mask
from batten.families.distributions import Distribution
from batten.families.family import ResponseFacts
from batten.families.links import Mean
from batten.families.mean import ExponentialFamily
from batten.families.special import gamma_remainder


@dataclass(frozen=True)
class Gaussian(ExponentialFamily):
    """Normal errors of constant variance."""

    link: str = "identity"
    name = "gaussian"
    links = ("identity", "log", "inverse", "sqrt")
    canonical_link = "identity"
    has_scale = True

    @property
    def quadratic(self) -> bool:
        return self.link == "identity"

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        return 0.5 * (y - mean.value) ** 2

    def _variance(self, mean: Mean) -> Array:
        return np.ones_like(mean.value)

    def _variance_slopes(self, mean: Mean) -> tuple[float, float]:
        return 0.0, 0.0

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return 0.5 * float(np.log(2 * np.pi / weights).sum())

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        return Distribution.named("norm", loc=self.response(eta), scale=np.sqrt(scale / weights))


class _Positive(ExponentialFamily):
    means = (0.0, np.inf)
    has_scale = True

    def _outside(self, y: Array) -> Mask:
        return y <= 0

    def advice(self, value: Array) -> str:
        other = "tweedie" if value == 0 else "gaussian"
        return f"The {self.name} family needs values above zero. Use family={other!r} instead."

    def _start_mean(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        return y


@dataclass(frozen=True)
class Gamma(_Positive):
    """Positive values whose standard deviation is proportional to their mean."""

    link: str = "log"
    name = "gamma"
    links = ("log", "inverse", "identity", "sqrt")
    normaliser_has_scale = True

    @property
    def covariance_is_observed(self) -> bool:
        return self.link == "inverse"

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        ratio = y / mean.value
        return ratio - 1 - np.log(ratio)

    def _variance(self, mean: Mean) -> Array:
        return mean.value**2

    def _variance_slopes(self, mean: Mean) -> tuple[Array, float]:
        return 2 * mean.value, 2.0

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        distinct = weights[:1] if np.all(weights == weights[:1]) else weights
        each = gamma_remainder(distinct / scale) - 0.5 * np.log(scale)
        return float(np.log(y).sum() + np.broadcast_to(each, y.shape).sum())

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        shape = weights / scale
        return Distribution.named("gamma", a=shape, scale=self.response(eta) / shape)


@dataclass(frozen=True)
class InverseGaussian(_Positive):
    """Positive values whose variance is proportional to the cube of their mean."""

    link: str = "1/mu^2"
    name = "inverse_gaussian"
    links = ("1/mu^2", "log", "inverse", "identity", "sqrt")

    @property
    def covariance_is_observed(self) -> bool:
        return self.link == "1/mu^2"

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        return 0.5 * (y / mean.value - 1) ** 2 / y

    def _variance(self, mean: Mean) -> Array:
        return mean.value**2 * mean.value

    def _variance_slopes(self, mean: Mean) -> tuple[Array, Array]:
        return 3 * mean.value**2, 6 * mean.value

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return 0.5 * float(np.sum(np.log(2 * np.pi / weights) + 3 * np.log(y)))

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        shape = weights / scale
        return Distribution.named("invgauss", mu=self.response(eta) / shape, scale=shape)
