"""Quantile regression by a smoothed pinball loss (Fasiolo and others, 2021)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import ndtri

from batten.common import Array, warn
from batten.families.distributions import Distribution
from batten.families.family import ResponseFacts
from batten.families.links import LINKS, Mean
from batten.families.mean import ChainedFamily

_BANDWIDTH_FACTOR = 0.35  # by simulation: more biases the share below the curve, less adds noise
_CROWDED_FACTOR, _WIDEST = 0.75, 3.0  # also by simulation
_GUARD = 0.01  # moves the share below the curve by well under 0.01
_FEWEST_TAIL_ROWS = 0.5  # with fewer expected past the quantile, nothing measures its density
_NOISELESS = 1e-16  # below this share of its limit, the gradient's variance is rounding
_MOST_REVISIONS = 7
_SETTLED = 0.25  # the change in log bandwidth or log sigma that is not worth another fit


@dataclass(frozen=True)
class Quantile(ChainedFamily):
    """The curve below which a share `tau` of the response lies.

    For a residual z the loss is ((τ − 1)·z + h·log(1 + exp(z/h))) / σ, less its least value. The
    `bandwidth` h rounds the pinball's corner, and 1/`sigma` is the learning rate. A fit tunes both
    to the noise's `spread`. A faint guard term, whose slope is asinh z, keeps some curvature when
    no row is near the curve: without it, Newton steps and the Laplace criterion are unbounded.
    """

    tau: float = 0.5
    link: str = "identity"
    bandwidth: float = field(default=1.0, kw_only=True, repr=False)
    spread: float = field(default=1.0, kw_only=True, repr=False)
    sigma: float = field(default=1.0, kw_only=True, repr=False)
    revisions: int = field(default=0, kw_only=True, repr=False)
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

    @property
    def _balance(self) -> float:
        return self.tau * (1 - self.tau)

    def prepared(self, facts: ResponseFacts) -> Self:
        super().prepared(facts)
        # Start as for normal noise. From too small a spread, a tail's curve hugs the outermost
        # rows, which then look dense, and the tuning never gets away.
        density = np.exp(-(ndtri(self.tau) ** 2) / 2) / np.sqrt(2 * np.pi)
        spread = float(self._balance / density) * (facts.sd or abs(facts.mean) or 1.0)
        return replace(self, bandwidth=spread / 2, spread=spread, sigma=spread, revisions=0)

    def _below(self, y: Array, mean: Mean) -> Mean:
        """The smoothed indicator that y is below the curve."""
        return LINKS["logit"].mean((mean.value - y) / self.bandwidth)

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        tau, excess = self.tau, mean.value - y
        pinball = np.maximum((1 - tau) * excess, -tau * excess)
        least = -tau * np.log(tau) - (1 - tau) * np.log1p(-tau)
        rounding = np.log1p(np.exp(-np.abs(excess) / self.bandwidth)) - least
        size = excess * self._balance / self.spread
        guard = _GUARD * self.spread * (size * np.arcsinh(size) - np.sqrt(1 + size**2) + 1)
        return np.asarray((pinball + self.bandwidth * rounding + guard) / self.sigma)

    def _mean_derivatives(self, y: Array, mean: Mean, expected: bool) -> Iterator[Array]:
        below, rate = self._below(y, mean), self._balance / self.spread
        size, guard = (mean.value - y) * rate, _GUARD * self._balance
        yield (below.value - self.tau + guard * np.arcsinh(size)) / self.sigma
        # This starts at the mean curvature, and falls slowly enough to lead back from afar.
        broad = rate / (self.sigma * np.sqrt(1 + size**2))
        sharp = below.slope / (self.sigma * self.bandwidth)
        yield broad if expected else sharp + guard * broad
        broad_slope = -broad * rate * size / (1 + size**2)
        sharp_slope = sharp * (below.complement - below.value) / self.bandwidth
        yield broad_slope if expected else sharp_slope + guard * broad_slope

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return float(weights.sum() * np.log(self.sigma / self._balance))

    @np.errstate(all="ignore")
    def statistics(self, y: Array, eta: Array, weights: Array) -> Array:
        below = self._below(y, self._link.mean(eta[0]))
        squares = (below.value - self.tau) ** 2
        return np.array(
            [weights @ below.slope, weights**2 @ squares, weights @ weights, weights.sum()]
        )

    @np.errstate(all="ignore")
    def revised(self, statistics: Array, count: float, edf: float) -> Self | None:
        """Measure the noise's spread at the quantile, τ(1 − τ) / density.

        With σ at that spread, the gradient's variance equals the curvature, so that the posterior
        variance is the sandwich variance. A bandwidth that is much too wide hides the density, but
        shrinks the gradient's variance in proportion: hence the geometric mean of that and its
        limit, τ(1 − τ).
        """
        kernel, squares, squared_weights, total = statistics
        variance, tail_rows = squares / squared_weights, count * self._balance
        if tail_rows < _FEWEST_TAIL_ROWS:
            warn(
                f"Of {count:g} rows, less than one is expected beyond the quantile {self.tau:g}, "
                "so its curve is a guess. Use more rows, or a tau nearer to 0.5."
            )
            return None
        if variance < _NOISELESS * self._balance or self.revisions == _MOST_REVISIONS:
            return None
        density = kernel / (total * self.bandwidth)
        spread = float(min(np.sqrt(self._balance * variance) / density, 4 * self.spread))
        sigma = float(spread * squared_weights / total)
        bandwidth = spread * _relative_bandwidth(max(edf, 1) / tail_rows)
        if np.abs(np.log([sigma / self.sigma, bandwidth / self.bandwidth])).max() < _SETTLED:
            return None
        return replace(
            self, bandwidth=bandwidth, spread=spread, sigma=sigma, revisions=self.revisions + 1
        )

    def _variance(self, mean: Mean) -> Array:
        return np.full_like(mean.value, self.sigma**2 / self._balance)

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        raise ValueError(
            "A quantile fit gives one quantile, and no distribution for new observations. "
            "For an interval, fit both of its ends, such as Quantile(0.05) and Quantile(0.95)."
        )


def _relative_bandwidth(crowding: float) -> float:
    """As a multiple of the spread. `crowding` is the edf for each row beyond the quantile.

    The cube root is best for the mean squared error. But a curve passes through about edf rows,
    and a corner that held only those would take them for the density.
    """
    best = _BANDWIDTH_FACTOR * float(np.cbrt(crowding))
    return max(best, min(_CROWDED_FACTOR * crowding, _WIDEST))
