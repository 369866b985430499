"""Where knots go, and what is left of a smooth when there are too few values for any."""

from typing import NamedTuple

import numpy as np

from batten.common import Array
from batten.smooths.basis import Basis, Request
from batten.smooths.bsplines import BSplines
from batten.smooths.penalties import no_penalty

_ROUNDING = 1e-10  # of a width: points closer than this differ only by rounding


class Cycle(NamedTuple):
    lower: float
    upper: float
    values: Array  # wrapped into the cycle, and still distinct


def cycle(request: Request) -> Cycle:
    """The cycle that the request's knots or period give."""
    label, values, knots, period = request.label, request.values, request.knots, request.period
    if period is not None and not 0 < period < np.inf:
        raise ValueError(f"{label}: period is {period}. Give the positive length of one cycle.")
    if knots is not None:
        require_increasing(label, knots)
        lower, upper = float(knots[0]), float(knots[-1])
        if period is not None and not np.isclose(upper - lower, period, atol=0):
            raise ValueError(
                f"{label}: the knots span {upper - lower:g} but period is {period:g}. "
                "Give only one of them."
            )
    elif period is not None:
        lower = 0.0 if covers(0, period, values) else float(values[0])
        upper = lower + period
    else:
        raise ValueError(
            f"{label} is cyclic, and the range of the data is not its period. "
            "Give period= (such as period=24), or the ends of the cycle in knots=."
        )
    if not covers(lower, upper, values):
        # Rounded, or the same phase of two cycles would count as two values.
        phases = np.round((values - lower) / (upper - lower) % 1, 9) % 1
        values = lower + (upper - lower) * np.unique(phases)
    elif len(values) and values[0] <= lower and values[-1] >= upper:
        values = values[:-1]
    return Cycle(lower, upper, values)


def covers(lower: float, upper: float, values: Array) -> bool:
    slack = _ROUNDING * (upper - lower)
    return not len(values) or bool(lower - slack <= values[0] and values[-1] <= upper + slack)


def require_cover(request: Request, lower: float, upper: float) -> None:
    if not covers(lower, upper, request.values):
        raise ValueError(
            f"{request.label}: the knots cover {lower:.10g} to {upper:.10g}, but the values run "
            f"from {request.values[0]:.10g} to {request.values[-1]:.10g}. Widen the knots."
        )


def require_increasing(label: str, knots: Array) -> None:
    if (repeated := knots[1:][knots[1:] <= knots[:-1]]).size:
        raise ValueError(f"{label}: the knot {repeated[0]:.10g} is repeated. Give it only once.")


def full_knots(request: Request, extra: int) -> Array | None:
    """The user's knots if they are a full set, of k + `extra`; None if they are only the ends."""
    knots, k = request.knots, request.k
    if knots is None:
        return None
    if len(knots) == 2:
        require_increasing(request.label, knots)
        return None
    if k is not None and len(knots) != k + extra:
        raise ValueError(
            f"{request.label}: {len(knots)} knots were given, but k={k} needs {k + extra}. "
            "Change k or the knots, or give only the two ends."
        )
    return knots


def quantile_knots(values: Array, count: int, lower: float, upper: float) -> Array:
    """Evenly spaced quantiles of the values and the two ends, found without copying the values."""
    inside = values[values.searchsorted(lower, "right") : values.searchsorted(upper)]
    if not len(inside):
        return np.array([lower, upper])
    index, remainder = np.divmod(np.arange(count) * (len(inside) + 1), count - 1)
    below, above = inside.take(index - 1, mode="clip"), inside.take(index, mode="clip")
    below[index == 0], above[index >= len(inside)], below[-1] = lower, upper, upper
    return apart(below + (above - below) * (remainder / (count - 1)), _ROUNDING)


def apart(knots: Array, tolerance: float) -> Array:
    """The knots, less any that is nearer to the last than `tolerance` times a typical gap."""
    gaps = knots[1:] - knots[:-1]
    wide = gaps > tolerance * np.sort(gaps)[3 * len(gaps) // 4]
    return knots if wide.all() else np.concatenate([knots[:1], knots[1:][wide][:-1], knots[-1:]])


def periodic_splines(knots: Array, degree: int) -> BSplines:
    """B-splines that repeat with the cycle `knots`: number i + len(knots) - 1 is number i again."""
    turns, index = np.divmod(np.arange(-degree, len(knots) + degree), len(knots) - 1)
    repeated = knots[index] + turns * (knots[-1] - knots[0])
    repeated[degree : degree + len(knots)] = knots
    return BSplines(repeated, degree, float(knots[0]), float(knots[-1]), cyclic=True)


def straight_line(label: str, values: Array, period: float | None = None) -> Basis:
    """The line through two values; with a period, also the line back to the first."""
    if len(values) < 2:
        raise ValueError(
            f"{label} has only one distinct value, so there is nothing to smooth. Remove the term."
        )
    if period is None:
        line = BSplines(values.repeat(2), 1, float(values[0]), float(values[1]))
        return Basis(line, np.eye(2), no_penalty(2))
    there_and_back = periodic_splines(np.append(values, values[0] + period), 1)
    return Basis(there_and_back, np.eye(2)[[0, 1, 0]], no_penalty(2))
