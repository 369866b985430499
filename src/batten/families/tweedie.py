"""The Tweedie family: a Poisson number of gamma amounts, added up."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from batten.common import Array
from batten.families.counts import NonNegative
from batten.families.distributions import Distribution, Size
from batten.families.extras import WithExtras
from batten.families.family import ResponseFacts
from batten.families.links import Mean
from batten.families.special import divergence, factorial_remainder, gamma_remainder

_REACH = 9  # terms further than this many standard deviations from the peak are below rounding


@dataclass(frozen=True)
class Tweedie(WithExtras, NonNegative):
    """Zeros and positive values, of variance φ·μ^power. `power` is estimated unless it is given."""

    power: float | None = None
    link: str = "log"
    name = "tweedie"
    links = ("log", "identity", "sqrt", "inverse")
    has_scale = normaliser_has_scale = True
    extras = ("power",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.power is not None and not 1 < self.power < 2:
            raise ValueError(
                f"The tweedie family's power must lie between 1 and 2, not {self.power}. "
                "Use family='quasipoisson' for 1, 'gamma' for 2 and 'inverse_gaussian' for 3."
            )

    def prepared(self, facts: ResponseFacts) -> Self:
        super().prepared(facts)
        if facts.highest == 0:
            raise ValueError(
                f"The response {facts.name!r} is 0 in every row, so the tweedie family cannot "
                "estimate its scale. Check the column."
            )
        return self._starting(power=(1.01, 1.5, 1.99))

    def _to_search_scale(self, values: Array) -> Array:
        return np.asarray(special.logit(values - 1))

    def _from_search_scale(self, parameters: Array) -> Array:
        return np.asarray(1 + special.expit(parameters))

    def _start_mean(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        return y + 0.1 * facts.mean

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        power = self._extra("power")
        ratio = y / mean.value
        log_ratio = np.log(ratio + (ratio == 0))
        bracket = ratio - 1 - ratio * np.expm1((1 - power) * log_ratio) / (1 - power)
        return np.asarray(mean.value ** (2 - power) * bracket / (power - 2))

    def _variance(self, mean: Mean) -> Array:
        return mean.value ** self._extra("power")

    def _variance_slopes(self, mean: Mean) -> tuple[Array, Array]:
        power = self._extra("power")
        slope = power * mean.value ** (power - 1)
        return slope, (power - 1) * slope / mean.value

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        positive = np.flatnonzero(y)
        values = y[positive]
        law = CompoundPoisson(values, self._extra("power"), scale)
        return float(-weights[positive] @ law.log_density_at_mean() - len(y) / 2 * np.log(scale))

    def scale(self, statistics: Array, count: float, edf: float, criterion_scale: float) -> float:
        return criterion_scale

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        law = CompoundPoisson(self.response(eta), self._extra("power"), scale)
        return Distribution(law, mass_at_zero=True)


@dataclass(frozen=True)
class CompoundPoisson:
    """The Tweedie law. Its density and cdf are sums over the number j of amounts."""

    mean: Array
    power: float
    scale: float

    @property
    def _rate(self) -> Array:
        """The mean number of amounts."""
        return np.asarray(self.mean ** (2 - self.power) / (self.scale * (2 - self.power)))

    @property
    def _shape(self) -> float:
        """That of one amount."""
        return (2 - self.power) / (self.power - 1)

    def _stride(self, rate: Array) -> Array:
        """A smooth peak far from zero sums to the same, to rounding, from every so many terms."""
        width = np.sqrt(rate * (self.power - 1))
        return np.where(rate > 40, np.maximum(np.floor(width / 1.5), 1), 1)

    def log_density_at_mean(self) -> Array:
        """Dunn and Smyth's (2005) series, summed outwards from its largest term.

        With rate λ, shape α and D = `divergence`, term j is exp(c(j) − (1 + α)·D(j, λ)) / y. Rows
        whose peaks are at the same j share those terms up to a factor that is geometric in j, so
        each row costs a polynomial and no gamma function.
        """
        rate, steepness = self._rate, 1 + self._shape
        stride = self._stride(rate)
        peak = np.maximum(np.rint(rate / stride), 1) * stride
        peaks, group = np.unique(peak, return_inverse=True)
        strides = self._stride(peaks)
        widest = np.max(np.sqrt(peaks / steepness) / strides, initial=0)
        reach = int(np.nan_to_num(_REACH * (widest + 1 / steepness))) + 2

        grid = peaks + np.arange(-reach, reach + 1)[:, None] * strides
        j = np.maximum(grid, 1)
        log_terms = -factorial_remainder(j) - gamma_remainder(j * self._shape)
        terms = np.exp(log_terms - steepness * divergence(j, peaks)) * strides * (grid > 0)

        offset = np.log(rate / peak)
        tilt = steepness * strides[group] * offset
        total = -terms[reach][group]  # which both sides count
        # Only a peak at j = 1 can be tilted to overflow, and it has no terms below.
        for side, factor in (terms[reach:], tilt), (terms[reach::-1], np.minimum(-tilt, 700)):
            ratio, polynomial = np.exp(factor), np.zeros_like(rate)
            for coefficients in side[::-1]:
                polynomial *= ratio
                polynomial += coefficients.take(group)
            total += polynomial
        return np.asarray(np.log(total / self.mean) - steepness * divergence(peak, rate))

    def _standard_cdf(self, total: Array, rate: Array) -> Array:
        """The cdf of the sum, in units of the amounts' gamma scale."""
        stride, spread = self._stride(rate), _REACH * np.sqrt(rate)
        j = np.maximum(np.floor(rate - spread), 1)
        count = np.nanmax((rate + spread + _REACH - j) / stride, initial=0)
        level = np.exp(-rate) + np.zeros_like(total)
        for _ in range(int(count) + 1):
            chance = stride * np.exp(-factorial_remainder(j) - divergence(j, rate))
            level += chance * special.gammainc(j * self._shape, total)
            j = j + stride
        return np.asarray(np.minimum(level, 1))

    def cdf(self, y: Array, /) -> Array:
        total = np.maximum(y, 0) / self.mean * self._rate * self._shape
        return self._standard_cdf(total, self._rate) * (y >= 0)

    @np.errstate(all="ignore")
    def ppf(self, level: Array | float, /) -> Array:
        from scipy.optimize.elementwise import find_root  # slow to import

        level, rate = np.broadcast_arrays(level, self._rate)
        centre = rate * self._shape
        sd = np.sqrt(centre * (1 + self._shape))
        odds = np.sqrt(level / (1 - level))
        root = find_root(
            lambda total, rate, level: self._standard_cdf(total, rate) - level,
            (np.maximum(centre - sd / odds, 0), centre + sd * odds),  # Cantelli's inequality
            args=(rate, level),
            tolerances={"fatol": 1e-11},
        )
        return np.where(level <= np.exp(-rate), 0, root.x / centre * self.mean)

    def rvs(self, *, size: Size, random_state: np.random.Generator) -> Array:
        amounts = random_state.poisson(np.nan_to_num(self._rate), size)
        return random_state.gamma(amounts * self._shape) * self.mean / (self._rate * self._shape)
