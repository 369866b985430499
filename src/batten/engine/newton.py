"""Newton's method within bounds, for criteria that flatten out as a λ grows or shrinks."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from batten.common import Array, diagonal_of
from batten.engine.surface import Point, Surface

_LONGEST_STEP = 5.0
_GAIN = 1e-12  # a step that promises less is not worth taking
_FLAT = 1e-11  # a slope below this is rounding
_VANISHING = 0.25
_MOST_STEPS = 200
_MOST_HALVINGS = 25


def minimise(surface: Surface, here: Point, bounds: Array, slack: float) -> Point:
    """`bounds` is the lowest and the highest x. It may leave a share `slack` of its gain."""
    start = here.value
    for _ in range(_MOST_STEPS):
        step = newton_step(here, bounds)
        if -step @ here.gradient < _GAIN + slack * min(max(start - here.value, 0), 1):
            break
        for trial in _trials(surface, here, step):
            there = surface.at((here.x + trial).clip(bounds[0], bounds[1]))
            if there is not None and there.value < here.value + here.noise:
                break
        else:
            break
        stalled = there.value > here.value - here.noise and abs(trial).max() < abs(step).max()
        here = there
        if stalled:
            break
    return here


def newton_step(here: Point, bounds: Array) -> Array:
    """Downhill even where the Hessian is not positive definite."""
    gradient, hessian = here.gradient, here.jet[1:, 1:]
    curvature = np.maximum(abs(hessian.diagonal()), abs(gradient) / _LONGEST_STEP)
    pinned = np.where(gradient > 0, here.x <= bounds[0], here.x >= bounds[1])
    free = np.flatnonzero(~pinned & (curvature > _FLAT))
    step = np.zeros(len(gradient))
    if free.size < 2:
        step[free] = -gradient[free] / curvature[free]
        return step
    units = 1 / np.sqrt(curvature[free])
    scaled = hessian[free][:, free] * units * units[:, None]
    diagonal_of(scaled)[:] = 1
    values, vectors, _ = lapack.dsyevd(scaled)
    step[free] = -units * (
        vectors @ (gradient[free] * units @ vectors / np.maximum(abs(values), 1e-7))
    )
    return step / max(1, abs(step).max() / _LONGEST_STEP)


def _trials(surface: Surface, here: Point, step: Array) -> Iterator[Array]:
    """A step that allows for the criterion's exponential shape in log λ, then shorter ones.

    Along a·exp(±ρ) ∓ b·ρ the minimum is log(a / b) away, where Newton's step is r = 1 − b / a.
    If b is not known, or is vanishing as λ goes to infinity, it is inferred from an r near 1.
    """
    m = len(here.profile.parts)
    length = abs(step[:m])
    is_near_one = (length > 0.6) & (length < 1.3)
    better = np.where(is_near_one, -np.log(np.maximum(1 - length, 0.02)), length)
    if (b := surface.criterion.pulls(here.profile)) is not None:
        a = b + here.gradient[:m]
        distance = abs(np.log(a / b))
        known = np.maximum(length * distance * a / abs(a - b), np.minimum(distance, length))
        better = np.where(
            (b > _VANISHING) & (known < np.inf), known.clip(max=_LONGEST_STEP), better
        )
    if (abs(better - length) > 0.01).any():
        yield np.concatenate([np.copysign(better, step[:m]), step[m:]])
    for halvings in range(_MOST_HALVINGS):
        yield step / 2**halvings
