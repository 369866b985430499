"""What the engine asks of a family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from batten.common import Array, Mask, suggestion
from batten.families.distributions import Distribution

_RESIDUALS = ("deviance", "pearson", "quantile", "response")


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
    whole: bool = True  # whether every value is a whole number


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
    link: str
    links: tuple[str, ...]  # those that suit
    classes: tuple[str, ...] = ()  # of a response of labels, once the family is `prepared`
    has_distribution = True  # whether `sample` and quantile residuals are available
    has_scale = False  # whether φ is estimated; otherwise it is 1
    normaliser_has_scale = False  # whether it depends on φ, which then has no closed form
    labelled = False  # whether the response is always classes, even when written as numbers

    def __post_init__(self) -> None:
        if self.link not in self.links:
            raise ValueError(
                f"The link {self.link!r} does not suit the {self.name} family. "
                + suggestion(str(self.link), self.links)
            )

    def __str__(self) -> str:
        return f"{self.name} ({', '.join([f'{self.link} link', *self._details()])})"

    def _details(self) -> list[str]:
        return []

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

    def rejects(self, response: Array) -> Mask:
        """The rows of a numeric response, (n,) or (n, 2), that are outside the family's range."""
        if response.ndim > 1:
            raise ValueError(
                f"The {self.name} family takes a response of one column. "
                "For cbind(successes, failures), use family='binomial' or 'quasibinomial'."
            )
        return self._outside(response)

    def _outside(self, y: Array) -> Mask:
        return np.isinf(y)

    def advice(self, value: Array) -> str:
        """Sentences that say why this rejected row cannot be fitted, and what to use instead."""
        return f"The {self.name} family needs finite values. Correct or remove the row."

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

    def deviance(self, y: Array, eta: Array, weights: Array) -> Array:
        """(n,): the deviance that is reported."""
        return np.maximum(2 * self.loss(y, eta, weights), 0)

    def null_deviance(self, y: Array, eta: Array, null: Array, weights: Array) -> Array:
        """(n,): the deviance at the constant predictors `null`, to set against that at `eta`."""
        return self.deviance(y, null, weights)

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

    # Inference

    @property
    def likelihood_parameters(self) -> int:
        """How many estimated parameters count in AIC beside the coefficients."""
        return len(self.parameters) + self.has_scale

    @abstractmethod
    def moments(self, eta: Array) -> tuple[Array, Array]:
        """The mean and the variance of `y`, at weight 1 and scale 1."""

    def mean_interval(self, lower: Array, upper: Array) -> Array:
        """(n, 2): the limits of the mean while eta stays between these two, each (K, n)."""
        ends = self.moments(lower)[0], self.moments(upper)[0]
        return np.column_stack([np.minimum(*ends), np.maximum(*ends)])

    def distribution(self, eta: Array, weights: Array, scale: float) -> Distribution:
        """That of a new `y` in each row, or a ValueError if the family gives none on a line."""
        return self._distribution(eta, weights, scale)

    @abstractmethod
    def _distribution(self, eta: Array, weights: Array, scale: float) -> Distribution: ...

    def sample(self, eta: Array, weights: Array, scale: float, rng: np.random.Generator) -> Array:
        """(n,): a new `y` for each row. Classes come as their codes."""
        return self._distribution(eta, weights, scale).rvs(size=eta.shape[1], random_state=rng)

    @np.errstate(all="ignore")
    def residuals(
        self,
        y: Array,
        eta: Array,
        weights: Array,
        scale: float,
        type: str,
        rng: np.random.Generator,
    ) -> Array:
        """Only quantile residuals (Dunn and Smyth, 1996) are standardised by the scale."""
        if type not in _RESIDUALS:
            raise ValueError(f"Unknown type of residual {type!r}. {suggestion(type, _RESIDUALS)}")
        if type == "quantile":
            level = self._distribution(eta, weights, scale).randomised_cdf(y, rng)
            margin = np.finfo(float).epsneg
            return np.asarray(ndtri(np.clip(level, margin, 1 - margin)))
        mean, variance = self.moments(eta)
        if type == "deviance":
            return np.copysign(np.sqrt(self.deviance(y, eta, weights)), y - mean)
        return (y - mean) * (np.sqrt(weights / variance) if type == "pearson" else 1)
