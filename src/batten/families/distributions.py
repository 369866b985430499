"""The distribution of a new observation in each row."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from batten.common import Array

Size = int | tuple[int, ...]
_ROUNDING = 1e-7  # a proportion times its trials may miss the whole number by this much


class Law(Protocol):
    """A distribution for each row. The last axis runs over rows."""

    def cdf(self, y: Array, /) -> Array: ...

    def ppf(self, level: Array | float, /) -> Array: ...

    def rvs(self, *, size: Size, random_state: np.random.Generator) -> Array: ...


@dataclass(frozen=True)
class Distribution:
    """That of y, where y · `per` follows `law`. A discrete law is on the whole numbers."""

    law: Law
    discrete: bool = False
    per: Array | float = 1.0  # the trials behind a proportion, or the exposure behind a rate
    mass_at_zero: bool = False  # of a law that is otherwise continuous

    @classmethod
    def named(
        cls, name: str, *, discrete: bool = False, per: Array | float = 1.0, **parameters: Any
    ) -> Self:
        return cls(_Named(name, parameters), discrete, per)

    def cdf(self, y: Array) -> Array:
        value = y * self.per
        return self.law.cdf(np.floor(value + _ROUNDING) if self.discrete else value)

    def ppf(self, level: Array | float) -> Array:
        return self.law.ppf(level) / self.per

    def rvs(self, *, size: Size, random_state: np.random.Generator) -> Array:
        return self.law.rvs(size=size, random_state=random_state) / self.per

    def randomised_cdf(self, y: Array, rng: np.random.Generator) -> Array:
        """The cdf, drawn evenly from its jump at y: uniform if y has this distribution."""
        upper = self.cdf(y)
        if self.discrete:
            return upper - rng.random(y.shape) * (upper - self.cdf(y - 1 / self.per))
        return upper * (1 - rng.random(y.shape) * (y == 0)) if self.mass_at_zero else upper


class _Named:
    """One of SciPy's. Freezing it there would take longer than a thousand draws."""

    def __init__(self, name: str, parameters: dict[str, Any]) -> None:
        from scipy import stats  # slow to import

        law = getattr(stats, name)
        self.cdf, self.ppf, self.rvs = (
            partial(method, **parameters) for method in (law.cdf, law.ppf, law.rvs)
        )


@dataclass(frozen=True)
class Categorical:
    """The law of a class's code."""

    probabilities: Array  # (n, classes)

    def cdf(self, y: Array, /) -> Array:
        reached = np.arange(self.probabilities.shape[1]) <= np.expand_dims(y, -1)
        return np.asarray((self.probabilities * reached).sum(axis=-1))

    def ppf(self, level: Array | float, /) -> Array:
        cumulative = self.probabilities[:, :-1].cumsum(axis=1)
        passed = (cumulative < np.expand_dims(level, -1)).sum(axis=-1)
        return np.where(np.isnan(cumulative[:, 0]), np.nan, passed)

    def rvs(self, *, size: Size, random_state: np.random.Generator) -> Array:
        return self.ppf(random_state.random(size))
