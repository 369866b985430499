"""Newton's method within bounds, for criteria that flatten out as a λ grows or shrinks."""

from collections.abc import Iterator
from math import copysign, log

import numpy as np
from scipy.linalg import lapack

from batten.common import Array, diagonal_of, dot
from batten.engine.surface import Point, Surface

_SHORT_STEP, _LONGEST_STEP = 0.15, 5.0
_GAIN = 1e-12  # a step that promises less is not worth taking
_SMALL_GAIN = 0.05
_FLAT = 1e-11  # a slope below this is rounding
_VANISHING = 0.25
_MOST_STEPS = 200
_MOST_HALVINGS = 25


def minimise(surface: Surface, here: Point, bounds: Array, slack: float) -> Point:
    """`bounds` is the lowest and the highest x.

    With `slack`, it may leave that share of its gain, and takes a last short step on trust.
    """
    start = here.value
    for _ in range(_MOST_STEPS):
        step = newton_step(here, bounds)
        gain = -float(dot(step, here.gradient))
        if gain < _GAIN + slack * min(max(start - here.value, 0), 1):
            break
        if slack and gain < _SMALL_GAIN and max(map(abs, step.tolist())) < _SHORT_STEP:
            return here.foreseen(within(here.x + step, bounds))
        noise = here.noise
        for trial in _trials(surface, here, step):
            there = surface.at(within(here.x + trial, bounds))
            if there is not None and there.value < here.value + noise:
                break
        else:
            break
        stalled = there.value > here.value - noise and abs(trial).max() < abs(step).max()
        here = there
        if stalled:
            break
    return here


def within(x: Array, bounds: Array) -> Array:
    return np.asarray(np.minimum(np.maximum(x, bounds[0]), bounds[1]))


def newton_step(here: Point, bounds: Array) -> Array:
    """Downhill even where the Hessian is not positive definite."""
    step, free, curvatures = np.zeros(len(here.x)), [], []
    # There are few parameters, so plain floats are quicker than arrays.
    rows = (
        here.x.tolist(),
        *bounds.tolist(),
        here.gradient.tolist(),
        here.hessian.diagonal().tolist(),
    )
    for j, (x, lowest, highest, slope, bend) in enumerate(zip(*rows, strict=True)):
        curvature = max(abs(bend), abs(slope) / _LONGEST_STEP)
        if curvature > _FLAT and (x > lowest if slope > 0 else x < highest):
            free.append(j)
            curvatures.append(curvature)
            step[j] = -slope / curvature
    if len(free) < 2:
        return step
    units = 1 / np.sqrt(curvatures)
    scaled = here.hessian.take(free, 0).take(free, 1) * units * units[:, None]
    diagonal_of(scaled)[:] = 1
    values, vectors, _ = lapack.dsyevd(scaled)
    moves = dot(here.gradient.take(free) * units, vectors) / np.maximum(abs(values), 1e-7)
    step.put(free, -units * dot(vectors, moves))
    return step / max(1, abs(step).max() / _LONGEST_STEP)


def _trials(surface: Surface, here: Point, step: Array) -> Iterator[Array]:
    """A step that allows for the criterion's shape in each log λ, then plain ones."""
    m = len(here.profile.parts)
    steps, slopes = step[:m].tolist(), here.gradient[:m].tolist()
    known = surface.criterion.counterweights(here.profile)
    shaped = list(map(_shaped, steps, slopes, [0.0] * m if known is None else known.tolist()))
    if any(abs(new - old) > 0.01 for new, old in zip(shaped, steps, strict=True)):
        yield np.concatenate([shaped, step[m:]])
    for halvings in range(_MOST_HALVINGS):
        yield step / 2**halvings


def _shaped(step: float, slope: float, b: float) -> float:
    """Along a·exp(±ρ) ∓ b·ρ the minimum is log(a / b) away, and Newton's step is r = 1 − b / a.

    If b is not known, or is vanishing as λ goes to infinity, it is inferred from an r near 1.
    """
    length, a = abs(step), b + slope
    if b > _VANISHING and a > 0 and a != b:
        distance = abs(log(a / b))
        length = max(length * distance * a / abs(a - b), min(distance, length))
    elif 0.6 < length < 1.3:
        length = -log(max(1 - length, 0.02))
    return copysign(min(length, _LONGEST_STEP), step)
