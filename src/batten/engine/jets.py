"""A function's value, gradient and Hessian in one symmetric array, so that sums are plain sums.

[[value, gradientᵀ], [gradient, Hessian]]
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from batten.common import Array, dot

STEP = 1e-4


def jet(value: float | Array, gradient: Array, hessian: Array) -> Array:
    result = np.empty((len(gradient) + 1, len(gradient) + 1))
    result[0, 0], result[1:, 1:] = value, hessian
    result[0, 1:] = result[1:, 0] = gradient
    return result


def moved(function: Array, step: Array) -> Array:
    """The jet of the same quadratic, a step away."""
    if not len(step):
        return function
    slope, hessian = function[0, 1:], function[1:, 1:]
    change = hessian @ step
    return jet(function[0, 0] + (slope + change / 2) @ step, slope + change, hessian)


def add_to(total: Array, function: Array) -> None:
    """Add the jet of a function of only the last of the variables."""
    total[0, 0] += function[0, 0]
    if own := len(function) - 1:
        total[-own:, -own:] += function[1:, 1:]
        total[0, -own:] = total[-own:, 0] = total[0, -own:] + function[0, 1:]


def log(function: Array) -> Array:
    result: Array = function / function[0, 0]
    result[1:, 1:] -= dot(result[1:, :1], result[:1, 1:])
    result[0, 0] = np.log(function[0, 0])
    return result


def differences(function: Callable[[Array], float], size: int) -> Array:
    """The jet of a function of a step from zero, by central differences."""
    steps = STEP * np.eye(size)
    centre = function(np.zeros(size))
    up, down = (np.array([function(sign * step) for step in steps]) for sign in (1, -1))
    bends = up + down - 2 * centre
    hessian = np.diag(bends)
    for i, j in combinations(range(size), 2):
        both = function(steps[i] + steps[j]) + function(-steps[i] - steps[j]) - 2 * centre
        hessian[i, j] = hessian[j, i] = (both - bends[i] - bends[j]) / 2
    return jet(centre, (up - down) / (2 * STEP), hessian / STEP**2)
