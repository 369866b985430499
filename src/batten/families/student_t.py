"""The scaled t family, for heavy tails and outliers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from batten.common import Array
from batten.families.distributions import Distribution
from batten.families.extras import WithExtras
from batten.families.family import ResponseFacts
from batten.families.links import Mean
from batten.families.mean import ChainedFamily, require_spread
from batten.families.special import gamma_remainder


@dataclass(frozen=True)
class StudentT(WithExtras, ChainedFamily):
    """(y − μ)/sigma has a t distribution. `df` (3 or more) and `sigma` are estimated if unset."""

    df: float | None = None
    sigma: float | None = None
    link: str = "identity"
    name = "student_t"
    links = ("identity", "log", "inverse")
    extras = ("df", "sigma")

    def prepared(self, facts: ResponseFacts) -> Self:
        super().prepared(facts)
        require_spread(self, facts)
        return self._starting(
            df=(3, 6, 1e6), sigma=(1e-12 * facts.sd, facts.sd / 2, 1e4 * facts.sd)
        )

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        df, sigma = self._extra("df"), self._extra("sigma")
        return (df + 1) / 2 * np.log1p((y - mean.value) ** 2 / (df * sigma**2))

    def _mean_derivatives(self, y: Array, mean: Mean, expected: bool) -> Iterator[Array | float]:
        df, sigma = self._extra("df"), self._extra("sigma")
        excess = mean.value - y
        inverse = 1 / (df * sigma**2 + excess**2)
        pull, share = (df + 1) * inverse * excess, inverse * excess**2
        yield pull
        if expected:
            yield from ((df + 1) / (df + 3) / sigma**2, 0.0)
        else:
            yield (df + 1) * inverse * (1 - 2 * share)
            yield pull * inverse * (8 * share - 6)

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        df, sigma = self._extra("df"), self._extra("sigma")
        gammas = gamma_remainder(df / 2) - gamma_remainder((df + 1) / 2)
        beyond_normal = gammas + (1 - (df + 1) * np.log1p(1 / df)) / 2
        return float(weights.sum() * (np.log(sigma * np.sqrt(2 * np.pi)) + beyond_normal))

    def _variance(self, mean: Mean) -> Array:
        df = self._extra("df")
        inflation = df / (df - 2) if df > 2 else np.inf
        return np.full_like(mean.value, inflation * self._extra("sigma") ** 2)

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        return Distribution.named("t", df=self.df, loc=self.response(eta), scale=self.sigma)
