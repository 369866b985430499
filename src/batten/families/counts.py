"""Families for counts, and for successes out of trials."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from batten.common import Array, Mask
from batten.families.distributions import Distribution
from batten.families.extras import WithExtras
from batten.families.family import Family, ResponseFacts
from batten.families.links import PROBABILITY_LINKS, Mean
from batten.families.mean import ExponentialFamily
from batten.families.special import (
    divergence,
    factorial_remainder,
    gamma_remainder,
    log_ratio,
    tally,
)

# At this multiple of the mean count, theta adds a millionth to the Poisson variance.
_LARGEST_RELATIVE_THETA = 1e6


class NonNegative(ExponentialFamily):
    links: tuple[str, ...] = ("log", "identity", "sqrt")
    means = (0.0, np.inf)

    def _outside(self, y: Array) -> Mask:
        return y < 0

    def advice(self, value: Array) -> str:
        return (
            f"The {self.name} family cannot fit negative values. "
            "Correct the row, or use family='gaussian'."
        )

    def _start_mean(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        return y + 0.5 * min(facts.mean or 1, 1)


@dataclass(frozen=True)
class Poisson(NonNegative):
    """Counts whose variance is their mean, or rates with their exposures as weights."""

    link: str = "log"
    rates: bool = field(default=False, kw_only=True, repr=False)  # whether y · weight is the count
    name = "poisson"
    canonical_link = "log"

    def prepared(self, facts: ResponseFacts) -> Self:
        return replace(super().prepared(facts), rates=not facts.whole)

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        return divergence(y, mean.value)

    def _variance(self, mean: Mean) -> Array:
        return mean.value

    def _variance_slopes(self, mean: Mean) -> tuple[float, float]:
        return 1.0, 0.0

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return _saturated_poisson(y * weights) if self.rates else _saturated_poisson(y, weights)

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        per = weights if self.rates else 1.0
        return Distribution.named("poisson", discrete=True, per=per, mu=self.response(eta) * per)


@dataclass(frozen=True)
class NegativeBinomial(WithExtras, NonNegative):
    """Counts of variance μ + μ²/theta. `theta` is estimated unless it is given."""

    theta: float | None = None
    link: str = "log"
    name = "negbin"
    extras = ("theta",)

    def prepared(self, facts: ResponseFacts) -> Self:
        super().prepared(facts)
        # The moment estimate takes the signal for dispersion, so it is too low.
        overdispersion = max(facts.sd**2 - facts.mean, 0.1 * facts.mean)
        start = max(2 * facts.mean**2 / overdispersion, 1.0) if overdispersion else 1.0
        return self._starting(theta=(1e-6, start, _LARGEST_RELATIVE_THETA * max(facts.mean, 1)))

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        """y log(y/μ) − (y + θ) log((y + θ)/(μ + θ)), regrouped to suit both large y and large θ."""
        theta = self._extra("theta")
        shift = (y - mean.value) / (mean.value + theta)
        return y * log_ratio(shift * theta, mean.value * (1 + shift)) - theta * np.log1p(shift)

    def _variance(self, mean: Mean) -> Array:
        return mean.value * (1 + mean.value / self._extra("theta"))

    def _variance_slopes(self, mean: Mean) -> tuple[Array, float]:
        curvature = 2 / self._extra("theta")
        return 1 + curvature * mean.value, curvature

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        theta = self._extra("theta")
        counts, totals = tally(y, weights)
        mixing = gamma_remainder(theta) - gamma_remainder(counts + theta)
        return float(totals @ (factorial_remainder(counts) + mixing))

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        theta = self._extra("theta")
        chance = theta / (theta + self.response(eta))
        return Distribution.named("nbinom", discrete=True, n=theta, p=chance)


@dataclass(frozen=True)
class Binomial(ExponentialFamily):
    """Two classes, cbind(successes, failures), or proportions with their trials as weights."""

    link: str = "logit"
    classes: tuple[str, ...] = field(default=(), kw_only=True, repr=False)  # failure, success
    name = "binomial"
    links = (*PROBABILITY_LINKS, "log", "identity")
    canonical_link = "logit"
    means = (0.0, 1.0)

    def rejects(self, response: Array) -> Mask:
        if response.ndim > 1:
            return np.asarray((response < 0).any(axis=1))
        return (response < 0) | (response > 1)

    def advice(self, value: Array) -> str:
        if np.size(value) > 1:
            return "In cbind(successes, failures), neither count may be negative."
        return (
            f"The {self.name} family needs 0 and 1, two labels, or proportions. "
            "For counts out of trials, write cbind(successes, failures)."
        )

    def encode(self, response: Array, weights: Array) -> tuple[Array, Array]:
        if response.ndim == 1:
            return response, weights
        trials = response[:, 0] + response[:, 1]
        return response[:, 0] / np.where(trials > 0, trials, 1), weights * trials

    def prepared(self, facts: ResponseFacts) -> Self:
        if len(facts.classes) not in (0, 2):
            remedy = "Use family='multinomial' or 'ordinal'."
            raise ValueError(
                f"The {self.name} family needs two classes, and the response {facts.name!r} has "
                f"{len(facts.classes)}: {', '.join(map(repr, facts.classes[:5]))}"
                f"{', ...' if facts.classes[5:] else ''}. "
                f"{remedy if facts.classes[1:] else 'Add rows of the other class.'}"
            )
        return replace(self, classes=facts.classes)

    def _details(self) -> list[str]:
        return [f"success = {success!r}" for success in self.classes[1:]]

    def _start_mean(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        trials = np.clip(weights, 1, 1e6)
        return (trials * y + 0.5) / (trials + 1)

    def _excess(self, y: Array, mean: Mean) -> Array:
        return (1 - y) * mean.value - y * mean.complement

    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        excess = self._excess(y, mean)
        return y * log_ratio(-excess, mean.value) + (1 - y) * log_ratio(excess, mean.complement)

    def _variance(self, mean: Mean) -> Array:
        return mean.value * mean.complement

    def _variance_slopes(self, mean: Mean) -> tuple[Array, float]:
        return mean.complement - mean.value, -2.0

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        mixed = (y > 0) & (y < 1)
        trials = weights[mixed]
        successes = trials * y[mixed]
        outcomes = np.concatenate([successes, trials - successes])
        return _saturated_poisson(outcomes) - _saturated_poisson(trials)

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        trials = np.maximum(np.rint(weights), 1)
        chance = np.clip(self.response(eta), 0, 1)
        return Distribution.named(
            "binom", discrete=True, per=trials, n=trials.astype(int), p=chance
        )


class _Quasi(Family):
    """Keeps a family's mean and variance function, and frees its scale."""

    has_scale = True
    has_distribution = False

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return -0.5 * float(np.log(weights).sum())

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        raise ValueError(
            f"The {self.name} family gives a mean and a variance, but no distribution for new "
            "observations. Use a full family, such as 'negbin', 'tweedie', 'binomial' or 'beta'."
        )


@dataclass(frozen=True)
class QuasiPoisson(_Quasi, Poisson):
    """Values whose variance is an estimated multiple of their mean."""

    name = "quasipoisson"


@dataclass(frozen=True)
class QuasiBinomial(_Quasi, Binomial):
    """Proportions whose variance is an estimated multiple of the binomial's."""

    name = "quasibinomial"


def _saturated_poisson(counts: Array, weights: Array | None = None) -> float:
    counts, totals = tally(counts, np.ones_like(counts) if weights is None else weights)
    return float(totals @ factorial_remainder(counts))
