"""Quantile regression by a smoothed pinball loss (Fasiolo and others, 2021)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np

from batten.common import Array
from batten.families.distributions import Distribution
from batten.families.family import ResponseFacts
from batten.families.links import LINKS, Mean
from batten.families.mean import ChainedFamily

_BANDWIDTH_FACTOR = 1.0
_SETTLED = 0.25  # the change in log bandwidth or log sigma that is not worth another fit


@dataclass(frozen=True)
class Quantile(ChainedFamily):
    """The curve below which a share `tau` of the response lies.

    For a residual z the loss is ((τ − 1)·z + h·log(1 + exp(z/h))) / σ, less its least value. The
    `bandwidth` h rounds the pinball's corner, and 1/`sigma` is the learning rate. A fit tunes both.
    """

    tau: float = 0.5
    link: str = "identity"
    bandwidth: float = field(default=1.0, kw_only=True, repr=False)
    sigma: float = field(default=1.0, kw_only=True, repr=False)
    name = "quantile"
    links = ("identity", "log")
    has_distribution = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.tau, Real) and 0 < float(self.tau) < 1):
            raise ValueError(
                f"tau must lie strictly between 0 and 1, not {self.tau!r}. "
                "For the 90th percentile, write Quantile(0.9)."
            )

    def _details(self) -> list[str]:
        return [f"tau = {self.tau:g}"]

    @property
    def covariance_is_observed(self) -> bool:
        return True

    def prepared(self, facts: ResponseFacts) -> Self:
        super().prepared(facts)
        spread = facts.sd or abs(facts.mean) or 1.0
        return replace(self, bandwidth=0.25 * spread, sigma=0.25 * spread)

    def _kernel(self, y: Array, mean: Mean) -> tuple[Array, Mean]:
        """How many bandwidths the curve is above y, and the smoothed indicator that it is."""
        height = (mean.value - y) / self.bandwidth
        return height, LINKS["logit"].mean(height)

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        tau, height = self.tau, (mean.value - y) / self.bandwidth
        pinball = np.maximum((1 - tau) * height, -tau * height)
        least = -tau * np.log(tau) - (1 - tau) * np.log1p(-tau)
        rounded = pinball + np.log1p(np.exp(-np.abs(height))) - least
        return np.asarray(self.bandwidth / self.sigma * rounded)

    def _mean_derivatives(self, y: Array, mean: Mean, expected: bool) -> Iterator[Array | float]:
        _, below = self._kernel(y, mean)
        yield (below.value - self.tau) / self.sigma
        if expected:  # at the tuned sigma, the mean curvature equals the gradient's variance
            yield from (self.tau * (1 - self.tau) / self.sigma**2, 0.0)
        else:
            curvature = below.slope / (self.sigma * self.bandwidth)
            yield curvature
            yield curvature * (below.complement - below.value) / self.bandwidth

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return float(weights.sum() * np.log(self.sigma / (self.tau * (1 - self.tau))))

    @np.errstate(all="ignore")
    def statistics(self, y: Array, eta: Array, weights: Array) -> Array:
        _, below = self._kernel(y, self._link.mean(eta[0]))
        score = weights * (below.value - self.tau)
        return np.array([weights.sum(), score @ score, weights @ below.slope / self.bandwidth])

    def revised(self, statistics: Array, count: float, edf: float) -> Self | None:
        total, score_variance, curvature = statistics
        sigma = score_variance / curvature
        spread = self.tau * (1 - self.tau) * total / curvature
        bandwidth = _BANDWIDTH_FACTOR * spread * (edf / count) ** (1 / 3)
        change = np.abs(np.log([sigma / self.sigma, bandwidth / self.bandwidth])).max()
        if not _SETTLED < change < np.inf:
            return None
        return replace(self, bandwidth=float(bandwidth), sigma=float(sigma))

    def _variance(self, mean: Mean) -> Array:
        return np.full_like(mean.value, self.sigma**2 / (self.tau * (1 - self.tau)))

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        raise ValueError(
            "A quantile fit gives one quantile, and no distribution for new observations. "
            "For an interval, fit both of its ends, such as Quantile(0.05) and Quantile(0.95)."
        )
