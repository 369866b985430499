"""Newton's method within bounds, for criteria that flatten out as a λ grows or shrinks."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from batten.common import Array
from batten.engine.surface import Point

_LONGEST_STEP = 5.0
_GAIN = 1e-9  # a step that promises less is not worth taking
_FLAT = 1e-11  # a slope below this is rounding
_MOST_STEPS = 200
_MOST_HALVINGS = 25


def minimise(at: Callable[[Array], Point | None], here: Point, bounds: Array) -> Point:
    """`bounds` is the lowest and the highest x."""
    for _ in range(_MOST_STEPS):
        step = newton_step(here, bounds)
        if -step @ here.gradient < _GAIN:
            break
        trials = [step / 2**halvings for halvings in range(_MOST_HALVINGS)]
        if (longer := _stretched(step, len(here.profile.parts))) is not None:
            trials.insert(0, longer)
        for trial in trials:
            there = at(np.clip(here.x + trial, *bounds))
            if there is not None and there.value < here.value + here.noise:
                break
        else:
            break
        stalled = there.value > here.value - here.noise and trial is not trials[0]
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
    if not free.size:
        return step
    units = 1 / np.sqrt(curvature[free])
    scaled = hessian[free][:, free] * units * units[:, None]
    np.fill_diagonal(scaled, 1)
    values, vectors, _ = lapack.dsyevd(scaled)
    step[free] = -units * (
        vectors @ (gradient[free] * units @ vectors / np.maximum(abs(values), 1e-7))
    )
    return step / max(1, abs(step).max() / _LONGEST_STEP)


def _stretched(step: Array, lambdas: int) -> Array | None:
    """Along a·exp(∓ρ) ± b·ρ, a Newton step of r falls short of the minimum at −log(1 − r).

    Without this a λ on its way to infinity would take a step of 1 each time.
    """
    length = abs(step[:lambdas])
    short = np.flatnonzero((length > 0.6) & (length < 1.3))
    if not short.size:
        return None
    longer = step.copy()
    longer[short] = -np.sign(step[short]) * np.log(np.maximum(1 - length[short], 0.02))
    return longer
