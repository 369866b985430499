"""Pieces of log-likelihoods, arranged so that large terms cancel on paper and not in rounding."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from batten.common import Array

_ORDERS = np.arange(2, 16, 2)
_BERNOULLI = special.bernoulli(_ORDERS[-1])[_ORDERS]
_STIRLING_FROM = 10  # from here on, the series in those Bernoulli numbers are exact to rounding
_ABOVE_MINUS_ONE = np.nextafter(-1, 0)


def log_ratio(gap: Array, base: Array | float) -> Array:
    """log((base + gap) / base), kept finite at zero, where callers multiply it by zero."""
    return np.asarray(np.log1p((gap / base).clip(_ABOVE_MINUS_ONE, np.inf)))


def divergence(count: Array, mean: Array) -> Array:
    """count · log(count / mean) − count + mean: half the Poisson deviance."""
    gap = count - mean
    return count * log_ratio(gap, mean) - gap


def gamma_remainder(values: Array | float) -> Array:
    """log Γ(x) − x log x + x, which grows only as −½ log x."""
    x = np.atleast_1d(np.asarray(values, dtype=float))
    large = np.maximum(x, _STIRLING_FROM)
    series = polyval(1 / large**2, _BERNOULLI / (_ORDERS * (_ORDERS - 1))) / large
    remainder: Array = series + 0.5 * np.log(2 * np.pi / large)
    is_small = x < _STIRLING_FROM
    small = x[is_small]
    remainder[is_small] = special.gammaln(small) - small * (np.log(small) - 1)
    return remainder.reshape(np.shape(values))


def factorial_remainder(x: Array) -> Array:
    """log x! − x log x + x: minus the log-probability of x under a Poisson of mean x."""
    positive = np.where(x > 0, x, 1)
    return (gamma_remainder(positive) + np.log(positive)) * (x > 0)


def polygamma(order: int, x: Array) -> Array:
    """ψ′ or ψ″, by recurrence and Stirling's series: several times as fast as SciPy's."""
    inverse = 1 / (x + _STIRLING_FROM)
    series = polyval(inverse**2, _BERNOULLI * (_ORDERS + 1) ** (order - 1))
    total: Array = inverse**order * (1 + inverse * (order / 2 + inverse * series))
    for step in range(_STIRLING_FROM):
        inverse = 1 / (x + step)
        total += order * inverse * inverse**order
    return total if order == 1 else -total


def tally(values: Array, weights: Array) -> tuple[Array, Array]:
    """Values and their weights, with repeats merged if they are small whole numbers."""
    if values.max(initial=0) < len(values):
        codes = values.astype(np.intp)
        if np.array_equal(codes, values):
            totals = np.bincount(codes, weights)
            seen = np.flatnonzero(totals)
            return seen.astype(float), totals[seen].astype(float)
    return values, weights
