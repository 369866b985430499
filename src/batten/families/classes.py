"""Families whose response is one of several classes. `y` holds their codes: 0, 1, 2, ..."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from batten.common import Array
from batten.families.distributions import Categorical, Distribution
from batten.families.family import Expansion, Family, ResponseFacts
from batten.families.links import LINKS, Mean

_MOST_CLASSES = 100
_FIRST_CUT = -1.0  # as in mgcv; the intercept takes its place
_LOGIT = LINKS["logit"]


@dataclass(frozen=True)
class _Classes(Family):
    classes: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    links = ("logit",)
    labelled = True

    @property
    def covariance_is_observed(self) -> bool:
        return True

    def prepared(self, facts: ResponseFacts) -> Self:
        if not 2 <= len(facts.classes) <= _MOST_CLASSES:
            raise ValueError(
                f"The {self.name} family needs 2 to {_MOST_CLASSES} classes, and the response "
                f"{facts.name!r} has {len(facts.classes)}. Check the column; if it is a "
                "measurement, group its values or use a family such as 'gaussian'."
            )
        if 0 in facts.shares:
            raise ValueError(
                f"No row of the response {facts.name!r} has the class "
                f"{facts.classes[facts.shares.index(0)]!r}. Remove it from the categories."
            )
        return replace(self, classes=facts.classes)

    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        return 0.0

    def moments(self, eta: Array) -> tuple[Array, Array]:
        probabilities, codes = self.response(eta), np.arange(len(self.classes))
        mean = probabilities @ codes
        return mean, (probabilities * (codes - mean[:, None]) ** 2).sum(axis=1)

    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        return Distribution(Categorical(self.response(eta)), discrete=True)


@dataclass(frozen=True)
class Ordinal(_Classes):
    """Ordered classes: P(class ≤ c) = logistic(cut_points[c] − η).

    Unless `cut_points` are given, the first is −1 and the others are estimated.
    """

    cut_points: tuple[float, ...] | None = None
    link: str = "logit"
    estimated: bool = field(default=False, kw_only=True, repr=False)
    name = "ordinal"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cut_points is not None:
            cuts = np.asarray(self.cut_points, dtype=float)
            if cuts.ndim != 1 or not np.isfinite(cuts).all() or np.any(np.diff(cuts) <= 0):
                raise ValueError(
                    f"cut_points must be a list of increasing numbers, not {self.cut_points!r}. "
                    "Leave them out to have them estimated."
                )
            object.__setattr__(self, "cut_points", tuple(cuts.tolist()))

    def _details(self) -> list[str]:
        cuts = " ".join(f"{cut:.4g}" for cut in self.cut_points or ())
        return [f"cut points = {cuts}"] if cuts else []

    def prepared(self, facts: ResponseFacts) -> Self:
        family = super().prepared(facts)
        if self.cut_points is None or self.estimated:
            return replace(family, estimated=True).with_parameters(np.log(np.diff(_logits(facts))))
        if len(self.cut_points) != len(facts.classes) - 1:
            raise ValueError(
                f"The response {facts.name!r} has {len(facts.classes)} classes, so it needs "
                f"{len(facts.classes) - 1} cut_points, not {len(self.cut_points)}."
            )
        return family

    @property
    def _cuts(self) -> Array:
        return np.array(self.cut_points)

    @property
    def _edges(self) -> Array:
        return np.concatenate([[-np.inf], self._cuts, [np.inf]])

    @property
    def parameters(self) -> Array:
        return np.log(np.diff(self._cuts)) if self.estimated else np.empty(0)

    @property
    def bounds(self) -> Array:
        return np.log([[1e-10], [100.0]]).repeat(len(self.parameters), axis=1)

    def with_parameters(self, parameters: Array) -> Self:
        if not self.estimated:
            return self
        return replace(self, cut_points=tuple(np.cumsum([_FIRST_CUT, *np.exp(parameters)])))

    def start(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        edges = np.concatenate([self._cuts[:1] - 2, self._cuts, self._cuts[-1:] + 2])
        return ((edges[:-1] + edges[1:]) / 2)[None, y.astype(np.intp)]

    def constant(self, facts: ResponseFacts) -> Array:
        return np.array([np.mean(self._cuts - _logits(facts))])

    def _sides(self, codes: Array, eta: Array) -> tuple[Mean, Mean, Array]:
        """The chances of reaching the class and of passing it, and its own chance.

        That is their difference, taken as a product so that nothing cancels in the tails.
        """
        edges, index = self._edges, codes.astype(np.intp)
        reach, beyond = _LOGIT.mean(eta - edges[index]), _LOGIT.mean(eta - edges[index + 1])
        return reach, beyond, reach.value * beyond.complement * -np.expm1(-np.diff(edges))[index]

    @np.errstate(all="ignore")
    def loss(self, y: Array, eta: Array, weights: Array) -> Array:
        return np.asarray(-weights * np.log(self._sides(y, eta[0])[2]))

    def expand(
        self,
        y: Array,
        eta: Array,
        weights: Array,
        *,
        expected: bool = False,
        leverage: Array | None = None,
    ) -> Expansion:
        """The observed Hessian is always positive, so it also serves as the expected one."""
        reach, beyond, chance = self._sides(y, eta[0])
        gradient = weights * (beyond.value - reach.complement)
        hessian = weights * (reach.slope + beyond.slope)
        drift = None
        if leverage is not None:
            third = sum(side.slope * (side.complement - side.value) for side in (reach, beyond))
            drift = leverage[0] * weights * third
        return Expansion(-weights * np.log(chance), gradient[None], hessian[None, None], drift)

    def response(self, eta: Array) -> Array:
        return self._sides(np.arange(len(self.classes), dtype=float), eta.T)[2]

    def response_slope(self, eta: Array) -> Array:
        return -np.diff(_LOGIT.mean(eta.T - self._edges).slope)[None]


@dataclass(frozen=True)
class Multinomial(_Classes):
    """Unordered classes. Each predictor is the log odds of one class against the first."""

    link: str = "logit"
    name = "multinomial"

    @property
    def predictors(self) -> int:
        return max(len(self.classes) - 1, 1)

    def _details(self) -> list[str]:
        return [f"reference = {reference!r}" for reference in self.classes[:1]]

    def _indicators(self, y: Array) -> Array:
        return np.asarray(np.arange(len(self.classes))[:, None] == y, dtype=float)

    def start(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        logs = np.log(self._indicators(y) + np.array(facts.shares)[:, None])
        return np.asarray(logs[1:] - logs[0])

    def constant(self, facts: ResponseFacts) -> Array:
        return np.asarray(np.log(facts.shares[1:]) - np.log(facts.shares[0]))

    def _loss_and_chances(self, y: Array, eta: Array, weights: Array) -> tuple[Array, Array]:
        logits = _with_reference(eta)
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        own = logits[y.astype(np.intp), np.arange(len(y))]
        return weights * (np.log(total) - own), odds / total

    @np.errstate(all="ignore")
    def loss(self, y: Array, eta: Array, weights: Array) -> Array:
        return self._loss_and_chances(y, eta, weights)[0]

    def expand(
        self,
        y: Array,
        eta: Array,
        weights: Array,
        *,
        expected: bool = False,
        leverage: Array | None = None,
    ) -> Expansion:
        loss, all_chances = self._loss_and_chances(y, eta, weights)
        chances = all_chances[1:]
        weighted = weights * chances
        hessian = -weighted[:, None] * chances
        # 1 − p, as the sum of the other chances, stays positive where p rounds to 1.
        others = (1 - np.eye(len(all_chances))[1:]) @ all_chances
        hessian[np.diag_indices(len(chances))] = weighted * others
        drift = None
        if leverage is not None:
            slope = np.einsum("aan->an", leverage) - 2 * np.einsum("abn,bn->an", leverage, chances)
            drift = np.einsum("abn,bn->an", hessian, slope)
        return Expansion(loss, weighted - weights * self._indicators(y)[1:], hessian, drift)

    def response(self, eta: Array) -> Array:
        return np.asarray(softmax(_with_reference(eta), axis=0).T)

    def response_slope(self, eta: Array) -> Array:
        chances = self.response(eta)
        own = np.eye(len(self.classes))[1:, None, :]
        return np.asarray(chances * (own - chances.T[1:, :, None]))

    def mean_interval(self, lower: Array, upper: Array) -> Array:
        raise _unordered()

    def distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        raise _unordered()


def _logits(facts: ResponseFacts) -> Array:
    return _LOGIT(np.cumsum(facts.shares[:-1]))


def _with_reference(eta: Array) -> Array:
    return np.concatenate([np.zeros_like(eta[:1]), eta])


def _unordered() -> ValueError:
    return ValueError(
        "The multinomial family's classes have no order, so there is no interval for them. "
        "Use predict(new, se=True) for the probability of each class."
    )
