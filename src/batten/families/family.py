"""What the engine asks of a family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from batten.common import Array, Mask


@dataclass(frozen=True)
class ResponseFacts:
    """The response over all rows, weighted. For classes, the moments are those of the codes."""

    name: str
    count: float
    mean: float
    sd: float
    lowest: float
    highest: float
    classes: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()


class Expansion(NamedTuple):
    """Each row's loss and its derivatives in the K linear predictors."""

    loss: Array  # (n,), infinite or NaN where eta is outside the link's range
    gradient: Array  # (K, n)
    hessian: Array  # (K, K, n)
    drift: Array | None  # (K, n): the derivative of Σ leverage[a, b] · hessian[a, b], if asked


class Family(ABC):
    """A distribution for the response. Instances are frozen dataclasses, and never see X.

    Over n rows, with scale φ, the negative log-likelihood is

        Σ loss / φ + (n / 2) · log φ + normaliser(φ).

    Throughout, `y` and `weights` are (n,), weights are positive, and `eta` is (K, n).
    """

    name: str
    has_scale = False  # whether φ is estimated; otherwise it is 1
    labelled = False  # whether the response is always classes, even when written as numbers

    @property
    def predictors(self) -> int:
        """K. For some families it is known only once they are `prepared`."""
        return 1

    @property
    def quadratic(self) -> bool:
        """Whether the loss is quadratic in eta, so that one sweep says everything."""
        return False

    @property
    def covariance_is_observed(self) -> bool:
        """Whether the observed Hessian serves for the covariance: by convention, or as Fisher's."""
        return False

    # The response

    @abstractmethod
    def rejects(self, response: Array) -> Mask:
        """The rows of a numeric response, (n,) or (n, 2), that are outside the family's range."""

    @abstractmethod
    def advice(self, value: Array) -> str:
        """Sentences that say why this rejected row cannot be fitted, and what to use instead."""

    def encode(self, response: Array, weights: Array) -> tuple[Array, Array]:
        """`y` and its weights. A weight may come out as 0, and that row is then left out."""
        return response, weights

    @abstractmethod
    def prepared(self, facts: ResponseFacts) -> Self:
        """The family with its classes and starting values, or a ValueError if it cannot serve."""

    # The likelihood

    @abstractmethod
    def start(self, y: Array, weights: Array, facts: ResponseFacts) -> Array:
        """A valid eta near each row's own data, at which the first sweep expands the loss."""

    @abstractmethod
    def constant(self, facts: ResponseFacts) -> Array:
        """(K,): a valid eta for all rows alike, at or near the best one."""

    @abstractmethod
    def loss(self, y: Array, eta: Array, weights: Array) -> Array:
        """(n,). Half the deviance, in every family that has a scale or may use GCV or AIC."""

    @abstractmethod
    def expand(
        self,
        y: Array,
        eta: Array,
        weights: Array,
        *,
        expected: bool = False,
        leverage: Array | None = None,
    ) -> Expansion:
        """With `expected`, the Hessian is Fisher's, or another that is positive definite."""

    @abstractmethod
    def normaliser(self, y: Array, weights: Array, scale: float) -> float:
        """The rest of the negative log-likelihood of these rows."""

    # Extra parameters, which the criterion estimates beside λ

    @property
    def parameters(self) -> Array:
        """Those to be estimated, on a scale where a step of 1 is large and a step of 1e-4 small."""
        return np.empty(0)

    @property
    def bounds(self) -> Array:
        """(2, parameters): the lowest and the highest. The loss is defined a little past them."""
        return np.empty((2, 0))

    def with_parameters(self, parameters: Array) -> Self:
        return self

    # After a fit

    @abstractmethod
    def deviance(self, y: Array, eta: Array, weights: Array) -> Array:
        """(n,): the deviance that is reported."""

    def statistics(self, y: Array, eta: Array, weights: Array) -> Array:
        """Sums over these rows that `scale` and `revised` need."""
        return np.empty(0)

    def scale(self, statistics: Array, count: float, edf: float, criterion_scale: float) -> float:
        """The reported scale, which multiplies the covariance."""
        return 1.0

    def revised(self, statistics: Array, count: float, edf: float) -> Self | None:
        """A family to fit again with, if this one is tuned from its own fit and not yet settled."""
        return None

    @abstractmethod
    def response(self, eta: Array) -> Array:
        """What `predict` gives: (n,), or (n, columns) for several predictors or for classes."""

    @abstractmethod
    def response_slope(self, eta: Array) -> Array:
        """(K, *response.shape): the derivative of `response` in each predictor."""
