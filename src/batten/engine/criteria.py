"""What λ minimises. Each criterion is on the scale of a negative log-likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from batten.common import Array, diagonal_of, suggestion
from batten.design import Bordered, Inverse
from batten.engine import jets
from batten.engine.profile import Profile
from batten.families import Family

_EPSILON = float(np.finfo(float).eps)
_SPELLINGS = {"REML": "REML", "fREML": "REML", "ML": "ML", "GCV": "GCV", "GCV.Cp": "GCV"}
_SPELLINGS |= {"AIC": "AIC", "UBRE": "AIC"}


@dataclass(frozen=True)
class Criterion(ABC):
    name: str
    has_scale: bool
    gamma: float

    @property
    def estimates_scale(self) -> bool:
        """Whether log φ is the last of ψ."""
        return False

    @property
    def starts(self) -> tuple[float, ...]:
        """Where to search from, in log λ beyond that which leaves half the degrees of freedom."""
        return (0.0,)

    @abstractmethod
    def scale(self, profile: Profile) -> float:
        """φ, as this criterion would estimate it from a Gaussian likelihood."""

    @abstractmethod
    def jet(self, profile: Profile, log_scale: float) -> Array:
        """The criterion in x."""

    @abstractmethod
    def sensitivity(self, profile: Profile) -> Bordered:
        """A, such that a change in XᵀWX moves the criterion's trace by tr(A · change)."""

    def pulls(self, profile: Profile) -> Array | None:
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

    @property
    def estimates_scale(self) -> bool:
        return self.has_scale

    def scale(self, profile: Profile) -> float:
        if not self.has_scale:
            return 1.0
        spare = max(profile.sums.count - self.gamma * self._integrated(profile), 1e-3)
        return 2 * _positive(profile.penalised_loss[0, 0], profile) / spare

    def jet(self, profile: Profile, log_scale: float) -> Array:
        count, unpenalised = profile.sums.count, self._integrated(profile)
        result = profile.penalised_loss.copy()
        if self.has_scale:
            result[0, 0] = _positive(result[0, 0], profile)
            result *= np.exp(-log_scale)
            result[-1] = -result[0]
            result[:, -1] = -result[:, 0]
        jets.add_to(result, jets.moved(profile.sums.normaliser, profile.shift))
        result /= self.gamma
        profile.add_drift(result)
        self._add_determinants(result, profile)
        slope = (count / self.gamma - unpenalised) / 2
        result[0, 0] += slope * log_scale - unpenalised / 2 * np.log(2 * np.pi / self.gamma)
        if self.has_scale:
            result[0, -1] = result[-1, 0] = result[0, -1] + slope
        return result

    def sensitivity(self, profile: Profile) -> Bordered:
        entries = self._inverse(profile).entries.scaled(0.5)
        return entries if self.name == "REML" else entries.masked(profile.penalty > 0)

    def pulls(self, profile: Profile) -> Array:
        """Half the degrees of freedom that each penalty leaves (Wood and Fasiolo, 2017)."""
        prior = 1 / np.where(profile.penalty > 0, profile.penalty, 1)
        return profile.parts @ (prior - profile.inverse.entries.diagonal()) / 2

    def score(self, value: float, count: float) -> float:
        return value

    def _integrated(self, profile: Profile) -> int:
        return int(np.count_nonzero(profile.penalty == 0)) if self.name == "REML" else 0

    def _inverse(self, profile: Profile) -> Inverse:
        if self.name == "REML":
            return profile.inverse
        penalised = profile.penalty > 0
        return profile.sums.hessian.masked(penalised).inverse(profile.penalty + ~penalised)

    def _add_determinants(self, total: Array, profile: Profile) -> None:
        inverse, parts, m = self._inverse(profile), profile.parts, len(profile.parts)
        penalty, entries = np.where(profile.penalty > 0, profile.penalty, 1), inverse.entries
        shares = parts / penalty
        slope = parts @ entries.diagonal() - shares.sum(axis=1)
        hessian = shares @ shares.T - entries.entrywise(entries).times(parts) @ parts.T
        diagonal_of(hessian)[:] += slope
        value = inverse.log_determinant - np.log(penalty).sum()
        total[: m + 1, : m + 1] += jets.jet(value, slope, hessian) / 2


@dataclass(frozen=True)
class Predictive(Criterion):
    """With deviance D and τ degrees of freedom: GCV, n D / (n − γτ)², or AIC, D + 2γτ."""

    @property
    def starts(self) -> tuple[float, ...]:
        return (0.0, 5.0)  # these criteria often have a second minimum

    def scale(self, profile: Profile) -> float:
        if not self.has_scale:
            return 1.0
        return 2 * _positive(profile.penalised_loss[0, 0], profile) / profile.sums.count

    def jet(self, profile: Profile, log_scale: float) -> Array:
        loss, cost, count = profile.loss(), self.gamma * _freedom(profile), profile.sums.count
        if not self.has_scale:
            return loss + cost
        loss[0, 0] = _positive(loss[0, 0], profile)
        spare = -cost
        spare[0, 0] += count
        return count * (jets.log(2 * loss / count) / 2 - jets.log(spare / count))

    def sensitivity(self, profile: Profile) -> Bordered:
        return _fisher_inverse(profile).sandwich(profile.penalty)

    def score(self, value: float, count: float) -> float:
        return float(np.exp(2 * value / count)) if self.has_scale else 2 * value / count - 1


def choose_criterion(method: str, family: Family, gamma: float) -> Criterion:
    spellings = {spelling.lower(): name for spelling, name in _SPELLINGS.items()}
    name = spellings.get(str(method).lower())
    if name is None:
        raise ValueError(f"Unknown method {method!r}. {suggestion(str(method), _SPELLINGS)}")
    if name in ("REML", "ML"):
        return Marginal(name, family.has_scale, gamma)
    if name == "AIC" and family.has_scale:
        raise ValueError(
            f"method={method!r} needs a known scale, and the {family.name} family's is estimated. "
            "Use method='GCV' or 'REML'."
        )
    return Predictive("GCV" if family.has_scale else "UBRE", family.has_scale, gamma)


def _freedom(profile: Profile) -> Array:
    """The jet of τ = p − tr(VS)."""
    parts, inverse = profile.parts, _fisher_inverse(profile)
    entries, sandwich = inverse.entries, inverse.sandwich(profile.penalty)
    diagonal = entries.diagonal()
    slope = parts @ (sandwich.diagonal() - diagonal)
    both = entries.entrywise(entries).times(parts) - entries.entrywise(sandwich).times(parts)
    hessian = 2 * both @ parts.T
    diagonal_of(hessian)[:] += slope
    value = len(diagonal) - profile.penalty @ diagonal
    freedom = jets.jet(value, slope, hessian)
    profile.add_drift(freedom)
    return freedom


def _fisher_inverse(profile: Profile) -> Inverse:
    fisher = profile.sums.fisher
    return profile.inverse if fisher is None else fisher.inverse(profile.penalty)


def _positive(loss: float, profile: Profile) -> float:
    """A perfect fit leaves a loss that is all rounding, and perhaps below zero."""
    return float(max(loss, _EPSILON * profile.sums.loss[0, 0], 1e-200))
