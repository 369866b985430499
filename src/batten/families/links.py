"""Links between the mean μ and the linear predictor η, with the derivatives that a fit needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from batten.common import Array

# Links stop the mean, and its distance from 1, near exp(-300): the square is still above zero.
_DEPTH = 300.0


class Mean(NamedTuple):
    value: Array
    complement: Array  # 1 − μ, accurate where μ is near 1
    slope: Array  # dμ/dη


class Link(ABC):
    means = (0.0, 1.0)  # the range of μ

    @abstractmethod
    def __call__(self, mean: Array) -> Array:
        """η."""

    @abstractmethod
    def mean(self, eta: Array) -> Mean: ...

    @abstractmethod
    def bend(self, eta: Array, mean: Mean) -> tuple[Array | float, Array | float]:
        """μ″/μ′, and its derivative in η."""


class Identity(Link):
    means = (-np.inf, np.inf)

    def __call__(self, mean: Array) -> Array:
        return mean

    def mean(self, eta: Array) -> Mean:
        return Mean(eta, 1 - eta, np.ones(eta.shape))

    def bend(self, eta: Array, mean: Mean) -> tuple[float, float]:
        return 0.0, 0.0


class Log(Link):
    means = (0.0, np.inf)

    def __call__(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Mean:
        value = np.exp(eta.clip(-_DEPTH, np.inf))
        return Mean(value, 1 - value, value)

    def bend(self, eta: Array, mean: Mean) -> tuple[float, float]:
        return 1.0, 0.0


@dataclass(frozen=True)
class Power(Link):
    """μ = η ** exponent."""

    exponent: float
    means = (0.0, np.inf)

    def __call__(self, mean: Array) -> Array:
        return mean ** (1 / self.exponent)

    def mean(self, eta: Array) -> Mean:
        value = eta**self.exponent
        return Mean(value, 1 - value, self.exponent * value / eta)

    def bend(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        bend = (self.exponent - 1) / eta
        return bend, -bend / eta


class Logit(Link):
    def __call__(self, mean: Array) -> Array:
        return np.log(mean / (1 - mean))

    def mean(self, eta: Array) -> Mean:
        odds = np.exp(eta.clip(-_DEPTH, _DEPTH))
        total = 1 + odds
        value, complement = odds / total, 1 / total
        return Mean(value, complement, value * complement)

    def bend(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        return mean.complement - mean.value, -2 * mean.slope


class Probit(Link):
    _reach = np.sqrt(2 * _DEPTH)

    def __call__(self, mean: Array) -> Array:
        return np.asarray(special.ndtri(mean))

    def mean(self, eta: Array) -> Mean:
        size = np.minimum(np.abs(eta), self._reach)
        return _symmetric(eta, special.ndtr(-size), np.exp(-0.5 * size**2) / np.sqrt(2 * np.pi))

    def bend(self, eta: Array, mean: Mean) -> tuple[Array, float]:
        return -np.clip(eta, -self._reach, self._reach), -1.0


class Cauchit(Link):
    def __call__(self, mean: Array) -> Array:
        return np.asarray(-np.cos(np.pi * mean) / np.sin(np.pi * np.minimum(mean, 1 - mean)))

    def mean(self, eta: Array) -> Mean:
        return _symmetric(eta, np.arctan2(1, np.abs(eta)) / np.pi, 1 / (np.pi * (1 + eta**2)))

    def bend(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        bend = -2 * np.pi * eta * mean.slope
        return bend, bend**2 - 2 * np.pi * mean.slope


class ComplementaryLogLog(Link):
    def __call__(self, mean: Array) -> Array:
        return np.log(-np.log1p(-mean))

    def mean(self, eta: Array) -> Mean:
        hazard = np.exp(np.clip(eta, -_DEPTH, np.log(_DEPTH)))
        complement = np.exp(-hazard)
        return Mean(-np.expm1(-hazard), complement, hazard * complement)

    def bend(self, eta: Array, mean: Mean) -> tuple[Array, Array]:
        hazard = mean.slope / mean.complement
        return 1 - hazard, -hazard


def _symmetric(eta: Array, tail: Array, density: Array) -> Mean:
    """The mean from a symmetric distribution's smaller tail."""
    above = eta > 0
    rest = 1 - 2 * tail
    return Mean(tail + rest * above, tail + rest * ~above, density)


LINKS: dict[str, Link] = {
    "identity": Identity(),
    "log": Log(),
    "inverse": Power(-1),
    "sqrt": Power(2),
    "1/mu^2": Power(-0.5),
    "logit": Logit(),
    "probit": Probit(),
    "cloglog": ComplementaryLogLog(),
    "cauchit": Cauchit(),
}
PROBABILITY_LINKS = ("logit", "probit", "cloglog", "cauchit")
