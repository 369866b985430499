"""What λ minimises. Each criterion is on the scale of a negative log-likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import log, pi

import numpy as np

from batten.common import Array, dot, suggestion
from batten.design import Bordered, Inverse
from batten.engine import jets
from batten.engine.profile import Profile
from batten.families import Family

_EPSILON = float(np.finfo(float).eps)
_SPELLINGS = {"REML": "REML", "fREML": "REML", "ML": "ML", "GCV": "GCV", "GCV.Cp": "GCV"}
_SPELLINGS |= {"AIC": "AIC", "UBRE": "AIC"}
_NAMES = {spelling.lower(): name for spelling, name in _SPELLINGS.items()}


@dataclass(frozen=True)
class Criterion(ABC):
    name: str
    has_scale: bool
    gamma: float
    searches_scale: bool = False  # whether log φ is the last of ψ, for want of a closed form

    @property
    def starts(self) -> tuple[float, ...]:
        """Where to search from, in log λ beyond that which leaves half the degrees of freedom."""
        return (0.0,)

    @abstractmethod
    def scale(self, profile: Profile) -> float:
        """φ, as this criterion would estimate it from a Gaussian likelihood."""

    @abstractmethod
    def jet(self, profile: Profile, scale: float) -> Array:
        """The criterion."""

    @abstractmethod
    def sensitivity(self, profile: Profile) -> Bordered:
        """A, such that a change in XᵀWX moves the criterion's trace by tr(A · change)."""

    def counterweights(self, profile: Profile) -> Array | None:
        """b, if the gradient in each log λ is a − b, with log(a / b) about linear in log λ."""
        return None

    @abstractmethod
    def score(self, value: float, count: float) -> float:
        """The value as mgcv reports it."""


@dataclass(frozen=True)
class Marginal(Criterion):
    """Laplace's approximation to the marginal likelihood (Wood, 2011; Wood and others, 2016):

    (−ℓ(β̂) + β̂ᵀSβ̂ / 2φ) / γ + ½ log|XᵀWX + S| − ½ log|S|₊ − (M / 2) log(2πφ / γ)

    REML integrates out the M unpenalised coefficients as well; ML only the penalised ones.
    """

    def scale(self, profile: Profile) -> float:
        if not self.has_scale:
            return 1.0
        return 2 * _positive(profile.penalised_loss, profile) / self._spare(profile)

    def jet(self, profile: Profile, scale: float) -> Array:
        total = self._likelihood(profile, scale)
        jets.add_to(total, jets.moved(profile.sums.normaliser, profile.shift))
        total /= self.gamma
        total[0, 0] -= self._integrated(profile) / 2 * log(2 * pi / self.gamma)
        profile.add_drift(total)
        own = len(profile.parts) + 1  # the value and the λs, without ψ
        total[:own, :own] += _log_determinants(self._inverse(profile), profile) / 2
        return total

    def sensitivity(self, profile: Profile) -> Bordered:
        entries = self._inverse(profile).entries.scaled(0.5)
        return entries if self.name == "REML" else entries.masked(profile.penalty > 0)

    def counterweights(self, profile: Profile) -> Array:
        """Half the degrees of freedom that each penalty leaves (Wood and Fasiolo, 2017)."""
        prior, posterior = 1 / _penalty_or_one(profile), profile.inverse.entries.diagonal()
        return dot(profile.parts, prior - posterior) / 2

    def score(self, value: float, count: float) -> float:
        return value

    def _likelihood(self, profile: Profile, scale: float) -> Array:
        """L / φ + (r / 2) log φ, for the penalised loss L and r spare rows."""
        total = profile.penalised_jet()
        if not self.has_scale:
            return total
        total[0, 0] = _positive(total[0, 0], profile)
        half = self._spare(profile) / 2
        if not self.searches_scale:  # φ follows x at its best value, 2L / r
            total = half * jets.log(total / half)
            total[0, 0] += half
            return total
        total /= scale
        total[-1] = -total[0]  # each derivative in log φ, the last of x, only changes the sign
        total[:, -1] = -total[:, 0]
        jets.add_to(total, np.array([[half * log(scale), half], [half, 0]]))
        return total

    def _integrated(self, profile: Profile) -> int:
        penalty = profile.penalty
        return len(penalty) - int(np.count_nonzero(penalty)) if self.name == "REML" else 0

    def _spare(self, profile: Profile) -> float:
        return max(profile.sums.rows - self.gamma * self._integrated(profile), 1e-3)

    def _inverse(self, profile: Profile) -> Inverse:
        if self.name == "REML":
            return profile.inverse
        return profile.sums.hessian.masked(profile.penalty > 0).inverse(_penalty_or_one(profile))


