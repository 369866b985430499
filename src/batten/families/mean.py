"""Families with one predictor, which a link ties to the mean."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cache
from typing import Self

import numpy as np

from batten.common import Array
from batten.families.family import Expansion, Family, ResponseFacts
from batten.families.links import LINKS, Link, Mean

_LEAST_FLETCHER_DIVISOR = 0.1


class MeanFamily(Family):
    means = (-np.inf, np.inf)  # the range of the mean

    @abstractmethod
    def _unit_loss(self, y: Array, mean: Mean) -> Array:
        """The loss at weight 1."""

    @abstractmethod
    def _derivatives(
        self, y: Array, eta: Array, mean: Mean, weights: Array, expected: bool
    ) -> Iterator[Array]:
        """The loss's first three derivatives in eta, each worked out only if it is asked for."""

    @abstractmethod
    def _variance(self, mean: Mean) -> Array: ...

    def _start_mean(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        """`y`, moved inside the range of the mean."""
        if self._link.means[0] < 0:
            return y
        return np.maximum(y, 0.1 * (facts.mean if facts.mean > 0 else facts.highest))

    @property
    def _link(self) -> Link:
        return LINKS[self.link]

    def prepared(self, facts: ResponseFacts) -> Self:
        require_numbers(self, facts)
        if self.means[0] < self._link.means[0] and facts.highest <= 0:
            raise ValueError(
                f"The response {facts.name!r} is never positive, and the {self.link} link gives "
                "only positive means. Use link='identity'."
            )
        return self

    def start(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        return self._link(self._start_mean(y, weights, facts))[None]

    def constant(self, facts: ResponseFacts) -> Array:
        mean = np.array([facts.mean])
        if not max(self.means[0], self._link.means[0]) < facts.mean < self.means[1]:
            mean = self._start_mean(mean, np.array([facts.count]), facts)
        return self._link(mean)

    @np.errstate(all="ignore")
    def loss(self, y: Array, eta: Array, weights: Array) -> Array:
        return self._loss(y, eta[0], self._link.mean(eta[0]), weights)

    def _loss(self, y: Array, eta: Array, mean: Mean, weights: Array) -> Array:
        loss = weights * self._unit_loss(y, mean)
        lowest, highest = _domain(self._link, self.means)
        if lowest > -np.inf or highest < np.inf:
            loss[(eta <= lowest) | (eta >= highest)] = np.inf
        return loss

    def expand(
        self,
        y: Array,
        eta: Array,
        weights: Array,
        *,
        expected: bool = False,
        leverage: Array | None = None,
    ) -> Expansion:
        mean = self._link.mean(eta[0])
        loss = self._loss(y, eta[0], mean, weights)
        derivatives = self._derivatives(y, eta[0], mean, weights, expected)
        gradient, hessian = next(derivatives), next(derivatives)
        drift = None if leverage is None else leverage[0] * next(derivatives)
        return Expansion(loss, gradient[None], hessian[None, None], drift)

    @np.errstate(all="ignore")
    def response(self, eta: Array) -> Array:
        return self._link.mean(eta[0]).value

    @np.errstate(all="ignore")
    def response_slope(self, eta: Array) -> Array:
        return self._link.mean(eta[0]).slope[None]

    @np.errstate(all="ignore")
    def moments(self, eta: Array) -> tuple[Array, Array]:
        mean = self._link.mean(eta[0])
        return mean.value, self._variance(mean)

    def mean_interval(self, lower: Array, upper: Array) -> Array:
        domain = _domain(self._link, self.means)
        return super().mean_interval(np.clip(lower, *domain), np.clip(upper, *domain))


class ExponentialFamily(MeanFamily):
    """The loss has the derivative (μ − y) / V(μ) in the mean, for a variance function V."""

    canonical_link = ""  # the one, if any, for which dμ/dη is V

    @abstractmethod
    def _variance_slopes(self, mean: Mean) -> tuple[Array | float, Array | float]:
        """V′ and V″."""

    def _excess(self, y: Array, mean: Mean) -> Array:
        return mean.value - y

    @property
    def covariance_is_observed(self) -> bool:
        return self.link == self.canonical_link

    def _derivatives(
        self, y: Array, eta: Array, mean: Mean, weights: Array, expected: bool
    ) -> Iterator[Array]:
        """With r = μ′/V and turn = r′/r, the gradient is w r (μ − y) and Fisher's weight w r μ′."""
        canonical = self.link == self.canonical_link
        ratio = 1.0 if canonical else mean.slope / self._variance(mean)
        factor = weights if canonical else weights * ratio
        gradient, fisher = factor * self._excess(y, mean), factor * mean.slope
        yield gradient
        if canonical or expected:
            yield fisher
        bend, bend_slope = self._link.bend(eta, mean)
        if canonical:
            yield fisher * bend
            return
        variance_slope, variance_curvature = self._variance_slopes(mean)
        growth = variance_slope * ratio
        turn = bend - growth
        if expected:
            yield fisher * (bend + turn)
            return
        hessian = fisher + gradient * turn
        yield hessian
        turn_slope = bend_slope - variance_curvature * mean.slope * ratio - growth * turn
        yield fisher * (bend + turn) + hessian * turn + gradient * turn_slope

    @np.errstate(all="ignore")
    def statistics(self, y: Array, eta: Array, weights: Array) -> Array:
        if not self.has_scale:
            return np.empty(0)
        mean = self._link.mean(eta[0])
        excess = self._excess(y, mean)
        relative = excess / self._variance(mean)
        skew = -np.sum(self._variance_slopes(mean)[0] * relative)
        return np.array([np.sum(weights * excess * relative), skew])

    def scale(self, statistics: Array, count: float, edf: float, criterion_scale: float) -> float:
        """Pearson's estimate, with Fletcher's (2012) correction."""
        if not self.has_scale:
            return 1.0
        if count <= edf:
            return criterion_scale
        pearson, skew = statistics
        return float(pearson / (count - edf) / max(1 + skew / count, _LEAST_FLETCHER_DIVISOR))


class ChainedFamily(MeanFamily):
    """The loss's derivatives in the mean are known, and the chain rule carries them to eta."""

    @abstractmethod
    def _mean_derivatives(self, y: Array, mean: Mean, expected: bool) -> Iterator[Array | float]:
        """The first three, at weight 1. With `expected`, the third is that of the second given."""

    def _derivatives(
        self, y: Array, eta: Array, mean: Mean, weights: Array, expected: bool
    ) -> Iterator[Array]:
        in_mean = self._mean_derivatives(y, mean, expected)
        factor = weights * mean.slope
        gradient = factor * next(in_mean)
        yield gradient
        bend, bend_slope = self._link.bend(eta, mean)
        direct = factor * mean.slope * next(in_mean)
        hessian = direct if expected else direct + gradient * bend
        yield hessian
        third = factor * mean.slope**2 * next(in_mean) + 2 * direct * bend
        yield third if expected else third + hessian * bend + gradient * bend_slope


def require_numbers(family: Family, facts: ResponseFacts) -> None:
    if facts.classes:
        raise ValueError(
            f"The response {facts.name!r} holds labels such as {facts.classes[0]!r}, and the "
            f"{family.name} family needs numbers. Use family='binomial' for two classes, and "
            "'multinomial' or 'ordinal' for more."
        )


def require_spread(family: Family, facts: ResponseFacts) -> None:
    if facts.lowest == facts.highest:
        raise ValueError(
            f"The response {facts.name!r} is {facts.lowest:g} in every row, so the {family.name} "
            "family cannot estimate its spread. Check the column, or use family='gaussian'."
        )


@cache
@np.errstate(all="ignore")
def _domain(link: Link, means: tuple[float, float]) -> tuple[float, float]:
    """The ends of the interval of eta that gives a valid mean."""
    lowest, highest = np.sort(link(np.clip(means, *link.means)))
    return lowest, highest
