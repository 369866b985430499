"""The tail of a weighted sum of chi-squared variables, to which smooths' tests are referred."""

import numpy as np
from scipy import optimize, special

from batten.common import Array

_KNOWN_SCALE = 1e10  # degrees of freedom that are as good as infinite
_STEP = 0.08
_NODES = np.arange(_STEP / 2, 20, _STEP)
_INSIDE = 1e-13


def upper_tail(statistic: float, weights: Array, counts: Array, residual_df: float) -> float:
    """P(Σ weights · χ²(counts) > statistic · χ²(residual_df) / residual_df).

    The moment generating function M of the difference is inverted, as ∫ M(s) / (2πi s) ds, along a
    hyperbola through the saddle point. That keeps the relative accuracy of a tiny probability.
    """
    statistic, weights = statistic / weights.max(), weights / weights.max()
    if not 1e-20 < statistic < 1e100:
        return float(statistic < 1)
    df = min(residual_df, _KNOWN_SCALE)
    is_upper, bend = statistic > weights @ counts, 0.5 * (df - counts.sum()) / (df + counts.sum())
    weights, counts = np.append(weights, -statistic / df), np.append(counts, df)
    pole = 0.5 if is_upper else 0.5 / weights[-1]

    def slope(share: float) -> float:
        s = pole * np.exp(share)
        return float(counts @ (weights / (1 - 2 * weights * s)) - 1 / s)

    saddle = pole * np.exp(optimize.brentq(slope, -100, -_INSIDE, xtol=_INSIDE))
    width = (2 * counts @ (weights / (1 - 2 * weights * saddle)) ** 2 + saddle**-2) ** -0.5
    s = saddle + width * (1j * np.sinh(_NODES) + bend * (np.cosh(_NODES) - 1))
    ds = width * (1j * np.cosh(_NODES) + bend * np.sinh(_NODES)) * _STEP
    generating = np.exp(-(special.log1p(-2 * np.outer(s, weights)) * counts).sum(axis=1) / 2)
    return float(np.clip((generating * ds / s).sum().imag / np.pi + (not is_upper), 0, 1))