@dataclass(frozen=True)
class Predictive(Criterion):
    """With deviance D and τ degrees of freedom: GCV, n D / (n − γτ)², or AIC, D + 2γτ."""

    @property
    def starts(self) -> tuple[float, ...]:
        return (0.0, 5.0)  # these criteria often have a second minimum

    def scale(self, profile: Profile) -> float:
        if not self.has_scale:
            return 1.0
        return 2 * _positive(profile.penalised_loss, profile) / profile.sums.rows

    def jet(self, profile: Profile, scale: float) -> Array:
        loss, cost = profile.plain_jet(), self.gamma * _freedom_jet(profile)
        if not self.has_scale:
            return loss + cost
        loss[0, 0] = _positive(loss[0, 0], profile)
        spare, count = -cost, profile.sums.rows
        spare[0, 0] += count
        return count * (jets.log(2 * loss / count) / 2 - jets.log(spare / count))

    def sensitivity(self, profile: Profile) -> Bordered:
        return _fisher_inverse(profile).sandwich(profile.penalty)

    def score(self, value: float, count: float) -> float:
        return float(np.exp(2 * value / count)) if self.has_scale else 2 * value / count - 1


def choose_criterion(method: str, family: Family, gamma: float) -> Criterion:
    name = _NAMES.get(str(method).lower())
    if name is None:
        raise ValueError(f"Unknown method {method!r}. {suggestion(str(method), _SPELLINGS)}")
    if name in ("REML", "ML"):
        return Marginal(name, family.has_scale, gamma, family.normaliser_has_scale)
    if name == "AIC" and family.has_scale:
        raise ValueError(
            f"method={method!r} needs a known scale, and the {family.name} family's is estimated. "
            "Use method='GCV' or 'REML'."
        )
    return Predictive("GCV" if family.has_scale else "UBRE", family.has_scale, gamma)


def _log_determinants(inverse: Inverse, profile: Profile) -> Array:
    """The jet of log|V⁻¹| − log|S|₊."""
    parts, penalty, v = profile.parts, _penalty_or_one(profile), inverse.entries
    shares = parts / penalty
    return jets.jet(
        inverse.log_determinant - np.log(penalty).sum(),
        dot(parts, v.diagonal() - 1 / penalty),
        dot(shares, shares.T) - v.traces(v, parts),
    )


def freedom(profile: Profile) -> float:
    """τ. With a predictive criterion's drift, it is for the weights of β̂."""
    drift = profile.sums.drift
    moved = 0.0 if drift is None else float(dot(drift, profile.step))
    return _swept_freedom(profile, _fisher_inverse(profile)) + moved


def _swept_freedom(profile: Profile, inverse: Inverse) -> float:
    """τ = p − tr(VS), with the sweep's own weights."""
    return len(profile.penalty) - float(dot(profile.penalty, inverse.entries.diagonal()))


def _freedom_jet(profile: Profile) -> Array:
    parts, inverse = profile.parts, _fisher_inverse(profile)
    v, variance = inverse.entries, inverse.entries.less(inverse.sandwich(profile.penalty))
    value = _swept_freedom(profile, inverse)
    total = jets.jet(value, -dot(parts, variance.diagonal()), 2 * v.traces(variance, parts))
    profile.add_drift(total)
    return total


def _fisher_inverse(profile: Profile) -> Inverse:
    fisher = profile.sums.fisher
    return profile.inverse if fisher is None else fisher.inverse(profile.penalty)


def _penalty_or_one(profile: Profile) -> Array:
    """The diagonal of S, with 1 where there is no penalty."""
    return profile.penalty + np.logical_not(profile.penalty)


def _positive(loss: float, profile: Profile) -> float:
    """A perfect fit leaves a loss that is all rounding, and perhaps below zero."""
    return float(max(loss, _EPSILON * profile.sums.loss[0, 0], 1e-200))
